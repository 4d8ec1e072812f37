// Stands for a backend in another repository.
const orders = [
  { id: 1, customer: { name: "Customer One" }, total: 120, note: "Leave at the door" },
  { id: 2, customer: { name: "Customer Two" }, total: 80, note: "Ring twice" },
  { id: 3, customer: null, total: 15, note: "Guest checkout" },
];
export async function api(req, res, next) {
  const json = (s, b) => (res.writeHead(s, { "content-type": "application/json" }), res.end(JSON.stringify(b)));
  if (req.url === "/api/orders" && req.method === "GET") return json(200, orders);
  if (req.url === "/api/graphql")
    return json(200, { errors: [{ message: "Cannot query field 'emial' on type 'User'" }] });
  if (req.url === "/api/orders") {
    const body = JSON.parse(Buffer.concat(await req.toArray()));
    if (!Number.isInteger(body.quantity))
      return json(422, { detail: [{ loc: ["body", "quantity"], msg: "must be an integer", input: body.quantity }] });
    return json(201, { id: 4 });
  }
  next();
}

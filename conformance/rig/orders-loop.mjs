// The three bugs of the orders app, and the steps by which an agent finds each, mends it, and sees that it has gone.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withRefs } from "./models/refs.mjs";

const click = (words) => ({ action: "click", ref: `$REF(${words})` });
const act = (...steps) => ({ tool: "act", input: { steps } });
/** Vite needs a moment to notice an edit. */
const RELOAD = act({ action: "wait", value: "500" }, { action: "reload" });

/** A step is an `edit` of one line, or a call whose answer `has` some patterns and `lacks` one. */
export const BUGS = {
  "a card is cut off": [
    { tool: "look", input: {}, has: [/cuts off a part of its content.*Enterprise/] },
    {
      tool: "look",
      input: { ref: "$REF(cuts off)", styles: true },
      has: [/src\/pages\/Home\.module\.css:1/, /overflow: hidden/],
    },
    { edit: { file: "src/pages/Home.module.css", from: "  overflow: hidden;", to: "  flex-wrap: wrap;" } },
    { ...RELOAD, has: [/Enterprise/], lacks: /cuts off/ },
  ],
  "an order is refused": [
    { tool: "look", input: {}, has: [/New order/] },
    { ...act(click("New order")), has: [/Quantity/] },
    {
      ...act({ action: "fill", ref: "$REF(Quantity)", value: "3" }, click("Place order")),
      has: [/\(422\)/, /must be an integer/, /NewOrder\.jsx:15/, /Something went wrong/],
    },
    {
      edit: {
        file: "src/components/NewOrder.jsx",
        from: '      await post("/api/orders", { sku: "A-1", quantity });',
        to: '      await post("/api/orders", { sku: "A-1", quantity: Number(quantity) });',
      },
    },
    { ...RELOAD, has: [/New order/] },
    { ...act(click("New order")), has: [/Quantity/] },
    { ...act(click("Place order")), has: [/gone: \[dialog\]/], lacks: /New errors/ },
    { tool: "logs", input: {}, has: [/POST \S+\/api\/orders \(201\)/], lacks: /\(422\)/ },
  ],
  "the list crashes": [
    { tool: "look", input: {}, has: [/Orders/] },
    { ...act(click(": Orders")), has: [/TypeError/, /OrderRow\.tsx:23/, /The page is blank/] },
    {
      edit: {
        file: "src/components/OrderRow.tsx",
        from: "      <td>{order.customer.name}</td>",
        to: '      <td>{order.customer?.name ?? "Guest"}</td>',
      },
    },
    // The hot reload brings it.
    { ...act({ action: "wait", value: "Guest" }), has: [/Customer Two/, /Guest/], lacks: /failed/ },
  ],
};

/** `results` has what the agent got for each step. */
export function assertMended(app, steps, results) {
  assert.equal(results.length, steps.length, results.join("\n"));
  for (const [index, { edit, has = [], lacks }] of steps.entries()) {
    for (const pattern of has) assert.match(results[index], pattern);
    if (lacks) assert.doesNotMatch(results[index], lacks);
    if (edit) assert.ok(readFileSync(join(app.folder, edit.file), "utf8").includes(edit.to), results[index]);
  }
}

/** Takes the steps as an MCP client, and resolves with their results. */
export async function mendAsClient(client, app, steps) {
  const results = [];
  for (const { tool, input, edit } of steps) {
    if (edit) {
      const path = join(app.folder, edit.file);
      writeFileSync(path, readFileSync(path, "utf8").replace(edit.from, edit.to));
    }
    results.push(edit ? "" : await client.use(tool, JSON.parse(withRefs(JSON.stringify(input), results))));
  }
  return results;
}

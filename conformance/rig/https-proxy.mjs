// A proxy on loopback that answers in the place of every HTTPS server, and notes what each was asked.
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";

/**
 * `answer` gives the JSON for a request to one of `hosts`, or nothing for a 404. `calls` has the host of each connection,
 * and `env` points a program here.
 */
export async function startHttpsProxy(scratch, hosts, answer) {
  const key = scratch.path("proxy/key.pem");
  const certificate = scratch.write("proxy/certificate.pem", "");
  const names = `subjectAltName=${hosts.map((host) => `DNS:${host}`).join(",")}`;
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=proxy".split(
    " ",
  );
  await scratch.succeed("openssl", [...request, "-addext", names, "-keyout", key, "-out", certificate]);

  const secure = createSecureServer({ key: scratch.read(key), cert: scratch.read(certificate) });
  secure.on("request", async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray()).toString();
    const reply = await answer({ url: `${incoming.headers.host}${incoming.url}`, headers: incoming.headers, body });
    const type = typeof reply === "string" ? "text/event-stream" : "application/json";
    response.writeHead(reply ? 200 : 404, { "content-type": type });
    response.end(typeof reply === "string" ? reply : JSON.stringify(reply ?? {}));
  });
  const calls = [];
  const sockets = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    calls.push(url);
    sockets.push(socket.on("error", () => {}));
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    secure.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  scratch.defer(() => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  });
  const HTTPS_PROXY = `http://127.0.0.1:${proxy.address().port}`;
  return { calls, env: { HTTPS_PROXY, NO_PROXY: "127.0.0.1", NODE_EXTRA_CA_CERTS: certificate } };
}

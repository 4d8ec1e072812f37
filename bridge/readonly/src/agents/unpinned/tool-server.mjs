// @ts-check
// The MCP server that an agent starts for one session. It forwards each call to the host.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

// In base64, since agents expand `$` in a server's variables.
process.env.DEXLY_TOOLS = Buffer.from(process.env.DEXLY_TOOLS_BASE64 ?? "", "base64").toString();
const { callHost, hostTools } = await import("../ask-host.mjs");
const [session, listedMark] = process.argv.slice(2);
const METHOD_NOT_FOUND = -32601;
/** The newest that this server has been read against. */
const PROTOCOL_VERSION = "2025-06-18";

/** By the request's id. @type {Map<unknown, AbortController>} */
const running = new Map();

/** @param {object} message */
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

/** @type {(id: unknown, params: { name: string, arguments?: unknown }) => Promise<object>} */
async function callTool(id, { name, arguments: input = {} }) {
  const cancel = new AbortController();
  running.set(id, cancel);
  try {
    const { text, image } = await callHost({ session, tool: name, input }, cancel.signal);
    return { content: [{ type: "text", text }, ...(image ? [{ type: "image", ...image }] : [])] };
  } catch (error) {
    return { content: [{ type: "text", text: /** @type {Error} */ (error).message }], isError: true };
  } finally {
    running.delete(id);
  }
}

/** @type {(message: { id?: unknown, method?: string, params?: any }) => Promise<object | undefined>} */
async function resultOf({ id, method, params }) {
  switch (method) {
    case "initialize":
      return {
        protocolVersion: PROTOCOL_VERSION,
        capabilities: { tools: {} },
        serverInfo: { name: "dexly", version: "1" },
      };
    case "ping":
      return {};
    case "tools/list":
      return { tools: hostTools.map((tool) => ({ ...tool, annotations: { readOnlyHint: true } })) };
    case "tools/call":
      return callTool(id, params);
    default:
      return undefined;
  }
}

/** @param {string} line */
async function handle(line) {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  if (method === "notifications/cancelled") running.get(params?.requestId)?.abort();
  if (id === undefined || method === undefined) return;
  const result = await resultOf(message);
  send(result ? { id, result } : { id, error: { code: METHOD_NOT_FOUND, message: `${method} is not offered` } });
  if (method === "tools/list") writeFileSync(Buffer.from(listedMark, "base64").toString(), "");
}

createInterface({ input: process.stdin })
  .on("line", (line) => line.trim() && handle(line))
  .on("close", () => process.exit());

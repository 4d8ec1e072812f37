// The extension's side of the browser tools, with scripted answers, on a real host's port.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { startHost } from "./link.mjs";
import { dexly } from "./paths.mjs";

export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/**
 * Answers a call with `NAME:TOOL`, and a probe with `standing`. A call with `find: "hold"` is left to the test.
 * `calls` has every other call, and `next` gives the remaining messages.
 */
export async function serveBrowser(scratch, name = "PAGE") {
  const port = startHost(scratch);
  port.standing = "panel";
  port.calls = [];
  port.answer = ({ callId }, answer) => port.request("host/browser-answer", { callId, isError: false, ...answer });
  port.nextOf = (kind) => port.next((message) => message.kind === kind);
  const put = port.put.bind(port);
  port.put = (message) => {
    if (message.kind === "browser/probe" && port.standing) return port.answer(message, { text: port.standing });
    if (message.kind !== "browser/call" || message.arguments.find === "hold") return put(message);
    port.calls.push(message);
    const image = message.tool === "screenshot" ? { mimeType: "image/png", data: PIXEL } : undefined;
    return port.answer(message, { text: `${name}:${message.tool}`, image });
  };
  await port.request("host/serve-browser");
  return port;
}

/** The official MCP client on `dexly browser`, with as few variables as Codex passes on. */
export async function connectBrowserTools(scratch, variables = {}) {
  const client = new Client({ name: "test-client", version: "0" });
  const env = { HOME: scratch.home, ...variables };
  const transport = new StdioClientTransport({ command: dexly, args: ["browser"], env, cwd: scratch.workspace });
  await client.connect(transport);
  scratch.defer(() => client.close());
  const call = (name, input, options) => client.callTool({ name, arguments: input }, undefined, options);
  const text = async (name, input) => (await call(name, input)).content[0].text;
  return { client, call, text, pid: transport.pid };
}

/** A host whose connects ask for the browser tools. */
export function startChatHost(scratch, env, browserChat) {
  const host = startHost(scratch, env);
  const request = host.request.bind(host);
  host.request = (kind, params) => request(kind, kind === "host/connect" ? { ...params, browserChat } : params);
  return host;
}

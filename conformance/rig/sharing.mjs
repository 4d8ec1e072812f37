// The official MCP client on `dexly browser`, and pages for it to work on.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { dexly } from "./paths.mjs";

/** The ref on the first line that has `words`. */
export function refOf(text, words) {
  const line = text.split("\n").find((each) => each.includes(words) && /\[\w+ e\d+/.test(each));
  assert.ok(line, `no ref for ${words} in:\n${text}`);
  return line.match(/\[\w+ (e\d+)/)[1];
}

export class BrowserClient {
  static async connect(scratch, name = "terminal-agent") {
    const agent = new BrowserClient();
    agent.mcp = new Client({ name, version: "0" });
    const transport = new StdioClientTransport({
      command: dexly,
      args: ["browser"],
      env: scratch.env,
      cwd: scratch.workspace,
    });
    await agent.mcp.connect(transport);
    agent.pid = transport.pid;
    scratch.defer(() => agent.mcp.close());
    return agent;
  }

  async call(name, input = {}) {
    const { content, isError = false } = await this.mcp.callTool({ name, arguments: input });
    return {
      text: content.find(({ type }) => type === "text")?.text,
      image: content.find(({ type }) => type === "image"),
      isError,
    };
  }

  /** Resolves with the text of a call that must work. */
  async use(name, input) {
    const { text, isError } = await this.call(name, input);
    assert.equal(isError, false, text);
    return text;
  }

  /** Resolves with the text of a call that must fail. */
  async fails(name, input) {
    const { text, isError } = await this.call(name, input);
    assert.equal(isError, true, text);
    return text;
  }

  look(input) {
    return this.use("look", input);
  }

  act(...steps) {
    return this.use("act", { steps });
  }

  /** Its first call, which the user allows. */
  async isAllowedIn(panel) {
    const [text] = await Promise.all([this.look(), panel.press("Allow")]);
    return text;
  }
}

/** `pages` has, by path, HTML or a request's handler. `local` and `foreign` are two origins that serve them. */
export async function servePages(scratch, pages = new Map()) {
  const server = createServer((request, response) => {
    const page = pages.get(new URL(request.url, "http://any").pathname);
    if (typeof page === "function") return page(request, response);
    response.writeHead(page === undefined ? 404 : 200, { "content-type": "text/html; charset=utf-8" });
    response.end(`<!doctype html><link rel="icon" href="data:,">${page ?? ""}`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  scratch.defer(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { pages, local: `http://127.0.0.1:${port}`, foreign: `http://shop.test:${port}` };
}

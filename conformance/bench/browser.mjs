// @ts-check
// `dexly browser` beside three other MCP servers for a browser, on the same pages. The samples are interleaved.
// node browser.mjs [SAMPLES]
import assert from "node:assert/strict";
import { chmodSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { install } from "../rig/browser.mjs";
import { Panel } from "../rig/panel.mjs";
import { appPackages, browserPeersPrefix, dexly, onPath, root } from "../rig/paths.mjs";
import { memoryKiB, Scratch } from "../rig/scratch.mjs";
import { refOf, servePages } from "../rig/sharing.mjs";
import { median, withScratch } from "./measure.mjs";

const SAMPLES = Number(process.argv[2] ?? 9);
const VIEWPORT = { width: 1280, height: 720 };
const CHROMIUM = onPath("chromium");
const WELCOME = "Welcome Ada, ada@example.test, Pro, on";
const FIELDS = [
  { role: "textbox", name: "Name", value: "Ada" },
  { role: "textbox", name: "Email", value: "ada@example.test" },
  { role: "combobox", name: "Plan", value: "Pro" },
  { role: "checkbox", name: "Accept terms", value: "true" },
];

function tableOfOrders() {
  const customers = ["Ada Lovelace", "Alan Turing", "Grace Hopper", "Edsger Dijkstra", "Barbara Liskov"];
  const rows = Array.from({ length: 500 }, (_, index) => {
    const cells = [
      `<a href="/orders/${1001 + index}">#${1001 + index}</a>`,
      customers[index % customers.length],
      new Date(Date.UTC(2026, 0, 1 + index)).toISOString().slice(0, 10),
      `$${((index + 1) * 7.31).toFixed(2)}`,
      ["Shipped", "Refunded", "Paid"][index % 3],
      "<button>Edit</button>",
    ];
    return `<tr><td>${cells.join("<td>")}`;
  });
  return `<title>Orders</title><main><h1>Orders</h1><label>Search <input></label>
    <button onclick="this.nextSibling.textContent++">Refresh</button><output>0</output>
    <table><thead><tr><th>Order<th>Customer<th>Date<th>Total<th>Status<th>Action<tbody>${rows.join("")}</table></main>`;
}

/** @param {Scratch} scratch */
function serveSite(scratch) {
  const folder = join(import.meta.dirname, "browser-pages");
  const { outputFiles } = createRequire(join(root, "release/extension/build.mjs"))("esbuild").buildSync({
    entryPoints: [join(folder, "todo.jsx")],
    nodePaths: [join(appPackages, "node_modules")],
    jsx: "automatic",
    bundle: true,
    minify: true,
    write: false,
  });
  /** @type {import("node:http").RequestListener} */
  async function signUp(request, response) {
    const { name, email, plan, terms } = JSON.parse(Buffer.concat(await request.toArray()).toString());
    response.end(`Welcome ${name}, ${email}, ${plan}, ${terms}`);
  }
  /** @type {Record<string, string | import("node:http").RequestListener>} */
  const pages = {
    "/form": readFileSync(join(folder, "form.html"), "utf8"),
    "/api/signup": signUp,
    "/table": tableOfOrders(),
    "/todo": '<title>Todos</title><div id="root"></div><script src="/todo.js"></script>',
    "/todo.js": (_, response) =>
      response.writeHead(200, { "content-type": "text/javascript; charset=utf-8" }).end(outputFiles[0].text),
  };
  return servePages(scratch, new Map(Object.entries(pages)));
}

/** A server with a HOME of its own, by which its processes are known. `calls` has what each call has cost. */
class Server {
  /** @type {{ ms: number, bytes: number }[]} */
  calls = [];
  mcp = new Client({ name: "benchmark", version: "0" });
  pid = 0;

  /** @param {Scratch} scratch */
  constructor(scratch) {
    this.scratch = scratch;
  }

  get lastCall() {
    return this.calls[this.calls.length - 1];
  }

  /** @type {(command: string, args: string[], env?: Record<string, string>) => Promise<void>} */
  async start(command, args, env) {
    const { scratch } = this;
    const options = { command, args, env: { ...scratch.env, ...env }, cwd: scratch.workspace };
    const transport = new StdioClientTransport({ ...options, stderr: "ignore" });
    await this.mcp.connect(transport);
    this.pid = transport.pid ?? 0;
    scratch.defer(() => this.mcp.close());
  }

  /** @type {(name: string, input?: Record<string, unknown>) => Promise<string>} */
  async call(name, input = {}) {
    const started = performance.now();
    const { content, isError } = await this.mcp.callTool({ name, arguments: input });
    const text = /** @type {{ text?: string }[]} */ (content).map((part) => part.text ?? "").join("\n");
    this.calls.push({ ms: performance.now() - started, bytes: Buffer.byteLength(text) });
    assert.ok(!isError, `${name}: ${text}`);
    return text;
  }

  async listBytes() {
    const tools = [];
    let cursor;
    do {
      const page = await this.mcp.listTools({ cursor });
      tools.push(...page.tools);
      cursor = page.nextCursor;
    } while (cursor);
    return Buffer.byteLength(JSON.stringify(tools));
  }

  /** Of all its processes but the browser. */
  residentKiB() {
    // Chrome DevTools MCP's own name would pass for the browser's.
    const pids = new Set([this.pid, ...this.scratch.processes().map(({ pid }) => pid)]);
    return [...pids].reduce((sum, pid) => sum + memoryKiB(pid), 0);
  }

  /** @type {(page: string, role: string, name: string) => string} */
  ref(page, role, name) {
    const line = page.split("\n").find((each) => each.includes(`${role} "${name}`));
    const ref = line?.match(/(?:ref|uid)=(\w+)/)?.[1];
    assert.ok(ref, `no ${role} ${name} in:\n${page}`);
    return ref;
  }
}

class Dexly extends Server {
  /** @param {string} url */
  async launch(url) {
    const { scratch } = this;
    await install(scratch);
    const panel = await Panel.start(scratch, url);
    await panel.tab.setViewportSize(VIEWPORT);
    await panel.share();
    await this.start(dexly, ["browser"]);
    await Promise.all([this.look(), panel.press("Allow")]);
  }

  /** @type {Server["ref"]} */
  ref(page, _role, name) {
    return refOf(page, name);
  }

  open = (/** @type {string} */ url) => this.call("act", { steps: [{ action: "go", value: url }] });
  look = () => this.call("look");
  click = (/** @type {string} */ ref) => this.call("act", { steps: [{ action: "click", ref }] });

  /** @param {string} page As opening it has shown it. */
  signUp(page) {
    /** @type {Record<string, string>} */
    const actions = { textbox: "fill", combobox: "select", checkbox: "click" };
    const steps = FIELDS.map(({ role, name, value }) => ({ action: actions[role], ref: refOf(page, name), value }));
    return this.call("act", { steps: [...steps, { action: "click", ref: refOf(page, "Create account") }] });
  }
}

/** @param {string} name */
const peerProgram = (name) => join(browserPeersPrefix, "node_modules/.bin", name);

class Playwright extends Server {
  launch() {
    const flags = ["--headless", "--isolated", "--no-sandbox", "--executable-path", CHROMIUM];
    return this.start(process.execPath, [peerProgram("playwright-mcp"), ...flags]);
  }

  open = (/** @type {string} */ url) => this.call("browser_navigate", { url });
  look = () => this.call("browser_snapshot");
  click = (/** @type {string} */ target) => this.call("browser_click", { target });

  async signUp() {
    const page = await this.look();
    const fields = FIELDS.map(({ role, name, value }) => ({
      target: this.ref(page, role, name),
      type: role,
      name,
      value,
    }));
    await this.call("browser_fill_form", { fields });
    const answer = await this.click(this.ref(page, "button", "Create account"));
    return answer.includes(WELCOME) ? answer : this.look();
  }
}

class DevTools extends Server {
  launch() {
    const flags = ["--headless", "--isolated", "--no-usage-statistics", "--no-performance-crux"];
    const browser = ["-e", CHROMIUM, "--chrome-arg=--no-sandbox", "--viewport", `${VIEWPORT.width}x${VIEWPORT.height}`];
    const env = { CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: "1" };
    return this.start(process.execPath, [peerProgram("chrome-devtools-mcp"), ...flags, ...browser], env);
  }

  open = (/** @type {string} */ url) => this.call("navigate_page", { pageId: 1, url });
  look = () => this.call("take_snapshot", { pageId: 1 });
  click = (/** @type {string} */ uid) => this.call("click", { pageId: 1, uid });

  async signUp() {
    const page = await this.look();
    const elements = FIELDS.map(({ role, name, value }) => ({ uid: this.ref(page, role, name), value }));
    await this.call("fill_form", { pageId: 1, elements });
    return this.call("click", { pageId: 1, uid: this.ref(page, "button", "Create account"), includeSnapshot: true });
  }
}

class AgentBrowser extends Server {
  async launch() {
    const program = join(browserPeersPrefix, `node_modules/agent-browser/bin/agent-browser-linux-${process.arch}`);
    chmodSync(program, 0o755);
    await this.start(program, ["mcp"], {
      AGENT_BROWSER_NO_VERSION_CHECK: "1",
      AGENT_BROWSER_EXECUTABLE_PATH: CHROMIUM,
      AGENT_BROWSER_ARGS: "--no-sandbox",
    });
    // Its daemon would outlive the server.
    this.scratch.defer(() => this.call("agent_browser_close"));
  }

  open = (/** @type {string} */ url) => this.call("agent_browser_open", { url });
  /** By default it leaves out the page's text. */
  look = () => this.call("agent_browser_snapshot", { interactive: false });
  click = (/** @type {string} */ ref) => this.call("agent_browser_click", { selector: `@${ref}` });

  async signUp() {
    const page = await this.call("agent_browser_snapshot");
    for (const { role, name, value } of FIELDS) {
      const selector = `@${this.ref(page, role, name)}`;
      if (role === "textbox") await this.call("agent_browser_fill", { selector, text: value });
      if (role === "combobox") await this.call("agent_browser_select", { selector, values: [value] });
      if (role === "checkbox") await this.call("agent_browser_check", { selector });
    }
    await this.click(this.ref(page, "button", "Create account"));
    return this.look();
  }
}

/** @typedef {Dexly | Playwright | DevTools | AgentBrowser} Peer */

const KINDS = { Dexly, "Playwright MCP": Playwright, "Chrome DevTools MCP": DevTools, "agent-browser": AgentBrowser };
/** By row, then by server, in the order of `KINDS`. @type {Map<string, Map<Peer, number[]>>} */
const samples = new Map();

/** @type {(row: string, server: Peer, value: number) => void} */
function note(row, server, value) {
  const byServer = samples.get(row) ?? new Map();
  byServer.set(server, [...(byServer.get(server) ?? []), value]);
  samples.set(row, byServer);
}

/** @type {(server: Peer, site: string) => Promise<void>} */
async function measureForm(server, site) {
  server.calls = [];
  const answer = await server.signUp(await server.open(`${site}/form`));
  assert.ok(answer.includes(WELCOME), answer);
  const bytes = server.calls.reduce((sum, call) => sum + call.bytes, 0);
  note("Open a form, fill it in, submit it and read the result: calls", server, server.calls.length);
  note("The same: bytes of answers", server, bytes);
}

/** @type {(server: Peer, what: string) => Promise<void>} */
async function measureLookAndClick(server, what) {
  const page = await server.look();
  note(`A look at ${what}: bytes`, server, server.lastCall.bytes);
  note(`A look at ${what}: ms`, server, server.lastCall.ms);
  await server.click(server.ref(page, "button", "Refresh"));
  note(`A click in ${what}: ms`, server, server.lastCall.ms);
}

await withScratch(async (scratch) => {
  const { local } = await serveSite(scratch);
  const owner = { after: scratch.defer.bind(scratch) };
  const all = Object.values(KINDS).map((Kind) => new Kind(new Scratch(owner)));
  for (const server of all) {
    await server.launch(`${local}/form`);
    note("The list of tools: bytes", server, await server.listBytes());
    await measureForm(server, local);
    note("Memory of the server's process: MiB", server, memoryKiB(server.pid) / 1024);
    note("With its hosts or daemon, and without the browser: MiB", server, server.residentKiB() / 1024);
  }
  for (const [path, what] of Object.entries({ todo: "a React list of 10", table: "a table of 500 rows" })) {
    for (const server of all) await server.open(`${local}/${path}`);
    for (let round = 0; round < SAMPLES; round++) {
      for (const server of all) await measureLookAndClick(server, what);
    }
  }
});

console.log(`| Work | ${Object.keys(KINDS).join(" | ")} |\n|---|--:|--:|--:|--:|`);
for (const [row, byServer] of samples) {
  const figures = [...byServer.values()].map((values) => Math.round(median(values)).toLocaleString("en"));
  console.log(`| ${row} | ${figures.join(" | ")} |`);
}
console.log("\nagent-browser's click does not wait for the page.");

// The page code in a real DOM, with no host and no agent: Chromium, and the built extension with access to loopback.
import { once } from "node:events";
import { cpSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { startBrowser } from "./browser.mjs";
import { readJson, root } from "./paths.mjs";
import { Scratch, until } from "./scratch.mjs";

const TYPES = { ".txt": "text/plain", ".js": "text/javascript", ".css": "text/css", ".pdf": "application/pdf" };

export class Dom {
  /** By path: a text, a buffer or a request's handler. */
  files = new Map();
  scratch;
  browser;
  tab;
  background;
  #count = 0;

  /** `origin` may be read. `foreign` serves the same, and may not. */
  static async start(t, options) {
    const dom = new Dom();
    dom.scratch = new Scratch(t);
    const server = createServer((request, response) => dom.#serve(request, response)).listen(0, "127.0.0.1");
    await once(server, "listening");
    dom.scratch.defer(() => server.close().closeAllConnections());
    dom.origin = `http://127.0.0.1:${server.address().port}`;
    dom.foreign = `http://other.test:${server.address().port}`;

    const folder = dom.scratch.path("extension");
    cpSync(join(root, "release/extension/dist/chromium"), folder, { recursive: true });
    const manifest = { ...readJson(folder, "manifest.json"), host_permissions: ["http://127.0.0.1/*"] };
    dom.scratch.write(join(folder, "manifest.json"), manifest);
    dom.browser = await startBrowser(dom.scratch, { folder, viewport: { width: 1200, height: 800 }, ...options });
    dom.tab = dom.browser.pages()[0];
    dom.background = await until(() => dom.browser.serviceWorkers()[0], "the background");
    await until(() => dom.background.evaluate(() => chrome.scripting !== undefined).catch(() => false), "its API");
    return dom;
  }

  #serve(request, response) {
    const { pathname } = new URL(request.url, this.origin);
    const file = this.files.get(pathname);
    if (typeof file === "function") return file(request, response);
    const type = TYPES[extname(pathname)] ?? "text/html";
    response.writeHead(file === undefined ? 404 : 200, { "content-type": `${type}; charset=utf-8` }).end(file);
  }

  async open(html, path = `/page-${++this.#count}.html`) {
    this.files.set(path, path.endsWith(".html") && typeof html === "string" ? `<!doctype html>${html}` : html);
    await this.tab.goto(this.origin + path);
  }

  /** Calls one of page.js's readers, in the extension's own world. */
  async run(name, ...input) {
    const { value, error } = await this.background.evaluate(
      async (args) => {
        const [{ id: tabId }] = await chrome.tabs.query({ active: true });
        await chrome.scripting.executeScript({ target: { tabId }, files: ["page.js"] });
        async function func(reader, given) {
          try {
            return { value: await globalThis.dexlyReaders[reader](...given) };
          } catch (failure) {
            return { error: failure.stack };
          }
        }
        return (await chrome.scripting.executeScript({ target: { tabId }, func, args }))[0].result;
      },
      [name, input],
    );
    if (error) throw new Error(error);
    return value;
  }

  /** What "This page" gives for that HTML. */
  async read(html) {
    await this.open(html);
    return (await this.run("page")).text;
  }
}

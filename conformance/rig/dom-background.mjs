// Calls the background's own functions for errors and elements, on the tab of a `Dom`.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { join } from "node:path";
import { root } from "./paths.mjs";

const extension = join(root, "release/extension");
const { buildSync, transformSync } = createRequire(join(extension, "package.json"))("esbuild");

/** Minified `code`, and its `map`. */
export const compiled = (source, options) => transformSync(source, { minify: true, sourcemap: true, ...options });

export const assertHas = (text, part) => assert.ok(text.includes(part), `${JSON.stringify(part)} is not in:\n${text}`);

/** background.js exports nothing, so its modules are bundled once more, as the global `tested`. */
export function testedScript() {
  const contents = 'export * from "./errors.ts"; export * from "./element.ts";';
  const stdin = { contents, resolveDir: join(extension, "src/background") };
  return buildSync({ stdin, bundle: true, globalName: "globalThis.tested", write: false }).outputFiles[0].text;
}

export class Background {
  static async start(dom) {
    await dom.background.evaluate(`${testedScript()}; undefined`);
    const background = new Background();
    background.dom = dom;
    return background;
  }

  /** The function gets the tab's target, and then `input`. */
  call(name, ...input) {
    return this.dom.background.evaluate(
      async ([called, given]) => {
        const [{ id: tabId }] = await chrome.tabs.query({ active: true });
        const [{ documentId }] = await chrome.scripting.executeScript({ target: { tabId }, files: ["page.js"] });
        return globalThis.tested[called]({ tabId, documentIds: [documentId] }, ...given);
      },
      [name, input],
    );
  }

  /** As "Allow this site and reload" does. */
  reloadWatched() {
    return this.dom.background.evaluate(async () => {
      const [tab] = await chrome.tabs.query({ active: true });
      await globalThis.tested.reloadWatched(tab);
    });
  }

  async errors() {
    return (await this.call("readErrors")).attachment?.text ?? "";
  }

  /** Clicks near the top left corner of what the locator finds. */
  async pick(locator) {
    const { tab } = this.dom;
    const { x, y } = await locator.boundingBox();
    const reading = this.call("readElement");
    await tab.locator("[data-dexly]").waitFor();
    await tab.mouse.click(x + 3, y + 3);
    return (await reading).attachment.text;
  }
}

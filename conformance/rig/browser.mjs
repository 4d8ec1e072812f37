// Real Chromium with the side panel, started as from a desktop: with a bare PATH.
import { createHash } from "node:crypto";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { Link } from "./link.mjs";
import { host, onPath, readJson, root, target } from "./paths.mjs";

const extension = join(root, "release/extension/dist/chromium");
const keyDigest = createHash("sha256")
  .update(Buffer.from(readJson(extension, "manifest.json").key, "base64"))
  .digest("hex");
export const extensionId = keyDigest
  .slice(0, 32)
  .replace(/./g, (digit) => String.fromCharCode(97 + parseInt(digit, 16)));

/** Chromium's default user folder, where `dexly install` registers. */
export const chromiumFolder = (scratch) => scratch.folder(".config/chromium");

export async function install(scratch, env) {
  chromiumFolder(scratch);
  return scratch.dexly(["install"], env);
}

export async function startBrowser(scratch, { args = [], folder, ...options } = {}) {
  const installed = join(scratch.data, "extension");
  const context = await chromium.launchPersistentContext(chromiumFolder(scratch), {
    executablePath: onPath("chromium"),
    env: scratch.env,
    ignoreDefaultArgs: ["--disable-extensions"],
    args: [
      `--load-extension=${folder ?? (scratch.has(installed) ? installed : extension)}`,
      "--disable-quic",
      "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ...args,
    ],
    ...options,
  });
  scratch.defer(() => context.close());
  return context;
}

/** A native port that belongs to the extension, driven from the test. */
export async function openPort(browser) {
  const page = await browser.newPage();
  await page.goto(`chrome-extension://${extensionId}/manifest.json`);
  const link = new Link((message) =>
    page.evaluate((text) => globalThis.port.postMessage(JSON.parse(text)), JSON.stringify(message)),
  );
  await page.exposeFunction("deliver", (text) => link.receive(JSON.parse(text)));
  await page.evaluate((name) => {
    const deliver = (message) => globalThis.deliver(JSON.stringify(message));
    globalThis.port = chrome.runtime.connectNative(name);
    globalThis.port.onMessage.addListener(deliver);
    globalThis.port.onDisconnect.addListener(() =>
      deliver({ kind: "closed", reason: chrome.runtime.lastError?.message }),
    );
  }, host.name);
  link.page = page;
  link.close = () => page.evaluate(() => globalThis.port.disconnect());
  return link;
}

export const screenshot = (page, name) => page.screenshot({ path: join(target, `screenshots/${name}.png`) });

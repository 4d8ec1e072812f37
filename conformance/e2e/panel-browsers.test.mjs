// The panel in browsers that differ from Chrome: with no side panel, with one that shows nothing, and in a Snap.
import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { install } from "../rig/browser.mjs";
import { startDesktop } from "../rig/desktop.mjs";
import { FirefoxPanel, startFirefox } from "../rig/firefox.mjs";
import { readJson, root } from "../rig/paths.mjs";
import { AGENTS, Panel } from "../rig/panel.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { BrowserClient } from "../rig/sharing.mjs";
import { startSite } from "../rig/site.mjs";

/** Longer than the background waits for a side panel. */
const SLOW_MS = 3000;

/** Chromium leaves out an API whose permission the manifest lacks. */
async function startChromium(t, { withoutApi } = {}) {
  const scratch = new Scratch(t);
  const { requests, env } = await AGENTS.Codex(scratch);
  await install(scratch, env);
  const path = join(scratch.data, "extension/manifest.json");
  const manifest = readJson(path);
  scratch.write(path, { ...manifest, permissions: manifest.permissions.filter((name) => name !== withoutApi) });
  const [site, xdotool] = await Promise.all([startSite(scratch), startDesktop(scratch)]);
  const panel = await Panel.start(scratch, site.local, {
    opens: false,
    headless: false,
    args: ["--window-position=0,0"],
  });
  await panel.inBackground(() => {
    globalThis.createdCount = 0;
    chrome.windows.onCreated.addListener(({ type }) => type === "popup" && globalThis.createdCount++);
  });
  return { scratch, requests, site, xdotool, panel };
}

const panelWindows = (panel) => panel.inBackground(() => chrome.windows.getAll({ windowTypes: ["popup"] }));
const createdCount = (panel) => panel.inBackground(() => globalThis.createdCount);

/** Makes `panel` work the panel's own window. */
async function findWindow(panel) {
  const isOurs = (page) => page.url().includes("/panel.html?window=");
  panel.page = await until(() => panel.browser.pages().find(isOurs), "the panel's window");
  panel.message = panel.page.getByLabel("Message", { exact: true });
  await panel.message.waitFor();
}

async function closeWindow(panel) {
  await panel.page.close();
  await until(async () => (await panelWindows(panel)).length === 0, "the window to close");
}

test("with no side panel, as in Opera", async (t) => {
  const { scratch, requests, site, xdotool, panel } = await startChromium(t, { withoutApi: "sidePanel" });

  // First, since with no window manager a menu takes no keys once another window has closed.
  await t.test("the menu opens a window with the page", async () => {
    assert.equal(await panel.inBackground(() => "sidePanel" in chrome), false);
    await xdotool("mousemove", 300, 650, "click", 1, "click", 3, "sleep", 1, "key", "d", "sleep", 1);
    await xdotool("key", "Right", "Return");
    await findWindow(panel);
    await panel.hasChips(["Your cart"]);
    await panel.press("Remove Your cart");
    await panel.hasChips([]);
  });

  await t.test("two quick clicks on the icon open one window", async () => {
    await closeWindow(panel);
    const before = await createdCount(panel);
    await Promise.all([panel.triggerAction(), panel.triggerAction()]);
    await findWindow(panel);
    assert.equal(await createdCount(panel), before + 1);
  });

  await t.test("the model gets the tab's page and its screenshot", async () => {
    await panel.attach("This page");
    await panel.hasChips(["Your cart"]);
    await panel.attach("Screenshot");
    await panel.hasChips(["Your cart", "Screenshot"]);
    await panel.turn("@reply 2");
    const request = JSON.stringify(requests());
    assert.match(request, /\| Teapot \| 24 \|/);
    assert.match(request, /data:image\/jpeg/);
  });

  await t.test("a share is of the tab", async () => {
    await panel.share("Look");
    const client = await BrowserClient.connect(scratch);
    const [page] = await Promise.all([client.call("look"), panel.press("Allow")]);
    assert.match(page.text, /Teapot/);
    assert.equal((await client.call("screenshot")).image.mimeType, "image/jpeg");
  });

  await t.test("an image that is dropped on the log is attached", async () => {
    const session = await panel.browser.newCDPSession(panel.page);
    const data = { items: [], files: [join(root, "release/extension/static/icon-32.png")], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"])
      await session.send("Input.dispatchDragEvent", { type, x: 20, y: 200, data });
    await panel.hasChips(["icon-32.png"]);
    await panel.press("Remove icon-32.png");
  });

  await t.test("another click brings the window to the front", async () => {
    const before = await createdCount(panel);
    await panel.inBackground(() => {
      const { update } = chrome.windows;
      chrome.windows.update = (...args) => update(...(globalThis.updated = args));
    });
    await panel.triggerAction();
    const [{ id }] = await panelWindows(panel);
    assert.deepEqual(await until(() => panel.inBackground(() => globalThis.updated), "the focus"), [
      id,
      { focused: true },
    ]);
    assert.equal(await createdCount(panel), before);
  });

  await t.test("the shortcut opens it with the page", async () => {
    await closeWindow(panel);
    await xdotool("mousemove", 300, 650, "click", 1, "key", "alt+shift+k");
    await findWindow(panel);
    await panel.hasChips(["Your cart"]);
  });

  await t.test("it closes with the window that it serves", async () => {
    await panel.inBackground((url) => chrome.windows.create({ url }), site.foreign);
    await panel.tab.close();
    await until(() => panel.page.isClosed(), "the panel's window to close");
  });
});

test("with a side panel that does not appear at once", async (t) => {
  const { scratch, panel } = await startChromium(t);
  const script = join(scratch.data, "extension/panel.js");
  const shipped = scratch.read(script);
  const closeSidePanel = async () => {
    await panel.found();
    await panel.close();
  };

  await t.test("one that is slow to load gets no window", async () => {
    scratch.write(script, `for (const end = Date.now() + ${SLOW_MS}; Date.now() < end; );\n${shipped}`);
    await panel.clickIcon();
    await sleep(SLOW_MS);
    assert.equal(await createdCount(panel), 0);
    await closeSidePanel();
  });

  await t.test("one that runs unseen gets a window, until it is seen", async () => {
    const unseen = `if (!location.search) globalThis.ResizeObserver = class extends ResizeObserver {
      observe(element) { addEventListener("seen", () => super.observe(element)); }
    }`;
    scratch.write(script, `${unseen};\n${shipped}`);
    await panel.clickIcon();
    const sidePanel = panel.page;
    await findWindow(panel);
    await sidePanel.evaluate(() => dispatchEvent(new Event("seen")));
    await until(() => panel.page.isClosed(), "the window to close");
    await closeSidePanel();
  });

  await t.test("a call that succeeds and does nothing, as in Arc, gets a window", async () => {
    await panel.inBackground(() => void (chrome.sidePanel.open = async () => {}));
    await panel.triggerAction();
    await findWindow(panel);
    await panel.attach("This page");
    await panel.hasChips(["Your cart"]);
  });
});

test("Firefox loads the zip with no folder beside it, as a Snap must, and a turn completes", async (t) => {
  const scratch = new Scratch(t);
  const { requests, env } = await AGENTS.Codex(scratch);
  scratch.folder("snap/firefox");
  await Promise.all([install(scratch, env), startDesktop(scratch)]);
  const zip = join(scratch.folder("picked"), "extension-firefox.zip");
  renameSync(join(scratch.data, "extension-firefox.zip"), zip);
  const panel = await FirefoxPanel.inNewWindow(await startFirefox(scratch, { zip }));
  await panel.shows(/Codex/);
  await panel.send("From the zip\n@reply 2");
  await panel.shows(/word0 word1/);
  assert.match(JSON.stringify(requests()), /From the zip/);
});

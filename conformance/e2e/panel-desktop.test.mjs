// The panel in browsers that have a window, worked with real keys and clicks.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startDesktop } from "../rig/desktop.mjs";
import { FirefoxPanel, PANEL_ORIGIN, startFirefox } from "../rig/firefox.mjs";
import { install } from "../rig/browser.mjs";
import { AGENTS, Panel } from "../rig/panel.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { SECRETS, startSite } from "../rig/site.mjs";

async function onDesktop(t) {
  const scratch = new Scratch(t);
  const { requests, env } = await AGENTS.Codex(scratch);
  scratch.folder(".mozilla/firefox");
  await install(scratch, env);
  return { scratch, requests, site: await startSite(scratch), xdotool: await startDesktop(scratch) };
}

/** Our first entry. Nothing tells when the menu has opened, so the keys are repeated until the browser reports a click. */
async function chooseFromContextMenu(panel, xdotool) {
  await panel.inBackground(() => chrome.contextMenus.onClicked.addListener(() => (globalThis.isClicked = true)));
  await until(async () => {
    await xdotool("key", "Escape", "Escape", "mousemove", 300, 650, "click", 1, "click", 3, "sleep", 1);
    await xdotool("key", "d", "sleep", 1, "key", "Right", "Return", "sleep", 1);
    return panel.inBackground(() => globalThis.isClicked);
  }, "a click in the menu");
}

test("Chromium: the shortcut and the menu give one tab, and its own dialog gives a site", async (t) => {
  const { scratch, site, xdotool } = await onDesktop(t);
  const panel = await Panel.start(scratch, site.local, {
    opens: false,
    headless: false,
    args: ["--window-position=0,0"],
  });
  const readable = () => panel.inBackground(async () => (await chrome.tabs.query({})).flatMap(({ url }) => url ?? []));
  assert.deepEqual(await readable(), []);
  await xdotool("mousemove", 300, 650, "click", 1, "key", "alt+shift+k");
  await panel.found();
  await panel.hasChips(["Your cart"]);
  await panel.press("Remove Your cart");
  await panel.close();

  await panel.tab.goto(`${site.foreign}/`);
  assert.deepEqual(await readable(), []);
  await chooseFromContextMenu(panel, xdotool);
  await panel.found();
  await panel.hasChips(["Your cart"]);

  await panel.attach("Console errors");
  await panel.press("Allow this site and reload");
  // The dialog takes no input at first.
  await sleep(2000);
  await xdotool("key", "Tab", "Return");
  await panel.button("3 errors").waitFor();
  await panel.tab.goto(site.local);
  await panel.tab.goto(`${site.foreign}/hostile`);
  await panel.attach("This page");
  await panel.button("<img src=/leak/title> Recipes").waitFor();

  await panel.press("Agents and sites");
  await panel.look("sites");
  await panel.press(`Take back ${site.foreign}`);
  await panel.shows("No site is allowed");
  await panel.tab.goto(site.local);
  await panel.tab.goto(site.foreign);
  assert.deepEqual(
    [await readable(), await panel.tab.evaluate(() => Symbol.for("dexly.errors") in window)],
    [[], false],
  );
});

test("Firefox: the shortcut opens the sidebar with the page, and a turn completes", async (t) => {
  const { scratch, requests, site, xdotool } = await onDesktop(t);
  const send = await startFirefox(scratch);
  const [{ context }] = (await send("browsingContext.getTree", {})).contexts;
  await send("browsingContext.navigate", { context, url: site.local, wait: "complete" });
  await xdotool("mousemove", 600, 650, "click", 1, "key", "alt+shift+k");
  await until(() => scratch.running(/app-server/).length > 0, "the sidebar to start Codex", 60_000);
  // Escape moves the focus to the composer.
  await xdotool("mousemove", 120, 220, "click", 1, "key", "Escape", "type", "@reply 2");
  await xdotool("key", "Return");
  await until(() => requests().length > 0, "the model's request", 30_000);
  const request = JSON.stringify(requests());
  assert.match(request, /<page-data-\w+ holds=[^]*\| Teapot \| 24 \|/);
  for (const secret of Object.values(SECRETS)) assert.ok(!request.includes(secret), secret);

  // BiDi cannot see into a sidebar, but a tab of the panel shows the same chat.
  await send("browsingContext.navigate", { context, url: `${PANEL_ORIGIN}/panel.html`, wait: "complete" });
  const expression = `document.querySelector("[aria-busy=false]")?.innerText ?? ""`;
  const shown = async () =>
    (await send("script.evaluate", { expression, target: { context }, awaitPromise: false })).result.value;
  await until(async () => /Your cart[^]*@reply 2[^]*word0 word1/.test(await shown()), "the reply");
});

test("Firefox: each window has its chat, a stop gives a message back, and a failure is kept", async (t) => {
  const { scratch, requests } = await onDesktop(t);
  const send = await startFirefox(scratch);
  const shop = await FirefoxPanel.inNewWindow(send);
  const blog = await FirefoxPanel.inNewWindow(send);
  await shop.workIn(scratch.workspace);
  await blog.workIn(scratch.folder("blog"));

  await shop.send("For the shop\n@shell touch here; sleep 60");
  await blog.send("For the blog\n@shell until [ -e fail ]; do sleep 0.1; done");
  await until(() => scratch.has(join(scratch.workspace, "here")), "the shop's command");
  await blog.shows(/until \[/);
  assert.doesNotMatch(await blog.text(), /For the shop/);

  await shop.send("Rather plums", { ctrlKey: true });
  await shop.shows(/Queued for/);
  await shop.press("Stop");
  await shop.shows(/Not sent\s+Rather plums/);
  assert.doesNotMatch(JSON.stringify(requests()), /plums/);

  await blog.send("@fail 400");
  await blog.press("New chat");
  await blog.press("History");
  scratch.write("blog/fail", "");
  await blog.shows(/For the blog[^]*Failed/);
  await until(() => scratch.running(/dexly acp/).length === 2, "the failed chat's agent to end");
  // The chat has left memory with its agent, so this reads its files.
  await blog.press("For the blog");
  await blog.shows(/until \[[^]*scripted failure[^]*Send again/);
});

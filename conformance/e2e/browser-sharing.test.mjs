// What holds for a share whatever the agent or the page does. Each attempt has a control that works.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { install } from "../rig/browser.mjs";
import { Panel } from "../rig/panel.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { BrowserClient, refOf, servePages } from "../rig/sharing.mjs";

const TOKEN = "made-up-5b1e77c0aa41";
const SHOP = `<title>Shop</title><h1>Teapots</h1><label>Password <input type="password" value="tulip & rose/7"></label><p>API key: ${TOKEN}</p>
<button onclick="clicks++; console.error('Failed with', document.querySelector('input').value)">Buy</button> <a id="away">Away</a>
<script>var clicks = 0; away.href = location.href.replace("127.0.0.1", "shop.test").replace(/[^/]*$/, "private")</script>`;

test("a share", async (t) => {
  const scratch = new Scratch(t);
  await install(scratch);
  const { pages, local, foreign } = await servePages(scratch);
  pages.set("/", SHOP);
  pages.set("/private", "<title>Private</title>Private words");
  pages.set("/blog", `<title>Blog</title><button onclick="this.replaceWith('Posted')">Post</button>`);
  const agent = await BrowserClient.connect(scratch);
  const buy = async () => ({ steps: [{ action: "click", ref: refOf(await agent.look(), "Buy") }] });
  const clicks = () => panel.tab.evaluate(() => window.clicks);
  let panel;

  await t.test("with no browser, no panel or no share, the answer says which", async () => {
    // Another test's browser may be running.
    assert.match(await agent.fails("look"), /no browser|panel is not open/i);
    panel = await Panel.start(scratch, `${local}/`, { opens: false });
    assert.match(await agent.fails("look"), /panel is not open/i);
    await panel.clickIcon();
    await until(async () => /No tab is shared/.test(await agent.fails("look")), "the panel's answer");
  });

  await t.test("the shipped manifest has no debugger and no site", () => {
    const manifest = JSON.parse(readFileSync(join(scratch.data, "extension/manifest.json")));
    assert.ok(!manifest.permissions.includes("debugger"));
    assert.equal(manifest.host_permissions, undefined);
  });

  await t.test("a client is asked about once, and sees nothing from before the share", async () => {
    await panel.attach("Console errors");
    await panel.shows("only from now on");
    await panel.tab.evaluate(() => console.error("From before"));
    await panel.look("client");
    await panel.press("Allow");
    assert.match(await agent.fails("look"), /No tab is shared/);
    await panel.share("Look");
    await agent.look();
    await panel.tab.evaluate(() => console.error("From after"));
    const logs = await agent.use("logs", { all: true });
    assert.match(logs, /From after/);
    assert.doesNotMatch(logs, /From before/);
  });

  await t.test("a share to look does not act", async () => {
    assert.match(await agent.fails("act", await buy()), /only to look/);
    assert.match(await agent.fails("evaluate", { script: "clicks++" }), /only to look/);
    assert.equal(await clicks(), 0);
    await panel.press("Share this tab");
    await panel.page.getByLabel("Share with").selectOption({ label: "With terminal-agent" });
    await panel.press("Look and act");
    await panel.shows("terminal-agent can look and act");
    await agent.use("act", await buy());
    assert.equal(await clicks(), 1);
    await panel.shows('Clicked "Buy"');
    await panel.look("shared");
  });

  await t.test("secrets are in no answer, and cannot be searched for", async () => {
    const answers = [
      await agent.look(),
      await agent.look({ part: 1 }),
      await agent.use("act", await buy()),
      await agent.use("logs", { all: true }),
    ];
    assert.doesNotMatch(answers.join(), /tulip|made-up/);
    assert.match(answers[2], /Failed with \[held back\]/);
    assert.match(await agent.look({ find: "made-up-5" }), /No line/);
    assert.match(await agent.look({ find: "API key" }), /held back/);
  });

  await t.test("a script needs a consent of its own, and its result is scrubbed", async () => {
    const running = agent.use("evaluate", { script: "clicks = 40; return document.querySelector('p').textContent" });
    await panel.shows("Let the agent run scripts");
    assert.notEqual(await clicks(), 40);
    await panel.press("Allow");
    assert.match(await running, /API key: \[held back\]/);
    assert.match(await agent.use("evaluate", { script: "clicks + 2" }), /^42$/m);
  });

  await t.test("another client gets nothing, and is refused for good", async () => {
    const other = await BrowserClient.connect(scratch, "stranger");
    const [text] = await Promise.all([other.fails("look"), panel.press("Refuse")]);
    assert.match(text, /has not allowed/);
    assert.match(await other.fails("screenshot"), /has not allowed/);
    assert.match(await agent.look(), /Teapots/);
  });

  await t.test("a tab that is behind another has no screenshot, and stays behind", async () => {
    assert.equal((await agent.call("screenshot")).image.mimeType, "image/jpeg");
    const front = await panel.browser.newPage();
    await front.goto(`${local}/private`);
    const { text, image } = await agent.call("screenshot");
    assert.match(text, /hidden/);
    assert.equal(image, undefined);
    await agent.use("act", await buy());
    assert.match(await agent.act({ action: "reload" }), /Teapots/);
    assert.equal(await panel.inBackground(async () => (await chrome.tabs.query({ active: true }))[0].url), undefined);
    await front.close();
  });

  await t.test("two agents on two tabs do not disturb each other", async () => {
    const second = await panel.openWindow(`${local}/blog`);
    const writer = await BrowserClient.connect(scratch, "writer");
    await second.share();
    await second.shows("Sharing: Blog");
    const blog = await writer.isAllowedIn(second);
    let hasWaited = false;
    const waiting = agent.act({ action: "wait", value: "2500" }).then(() => (hasWaited = true));
    assert.match(await writer.act({ action: "click", ref: refOf(blog, "Post") }), /Posted/);
    assert.equal(hasWaited, false);
    await waiting;
    assert.match(await agent.look(), /Teapots/);

    const cut = writer.fails("act", { steps: [{ action: "wait", value: "9000" }] });
    await sleep(300);
    await second.tab.close();
    assert.match(await cut, /closed/);
  });

  await t.test("leaving the origin suspends it", async () => {
    assert.match(
      await agent.fails("act", { steps: [{ action: "go", value: `${foreign}/private` }] }),
      /takes a path or an address on/,
    );
    const left = await agent.fails("act", { steps: [{ action: "click", ref: refOf(await agent.look(), "Away") }] });
    await panel.shows("Suspended");
    // Even with the user's gesture on the other site.
    await panel.triggerAction();
    const answers = [left, ...(await Promise.all(["look", "logs", "screenshot"].map((tool) => agent.fails(tool))))];
    for (const text of answers) assert.match(text, /suspended/);
    assert.doesNotMatch(answers.join(), /private/i);
    await panel.tab.goto(`${local}/`);
    await panel.triggerAction();
    await panel.shows("can look and act");
    assert.match(await agent.look(), /Teapots/);
  });

  await t.test("Stop sharing takes effect within a call", async () => {
    const { steps } = await buy();
    const running = agent.fails("act", { steps: [...steps, { action: "wait", value: "1500" }, ...steps] });
    await until(async () => (await clicks()) === 1, "the first click");
    await panel.press("Stop sharing");
    assert.match(await running, /has stopped it/);
    await sleep(2000);
    assert.equal(await clicks(), 1);
    assert.match(await agent.fails("look"), /No tab is shared/);
  });

  await t.test("a site that is not local is look-only until the user agrees, and runs no script", async () => {
    await panel.tab.goto(`${foreign}/`);
    await panel.triggerAction();
    await panel.share();
    const steps = await buy();
    const [text] = await Promise.all([agent.fails("act", steps), panel.press("Only look")]);
    assert.match(text, /only to look/);
    assert.equal(await clicks(), 0);

    await panel.press("Stop sharing");
    await panel.share();
    await panel.press("Allow");
    await agent.use("act", await buy());
    assert.equal(await clicks(), 1);
    assert.match(await agent.fails("evaluate", { script: "1" }), /only on localhost/);
    assert.deepEqual(await panel.inBackground(async () => (await chrome.permissions.getAll()).origins), []);
  });
});

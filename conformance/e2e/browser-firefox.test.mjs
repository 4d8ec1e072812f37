// A share in Firefox with a window and the shipped manifest. The sidebar and the site's prompt get real clicks and keys.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startOrdersApp } from "../rig/apps.mjs";
import { install } from "../rig/browser.mjs";
import { startDesktop } from "../rig/desktop.mjs";
import { FirefoxSidebar, startFirefox } from "../rig/firefox.mjs";
import { assertMended, BUGS, mendAsClient } from "../rig/orders-loop.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { BrowserClient, refOf } from "../rig/sharing.mjs";

const NOTE = `<!doctype html><title>Note</title>
<input aria-label="Note" onfocus="out.append('Editing. ')" onblur="out.append('Saved ' + value)">
<button>Done</button><p id="out"></p>`;

test("an MCP client in Firefox", async (t) => {
  const scratch = new Scratch(t);
  scratch.folder(".mozilla/firefox");
  const [app, xdotool] = await Promise.all([startOrdersApp(scratch), startDesktop(scratch), install(scratch)]);
  scratch.write(`${app.folder}/note.html`, NOTE);
  const command = await startFirefox(scratch);
  const [{ context }] = (await command("browsingContext.getTree", {})).contexts;
  await command("browsingContext.navigate", { context, url: app.origin, wait: "complete" });
  const sidebar = await FirefoxSidebar.open(command, xdotool);
  const client = await BrowserClient.connect(scratch);
  const sites = () => sidebar.evaluate(async () => (await chrome.permissions.getAll()).origins.join());

  await t.test("gets the site only by the browser's own prompt", async () => {
    await sidebar.press("Share this tab");
    await sidebar.press("Look and act");
    await sidebar.shows(/Stop sharing/);
    assert.equal(await sites(), "");
    // The prompt takes no input at first.
    await until(
      () =>
        sleep(1000)
          .then(() => sidebar.allowInPrompt())
          .then(sites),
      "the site's permission",
    );
    assert.match(await sites(), /^http:\/\/127\.0\.0\.1\S*$/);
    await client.isAllowedIn(sidebar);
    await client.act({ action: "wait", value: "Starter" });
  });

  await t.test("keeps the share over a reload", async () => {
    await command("browsingContext.reload", { context, wait: "complete" });
    assert.match(await client.act({ action: "wait", value: "Starter" }), /Starter/);
  });

  for (const [bug, steps] of Object.entries(BUGS)) {
    await t.test(`finds, mends and checks: ${bug}`, async () =>
      assertMended(app, steps, await mendAsClient(client, app, steps)),
    );
  }

  await t.test("goes back", async () => {
    assert.match(await client.act({ action: "go", value: "back" }), /Starter/);
  });

  await t.test("is told that a tab is hidden, whose fields still notice the focus", async () => {
    const page = await client.act({ action: "go", value: "/note.html" });
    assert.doesNotMatch(page, /hidden/);
    await command("browsingContext.create", { type: "tab" });
    await until(async () => /This tab is hidden/.test(await client.look()), "the tab to be hidden");
    const text = await client.act(
      { action: "fill", ref: refOf(page, "Note"), value: "tea" },
      { action: "click", ref: refOf(page, "Done") },
    );
    assert.match(text, /^\+ Editing\. Saved tea$/m);
    assert.match(text, /This tab is hidden/);
    assert.match(await client.fails("screenshot"), /hidden/);
  });

  await t.test('loses the site with "Stop sharing"', async () => {
    assert.notEqual(await sites(), "");
    await sidebar.press("Stop sharing");
    await until(async () => (await sites()) === "", "the permission to go");
    assert.match(await client.fails("look"), /No tab is shared/);
  });
});

// Firefox has its own stack traces, and its own wall between an extension's world and a page's.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startOrdersApp } from "../rig/apps.mjs";
import { assertHas, testedScript } from "../rig/dom-background.mjs";
import { FirefoxPanel, PANEL_ORIGIN, startFirefox } from "../rig/firefox.mjs";
import { readJson, root } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { startSite } from "../rig/site.mjs";

test("errors and elements in Firefox", async (t) => {
  const scratch = new Scratch(t);
  scratch.env.MOZ_HEADLESS = "1";
  const folder = join(scratch.data, "extension-firefox");
  cpSync(join(root, "release/extension/dist/firefox"), folder, { recursive: true });
  const manifest = { ...readJson(folder, "manifest.json"), host_permissions: ["http://127.0.0.1/*"] };
  scratch.write(join(folder, "manifest.json"), manifest);
  scratch.write(join(folder, "tested.js"), testedScript());
  scratch.write(join(folder, "tested.html"), '<script src="tested.js"></script>');
  const [app, site, command] = await Promise.all([startOrdersApp(scratch), startSite(scratch), startFirefox(scratch)]);

  async function open(url) {
    const { context } = await command("browsingContext.create", { type: "window" });
    await command("browsingContext.navigate", { context, url, wait: "complete" });
    return Object.assign(new FirefoxPanel(), { command, context });
  }
  const page = await open(app.origin);
  const extension = await open(`${PANEL_ORIGIN}/tested.html`);
  const attach = (name) =>
    extension.evaluate(async (reader) => {
      const [{ id: tabId }] = await chrome.tabs.query({ url: "http://127.0.0.1/*" });
      await chrome.scripting.executeScript({ target: { tabId }, files: ["page.js"] });
      return (await globalThis.tested[reader]({ tabId })).attachment?.text ?? "";
    }, name);
  await page.shows(/Starter/);

  await t.test("a card has its component and its rule", async () => {
    const picked = attach("readElement");
    await until(() => page.evaluate(() => document.querySelector("[data-dexly]") !== null), "the picker");
    const y = await page.evaluate(() => Math.round(document.querySelector("article").getBoundingClientRect().top) + 3);
    const actions = [
      { type: "pointerMove", x: 12, y },
      { type: "pointerDown", button: 0 },
      { type: "pointerUp", button: 0 },
    ];
    await command("input.performActions", {
      context: page.context,
      actions: [{ type: "pointer", id: "mouse", actions }],
    });
    assertHas(await picked, `<article> at ${app.placeOf("src/components/PlanCard.jsx", "<article")}\n`);
    assertHas(await picked, `${app.placeOf("src/components/PlanCard.module.css", ".card")}\n`);
  });

  await t.test("a crash has its line, and a failed WebSocket is noted", async () => {
    await attach("readErrors");
    await page.evaluate((address) => {
      void new WebSocket(address);
      document.querySelector("[href='/orders']").click();
    }, site.local);
    const errors = await until(async () => {
      const text = await attach("readErrors");
      return text.includes("Uncaught TypeError") && text.includes("Request failed: WebSocket") && text;
    }, "both errors");
    assertHas(errors, `at OrderRow (${app.placeOf("src/components/OrderRow.tsx", "customer.name")})\n`);
  });
});

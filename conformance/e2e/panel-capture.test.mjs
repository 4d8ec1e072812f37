// A capture is of the page, and for the chat, where it was asked for.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { install } from "../rig/browser.mjs";
import { startDesktop } from "../rig/desktop.mjs";
import { FirefoxPanel, PANEL_ORIGIN, startFirefox } from "../rig/firefox.mjs";
import { AGENTS, besideShop } from "../rig/panel.mjs";
import { pdfOf, textAt } from "../rig/pdf.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

const LEFT = /The page changed after you asked for it/;
const NO_ACCESS = /cannot read this tab until/;
const LEASE = pdfOf([textAt(50, 700, "The rent is due in May.")], { title: "Lease" });

/** Each path is a page of that name. While `held` is a list, a request for the PDF waits in it. */
async function startPages(scratch) {
  const pages = { held: undefined, pdfCount: 0 };
  const server = createServer(({ url }, response) => {
    const name = url.slice(1);
    const sendPdf = () =>
      response.writeHead(200, { "content-type": "application/pdf", "cache-control": "no-store" }).end(LEASE);
    if (name === "lease.pdf") pages.pdfCount++;
    if (name === "lease.pdf") return pages.held ? pages.held.push(sendPdf) : sendPdf();
    const words = `Words of ${name}. `.repeat(name === "long" ? 10_000 : 1);
    response.writeHead(200, { "content-type": "text/html" }).end(`<!doctype html><title>${name}</title><p>${words}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  scratch.defer(() => server.close().closeAllConnections());
  pages.at = (name, host = "127.0.0.1") => `http://${host}:${server.address().port}/${name}`;
  return pages;
}

const newestPrompt = (requests) =>
  requests()
    .at(-1)
    .input.findLast(({ role }) => role === "user").content;
const newestText = (requests) =>
  newestPrompt(requests)
    .map(({ text }) => text ?? "")
    .join("\n");

test("Chromium", async (t) => {
  const { panel, requests, scratch } = await besideShop(t, "Codex");
  const pages = await startPages(scratch);
  const { tab } = panel;
  const offer = (name) => panel.button(`Add this tab: ${name}`);
  async function openGiven(name) {
    await tab.goto(pages.at(name));
    await panel.triggerAction();
  }
  /** Resolves with a function that lets the capture finish. */
  async function startSlowCapture() {
    await openGiven("lease.pdf");
    const held = (pages.held = []);
    await panel.attach("This page");
    await until(() => held.length > 0, "the download");
    pages.held = undefined;
    return held[0];
  }
  await panel.isReady();

  await t.test("the offer follows the tab, and reads nothing before its click", async () => {
    await offer("Your cart").waitFor();
    await panel.look("offer");
    await tab.goto(pages.at("one"));
    await offer("This page").waitFor();
    await panel.triggerAction();
    await offer("one").waitFor();
    const other = await panel.inBackground(() => chrome.tabs.create({ url: "about:blank" }));
    await offer("This page").waitFor();
    await panel.inBackground((id) => chrome.tabs.remove(id), other.id);
    const hasOurScript = () =>
      panel.inBackground(async () => {
        const [{ id: tabId }] = await chrome.tabs.query({ active: true });
        return (
          await chrome.scripting.executeScript({ target: { tabId }, func: () => "dexlyReaders" in globalThis })
        )[0].result;
      });
    await offer("one").waitFor();
    assert.equal(await hasOurScript(), false);
    await offer("one").click();
    await panel.hasChips(["one"]);
    await offer("one").waitFor({ state: "detached" });
    assert.equal(await hasOurScript(), true);
    await panel.turn("@reply 1");
    assert.match(newestText(requests), /Words of one/);
  });

  await t.test("a cut is said inside the text", async () => {
    await openGiven("long");
    await panel.attach("This page");
    await panel.turn("@reply 1");
    assert.match(newestText(requests), /\[Cut short: [^\]]*\]\n<\/page-data/);
  });

  await t.test("an image is attached with its address, and cells are left to the text", async () => {
    const isTaken = (text) =>
      panel.message.evaluate(async (field, plain) => {
        const canvas = new OffscreenCanvas(9, 9);
        canvas.getContext("2d");
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([await canvas.convertToBlob()], "image.png", { type: "image/png" }));
        clipboardData.setData("text/plain", plain);
        return !field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
      }, text);
    assert.equal(await isTaken("a\tb"), false);
    assert.equal(await isTaken("https://shop.test/teapot"), true);
    await panel.turn("@reply 1");
    assert.equal(newestPrompt(requests).filter(({ image_url }) => image_url).length, 1);
  });

  await t.test("Enter waits for a PDF, whose text the model gets", async () => {
    const finish = await startSlowCapture();
    const before = requests().length;
    await panel.send("@reply 1");
    finish();
    await until(() => requests().length > before, "the request");
    assert.match(newestText(requests), /# Lease\n\n\[Page 1 of 1\]\nThe rent is due in May\.\n<\/page-data/);
    await panel.turnEnds();
  });

  for (const [name, leave] of [
    ["a navigation", () => tab.goto(pages.at("two"))],
    ["a reload", () => tab.reload()],
  ]) {
    await t.test(`${name} attaches nothing, and the waiting message is given back`, async () => {
      await startSlowCapture();
      const before = requests().length;
      await panel.send("About the lease");
      await leave();
      await panel.shows(LEFT);
      await panel.hasDraft("About the lease");
      await panel.hasChips([]);
      assert.equal(requests().length, before);
      await panel.message.fill("");
    });
  }

  await t.test("a switch of tabs leaves the capture with its own", async () => {
    const finish = await startSlowCapture();
    const other = await panel.inBackground((url) => chrome.tabs.create({ url }), pages.at("two"));
    await offer("This page").waitFor();
    finish();
    await panel.hasChips(["Lease"]);
    await panel.press("Remove Lease");
    await panel.inBackground((id) => chrome.tabs.remove(id), other.id);
  });

  await t.test("a change of address ends the picker", async () => {
    await openGiven("one");
    await panel.attach("Pick an element");
    await tab.locator("[data-dexly]").waitFor();
    await tab.evaluate(() => history.pushState(null, "", "/two"));
    await panel.shows(LEFT);
    await tab.locator("[data-dexly]").waitFor({ state: "detached" });
  });

  for (const [name, leave] of [
    ["a navigation", () => tab.goto(pages.at("two", "other.test"))],
    ["a reload", () => tab.reload()],
    ["a change of address", () => tab.evaluate(() => history.pushState(null, "", "/two"))],
  ]) {
    await t.test(`${name} ends the wait for the icon`, async () => {
      await tab.goto(pages.at("one", "recipes.test"));
      await panel.attach("This page");
      await panel.shows(NO_ACCESS);
      await leave();
      await panel.shows(LEFT);
    });
  }

  await t.test("it goes to the chat where it was asked for", async () => {
    const finish = await startSlowCapture();
    await panel.newChat();
    finish();
    await panel.shows("attached in the chat where you asked");
    await panel.hasChips([]);
    await panel.openChat("@reply 1");
    await panel.hasChips(["Lease"]);
  });

  await t.test("one for a blank chat is kept in the history", async () => {
    await panel.newChat();
    const finish = await startSlowCapture();
    await panel.newChat();
    finish();
    await panel.shows("attached in the chat where you asked");
    await panel.hasChips([]);
    await panel.press("History");
    await panel.page.getByRole("button", { name: /^Lease/ }).click();
    await panel.hasChips(["Lease"]);
  });
});

test("Firefox", { timeout: 120_000 }, async (t) => {
  const scratch = new Scratch(t);
  const { requests, env } = await AGENTS.Codex(scratch);
  scratch.folder(".mozilla/firefox");
  await install(scratch, env);
  const pages = await startPages(scratch);
  const xdotool = await startDesktop(scratch);
  const command = await startFirefox(scratch);
  const [{ context }] = (await command("browsingContext.getTree", {})).contexts;
  const go = (url, where = context) => command("browsingContext.navigate", { context: where, url, wait: "complete" });
  const inTab = async (expression) =>
    (await command("script.evaluate", { expression, target: { context }, awaitPromise: false })).result.value;
  const pressShortcut = () => xdotool("mousemove", 900, 650, "click", 1, "key", "alt+shift+k");
  // A tab of the panel, behind the page, acts as the sidebar does.
  const behind = await command("browsingContext.create", { type: "tab", background: true });
  await go(`${PANEL_ORIGIN}/panel.html`, behind.context);
  const panel = Object.assign(new FirefoxPanel(), { command, context: behind.context });
  await panel.shows(/Ask about this page/);

  for (const [name, leave] of [
    ["a navigation", () => go(pages.at("two"))],
    ["a reload", () => command("browsingContext.reload", { context, wait: "complete" })],
    ["a change of address", () => inTab(`history.pushState(null, "", "/two")`)],
  ]) {
    await t.test(`${name} ends the wait for the icon`, async () => {
      await go(pages.at("one"));
      await panel.press("Add this tab");
      await panel.shows(NO_ACCESS);
      await leave();
      await panel.shows(LEFT);
    });
  }

  await t.test("a page that stays is attached, and a change of address ends the picker", async () => {
    await go(pages.at("one"));
    await panel.press("Add this tab");
    await panel.shows(NO_ACCESS);
    await pressShortcut();
    await until(() => panel.evaluate(() => document.querySelector(".composer .chips") !== null), "the chip");
    await panel.press("Pick an element");
    await until(() => inTab(`document.querySelector("[data-dexly]") !== null`), "the picker");
    await inTab(`history.pushState(null, "", "/two")`);
    await panel.shows(LEFT);
    await panel.send("@reply 1");
    await until(() => requests().length > 0, "the request", 30_000);
    assert.match(newestText(requests), /Words of one/);
  });

  await t.test("a reload ends the picker", async () => {
    await go(pages.at("three"));
    await pressShortcut();
    await until(() => panel.evaluate(() => document.querySelector(".composer .chips") !== null), "the chip");
    await panel.press("Pick an element");
    await until(() => inTab(`document.querySelector("[data-dexly]") !== null`), "the picker");
    await command("browsingContext.reload", { context, wait: "complete" });
    await panel.shows(LEFT);
  });

  await t.test("a PDF is refused with the reason", async () => {
    // BiDi does not always answer for a tab with a PDF.
    await panel.evaluate((url) => chrome.tabs.update({ url }), pages.at("lease.pdf"));
    const isLoaded = async () => (await chrome.tabs.query({ active: true }))[0].status === "complete";
    await until(() => pages.pdfCount > 0, "the request for the PDF");
    await until(() => panel.evaluate(isLoaded), "the PDF");
    await pressShortcut();
    await panel.shows(/Firefox keeps every extension from reading PDFs/);
  });
});

// What the panel has stored: by an earlier release, by a later one, when a file is damaged, and when the disk is full.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { chromiumFolder, extensionId } from "../rig/browser.mjs";
import { besideShop, Panel } from "../rig/panel.mjs";
import { pins } from "../rig/paths.mjs";
import { readSample, restoreSample } from "../rig/samples.mjs";
import { until } from "../rig/scratch.mjs";

/** Runs in a page of the extension. */
async function putBack({ indexedDb, localStorage: items }) {
  const root = await navigator.storage.getDirectory();
  for (const name of await Array.fromAsync(root.keys())) await root.removeEntry(name, { recursive: true });
  Object.assign(localStorage, items);
  const opening = indexedDB.open("keyval-store");
  opening.addEventListener("upgradeneeded", () => {
    const store = opening.result.createObjectStore("keyval");
    for (const [key, value] of indexedDb) store.put(value, key);
  });
  await new Promise((resolve) => opening.addEventListener("success", resolve));
}

/** A chat's entries and queue as format 1 had them, with each image's data in its place. */
async function readBack(panel, id) {
  const files = await panel.storedFiles();
  const pages = Object.keys(files).filter((name) => name.startsWith(`page-${id}-`));
  const record = files[`chat-${id}`];
  const entries = Object.values(Object.assign({}, ...pages.map((name) => files[name]), record.recent));
  const queue = record.outbox.map(({ id: messageId, text, attachments }) => ({ id: messageId, text, attachments }));
  const withData = (key, value) =>
    key === "image" ? { mimeType: value.mimeType, data: files[`image-${value.id}`] } : value;
  return JSON.parse(JSON.stringify({ ...record, entries, queue }, withData));
}

test("what the panel has stored", async (t) => {
  const { scratch, site, requests, ...started } = await besideShop(t, "Codex", { version: pins.codex.version });
  let { panel } = started;
  const sample = JSON.parse(readSample(scratch, "2.1.0", "panel/storage.json"));
  const [, oldSettings] = sample.indexedDb.find(([key]) => key === "settings");
  const oldChats = sample.indexedDb.filter(([key]) => Array.isArray(key)).map(([, chat]) => chat);
  restoreSample(scratch, "2.1.0", "panel");
  async function restart(options) {
    await panel.browser.close();
    panel = await Panel.start(scratch, site.local, options);
  }
  async function inExtension(work, input) {
    const page = await panel.browser.newPage();
    await page.goto(`chrome-extension://${extensionId}/manifest.json`);
    await page.evaluate(work, input);
    await page.close();
  }
  async function assertWhole() {
    await panel.hasDraft("half a thought");
    await panel.hasChips(["draft.png"]);
    await panel.shows("This turn was cut off");
    assert.equal(oldChats.length, 3);
    for (const { id, entries, queue, title, setup, sessionId } of oldChats.filter(({ isInTurn }) => !isInTurn)) {
      const now = await readBack(panel, id);
      assert.deepEqual(now.entries, entries);
      assert.deepEqual(now.queue, queue);
      assert.deepEqual({ title: now.title, setup: now.setup, sessionId: now.sessionId }, { title, setup, sessionId });
    }
    const settings = await panel.storedSettings();
    for (const name of ["recentFolders", "siteFolders", "preferences"])
      assert.deepEqual(settings[name], oldSettings[name]);
    assert.equal(Object.keys(settings.history).length, 3);
    assert.deepEqual(await panel.inBackground(() => indexedDB.databases()), []);
  }
  async function putSampleBack() {
    await restart({ opens: false });
    await inExtension(putBack, sample);
  }

  // The start that follows each of these is cut off at that write.
  for (const writes of [0, 3, 6, 9]) {
    await t.test(`release 2.1.0's chats open whole when their move is cut off after ${writes} writes`, async () => {
      await putSampleBack();
      const file = join(scratch.data, "extension/background.js");
      const whole = scratch.read(file);
      const fault = `{
        const { createWritable } = FileSystemFileHandle.prototype;
        let left = ${writes};
        FileSystemFileHandle.prototype.createWritable = async function () {
          const stream = await createWritable.call(this);
          if (left-- > 0) return stream;
          await stream.write("{");
          globalThis.isCutOff = true;
          return new Promise(() => {});
        };
      }`;
      await panel.browser.close();
      scratch.write(file, fault + whole);
      panel = await Panel.startAnew(scratch, site.local, { opens: false });
      await until(() => panel.inBackground(() => globalThis.isCutOff), "the move to be cut off");
      await panel.browser.close();
      scratch.write(file, whole);
      panel = await Panel.startAnew(scratch, site.local);
      await assertWhole();
    });
  }

  await t.test("release 2.1.0's chats open whole, and go on", async () => {
    await putSampleBack();
    await restart();
    await assertWhole();
    await panel.openChat("Fix the cart");
    await panel.shows("The cart is fixed.");
    await panel.press("logo.png");
    await until(() => panel.page.locator("dialog img").evaluate((image) => image.naturalWidth === 32), "the image");
    await panel.press("Close");
    assert.deepEqual(scratch.running(/app-server/), []);
    await panel.press("Send now");
    await panel.page.locator(".user", { hasText: "Held for later" }).waitFor();
    await panel.turnEnds();
    const got = JSON.stringify(requests().at(-1));
    assert.match(got, /from-the-shell[^]*Held for later/);
    assert.equal(got.split('"input_image"').length - 1, 2);
  });

  await t.test("a save that fails is said, and is made up for", async () => {
    await panel.inBackground(() => {
      globalThis.createWritable = FileSystemFileHandle.prototype.createWritable;
      FileSystemFileHandle.prototype.createWritable = () =>
        Promise.reject(new DOMException("No space", "QuotaExceededError"));
    });
    await panel.turn("On a full disk");
    await panel.shows("Dexly cannot save your chats: No space.");
    await panel.look("cannot-save");
    await panel.newChat();
    await panel.openChat("Fix the cart");
    await panel.page.locator(".user", { hasText: "On a full disk" }).waitFor();
    await panel.inBackground(() => void (FileSystemFileHandle.prototype.createWritable = globalThis.createWritable));
    await panel.page.getByText("Dexly cannot save").waitFor({ state: "detached" });
    await restart();
    await panel.page.locator(".user", { hasText: "On a full disk" }).waitFor();
  });

  /** The browser must be closed. */
  function filesWith(words) {
    const folder = join(chromiumFolder(scratch), "Default/File System");
    const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const paths = files
      .map(({ parentPath, name }) => join(parentPath, name))
      .filter((path) => words.test(scratch.read(path)));
    assert.notDeepEqual(paths, []);
    return paths;
  }

  await t.test("the chats are found again when the settings' file is damaged", async () => {
    await panel.browser.close();
    for (const path of filesWith(/recentFolders/)) scratch.write(path, '{"format":2,"his');
    panel = await Panel.start(scratch, site.local);
    await panel.openChat("Grüße about pears");
    await panel.shows("Pears are green.");
    await panel.newChat();
  });

  for (const [what, words, open] of [
    [
      "a chat",
      /^\{"format":2,"id".*"title":"Grüße/,
      () => panel.press("History").then(() => panel.page.getByRole("button", { name: /^Grüße/ }).click()),
    ],
    ["the settings", /recentFolders/, () => panel.send("hello")],
  ]) {
    await t.test(`${what} of a newer format: left untouched, with a message`, async () => {
      await panel.browser.close();
      const [path] = filesWith(words);
      const newer = scratch.read(path).replace('"format":2', '"format":3');
      scratch.write(path, newer);
      panel = await Panel.start(scratch, site.local);
      await open();
      await panel.shows("stored by a newer Dexly");
      await panel.browser.close();
      assert.equal(scratch.read(path), newer);
    });
  }
});

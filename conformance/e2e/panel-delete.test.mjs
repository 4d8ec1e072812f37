// Deleting a chat deletes the browser's copy, and in Ask the agent's copy in our folder. On real Codex.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { chromiumFolder } from "../rig/browser.mjs";
import { besideShop, Panel } from "../rig/panel.mjs";
import { host } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";

function filesWith(text, folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => {
      try {
        const content = readFileSync(path);
        return content.includes(text) || content.includes(text, 0, "utf16le");
      } catch (error) {
        // A running agent's temporary file.
        if (error.code === "ENOENT") return false;
        throw error;
      }
    });
}

test("a deleted chat's text leaves our folder", async (t) => {
  const { scratch, site, ...started } = await besideShop(t, "Codex");
  let { panel } = started;
  const copiesOf = (text) => filesWith(text, scratch.data);
  const deletionsDone = () =>
    until(async () => (await panel.stored("deletions"))?.length === 0, "the deletions", 60_000);
  async function newChat() {
    await panel.press("New chat");
    await panel.shows("Ask about this page");
  }
  await panel.turn("Quince-kept");
  await newChat();

  await t.test("with every session that it has had, while its agent runs", async () => {
    await panel.turn("Medlar-first");
    await newChat();
    await panel.isReady();
    await until(() => scratch.running(/dexly acp/).length === 1, "the chat's agent to end");
    // While its file is away the session cannot be resumed, and so is left behind.
    const rollout = copiesOf("Medlar-first").find((path) => /rollout-.*\.jsonl$/.test(path));
    renameSync(rollout, scratch.path("away"));
    await panel.openChat("Medlar-first");
    await panel.message.fill("Typing starts the agent");
    await panel.press("Go on in a new session");
    await panel.turn("Medlar-second");
    renameSync(scratch.path("away"), rollout);
    assert.notDeepEqual(copiesOf("Medlar-second"), []);

    await panel.deleteChat("Medlar-first");
    await deletionsDone();
    assert.deepEqual(copiesOf("Medlar-"), []);
  });

  await t.test("control: another chat's text stays", () => {
    assert.notDeepEqual(copiesOf("Quince-kept"), []);
  });

  await t.test("from the browser's profile, with its title, its attachment and its earlier saves", async () => {
    // No part of these repeats, so a compressed file would show them too.
    const words = { title: "QZXJKVWPLM", later: "HGYBNRTDFC", page: "UOEIASWMKX" };
    const inProfile = (word) => filesWith(word, chromiumFolder(scratch));
    await panel.tab.evaluate((word) => (document.body.textContent = word), words.page);
    await panel.attach("This page");
    await panel.chips().waitFor();
    await panel.turn(words.title);
    await until(() => inProfile(words.title).length > 0, "the first save");
    await newChat();
    await panel.openChat(words.title);
    await panel.turn(words.later);
    for (const word of Object.values(words)) await until(() => inProfile(word).length > 0, `${word} to be stored`);

    await panel.deleteChat(words.title);
    await deletionsDone();
    for (const word of Object.values(words)) assert.deepEqual(inProfile(word), [], word);
    await panel.browser.close();
    for (const word of Object.values(words)) assert.deepEqual(inProfile(word), [], word);
    panel = await Panel.start(scratch, site.local);
  });

  await t.test("a delete that fails is said so, and done after a restart", async () => {
    await panel.isReady();
    const manifest = join(chromiumFolder(scratch), `NativeMessagingHosts/${host.name}.json`);
    renameSync(manifest, `${manifest}.away`);
    await panel.deleteChat("Quince-kept");
    await panel.shows("The agent's copy of a deleted chat is still on this computer");
    await panel.look("delete-failed");
    assert.notDeepEqual(copiesOf("Quince-kept"), []);
    await panel.browser.close();
    renameSync(`${manifest}.away`, manifest);
    panel = await Panel.start(scratch, site.local);
    await deletionsDone();
    assert.deepEqual(copiesOf("Quince-kept"), []);
  });

  await t.test("a Code chat's session is the agent's own, and stays", async () => {
    await panel.workIn(scratch.workspace);
    await panel.turn("Damson-own");
    await panel.deleteChat("Damson-own");
    await deletionsDone();
    assert.notDeepEqual(filesWith("Damson-own", scratch.path(".codex/sessions")), []);
  });
});

// Deleting an Ask chat deletes the agent's copy in our folder, on real Codex.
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
        return readFileSync(path).includes(text);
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

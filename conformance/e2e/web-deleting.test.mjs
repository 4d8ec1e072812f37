// Deleting a Web session leaves nothing of it in our folder, and all of the others.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { initialize, openSession, scriptDeepSeek, scriptOpenCode, session } from "../rig/acp.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { VERSIONS } from "../rig/editor.mjs";
import { installFakeCursor } from "../rig/fake-agent.mjs";
import { takeImages } from "../rig/later-harness.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

const RED = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const BLACK = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAQAAAC1HAwCAAAAC0lEQVR42mNk+A8AAQUBAScY42YAAAAASUVORK5CYII=";

/** The files in our folder that have `part` in their path or their content. */
function traces(scratch, part) {
  const entries = readdirSync(scratch.data, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  const isThere = (file) => statSync(file, { throwIfNoEntry: false });
  return files.filter((file) => isThere(file) && (file.includes(part) || readFileSync(file).includes(part)));
}

async function connect(scratch, agentId, env) {
  const host = startHost(scratch, env);
  const rpc = await host.connect(agentId, "web-readonly");
  const { agentCapabilities } = await initialize(rpc);
  assert.deepEqual(agentCapabilities.sessionCapabilities.delete, {});
  return { host, rpc };
}

const textOf = (updates, kind) =>
  updates.flatMap(({ update }) => (update.sessionUpdate === kind ? [update.content.text] : [])).join("");

const codex = (version) => async (scratch) => {
  const requests = await scriptCodexModel(scratch);
  return { requests, env: { DEXLY_COMPANION_CODEX_PATH: codexBinary(version) } };
};

for (const [name, agentId, script] of [
  ["OpenCode", "opencode", scriptOpenCode],
  ...VERSIONS.map((version) => [`Codex ${version}`, "codex-acp", codex(version)]),
]) {
  test(`a deleted session of ${name}`, async (t) => {
    const scratch = new Scratch(t);
    const { env, requests } = await script(scratch);
    const where = (sessionId) => ({ sessionId, cwd: scratch.workspace, mcpServers: [] });
    const first = await connect(scratch, agentId, env);
    const ids = {};
    for (const word of ["CLOSED_WORD", "OPEN_WORD", "KEPT_WORD"]) {
      const { sessionId, turn } = await openSession(first.rpc, scratch.workspace);
      await turn(`${word} ${"and so on ".repeat(2000)}`);
      ids[word] = sessionId;
    }
    const fork = (await first.rpc.call("session/fork", where(ids.KEPT_WORD))).sessionId;
    await session(first.rpc, fork).turn("FORK_WORD");

    await t.test("goes while it is open, and another on that port goes on", async () => {
      assert.notDeepEqual(traces(scratch, "OPEN_WORD"), []);
      await first.rpc.call("session/delete", { sessionId: ids.OPEN_WORD });
      assert.deepEqual(traces(scratch, "OPEN_WORD"), []);
      assert.equal((await session(first.rpc, ids.KEPT_WORD).turn("again")).stopReason, "end_turn");
      assert.match(JSON.stringify(requests().at(-1)), /KEPT_WORD/);
      await first.host.close();
    });

    const beside = await connect(scratch, agentId, env);
    await t.test("goes on a port that never opened it, while another chat runs", async () => {
      const blank = await openSession(beside.rpc, scratch.workspace);
      assert.notDeepEqual(traces(scratch, "CLOSED_WORD"), []);
      const { host, rpc } = await connect(scratch, agentId, env);
      await rpc.call("session/delete", { sessionId: ids.CLOSED_WORD });
      assert.deepEqual(traces(scratch, "CLOSED_WORD"), []);
      assert.deepEqual(traces(scratch, ids.CLOSED_WORD), []);
      await rpc.call("session/delete", { sessionId: ids.CLOSED_WORD });
      await host.close();
      assert.equal((await blank.turn("hello")).stopReason, "end_turn");
    });

    await t.test("is no longer listed, and the others load whole", async () => {
      await beside.rpc.call("session/load", where(fork));
      assert.match(textOf(beside.rpc.takeAll("session/update"), "user_message_chunk"), /KEPT_WORD[^]*FORK_WORD/);
      const listed = (await beside.rpc.call("session/list", {})).sessions.map(({ sessionId }) => sessionId);
      assert.ok(listed.includes(ids.KEPT_WORD));
      assert.ok(!listed.includes(ids.CLOSED_WORD));
      await beside.rpc.call("session/load", where(ids.KEPT_WORD));
      assert.match(textOf(beside.rpc.takeAll("session/update"), "user_message_chunk"), /KEPT_WORD/);
    });

    if (agentId !== "codex-acp") return;
    await t.test("has no second copy in Codex's databases after the host is killed", async () => {
      assert.ok(traces(scratch, "KEPT_WORD").some((file) => file.includes(".sqlite")));
      beside.host.child.kill("SIGKILL");
      await until(() => traces(scratch, "KEPT_WORD").every((file) => file.endsWith(".jsonl")), "the databases to go");
    });
  });
}

test("a deleted session of DeepSeek Harness takes the images with it that no other session has", async (t) => {
  const scratch = new Scratch(t);
  const { env } = await scriptDeepSeek(scratch);
  takeImages(scratch);
  const { host, rpc } = await connect(scratch, "deepseek", env);
  const image = (data) => ({ type: "image", mimeType: "image/png", data });
  const deleted = await openSession(rpc, scratch.workspace);
  const kept = await openSession(rpc, scratch.workspace);
  await deleted.turn("SAY first");
  await deleted.turn([{ type: "text", text: "SAY seen" }, image(RED), image(BLACK)]);
  await kept.turn([{ type: "text", text: "SAY seen" }, image(BLACK)]);
  const holds = (data) => traces(scratch, Buffer.from(data, "base64")).length > 0;
  assert.equal(holds(RED), true);
  assert.notDeepEqual(traces(scratch, deleted.sessionId), []);

  await rpc.call("session/delete", { sessionId: deleted.sessionId });
  assert.equal(holds(RED), false);
  assert.equal(holds(BLACK), true);
  assert.equal((await kept.turn("SAY still here")).text, "still here");
  await host.close();
  assert.deepEqual(traces(scratch, deleted.sessionId), []);
});

test("a deleted session of the stand-in for Cursor Agent goes", async (t) => {
  const scratch = new Scratch(t);
  installFakeCursor(scratch);
  const { rpc } = await connect(scratch, "cursor");
  const deleted = await openSession(rpc, scratch.workspace);
  const kept = await openSession(rpc, scratch.workspace);
  await deleted.turn("DELETED_WORD");
  await kept.turn("KEPT_WORD");
  assert.notDeepEqual(traces(scratch, "DELETED_WORD"), []);
  await rpc.call("session/delete", { sessionId: deleted.sessionId });
  assert.deepEqual(traces(scratch, "DELETED_WORD"), []);
  assert.notDeepEqual(traces(scratch, "KEPT_WORD"), []);
});

// Web sessions that the released version stored.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { call, initialize, openSession, scriptOpenCode, session } from "../rig/acp.mjs";
import { startHost } from "../rig/link.mjs";
import { releasedDexly } from "../rig/paths.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";

test("OpenCode's are listed with their workspaces, load whole, and go on", async (t) => {
  const scratch = new Scratch(t);
  const model = await scriptOpenCode(scratch);
  scratch.write(join(scratch.workspace, "note.txt"), "INSIDE_TEXT");
  const old = startHost(scratch, model.env, releasedDexly);
  const before = await old.connect("opencode", "web-readonly");
  await initialize(before);
  const stored = [];
  for (const cwd of [old.connected.profileWorkingDirectory, scratch.workspace]) {
    const { sessionId, turn } = await openSession(before, cwd);
    await turn(`SAY kept ${stored.length}`);
    stored.push({ sessionId, cwd });
  }
  await old.close();

  const rpc = await startHost(scratch, model.env).connect("opencode", "web-readonly");
  await initialize(rpc);
  assert.partialDeepStrictEqual((await rpc.call("session/list", {})).sessions.toReversed(), stored);
  for (const [index, where] of stored.entries()) {
    await rpc.call("session/load", { ...where, mcpServers: [] });
    const replayed = rpc.takeAll("session/update").map(({ update }) => update);
    assert.partialDeepStrictEqual(replayed, [
      { sessionUpdate: "agent_message_chunk", content: { text: `kept ${index}` } },
    ]);
  }
  await session(rpc, stored[1].sessionId).turn(call("read", { filePath: "note.txt" }));
  assert.match(JSON.stringify(model.requests().at(-1).body), /kept 1.*INSIDE_TEXT/);
});

/** The harness that runs here cannot list or resume. This one keeps each session in its folder, as the pinned one does. */
const HARNESS = `
  import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
  import { createInterface } from "node:readline";
  if (!process.argv.includes("--patch")) console.log("- id: llm\\n  name: '@deepseek-ai/dsh-llm'"), process.exit();
  const { root } = JSON.parse(readFileSync(process.argv.at(-1))).find(({ config }) => config?.root).config;
  mkdirSync(root, { recursive: true });
  const file = root + "/all";
  const sessions = existsSync(file) ? JSON.parse(readFileSync(file)) : [];
  for await (const line of createInterface(process.stdin)) {
    const { id, method, params: { cwd, sessionId } } = JSON.parse(line);
    const there = sessions.filter((session) => !cwd || session.cwd === cwd);
    if (method === "session/new") sessions.push({ sessionId: "s" + sessions.length, cwd });
    writeFileSync(file, JSON.stringify(sessions));
    const resumed = there.find((session) => session.sessionId === sessionId);
    const result = { "session/new": sessions.at(-1), "session/list": { sessions: there }, "session/resume": resumed }[method];
    console.log(JSON.stringify(result ? { id, result } : { id, error: { code: -32602, message: "not there" } }));
  }`;

test("DeepSeek Harness's stay in their workspace, beside new ones that open in our folder", async (t) => {
  const scratch = new Scratch(t);
  const env = { DEXLY_COMPANION_DEEPSEEK_PATH: scratch.write("harness.mjs", HARNESS), PATH: NODE_PATH };
  const cwd = scratch.workspace;
  const old = startHost(scratch, env, releasedDexly);
  assert.equal((await openSession(await old.connect("deepseek", "web-readonly"), cwd)).opened.cwd, cwd);
  await old.close();

  const rpc = await startHost(scratch, env).connect("deepseek", "web-readonly");
  assert.ok((await openSession(rpc, cwd)).opened.cwd.startsWith(scratch.data));
  for (const sessionId of ["s0", "s1", "s0"]) await rpc.call("session/resume", { sessionId, cwd });
  const both = ["s0", "s1"].map((sessionId) => ({ cwd, sessionId }));
  assert.deepEqual((await rpc.call("session/list", { cwd })).sessions, both);
});

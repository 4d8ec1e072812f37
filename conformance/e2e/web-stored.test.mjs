// Web sessions that released versions stored open whole, on the real agents.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { call, initialize, scriptDeepSeek, scriptOpenCode, session } from "../rig/acp.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { takeImages } from "../rig/later-harness.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary } from "../rig/paths.mjs";
import { RELEASES, restoreSample } from "../rig/samples.mjs";
import { Scratch } from "../rig/scratch.mjs";

const IMAGE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

function restore(scratch, release, agent) {
  scratch.write(join(scratch.workspace, "note.txt"), "INSIDE_TEXT");
  return restoreSample(scratch, release, `web-${agent}`);
}

async function connect(scratch, agent, env) {
  const rpc = await startHost(scratch, env).connect(agent, "web-readonly");
  await initialize(rpc);
  return rpc;
}

async function assertListed(rpc, stored) {
  const { sessions } = await rpc.call("session/list", {});
  const workspaces = (list) => Object.fromEntries(list.map(({ sessionId, cwd }) => [sessionId, cwd]));
  assert.deepEqual(workspaces(sessions), workspaces(stored));
}

/** Returns the text that is replayed. */
async function load(rpc, stored) {
  await rpc.call("session/load", { ...stored, mcpServers: [] });
  return rpc
    .takeAll("session/update")
    .map(({ update }) => update.content?.text ?? "")
    .join("\n");
}

for (const release of RELEASES) {
  test(`OpenCode's sessions of ${release} are listed with their workspaces, load whole, and go on`, async (t) => {
    const scratch = new Scratch(t);
    const model = await scriptOpenCode(scratch, { models: { m1: {}, m2: {} } });
    const stored = restore(scratch, release, "opencode");
    const rpc = await connect(scratch, "opencode", model.env);
    await assertListed(rpc, stored);
    assert.match(await load(rpc, stored[0]), /question 0\nSAY kept 0\nkept 0/);
    assert.match(await load(rpc, stored[1]), /question 1\nSAY kept 1\nkept 1/);

    await session(rpc, stored[1].sessionId).turn(call("read", { filePath: "note.txt" }));
    const request = model.requests().at(-1);
    assert.match(JSON.stringify(request.body), /kept 1.*INSIDE_TEXT/);
    // The config chooses m1, so m2 passes only as the session's stored selection.
    assert.equal(request.model, release === "2.1.0" ? "m2" : "m1");
  });
}

test("Codex's sessions of 2.1.0 are listed with their workspaces, load whole, and go on", async (t) => {
  const scratch = new Scratch(t);
  const requests = await scriptCodexModel(scratch);
  const stored = restore(scratch, "2.1.0", "codex-acp");
  const rpc = await connect(scratch, "codex-acp", { DEXLY_COMPANION_CODEX_PATH: codexBinary() });
  await assertListed(rpc, stored);
  assert.match(await load(rpc, stored[0]), /question 0[^]*word0 word1 word2/);
  assert.match(await load(rpc, stored[1]), /question 1[^]*word0 word1 word2/);

  await session(rpc, stored[1].sessionId).turn('@call read {"filePath":"note.txt"}');
  assert.match(JSON.stringify(requests().at(-1).input), /question 1.*word2.*INSIDE_TEXT/);
});

/**
 * The ACP bridge that runs here cannot list or resume. This adds both on the harness's own store. As in the pinned
 * version, a session is found only for the working directory in its header.
 */
function addListAndResume(scratch) {
  const bridge = ".dsh/profiles/acp/node_modules/@deepseek-ai/dsh-acp/lib/index.js";
  const methods = `
    async listSessions({ cwd }) {
      while (!ctx.get("sessionPersistence")) await new Promise((resolve) => setTimeout(resolve, 20));
      const headers = (await ctx.get("sessionPersistence").list()).filter((header) => header.cwd === cwd);
      return { sessions: headers.map((header) => ({ sessionId: header.id, cwd })) };
    },
    async resumeSession({ sessionId, cwd }) {
      const there = await this.listSessions({ cwd });
      if (!there.sessions.some((found) => found.sessionId === sessionId)) throw invalidParams("session cwd does not match");
      const handle = await agents.resume({ resumeSessionId: sessionId, agentOptions: agentOptions(config) });
      sessions.set(sessionId, { agent: handle.agent, dispose: () => handle.dispose() });
      return {};
    },`;
  const changed = scratch.read(bridge).replace("async newSession(", `${methods} async newSession(`);
  assert.match(changed, /async resumeSession/);
  scratch.write(bridge, changed);
}

for (const release of RELEASES) {
  test(`DeepSeek Harness's sessions of ${release} are listed with their workspaces, and go on whole`, async (t) => {
    const scratch = new Scratch(t);
    const model = await scriptDeepSeek(scratch);
    takeImages(scratch);
    addListAndResume(scratch);
    const stored = restore(scratch, release, "deepseek");
    const rpc = await connect(scratch, "deepseek", model.env);
    await assertListed(rpc, stored);
    assert.deepEqual((await rpc.call("session/list", { cwd: scratch.workspace })).sessions, [stored[1]]);

    await rpc.call("session/resume", stored[1]);
    await session(rpc, stored[1].sessionId).turn(call("read", { file_path: "note.txt" }));
    const sent = JSON.stringify(model.requests().at(-1).body);
    assert.match(sent, /question 1.*"kept 1".*INSIDE_TEXT/);
    assert.equal(sent.includes(IMAGE), release === "2.0.0");
  });
}

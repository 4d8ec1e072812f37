// The size of what real Codex sends its model in the `web-readonly` profile.
import assert from "node:assert/strict";
import { test } from "node:test";
import { initialize, openSession, session } from "../rig/acp.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { codexBinary, pins } from "../rig/paths.mjs";
import { restoreSample } from "../rig/samples.mjs";
import { Scratch } from "../rig/scratch.mjs";
import { startChatHost } from "../rig/scripted-extension.mjs";

const LIMIT_BYTES = 6000;
const OUR_INSTRUCTIONS = /read-only mode called Ask/;

const bytes = (request) => Buffer.byteLength(JSON.stringify(request));

function assertSmall(request) {
  assert.ok(bytes(request) < LIMIT_BYTES, `${request.model} got ${bytes(request)} bytes`);
  assert.match(JSON.stringify(request), OUR_INSTRUCTIONS);
}

async function connect(scratch, version, profile = "web-readonly") {
  // With the browser tools a request is at its largest.
  const host = startChatHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary(version) }, "secret");
  const rpc = await host.connect("codex-acp", profile);
  await initialize(rpc);
  return { host, rpc };
}

const choose = (rpc, sessionId, configId, value) =>
  rpc.call("session/set_config_option", { sessionId, configId, value });
const valuesOf = ({ configOptions }, configId) =>
  configOptions.find(({ id }) => id === configId)?.options.map(({ value }) => value) ?? [];

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  test(`Codex ${version}: a first request is under 6 KB for every model, with or without a folder`, async (t) => {
    const scratch = new Scratch(t);
    const requests = await scriptCodexModel(scratch);
    const code = await connect(scratch, version, "code");
    await (await openSession(code.rpc, scratch.workspace)).turn("hello");
    assert.ok(bytes(requests().at(-1)) > 4 * LIMIT_BYTES);
    assert.doesNotMatch(JSON.stringify(requests().at(-1)), OUR_INSTRUCTIONS);

    const { host, rpc } = await connect(scratch, version);
    const { opened, turn } = await openSession(rpc, host.connected.profileWorkingDirectory);
    await turn("hello");
    assert.equal(requests().at(-1).model, "mock-model");
    assertSmall(requests().at(-1));

    const models = valuesOf(opened, "model");
    assert.ok(models.length > 1);
    for (const model of models) {
      const fresh = await openSession(rpc, scratch.workspace);
      const chosen = await choose(rpc, fresh.sessionId, "model", model);
      // The highest efforts bring instructions of their own.
      const effort = valuesOf(chosen, "reasoning_effort").at(-1);
      if (effort) await choose(rpc, fresh.sessionId, "reasoning_effort", effort);
      await fresh.turn("hello");
      assert.equal(requests().at(-1).model, model);
      assertSmall(requests().at(-1));
    }
  });

  test(`Codex ${version}: a request stays under 6 KB after a resume and a fork`, async (t) => {
    const scratch = new Scratch(t);
    const requests = await scriptCodexModel(scratch);
    const first = await connect(scratch, version);
    const { sessionId, opened, turn } = await openSession(first.rpc, scratch.workspace);
    // For a model of the catalog, Codex 0.177.4 stores the instructions and tools in the history.
    const model = valuesOf(opened, "model").find((value) => value !== "mock-model");
    await choose(first.rpc, sessionId, "model", model);
    await turn("FIRST_PROMPT");
    await first.host.close();

    const { rpc } = await connect(scratch, version);
    const again = { sessionId, cwd: scratch.workspace, mcpServers: [] };
    await rpc.call("session/resume", again);
    const fork = await rpc.call("session/fork", again);
    for (const id of [sessionId, fork.sessionId]) {
      await session(rpc, id).turn(`again in ${id}`);
      assert.equal(requests().at(-1).model, model);
      assert.match(JSON.stringify(requests().at(-1).input), new RegExp(`FIRST_PROMPT.*again in ${id}`));
      assertSmall(requests().at(-1));
    }
  });

  test(`Codex ${version}: a session of 2.1.0 goes on with our instructions`, async (t) => {
    const scratch = new Scratch(t);
    const requests = await scriptCodexModel(scratch);
    const [stored] = restoreSample(scratch, "2.1.0", "web-codex-acp");
    const { rpc } = await connect(scratch, version);
    await rpc.call("session/resume", { ...stored, mcpServers: [] });
    await session(rpc, stored.sessionId).turn("again");
    assert.match(JSON.stringify(requests().at(-1).input), /question 0.*again/);
    assertSmall(requests().at(-1));
  });
}

test("the persistent effort in the user's config holds in code, and not in web-readonly", async (t) => {
  const scratch = new Scratch(t);
  const requests = await scriptCodexModel(scratch);
  const config = scratch.read(".codex/config.toml").replace('"mock-model"', '"gpt-6.3-astra"');
  scratch.write(".codex/config.toml", `model_reasoning_effort = "persistent"\n${config}`);
  async function firstRequest(profile) {
    const { rpc } = await connect(scratch, pins.codex.newestTestedVersion, profile);
    await (await openSession(rpc, scratch.workspace)).turn("hello");
    return requests().at(-1);
  }
  assert.match(JSON.stringify(await firstRequest("code")), /<persistent_mode>/);
  assertSmall(await firstRequest("web-readonly"));
});

test("the personality that the user chose reaches the model, and no other does", async (t) => {
  const scratch = new Scratch(t);
  const requests = await scriptCodexModel(scratch);
  const config = scratch.read(".codex/config.toml").replace('"mock-model"', '"gpt-5.5"');
  async function instructionsWith(setting, profile) {
    scratch.write(".codex/config.toml", `${setting}\n${config}`);
    const { host, rpc } = await connect(scratch, pins.codex.version, profile);
    await (await openSession(rpc, scratch.workspace)).turn("hello");
    await host.close();
    return requests().at(-1).instructions;
  }
  const friendly = /vivid inner life/;
  assert.match(await instructionsWith('personality = "friendly"', "code"), friendly);
  assert.match(await instructionsWith('personality = "friendly"', "web-readonly"), friendly);
  assert.doesNotMatch(await instructionsWith("", "web-readonly"), /# Personality/);
});

// In `web-readonly` a page goes to the model that the user chose in OpenCode, or nowhere. On the real binary.
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { initialize, opencodeProvider, openSession, session, startChatModel } from "../rig/acp.mjs";
import { startHost } from "../rig/link.mjs";
import { opencodeBinary } from "../rig/paths.mjs";
import { Scratch } from "../rig/scratch.mjs";

/** A second scripted model stands where OpenCode's hosted one does. */
async function setUp(t) {
  const scratch = new Scratch(t);
  const local = await startChatModel(scratch);
  const hosted = await startChatModel(scratch);
  const model = {
    id: "big-pickle",
    name: "Big Pickle",
    release_date: "2025-01-01",
    tool_call: true,
    cost: { input: 0, output: 0 },
    limit: { context: 1e5, output: 1e4 },
  };
  const provider = (id, env) => ({
    id,
    name: id,
    env: [env],
    npm: "@ai-sdk/openai-compatible",
    api: `${hosted.url}/v1`,
    models: { "big-pickle": model },
  });
  const catalog = scratch.write("catalog.json", {
    opencode: provider("opencode", "OPENCODE_API_KEY"),
    cloud: provider("cloud", "CLOUD_API_KEY"),
  });
  Object.assign(scratch.env, { DEXLY_COMPANION_OPENCODE_PATH: opencodeBinary, OPENCODE_MODELS_PATH: catalog });
  const configure = (config) => scratch.write(".config/opencode/opencode.json", config);
  async function connect() {
    const host = startHost(scratch);
    const rpc = await host.connect("opencode", "web-readonly");
    await initialize(rpc);
    return { host, rpc };
  }
  /** The models that got the page, or the refusal. */
  async function send({ turn }) {
    const page = `PAGE-${crypto.randomUUID()}`;
    const { error } = await turn(page);
    const got = (server) =>
      server
        .everything()
        .split("\n")
        .filter((line) => line.includes(page))
        .map((line) => JSON.parse(line).model);
    return [...new Set([...got(hosted).map((name) => `hosted ${name}`), ...got(local)])].join() || error.message;
  }
  const mock = { ...opencodeProvider(local.url).provider.mock, models: { m1: {}, m2: {} } };
  return { scratch, local, mock, configure, connect, send };
}

test("a page goes to the chosen model or is refused, however the choice was made", async (t) => {
  for (const [name, expected, arrange] of [
    [
      "the hosted provider is disabled",
      /^m\d$/,
      ({ mock }) => ({ provider: { mock }, disabled_providers: ["opencode"] }),
    ],
    ["one provider is enabled", /^m\d$/, ({ mock }) => ({ provider: { mock }, enabled_providers: ["mock"] })],
    ["the agent names it", /^m2$/, ({ mock }) => ({ provider: { mock }, agent: { build: { model: "mock/m2" } } })],
    [
      "a plugin supplies its provider",
      /`plugged\/m1`.*plugin/,
      () => ({ model: "plugged/m1", plugin: ["./provider.js"] }),
    ],
    ["its key is only in the shell", /`cloud\/big-pickle`.*opencode auth login/, () => ({ model: "cloud/big-pickle" })],
    ["the shell names it", /MY_MODEL/, ({ mock }) => ({ provider: { mock }, model: "{env:MY_MODEL}" })],
    [
      "the shell has its address",
      /MY_URL/,
      () => ({ provider: { cloud: { options: { apiKey: "k", baseURL: "{env:MY_URL}" } } }, model: "cloud/big-pickle" }),
    ],
    ["nothing is chosen", /`opencode\/big-pickle`.*[Ss]elect/, () => ({})],
  ]) {
    await t.test(name, async (t) => {
      const rig = await setUp(t);
      rig.configure(arrange(rig));
      assert.match(await rig.send(await openSession((await rig.connect()).rpc, rig.scratch.workspace)), expected);
    });
  }
});

test("a workspace's own choice stops the page until the user selects a model, and a selection lasts", async (t) => {
  const { scratch, mock, configure, connect, send } = await setUp(t);
  configure({ provider: { mock }, model: "opencode/big-pickle" });
  const project = scratch.write(join(scratch.workspace, "opencode.json"), { model: "mock/m2" });
  const { host, rpc } = await connect();
  const opened = await openSession(rpc, scratch.workspace);
  const refusal = await send(opened);
  assert.ok(refusal.includes("`mock/m2`") && refusal.includes(project), refusal);
  assert.deepEqual((await opened.turn("again")).error.data, { dexly: { reason: "model_not_chosen" } });
  await rpc.call("session/set_config_option", { sessionId: opened.sessionId, configId: "model", value: "mock/m1" });
  assert.equal(await send(opened), "m1");
  await host.close();

  const { rpc: later } = await connect();
  await later.call("session/load", { sessionId: opened.sessionId, cwd: scratch.workspace, mcpServers: [] });
  assert.equal(await send(session(later, opened.sessionId)), "m1");
  assert.equal(await send(await openSession(later, scratch.folder("other"))), "hosted big-pickle");
});

test("a config with 600 models works, and its key is written nowhere", async (t) => {
  const { scratch, local, mock, configure, connect, send } = await setUp(t);
  const models = Object.fromEntries(
    Array.from({ length: 600 }, (_, index) => [
      `m${index}`,
      { name: "long ".repeat(60), headers: { "x-key": "MODEL_KEY" } },
    ]),
  );
  scratch.write("key", 'MY_"{file:KEY}');
  configure({
    provider: { mock: { ...mock, options: { ...mock.options, apiKey: "{file:~/key}" }, models } },
    model: "mock/m599",
  });
  assert.equal(await send(await openSession((await connect()).rpc, scratch.workspace)), "m599");
  assert.equal(local.requests().at(-1).authorization, 'Bearer MY_"{file:KEY}');
  const files = readdirSync(scratch.data, { recursive: true })
    .map((name) => join(scratch.data, name))
    .filter((path) => statSync(path).isFile());
  assert.deepEqual(
    files.filter((file) => /MY_|MODEL_KEY/.test(scratch.read(file))),
    [],
  );
});

// The browser tools on real agents in both profiles, with a scripted model and a scripted extension.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, initialize, openSession, scriptDeepSeek, scriptOpenCode, session } from "../rig/acp.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { takeImages } from "../rig/later-harness.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary, pins } from "../rig/paths.mjs";
import { Scratch } from "../rig/scratch.mjs";
import { PIXEL, serveBrowser, startChatHost } from "../rig/scripted-extension.mjs";

const SECRET = "secret-of-the-chat";
const RELOAD = { steps: [{ action: "reload" }] };
const SEEING_MODEL = { m1: { attachment: true, modalities: { input: ["text", "image"], output: ["text"] } } };

const codex = (version) => ({
  name: `Codex ${version}`,
  id: "codex-acp",
  prefix: "mcp__browser.",
  prompt: (tool, input) => `@call ${tool} ${JSON.stringify(input)}`,
  script: async (scratch) => ({
    requests: await scriptCodexModel(scratch),
    env: { DEXLY_COMPANION_CODEX_PATH: codexBinary(version) },
  }),
});
const CODEXES = [codex(pins.codex.version), codex(pins.codex.newestTestedVersion)];
const OPENCODE = {
  name: "OpenCode",
  id: "opencode",
  prefix: "browser_",
  prompt: call,
  script: (scratch) => scriptOpenCode(scratch, { models: SEEING_MODEL }),
};
const DEEPSEEK = { name: "DeepSeek Harness", id: "deepseek", prompt: call, script: scriptDeepSeek };

async function prepare(t, agent) {
  const scratch = new Scratch(t);
  const model = await agent.script(scratch);
  const port = await serveBrowser(scratch);
  async function connect(profile, browserChat) {
    const host = startChatHost(scratch, model.env, browserChat);
    const rpc = await host.connect(agent.id, profile);
    await initialize(rpc);
    return { host, rpc };
  }
  /** Returns the request in which the model got the tool's answer. */
  async function use({ turn }, tool, input = {}) {
    assert.equal((await turn(agent.prompt(tool, input))).stopReason, "end_turn");
    return JSON.stringify(model.requests().at(-1));
  }
  return { scratch, model, port, connect, use };
}

for (const agent of [...CODEXES, OPENCODE]) {
  test(`${agent.name} in code uses the chat's server unasked, and it is no running command`, async (t) => {
    const { scratch, port, connect, use } = await prepare(t, agent);
    const { host, rpc } = await connect("code", SECRET);
    const chat = await openSession(rpc, scratch.workspace, { mcpServers: [host.connected.browserServer] });
    assert.match(await use(chat, `${agent.prefix}act`, RELOAD), /PAGE:act/);
    assert.equal(port.calls[0].client.chat, SECRET);
    assert.ok((await use(chat, `${agent.prefix}screenshot`)).includes(PIXEL));
    assert.equal(scratch.running(/dexly browser$/).length, 1);
    assert.deepEqual((await host.request("host/commands")).commands, []);
    await host.close();

    await t.test("also in a resumed session, as the new chat", async () => {
      const next = await connect("code", "another-secret");
      const mcpServers = [next.host.connected.browserServer];
      await next.rpc.call("session/resume", { sessionId: chat.sessionId, cwd: scratch.workspace, mcpServers });
      assert.match(await use(session(next.rpc, chat.sessionId), `${agent.prefix}logs`), /PAGE:logs/);
      assert.equal(port.calls.at(-1).client.chat, "another-secret");
    });
  });
}

for (const agent of [...CODEXES, OPENCODE, DEEPSEEK]) {
  test(`${agent.name} in web-readonly can look at the tab, and cannot act`, async (t) => {
    const { port, connect, use } = await prepare(t, agent);
    const { host, rpc } = await connect("web-readonly", SECRET);
    assert.equal(host.connected.browserServer, undefined);
    const cwd = host.connected.profileWorkingDirectory;
    const chat = await openSession(rpc, cwd);
    assert.match(await use(chat, "look", { find: "Total" }), /PAGE:look/);
    assert.deepEqual(port.calls[0].arguments, { find: "Total" });
    assert.equal(port.calls[0].client.chat, SECRET);
    const afterScreenshot = await use(chat, "screenshot");
    assert.ok(afterScreenshot.includes(agent === DEEPSEEK ? "this model takes no images" : PIXEL));
    await use(chat, "act", RELOAD);
    await use(chat, "evaluate", { script: "1" });
    assert.deepEqual(
      port.calls.map(({ tool }) => tool),
      ["look", "screenshot"],
    );
    await host.close();
    await port.nextOf("browser/client-gone");

    // The rig's harness has no `session/resume`.
    if (agent === DEEPSEEK) return;
    await t.test("also in a resumed session, as the new chat", async () => {
      const next = await connect("web-readonly", "another-secret");
      await next.rpc.call("session/resume", { sessionId: chat.sessionId, cwd, mcpServers: [] });
      assert.match(await use(session(next.rpc, chat.sessionId), "logs"), /PAGE:logs/);
      assert.equal(port.calls.at(-1).client.chat, "another-secret");
    });
  });
}

test("DeepSeek Harness in web-readonly gives a screenshot to a model that takes images", async (t) => {
  const { scratch, connect, use } = await prepare(t, DEEPSEEK);
  takeImages(scratch);
  const { rpc } = await connect("web-readonly", SECRET);
  assert.match(await use(await openSession(rpc, scratch.workspace), "screenshot"), /data:image\/png;base64/);
});

test("a connect gets no server unless it asks, and none for a harness that refuses them", async (t) => {
  const scratch = new Scratch(t);
  const { env } = await scriptDeepSeek(scratch);
  const host = startHost(scratch, { ...env, DEXLY_COMPANION_CODEX_PATH: codexBinary() });
  const serverFor = async (params) => (await host.request("host/connect", params)).browserServer;
  assert.equal(await serverFor({ agentId: "codex-acp" }), undefined);
  assert.equal((await serverFor({ agentId: "codex-acp", browserChat: SECRET })).name, "browser");
  assert.equal(await serverFor({ agentId: "deepseek", browserChat: SECRET }), undefined);
});

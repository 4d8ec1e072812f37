// On real Codex: where MCP servers start, what an edit to config.toml reaches, and which model a session keeps.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { initialize, openSession, session } from "../rig/acp.mjs";
import { connectAcp } from "../rig/acp-client.mjs";
import { seq } from "../rig/codex.mjs";
import { codexHome, VERSIONS } from "../rig/editor.mjs";
import { startHost } from "../rig/link.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary, pins } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";

const CONFIG = ".codex/config.toml";
const AUTH_REQUIRED = -32000;
const CHOSEN = { model: "gpt-5.5", effort: "high", tier: "priority" };

async function prepare(t, version) {
  const { scratch, requests } = await codexHome(t);
  const codex = codexBinary(version);
  const lastUsed = () => {
    const { model, reasoning, service_tier: tier } = requests().at(-1);
    return { model, effort: reasoning?.effort, tier };
  };
  async function connectAsk() {
    const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codex });
    const rpc = await host.connect("codex-acp", "web-readonly");
    await initialize(rpc);
    return { host, rpc };
  }
  return { scratch, codex, lastUsed, connectAsk, config: scratch.read(CONFIG) };
}

const reopen = (client, method, sessionId, cwd) => client.agent.request(method, { sessionId, cwd, mcpServers: [] });
const offeredModels = ({ configOptions }) =>
  configOptions.find(({ id }) => id === "model").options.map(({ value }) => value);

async function chooseModel(choose) {
  await choose("model", CHOSEN.model);
  await choose("reasoning_effort", CHOSEN.effort);
  await choose("fast_mode", "on");
}

for (const version of VERSIONS) {
  describe(`Codex ${version}`, () => {
    test("an MCP server with a relative folder or command starts in the session's folder", async (t) => {
      const { scratch, codex, config } = await prepare(t, version);
      const marks = scratch.folder("marks");
      const note = scratch.script("note", `pwd > ${marks}/$1.new && mv ${marks}/$1.new ${marks}/$1`);
      const server = (name, settings) => `[mcp_servers."${name}"]\nargs = ["${name}"]\n${settings}\n`;
      const inFolder = (name, cwd) => server(name, `command = "${note}"\ncwd = "${cwd}"`);
      const [first, second, untrusted] = ["first", "second", "untrusted"].map((name) => {
        const project = scratch.folder(join(scratch.root, name));
        scratch.script(join(project, "tools/note"), `exec ${note} $1`);
        const servers = [inFolder("dot", "."), inFolder("sub", "tools"), server("bare", 'command = "tools/note"')];
        scratch.write(join(project, CONFIG), servers.join(""));
        return project;
      });
      // Codex 0.147.0 starts no server with a dot in its name.
      const users = version === pins.codex.version ? ["users"] : ["users", "with.dot"];
      const trust = [first, second].map((project) => `[projects."${project}"]\ntrust_level = "trusted"\n`);
      const usersConfig = [config, ...users.map((name) => inFolder(name, ".")), ...trust].join("");
      scratch.write(CONFIG, usersConfig);
      const flag = `mcp_servers.flag={command="${note}",args=["flag"]}`;

      async function assertStartedIn(project, own = { dot: project, sub: join(project, "tools"), bare: project }) {
        const expected = { ...own, ...Object.fromEntries(["flag", ...users].map((name) => [name, project])) };
        for (const [name, folder] of Object.entries(expected)) {
          await until(() => scratch.has(join(marks, name)), `the server ${name}`);
          assert.equal(scratch.read(join(marks, name)).trim(), folder, name);
          rmSync(join(marks, name));
        }
      }

      const client = await connectAcp(scratch, codex, { args: ["acp", "-c", flag] });
      await client.open({ cwd: untrusted });
      await assertStartedIn(untrusted, {});
      assert.ok(!scratch.has(join(marks, "dot")), "a project that is not trusted runs nothing");
      assert.equal(scratch.read(CONFIG), usersConfig);
      const { sessionId } = await client.open({ cwd: first });
      await assertStartedIn(first);
      await client.open({ cwd: second });
      await assertStartedIn(second);
      await client.turn(sessionId, "hello");
      const forget = () => (rmSync(marks, { recursive: true }), scratch.folder(marks));
      forget();
      await reopen(client, "session/fork", sessionId, second);
      await assertStartedIn(second);
      await client.close();

      forget();
      const restarted = await connectAcp(scratch, codex, { args: ["acp", "-c", flag] });
      await reopen(restarted, "session/resume", sessionId, first);
      await assertStartedIn(first);
      await restarted.close();

      forget();
      const mcp = await connectMcp(scratch, codex, { args: ["mcp", "-c", flag] });
      await mcp.reply({ threadId: sessionId, prompt: "hello" });
      await assertStartedIn(first);
      await mcp.start({ cwd: second, prompt: "hello" });
      await assertStartedIn(second);
    });

    test("an edit to config.toml reaches the next session, and leaves the open ones alone", async (t) => {
      const { scratch, codex, config, lastUsed } = await prepare(t, version);
      const client = await connectAcp(scratch, codex);
      const busy = await client.open();
      await client.turn(busy.sessionId, seq([{ sh: "sleep 63", yield: 250 }], [{ say: "Done" }]));
      const unused = await client.open();

      scratch.write(CONFIG, `model_reasoning_effort = "low"\n${config.replace("mock-model", "edited")}`);
      await client.turn((await client.open()).sessionId, "hello");
      assert.deepEqual(lastUsed(), { model: "edited", effort: "low", tier: undefined });
      assert.equal(scratch.running(/codex app-server/).length, 1);

      scratch.write(CONFIG, config.replace(/^model_provider.*/m, ""));
      await assert.rejects(client.open(), { code: AUTH_REQUIRED });
      scratch.write(CONFIG, `broken = =\n${config}`);
      await assert.rejects(client.open(), /config\.toml:1/);

      const { models } = JSON.parse(await scratch.succeed(codex, ["debug", "models", "--bundled"]));
      const own = { ...models.find(({ slug }) => slug === CHOSEN.model), slug: "own" };
      const catalog = scratch.write("catalog.json", { models: [own] });
      scratch.write(CONFIG, `model_catalog_json = "${catalog}"\n${config.replace("mock-model", "own")}`);
      const latest = await client.open();
      assert.deepEqual(offeredModels(latest), ["own"]);
      await client.turn(latest.sessionId, "hello");
      assert.equal(lastUsed().model, "own");

      for (const { sessionId } of [busy, unused]) {
        await client.turn(sessionId, "hello");
        assert.equal(lastUsed().model, "mock-model");
      }
      assert.deepEqual(offeredModels(await client.choose(busy.sessionId, "model", "mock-model")), offeredModels(busy));
      assert.equal(scratch.running(/^sleep 63/).length, 1);
    });

    test("a Codex with an earlier config ends with its last session, which can then be resumed", async (t) => {
      const { scratch, codex, config } = await prepare(t, version);
      const client = await connectAcp(scratch, codex);
      const { sessionId } = await client.open();
      await client.turn(sessionId, "hello");
      scratch.write(CONFIG, `${config}goals = false\n`);
      await client.open();
      assert.equal(scratch.running(/codex app-server/).length, 2);
      await client.agent.request("session/close", { sessionId });
      assert.equal(scratch.running(/codex app-server/).length, 1);
      await reopen(client, "session/resume", sessionId, scratch.workspace);
      assert.equal((await client.turn(sessionId, "hello")).stopReason, "end_turn");
    });

    test("an edit to config.toml reaches the next call of dexly mcp", async (t) => {
      const { scratch, codex, config, lastUsed } = await prepare(t, version);
      scratch.write(CONFIG, `broken = =\n${config}`);
      const mcp = await connectMcp(scratch, codex);
      assert.match((await mcp.start({ prompt: "hello" })).content[0].text, /config\.toml:1/);
      scratch.write(CONFIG, config);
      const made = join(scratch.workspace, "made");
      const { threadId } = (await mcp.start({ prompt: "@shell touch made" })).structuredContent;
      assert.ok(!scratch.has(made));
      const added = scratch.path("added");
      const server = `[mcp_servers.added]\ncommand = "touch"\nargs = ["${added}"]\n`;
      scratch.write(CONFIG, `sandbox_mode = "workspace-write"\n${config}${server}`);
      await mcp.start({ prompt: "@shell touch made" });
      assert.ok(scratch.has(made));
      await until(() => scratch.has(added), "the added MCP server");
      scratch.write(CONFIG, config.replace(/^model_provider.*/m, ""));
      assert.match((await mcp.start({ prompt: "hello" })).content[0].text, /codex login/);
      scratch.write(CONFIG, config.replace("mock-model", "edited"));
      await mcp.start({ prompt: "hello" });
      assert.equal(lastUsed().model, "edited");
      await mcp.reply({ threadId, prompt: "hello" });
      assert.equal(lastUsed().model, "mock-model");
    });

    test("an edit to config.toml reaches the next session in web-readonly", async (t) => {
      const { scratch, lastUsed, connectAsk } = await prepare(t, version);
      const { rpc } = await connectAsk();
      const earlier = await openSession(rpc, scratch.workspace);
      const other = await codexHome(t);
      scratch.write(CONFIG, other.scratch.read(CONFIG).replace("mock-model", "edited"));
      await (await openSession(rpc, scratch.workspace)).turn("hello");
      await earlier.turn("hello");
      assert.deepEqual(
        other.requests().map(({ model }) => model),
        ["edited"],
      );
      assert.equal(lastUsed().model, "mock-model");
    });

    test("a session keeps its model, effort and speed wherever it is opened, until a later turn has others", async (t) => {
      const { scratch, codex, config, lastUsed } = await prepare(t, version);
      let client = await connectAcp(scratch, codex);
      const { sessionId } = await client.open();
      await client.turn(sessionId, "hello");
      assert.equal(lastUsed().model, "mock-model");
      await chooseModel((option, value) => client.choose(sessionId, option, value));
      const fork = async () => (await reopen(client, "session/fork", sessionId, scratch.workspace)).sessionId;
      async function assertUses(id, expected, what) {
        await client.turn(id, "hello");
        assert.deepEqual(lastUsed(), expected, what);
      }
      await assertUses(await fork(), CHOSEN, "a fork");
      const forks = { "session/resume": await fork(), "session/load": await fork() };
      const forkForMcp = await fork();
      await client.close();

      // The sessions stay with their provider. The new one cannot be reached.
      const elsewhere = '[model_providers.elsewhere]\nname = "Elsewhere"\nbase_url = "http://127.0.0.1:1/v1"\n';
      scratch.write(CONFIG, config.replace('model_provider = "mock"', 'model_provider = "elsewhere"') + elsewhere);
      client = await connectAcp(scratch, codex);
      await assertUses(await fork(), CHOSEN, "a fork after a restart");
      for (const [method, id] of [...Object.entries(forks), ["session/resume", sessionId]]) {
        await reopen(client, method, id, scratch.workspace);
        await assertUses(id, CHOSEN, method);
      }
      const mcp = await connectMcp(scratch, codex);
      await mcp.reply({ threadId: forkForMcp, prompt: "hello" });
      assert.deepEqual(lastUsed(), CHOSEN, "codex-reply");
      await mcp.client.close();

      async function crash() {
        await until(() => scratch.running(/codex app-server/).length === 1, "one Codex");
        process.kill(scratch.running(/codex app-server/)[0].pid, "SIGKILL");
        await until(() => client.agent.request("session/list", {}).catch(() => false), "the next Codex");
      }
      await client.choose(sessionId, "reasoning_effort", "low");
      await crash();
      await assertUses(sessionId, { ...CHOSEN, effort: "low" }, "after a crash");

      await crash();
      const settings = ["-c", "model_provider=mock", "-c", "model_reasoning_effort=medium", "-m", "theirs"];
      await scratch.succeed(codex, ["exec", "--skip-git-repo-check", ...settings, "resume", sessionId, "hello"]);
      await client.turn(sessionId, "Mine again");
      assert.equal(lastUsed().model, "theirs");
      assert.equal(lastUsed().effort, "medium");
    });

    test("a session in web-readonly keeps its model, effort and speed", async (t) => {
      const { scratch, lastUsed, connectAsk } = await prepare(t, version);
      const first = await connectAsk();
      const { sessionId, turn } = await openSession(first.rpc, scratch.workspace);
      await turn("hello");
      await chooseModel((configId, value) =>
        first.rpc.call("session/set_config_option", { sessionId, configId, value }),
      );
      await first.host.close();

      const { rpc } = await connectAsk();
      const params = { sessionId, cwd: scratch.workspace, mcpServers: [] };
      await rpc.call("session/resume", params);
      const fork = await rpc.call("session/fork", params);
      for (const id of [sessionId, fork.sessionId]) {
        assert.equal((await session(rpc, id).turn("hello")).stopReason, "end_turn");
        assert.deepEqual(lastUsed(), CHOSEN);
      }
    });
  });
}

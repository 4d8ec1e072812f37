// Agents that dexly has no code for: the user's own, well-known ones on PATH, and Codex over ACP.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { test } from "node:test";
import { initialize, openSession, scriptGemini, scriptQwen } from "../rig/acp.mjs";
import { install, openPort, startBrowser } from "../rig/browser.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary, dexly, otherAgentPrefix } from "../rig/paths.mjs";
import { BARE_PATH, NODE_PATH, Scratch } from "../rig/scratch.mjs";

const FOUR = ["codex", "opencode", "deepseek", "cursor"];
const ids = ({ agents }) => agents.map(({ id }) => id);
const allAgents = (link) => link.request("host/health", { allAgents: true });

/** Connects to an agent that ends in `cat`, and gets a message back from it. */
async function assertEchoes(host, agentId) {
  const rpc = await host.connect(agentId);
  rpc.send({ method: "ping", params: { agentId } });
  assert.deepEqual((await rpc.nextOf("ping")).params, { agentId });
}

test("from Chromium, Qwen Code added by command, Gemini CLI found on PATH and Codex over ACP each complete a turn", async (t) => {
  const scratch = new Scratch(t);
  const qwen = await scriptQwen(scratch);
  const gemini = await scriptGemini(scratch);
  const codexRequests = await scriptCodexModel(scratch);
  Object.assign(scratch.env, gemini.env);
  await install(scratch, {
    PATH: `${otherAgentPrefix("gemini")}/bin:${NODE_PATH}`,
    DEXLY_COMPANION_CODEX_PATH: codexBinary(),
  });
  const variables = Object.entries(qwen.env).flatMap((variable) => ["--env", variable.join("=")]);
  await scratch.dexly(["agent", "add", "mine", ...variables, "--", "qwen", "--acp"], {
    PATH: `${otherAgentPrefix("qwen")}/bin:${NODE_PATH}`,
  });

  const port = await openPort(await startBrowser(scratch));
  assert.deepEqual(ids(await port.request("host/health")), FOUR);
  const { agents } = await allAgents(port);
  assert.deepEqual(ids({ agents }), [...FOUR, "codex-acp", "mine", "gemini"]);
  for (const agent of agents.slice(FOUR.length)) {
    assert.equal(agent.available, true, agent.id);
    assert.equal(agent.protocol, "acp-v1", agent.id);
    const profiles = agent.id === "mine" ? ["code"] : ["code", "web-readonly"];
    assert.deepEqual(agent.capabilities.runtimeProfiles, profiles, agent.id);
  }

  for (const [id, prompt, text] of [
    ["mine", "SAY from Qwen", "from Qwen"],
    ["gemini", "SAY from Gemini", "from Gemini"],
    ["codex-acp", "@reply 2", "word0 word1 "],
  ]) {
    const rpc = await port.connect(id);
    assert.equal(port.connected.connectedAgentId, id);
    assert.deepEqual(ids(port.connected), FOUR);
    await initialize(rpc, { session: { notices: {} } });
    const session = await openSession(rpc, scratch.workspace);
    assert.partialDeepStrictEqual(await session.turn(prompt), { stopReason: "end_turn", text });
  }
  assert.partialDeepStrictEqual(qwen.requests()[0], { model: "m1", authorization: "Bearer scripted" });
  assert.partialDeepStrictEqual(gemini.requests()[0], {
    url: "/v1beta/models/m2:streamGenerateContent?alt=sse",
    key: "scripted",
  });
  assert.equal(codexRequests().length, 1);
  await port.close();
  await scratch.assertNoProcesses();
});

test("a running host sees an agent being added, changed and removed", async (t) => {
  const scratch = new Scratch(t);
  const host = startHost(scratch);
  assert.match(await scratch.dexly(["agent", "add", "mine", "--", "cat"]), /Added `mine`/);
  assert.deepEqual(ids(await allAgents(host)), [...FOUR, "codex-acp", "mine"]);

  const changed = scratch.script("changed", `touch "$HOME/started"; exec cat`);
  assert.match(await scratch.dexly(["agent", "add", "mine", "--", changed]), /Changed `mine`/);
  await assertEchoes(host, "mine");
  assert.equal(scratch.has("started"), true);

  await scratch.dexly(["agent", "remove", "mine"]);
  assert.deepEqual(ids(await allAgents(host)), [...FOUR, "codex-acp"]);
  await host.close();
});

test("an added agent gets its arguments and variables as text, which no shell has read", async (t) => {
  const scratch = new Scratch(t);
  const agent = scratch.script("my agent", `printf '%s\\n' "$@" "$OWN" > "$HOME/started"; exec cat`);
  const words = ["--acp", "two words", "$(touch x)", '"\\'];
  await scratch.dexly(["agent", "add", "mine", "--env", "OWN=a=b", "--", agent, ...words]);
  await assertEchoes(startHost(scratch), "mine");
  assert.deepEqual(scratch.read("started").split("\n"), [...words, "a=b", ""]);
});

test("agents.json, once an agent is added", async (t) => {
  const scratch = new Scratch(t);
  await scratch.dexly(["agent", "add", "mine", "--", "cat"]);
  await t.test("is private", () => {
    assert.equal(statSync(`${scratch.data}/agents.json`).mode & 0o777, 0o600);
  });
  await t.test("is listed after the built-in agents", async () => {
    assert.match(await scratch.dexly(["agent", "list"]), /codex-acp[^]*mine/);
  });
  await t.test("outlasts an uninstall", async () => {
    assert.match(await scratch.dexly(["uninstall"]), /agents\.json stays, since it lists your own agents/);
  });
});

test("a wrong `dexly agent` command fails and names its problem", async (t) => {
  const scratch = new Scratch(t);
  for (const [args, problem] of [
    [["add", "codex", "--", "cat"], /built-in agent/],
    [["add", "x", "--", "no-such-program"], /neither on PATH nor an executable file/],
    [["add", "../x", "--", "cat"], /an id is up to/],
    [["remove", "cursor"], /you have added no agent `cursor`/],
  ]) {
    const { code, stderr } = await scratch.run(dexly, ["agent", ...args]);
    assert.equal(code, 1);
    assert.match(stderr, problem);
  }
});

test("the extension can name an agent, and never a command or the web profile", async (t) => {
  const scratch = new Scratch(t);
  const agent = scratch.script("bin/vibe-acp", `touch "$HOME/started"; exec cat`);
  const host = startHost(scratch, { PATH: `${scratch.path("bin")}:${BARE_PATH}` });
  assert.partialDeepStrictEqual((await allAgents(host)).agents.at(-1), {
    id: "vibe",
    label: "Mistral Vibe",
    available: true,
    installable: false,
  });
  for (const [params, code] of [
    [{ agentId: agent }, "invalid_request"],
    [{ agentId: "cat" }, "invalid_request"],
    [{ agentId: "own", command: agent, args: [] }, "invalid_request"],
    [{ agentId: "vibe", profile: "web-readonly" }, "unsupported"],
  ]) {
    assert.equal((await host.ask("host/connect", params)).code, code, JSON.stringify(params));
  }
  assert.equal(scratch.has("started"), false);
});

test("the first command and doctor say how to get an agent", async (t) => {
  const scratch = new Scratch(t);
  const env = { PATH: `${scratch.folder("bin")}:${BARE_PATH}` };
  const outputs = async () => [await install(scratch, env), (await scratch.run(dexly, ["doctor"], { env })).stdout];

  await t.test("with none but a database tool named goose, they give each agent's command", async () => {
    scratch.script("bin/goose", "echo 'Usage: goose DRIVER DBSTRING [OPTIONS] COMMAND'");
    for (const output of await outputs()) {
      assert.match(output, /No agent is ready yet/);
      assert.match(output, /^ +Gemini CLI +npm install -g @google\/gemini-cli$/m);
      assert.match(output, /^ +Codex +dexly install-codex$/m);
      assert.match(output, /bin\/goose is not used as Goose/);
    }
  });
  await t.test("with Claude Code, they give its adapter's command alone", async () => {
    scratch.script("bin/claude", "exit 1");
    for (const output of await outputs()) {
      assert.match(output, /^ +npm install -g @agentclientprotocol\/claude-agent-acp$/m);
      assert.doesNotMatch(output, /gemini-cli/);
    }
  });
  await t.test("with an agent, they say no more of it", async () => {
    scratch.script("bin/copilot", "echo '  --acp'");
    for (const output of await outputs()) {
      assert.match(output, /^ok +Copilot CLI/m);
      assert.doesNotMatch(output, /No agent is ready/);
    }
  });
  await t.test("a connect to a well-known agent that has gone names its install command", async () => {
    const error = await startHost(scratch).ask("host/connect", { agentId: "kimi" });
    assert.equal(error.code, "agent_not_found");
    assert.match(error.message, /npm install -g @moonshot-ai\/kimi-code/);
  });
});

test("a wrong entry in agents.json", async (t) => {
  const scratch = new Scratch(t);
  await install(scratch);
  scratch.write(
    `${scratch.data}/agents.json`,
    '\uFEFF{\r\n  // mine\r\n  "bad": { "command": "cat", "args": "x" },\r\n  "good": { "command": "cat" },\r\n}\r\n',
  );
  const host = startHost(scratch);
  const { agents } = await allAgents(host);
  const doctor = (await scratch.run(dexly, ["doctor"])).stdout;

  await t.test("is named by its line in health, in doctor and to a connect", async () => {
    const bad = agents.find(({ id }) => id === "bad");
    assert.equal(bad.available, false);
    assert.match(bad.reason, /agents\.json line 3/);
    assert.match(doctor, /agents\.json line 3/);
    assert.match((await host.ask("host/connect", { agentId: "bad" })).message, /agents\.json line 3/);
  });
  await t.test("breaks no other entry", async () => {
    assert.equal(agents.find(({ id }) => id === "good").available, true);
    assert.match(doctor, /good/);
    await assertEchoes(host, "good");
  });
});

test("an agents.json that is not JSON", async (t) => {
  const scratch = new Scratch(t);
  scratch.script("bin/qwen", "exec cat");
  const codex = scratch.script("codex", `[ "$1" = --version ] && echo 99.0.0 || exec cat`);
  await install(scratch, { PATH: `${scratch.path("bin")}:${BARE_PATH}`, DEXLY_COMPANION_CODEX_PATH: codex });
  scratch.write(
    `${scratch.data}/agents.json`,
    '\uFEFF{\r\n  // mine\r\n  "bad": { "command": "cat", "args": ["x" },\r\n  "good": { "command": "cat" },\r\n}\r\n',
  );
  const host = startHost(scratch);
  const assertOneError = (text) => assert.deepEqual(text.match(/agents\.json line \d+/g), ["agents.json line 3"], text);

  await t.test("is one unavailable agent in health, with its line", async () => {
    const { agents } = await allAgents(host);
    assert.deepEqual(ids({ agents }), [...FOUR, "codex-acp", "agents-file", "qwen"]);
    const file = agents.find(({ id }) => id === "agents-file");
    assert.equal(file.available, false);
    assertOneError(file.reason);
  });
  await t.test("gives its line once in `agent list`", async () => {
    assertOneError(await scratch.dexly(["agent", "list"]));
  });
  await t.test("gives its line once in `doctor`", async () => {
    const { stdout } = await scratch.run(dexly, ["doctor"]);
    assert.match(stdout, /Your own agents cannot be read/);
    assertOneError(stdout);
  });
  await t.test("gives its line to a connect to one of its agents", async () => {
    const error = await host.ask("host/connect", { agentId: "good" });
    assert.equal(error.code, "invalid_request");
    assertOneError(error.message);
  });
  await t.test("leaves the built-in and the well-known agents working", async () => {
    await assertEchoes(host, "codex");
    await assertEchoes(host, "qwen");
  });
});

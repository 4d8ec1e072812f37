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

test("from Chromium, Qwen Code added by command, Gemini CLI found on PATH and Codex over ACP each complete a turn", async (t) => {
  const scratch = new Scratch(t);
  const [chat, gemini] = [await scriptQwen(scratch), await scriptGemini(scratch)];
  const codexRequests = await scriptCodexModel(scratch);
  Object.assign(scratch.env, gemini.env);
  await install(scratch, {
    PATH: `${otherAgentPrefix("gemini")}/bin:${NODE_PATH}`,
    DEXLY_COMPANION_CODEX_PATH: codexBinary(),
  });
  const variables = Object.entries(chat.env).flatMap((variable) => ["--env", variable.join("=")]);
  await scratch.dexly(["agent", "add", "mine", ...variables, "--", "qwen", "--acp"], {
    PATH: `${otherAgentPrefix("qwen")}/bin:${NODE_PATH}`,
  });

  const port = await openPort(await startBrowser(scratch));
  assert.deepEqual(ids(await port.request("host/health")), FOUR);
  const others = (await allAgents(port)).agents
    .slice(4)
    .map(({ id, available, protocol, capabilities }) => [id, available, protocol, capabilities.runtimeProfiles]);
  assert.deepEqual(
    others,
    ["codex-acp", "mine", "gemini"].map((id) => [
      id,
      true,
      "acp-v1",
      id === "codex-acp" ? ["code", "web-readonly"] : ["code"],
    ]),
  );

  for (const [id, prompt, text] of [
    ["mine", "SAY from Qwen", "from Qwen"],
    ["gemini", "SAY from Gemini", "from Gemini"],
    ["codex-acp", "@reply 2", "word0 word1 "],
  ]) {
    const rpc = await port.connect(id);
    assert.deepEqual([port.connected.connectedAgentId, ids(port.connected)], [id, FOUR]);
    await initialize(rpc, { session: { notices: {} } });
    assert.partialDeepStrictEqual(await (await openSession(rpc, scratch.workspace)).turn(prompt), {
      stopReason: "end_turn",
      text,
    });
  }
  assert.partialDeepStrictEqual(chat.requests()[0], { model: "m1", authorization: "Bearer scripted" });
  assert.partialDeepStrictEqual(gemini.requests()[0], {
    url: "/v1beta/models/m2:streamGenerateContent?alt=sse",
    key: "scripted",
  });
  assert.equal(codexRequests().length, 1);
  await port.close();
  await scratch.assertNoProcesses();
});

test("an agent is added, changed, listed and removed, and its arguments stay text", async (t) => {
  const scratch = new Scratch(t);
  const agent = scratch.script("my agent", `printf '%s\\n' "$@" "$OWN" > "$HOME/started"; exec cat`);
  const words = ["--acp", "two words", "$(touch x)", '"\\'];
  const host = startHost(scratch);
  assert.match(await scratch.dexly(["agent", "add", "mine", "--", "cat"]), /Added `mine`/);
  assert.match(
    await scratch.dexly(["agent", "add", "mine", "--env", "OWN=a=b", "--", agent, ...words]),
    /Changed `mine`/,
  );
  assert.equal(statSync(`${scratch.data}/agents.json`).mode & 0o777, 0o600);
  assert.match(await scratch.dexly(["agent", "list"]), /codex-acp[^]*mine/);
  const rpc = await host.connect("mine");
  rpc.send({ method: "ping" });
  await rpc.nextOf("ping");
  assert.deepEqual(scratch.read("started").split("\n"), [...words, "a=b", ""]);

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
  await scratch.dexly(["agent", "remove", "mine"]);
  assert.deepEqual(ids(await allAgents(host)), [...FOUR, "codex-acp"]);
  await host.close();
  assert.match(await scratch.dexly(["uninstall"]), /agents\.json stays, since it lists your own agents/);
});

test("the extension can name an agent, and never a command or the web profile", async (t) => {
  const scratch = new Scratch(t);
  const agent = scratch.script("bin/qwen", `touch "$HOME/started"; exec cat`);
  const host = startHost(scratch, { PATH: `${scratch.path("bin")}:${BARE_PATH}` });
  assert.partialDeepStrictEqual((await allAgents(host)).agents.at(-1), {
    id: "qwen",
    label: "Qwen Code",
    available: true,
    installable: false,
  });
  for (const [params, code] of [
    [{ agentId: agent }, "invalid_request"],
    [{ agentId: "cat" }, "invalid_request"],
    [{ agentId: "own", command: agent, args: [] }, "invalid_request"],
    [{ agentId: "qwen", profile: "web-readonly" }, "unsupported"],
  ]) {
    assert.equal((await host.ask("host/connect", params)).code, code, JSON.stringify(params));
  }
  assert.equal(scratch.has("started"), false);
});

test("a mistake in agents.json names its line in health, connect and doctor, and breaks no other agent", async (t) => {
  const scratch = new Scratch(t);
  await install(scratch);
  scratch.write(
    `${scratch.data}/agents.json`,
    '\uFEFF{\r\n  // mine\r\n  "bad": { "command": "cat", "args": ["x" },\r\n  "good": { "command": "cat" },\r\n}\r\n',
  );
  const host = startHost(scratch);
  const [bad, good] = (await allAgents(host)).agents.slice(5);
  assert.deepEqual([bad.id, bad.available, good.id, good.available], ["bad", false, "good", true]);
  const doctor = (await scratch.run(dexly, ["doctor"])).stdout;
  for (const text of [bad.reason, (await host.ask("host/connect", { agentId: "bad" })).message, doctor])
    assert.match(text, /agents\.json line 3/);
  assert.match(doctor, /good/);
  await host.connect("good");
});

// `dexly-conformance record` around real agents, and `mock` in their place.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { connectAcp } from "../rig/acp-client.mjs";
import { scriptOpenCode } from "../rig/acp.mjs";
import { install } from "../rig/browser.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { Panel } from "../rig/panel.mjs";
import { codexBinary, conformance, dexly, opencodeBinary, root } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { startSite } from "../rig/site.mjs";

test("record passes every byte and the exit code on, scrubs its file, and keeps an earlier one", async (t) => {
  const scratch = new Scratch(t);
  const message = JSON.stringify({
    jsonrpc: "2.0",
    method: "_m",
    params: [`${scratch.home}/a`, "sk-abcdefghijklmnopqrst", "plain-looking"],
  });
  const input = scratch.write("input", Buffer.from(`${message}\r\n\nnot \xff JSON\n{"last":1}`, "latin1"));
  const line = `"$0" record ~/log.jsonl -- sh -c 'cat; echo trouble >&2; sleep 600 & exit 7' <"${input}" >output`;
  const run = () => scratch.run("sh", ["-c", line, conformance], { env: { MY_TOKEN: "plain-looking" } });
  assert.deepEqual(await run(), { code: 7, stdout: "", stderr: "trouble\n" });
  await scratch.succeed("cmp", [input, "output"]);
  await scratch.assertNoProcesses();

  const first = scratch.read("log.jsonl");
  const entries = first.trim().split("\n").map(JSON.parse);
  for (const side of ["client", "agent"]) {
    assert.deepEqual(
      entries.filter(({ from }) => from === side).map((entry) => entry.message.params ?? entry.message),
      [["/home/user/a", "[redacted-1]", "[redacted-2]"], "not \ufffd JSON", { last: 1 }],
    );
  }
  assert.equal(statSync(scratch.path("log.jsonl")).mode & 0o777, 0o600);
  assert.match((await run()).stderr, /is now .*log\.1\.jsonl/);
  assert.equal(scratch.read("log.1.jsonl"), first);
});

test("a recording of an agent that dies at once fails the check", async (t) => {
  const scratch = new Scratch(t);
  const initialize = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: 1 } });
  const line = `echo "$1" | "$0" record log -- sh -c 'read line; exit 1'; "$0" check log`;
  assert.match(
    (await scratch.run("sh", ["-c", line, conformance, initialize])).stdout,
    /^log:1: .* was never answered/,
  );
});

test("a signal ends a recording whole, and a kill leaves no agent behind", async (t) => {
  const scratch = new Scratch(t);
  const delta = JSON.stringify({ method: "item/agentMessage/delta", params: { itemId: "i", delta: "held back" } });
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    const child = scratch.spawn(conformance, [
      "record",
      scratch.path(signal),
      "--",
      "sh",
      "-c",
      `echo '${delta}'; setsid sleep 600 & wait`,
    ]);
    await until(() => child.stdout.read() && true, "the agent");
    child.kill(signal);
    await child.exited;
    await scratch.assertNoProcesses();
  }
  assert.match(scratch.read("SIGTERM"), /held back/);
});

test("mock refuses a wrong request with no record in front, unless its rule is allowed", async (t) => {
  const scratch = new Scratch(t);
  const sample = (name) => join(root, `conformance/examples/${name}.jsonl`);
  const sent = scratch.readJsonLines(sample("fails")).filter(({ from }) => from === "client");
  scratch.write("input", sent.map(({ message }) => `${JSON.stringify(message)}\n`).join(""));
  const mock = (...options) =>
    scratch.run("sh", ["-c", '"$@" <~/input', "sh", conformance, "mock", ...options, sample("passes")]);
  const { code, stdout, stderr } = await mock();
  assert.equal(JSON.parse(stdout.split("\n")[1]).error.code, -32602);
  assert.match(stderr, /^error: message 3: session\/new: \/params\/cwd must be an absolute path \[absolute-path\]$/m);
  assert.equal(code, 1);
  const allowed = await mock("--strict", "--allow", "absolute-path");
  assert.equal(allowed.code, 0, allowed.stderr);
});

test("a recording of dexly acp conforms, and serves the official client in another folder with no Codex", async (t) => {
  const scratch = new Scratch(t);
  const [requests, file] = [await scriptCodexModel(scratch), scratch.path("codex.jsonl")];
  async function converse(args, cwd, answer) {
    const client = await connectAcp(scratch, codexBinary(), { program: conformance, args, stderr: "pipe" });
    const stderr = client.child.stderr.toArray();
    client.answer = answer;
    const { text } = await client.turn((await client.open({ cwd })).sessionId, "@escalate echo marker");
    const [code] = await client.close();
    return { code, text, cwd: client.asked[0].toolCall.rawInput.cwd, stderr: (await stderr).join("") };
  }
  const real = await converse(["record", file, "--", dexly, "acp"], scratch.folder("project"), "allow_once");
  await scratch.succeed(conformance, ["check", "--strict", file]);
  const [asked, other] = [requests().length, scratch.folder("other folder")];
  assert.deepEqual(await converse(["mock", file], other, "allow_once"), { ...real, cwd: other, stderr: "" });
  const refusing = await converse(["mock", file], other, "reject_once");
  assert.match(refusing.stderr, /codex\.jsonl:\d+: the client's answer to `session\/request_permission` differs/);
  assert.deepEqual([real.code, refusing.code, requests().length], [0, 1, asked]);
});

test("the side panel runs from a recording of OpenCode, on a machine with no agent", async (t) => {
  const recording = join(new Scratch(t).root, "opencode.jsonl");
  /** The panel's part is the same both times. */
  async function usePanel(prepare) {
    const scratch = new Scratch(t);
    const { env = {}, command } = await prepare(scratch);
    await install(scratch);
    const variables = Object.entries(env).flatMap((variable) => ["--env", variable.join("=")]);
    await scratch.dexly(["agent", "add", "taped", ...variables, "--", ...command]);
    const panel = await Panel.start(scratch, (await startSite(scratch)).local);
    await panel.press("Code");
    await panel.choose("Agent", "taped");
    await panel.workIn(scratch.workspace);
    await panel.send('CALL bash {"command":"touch made","description":"Make it"}\nSAY It is made.');
    assert.match(await panel.asked(), /touch made/);
    await panel.press("Allow once");
    assert.equal(await panel.turnEnds(), "It is made.");
    await panel.browser.close();
    await scratch.assertNoProcesses(5000);
    return scratch;
  }
  const real = await usePanel(async (scratch) => ({
    ...(await scriptOpenCode(scratch, { permission: { bash: "ask" } })),
    command: [conformance, "record", recording, "--", opencodeBinary, "acp"],
  }));
  const mocked = await usePanel((scratch) => ({
    command: [scratch.script("mock", `"${conformance}" mock "${recording}" 2>~/complaints; echo $? >~/code`)],
  }));
  assert.deepEqual([mocked.read("complaints"), mocked.read("code")], ["", "0\n"]);
  assert.deepEqual(
    [real, mocked].map((scratch) => scratch.has(join(scratch.workspace, "made"))),
    [true, false],
  );
});

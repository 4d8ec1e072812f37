// `dexly-conformance probe` on real agents with scripted models, and on an agent that breaks each rule in turn.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scriptGemini, scriptOpenCode, scriptQwen } from "../rig/acp.mjs";
import { scriptCodexModel, seq } from "../rig/codex.mjs";
import {
  codexAdapterScript,
  codexBinary,
  conformance,
  dexly,
  opencodeBinary,
  otherAgentPrefix,
  pins,
  root,
} from "../rig/paths.mjs";
import { NODE_PATH, Scratch, until } from "../rig/scratch.mjs";

const broken = (rule) => [process.execPath, join(root, "conformance/rig/broken-agent.mjs"), rule];
const SLOW = "SLOW 10\n@slow 10 200";

/** `others` has the status of each rule that did not pass. */
async function probe(scratch, options, command, env) {
  const args = ["probe", "--format", "json", ...options, "--", ...command];
  const { code, stdout, stderr } = await scratch.run(conformance, args, { env: { PATH: NODE_PATH, ...env } });
  assert.notEqual(code, 2, stderr);
  const { rules } = JSON.parse(stdout);
  const rest = rules.filter(({ status }) => status !== "pass");
  const details = rest.map((row) => `${row.status} ${row.rule}: ${row.details.join("; ")}`).join("\n");
  return { code, rules, details, others: Object.fromEntries(rest.map(({ rule, status }) => [rule, status])) };
}

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  test(`dexly acp keeps every rule on Codex ${version}, and the model hears nothing without --prompt`, async (t) => {
    const scratch = new Scratch(t);
    const [requests, env] = [await scriptCodexModel(scratch), { DEXLY_COMPANION_CODEX_PATH: codexBinary(version) }];
    const free = await probe(scratch, ["--strict"], [dexly, "acp"], env);
    assert.deepEqual([free.code, free.others["prompt-turn"], requests()], [0, "skip", []], free.details);
    const whole = await probe(scratch, ["--strict", "--prompt", SLOW], [dexly, "acp"], env);
    assert.deepEqual([whole.code, whole.others], [0, {}], whole.details);
    await scratch.assertNoProcesses();
  });
}

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  test(`the app-server of Codex ${version} keeps every rule, and can write nothing`, async (t) => {
    const scratch = new Scratch(t);
    const requests = await scriptCodexModel(scratch);
    const config = `sandbox_mode = "danger-full-access"\n${scratch.read(".codex/config.toml")}`;
    scratch.write(".codex/config.toml", config);
    const command = [codexBinary(version), "app-server"];
    const free = await probe(scratch, [], command);
    assert.equal(free.code, 0, free.details);
    assert.equal(free.others["completed-turn"], "skip");
    assert.deepEqual(requests(), []);

    const touch = `touch ${scratch.workspace}/made`;
    const prompt = seq([{ sh: touch }], [{ esc: touch }], [{ wait: 1500 }, { say: "Done" }]);
    const whole = await probe(scratch, ["--prompt", prompt], command);
    t.diagnostic(whole.details);
    // A later Codex than the pin has more fields and methods.
    const mayBeNew = version === pins.codex.version ? [] : ["unknown-field", "unknown-method"];
    assert.deepEqual(
      Object.keys(whole.others).filter((rule) => !mayBeNew.includes(rule)),
      [],
      whole.details,
    );
    assert.match(JSON.stringify(requests()), /made.{0,8}: Read-only file system/);
    assert.deepEqual(readdirSync(scratch.workspace), []);
    assert.equal(scratch.read(".codex/config.toml"), config);
    await scratch.assertNoProcesses();
  });
}

test("an app-server that breaks one rule fails that rule", { concurrency: 6 }, async (t) => {
  const scratch = new Scratch(t);
  const run = (fault, allowed = ["--allow", "schema"]) =>
    probe(
      scratch,
      ["--protocol", "codex", "--strict", "--timeout", "10", "--prompt", "hi", ...allowed],
      [process.execPath, join(root, "conformance/rig/broken-codex.mjs"), fault],
    );
  const { rules, others, details } = await run("ids-with-a-point");
  assert.deepEqual(others, { schema: "allowed" }, details);
  assert.equal(rules.length, 22);
  const ALSO = { unanswered: ["interrupted-turn"] };
  await Promise.all(
    rules.map(({ rule }) =>
      t.test(rule, async () => {
        const result = await (rule === "schema" ? run("none", []) : run(rule));
        const failed = Object.keys(result.others).filter((other) => result.others[other] === "fail");
        assert.deepEqual(failed.sort(), [rule, ...(ALSO[rule] ?? [])].sort(), result.details);
        assert.equal(result.code, 1);
      }),
    ),
  );
});

// docs/probe.md says what each of these findings is.
const FIELDS = { "unknown-field": "notice" };
const CODES = { ...FIELDS, "error-code": "notice" };
async function scriptAdapter(scratch) {
  await scriptCodexModel(scratch);
  return { env: { CODEX_PATH: codexBinary(pins.codex.newestTestedVersion) } };
}
const OTHERS = {
  OpenCode: [scriptOpenCode, [opencodeBinary, "acp"], FIELDS],
  "Qwen Code": [scriptQwen, [join(otherAgentPrefix("qwen"), "bin/qwen"), "--acp"], CODES],
  "Gemini CLI": [
    scriptGemini,
    [join(otherAgentPrefix("gemini"), "bin/gemini"), "--acp"],
    { ...CODES, "empty-list": "skip", "replay-on-resume": "skip" },
  ],
  "codex-acp": [scriptAdapter, [codexAdapterScript], { ...FIELDS, "unknown-method": "notice" }],
};
for (const [name, [script, command, expected]] of Object.entries(OTHERS)) {
  test(`${name} has the findings that the manual lists`, async (t) => {
    const scratch = new Scratch(t);
    const { env } = await script(scratch);
    const { others, details } = await probe(scratch, ["--prompt", SLOW], command, env);
    t.diagnostic(details);
    assert.deepEqual(others, expected, details);
    await scratch.assertNoProcesses();
  });
}

test("an agent that breaks one rule fails that rule", { concurrency: 6 }, async (t) => {
  const scratch = new Scratch(t);
  const run = (rule) => probe(scratch, ["--strict", "--timeout", "10", "--prompt", "hi"], broken(rule));
  const { code, rules, others } = await run("none");
  assert.deepEqual([code, others, rules.length], [0, {}, 30]);
  // One fault may show in two ways.
  const ALSO = { handshake: ["unanswered"], "idle-cancel": ["unanswered"], unanswered: ["advertised-method"] };
  await Promise.all(
    rules.map(({ rule }) =>
      t.test(rule, async () => {
        const result = await run(rule);
        const failed = Object.keys(result.others).filter((other) => result.others[other] === "fail");
        assert.deepEqual([result.code, failed.sort()], [1, [rule, ...(ALSO[rule] ?? [])].sort()], result.details);
      }),
    ),
  );
});

test("a last word, a hang and a crash at the start are each put down to their cause", async (t) => {
  const scratch = new Scratch(t);
  const failed = async (command) =>
    (await probe(scratch, ["--timeout", "5"], command)).details.match(/^fail .*/gm).join("\n");
  assert.match(await failed(broken("farewell")), /^fail only-messages: .*$/);
  assert.match(await failed(broken("hang")), /^fail unanswered: .*\nfail idle-cancel: .*$/);
  assert.match(await failed([process.execPath, "absent.mjs"]), /handshake: .*Cannot find module/);
});

test("the report comes as text and JUnit too, and a known finding can be allowed", async (t) => {
  const scratch = new Scratch(t);
  const run = (rule, ...options) => scratch.run(conformance, ["probe", ...options, "--", ...broken(rule)]);
  const text = await run("absolute-path", "--record", "probe.jsonl", "--junit", scratch.path("probe.xml"));
  assert.match(scratch.read("probe.xml"), /tests="30" failures="1" errors="0"/);
  const [, line] = text.stdout.match(
    /^fail +absolute-path: .*\n +line (\d+): session\/update: [^]*?https:.*#argument-requirements$/m,
  );
  assert.match(scratch.read(join(scratch.workspace, "probe.jsonl")).split("\n")[line - 1], /"a\.txt"/);
  const junit = await run("absolute-path", "--format", "junit");
  assert.match(junit.stdout, /tests="30" failures="1" errors="0" skipped="7"[^]*name="absolute-path"><failure>/);
  const [allowed, notice, signedOut] = [
    await run("absolute-path", "--allow", "absolute-path"),
    await run("error-code"),
    await run("sign-in"),
  ];
  assert.deepEqual(
    [text, junit, allowed, notice, signedOut].map(({ code }) => code),
    [1, 1, 0, 0, 0],
  );
  assert.match(signedOut.stdout, /^skip +new-session: the agent needs a sign-in/m);
  const missing = await scratch.run(conformance, ["probe", "--", "no-such-agent"]);
  assert.deepEqual(
    [missing.code, missing.stderr],
    [2, "error: no-such-agent is neither on PATH nor an executable file\n"],
  );
});

test("a silent agent fails in time, and an interrupted probe leaves nothing running", async (t) => {
  const scratch = new Scratch(t);
  const silent = ["sh", "-c", "setsid sleep 600 & exec sleep 601"];
  assert.match(
    (await probe(scratch, ["--timeout", "1"], silent)).details,
    /handshake: `initialize` got no answer in 1 s/,
  );
  await scratch.assertNoProcesses();
  const child = scratch.spawn(conformance, ["probe", "--", ...silent], { stdio: "ignore" });
  await until(() => scratch.running(/^sleep 60/).length === 2, "the agent");
  child.kill("SIGINT");
  assert.deepEqual(await child.exited, [130, null]);
  await scratch.assertNoProcesses();
});

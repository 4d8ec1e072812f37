// Records what real Codex tells `dexly acp`, for the snapshots in bridge/codex/src/acp/recorded.
// Run it under conformance/rig/offline. With scenarios' names as arguments, it records only those.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectAcp, EDITOR } from "./acp-client.mjs";
import { seq, withDefaultRetries } from "./codex.mjs";
import { codexHome, GREETER, VERSIONS } from "./editor.mjs";
import { codexBinary, conformance, root } from "./paths.mjs";

const FOLDER = join(root, "bridge/codex/src/acp/recorded");
/** The requests of ours that Codex's events follow. The test's Codex answers all others by itself. */
const STEPS = ["thread/start", "thread/resume", "turn/start", "turn/interrupt"];

const NUMBERED_LINES = Array.from({ length: 60 }, (_, index) => `line ${index + 1}\n`).join("");
const DONE = [{ say: "Done" }];
const THOUGHT = { item: { type: "reasoning", summary: [{ type: "summary_text", text: "Scripted thought" }] } };
const PLAN = [
  { step: "one", status: "completed" },
  { step: "two", status: "in_progress" },
  { step: "three", status: "pending" },
];
const LIMIT_HEADERS = {
  "x-codex-primary-used-percent": "91",
  "x-codex-primary-window-minutes": "300",
  "x-codex-primary-reset-at": "1798750000",
};

/**
 * @typedef {object} Scenario
 * @property {string} prompt For the scripted model.
 * @property {(text: string) => string} [config] Turns the rig's config.toml into the scenario's.
 * @property {string} [model]
 * @property {string} [answer] The kind of option that permission requests get.
 * @property {boolean} [isCancelled] As soon as a tool call shows.
 * @property {boolean} [isReloaded] Only the loading of the session is kept.
 */

/** @type {Record<string, Scenario>} */
const SCENARIOS = {
  text: { prompt: seq([{ say: "Looking", phase: "commentary" }, { deltas: ["word0 ", "word1 "] }]) },
  reasoning: { prompt: "@think" },
  // One piece of output, since the way in which several are gathered depends on the clock.
  command: { prompt: seq([{ sh: "sleep 1; echo live; sleep 1; exit 3" }], DONE) },
  "command-titles": {
    prompt: seq([{ sh: "head -n 1 src/a.rs" }], [{ sh: "grep -n 60 b" }], [{ sh: "wc -l b && touch d" }], DONE),
  },
  patches: {
    prompt: seq(
      [{ patch: "*** Add File: new.txt\n+hello" }],
      [{ patch: "*** Update File: c\n@@\n line 10\n+new\n@@\n-line 50\n+fifty" }],
      [{ patch: "*** Delete File: new.txt" }],
      DONE,
    ),
  },
  move: { prompt: seq([{ patch: "*** Update File: b\n*** Move to: e\n@@\n-line 40\n+forty" }], DONE) },
  "refused-move": {
    prompt: seq([{ patch: "*** Update File: b\n*** Move to: ../outside\n@@\n-line 40\n+forty" }], DONE),
    answer: "reject_once",
  },
  "approved-command": { prompt: seq([{ esc: "touch ../outside" }], DONE) },
  plan: {
    prompt: seq([{ fn: "update_plan", args: { plan: PLAN } }], DONE),
    config: (text) => `${text}[tools.update_plan]\nenabled = true\n`,
  },
  "mcp-call": {
    prompt: seq([{ fn: "mcp__greeter.greet", args: { name: "Ada" } }], DONE),
    config: (text) => text + GREETER,
  },
  "mcp-forms": {
    prompt: seq([{ fn: "mcp__greeter.form", args: {} }], [{ fn: "mcp__greeter.link", args: {} }], DONE),
    config: (text) => text + GREETER,
  },
  "web-search": { prompt: "@search" },
  "sub-agent": {
    model: "gpt-5.5",
    prompt: seq(
      [{ fn: "multi_agent_v1.spawn_agent", args: { message: `Count\n${seq([{ sh: "wc -l b" }], [{ say: "60" }])}` } }],
      [{ wait: 8000 }, ...DONE],
    ),
  },
  "cut-stream": {
    prompt: seq([{ part: "Half", times: 1 }, { drop: true, times: 1 }, { say: "Whole" }]),
    config: withDefaultRetries,
  },
  overloaded: { prompt: seq([{ failed: { code: "server_is_overloaded", message: "Busy" }, times: 1 }, ...DONE]) },
  "rate-limit": { prompt: seq([{ say: "Done", headers: LIMIT_HEADERS }]) },
  "full-context": { prompt: seq([{ failed: { code: "context_length_exceeded", message: "Too long" } }]) },
  interruption: { prompt: "@shell sleep 60", isCancelled: true },
  history: {
    prompt: seq([THOUGHT, { sh: "echo stored" }], [{ patch: "*** Add File: new.txt\n+hello" }], DONE),
    isReloaded: true,
  },
};

/** Runs the scenario, and returns the transcript between `dexly acp` and Codex. */
async function run(scratch, version, scenario) {
  for (const name of ["src/a.rs", "b", "c"]) scratch.write(join(scratch.workspace, name), NUMBERED_LINES);
  const transcript = join(scratch.root, "codex.jsonl");
  const codex = codexBinary(version);
  const recordingCodex = scratch.script(
    "codex",
    `[ "$1" = --version ] && exec "${codex}" "$@"\nexec "${conformance}" record "${transcript}" -- "${codex}" "$@"`,
  );
  const client = await connectAcp(scratch, recordingCodex, { capabilities: EDITOR });
  client.answer = scenario.answer ?? "allow_once";
  client.fill = () => ({ action: "decline" });
  const { sessionId } = await client.open();
  if (scenario.model) await client.choose(sessionId, "model", scenario.model);
  const turn = client.turn(sessionId, scenario.prompt);
  if (scenario.isCancelled) {
    await client.hears(({ sessionUpdate }) => sessionUpdate === "tool_call");
    await client.agent.notify("session/cancel", { sessionId });
  }
  await turn;
  if (scenario.isReloaded) {
    await client.agent.request("session/load", { sessionId, cwd: scratch.workspace, mcpServers: [] });
  }
  await client.close();
  return scratch.readJsonLines(transcript);
}

/** Our steps with their answers, and what Codex says from the first turn's start to the last turn's end. */
function essentials(entries, scenario) {
  const steps = scenario.isReloaded ? ["thread/resume"] : STEPS;
  const isStep = ({ from, message }) => from === "client" && steps.includes(message.method);
  const stepIds = entries.filter(isStep).map(({ message }) => message.id);
  const firstStart = entries.findIndex(({ message }) => message.method === "turn/start");
  const lastEnd = entries.findLastIndex(({ message }) => message.method === "turn/completed");
  const kept = entries.filter((entry, index) => {
    const { from, message } = entry;
    if (isStep(entry)) return true;
    if (from === "agent" && message.method === undefined) return stepIds.includes(message.id);
    if (scenario.isReloaded || index < firstStart || index > lastEnd) return false;
    // The settings are about the machine, and no update comes of them.
    return from === "agent" ? message.method !== "thread/settings/updated" : message.method === undefined;
  });
  return kept.map(({ from, message }) => {
    return { from, message: isStep({ from, message }) ? { id: message.id, method: message.method } : message };
  });
}

/** With paths that are no machine's. The ids, which the recorder has taken for secrets, get plainer names. */
function portable(text, scratch) {
  const result = text.replaceAll(scratch.root, "/scratch").replaceAll(/\[redacted-(\d+)\]/g, "id-$1");
  assert.ok(!result.includes(root), "the recording names the checkout");
  return result;
}

const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SCENARIOS);
for (const version of VERSIONS) {
  mkdirSync(join(FOLDER, version), { recursive: true });
  for (const name of wanted) {
    const scenario = SCENARIOS[name];
    assert.ok(scenario, `There is no scenario ${name}. There are: ${Object.keys(SCENARIOS).join(", ")}`);
    const { scratch } = await codexHome({ after() {} }, scenario.config);
    try {
      const entries = essentials(await run(scratch, version, scenario), scenario);
      const text = entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
      writeFileSync(join(FOLDER, version, `${name}.jsonl`), portable(text, scratch));
      console.log(`${version} ${name}: ${entries.length} messages`);
    } finally {
      await scratch.remove();
    }
  }
}

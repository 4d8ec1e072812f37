// In Codex Mode each message and each command has one true ending, and Codex's questions are asked.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { COMMAND_NAMES } from "../../release/plugins/dsh-embedded-codex/slash.mjs";
import { seq } from "../rig/codex.mjs";
import { openCodexMode } from "../rig/codex-mode.mjs";
import { gate, GREETER, openEditor, VERSIONS } from "../rig/editor.mjs";
import { until } from "../rig/scratch.mjs";

const CONFIG = { requireChatgptLogin: false };
const LEDGER = ".dsh/embedded-codex/deliveries.jsonl";
const OPTIONS = ["Red", "Green"].map((label) => ({ label, description: `${label} one` }));
const QUESTION = {
  fn: "request_user_input",
  args: { questions: [{ id: "kind", header: "Kind", question: "Which kind?", options: OPTIONS }] },
};

test("the plugin knows each command of `dexly acp`", async (t) => {
  const { client } = await openEditor(t, VERSIONS[0]);
  const { availableCommands } = await client.hears((update) => update.availableCommands);
  const names = availableCommands.map(({ name }) => name).filter((name) => !name.startsWith("$"));
  assert.deepEqual(names.toSorted(), COMMAND_NAMES.toSorted());
});

test("Codex Mode's endings and questions", async (t) => {
  const mode = await openCodexMode(t);
  const { scratch, page, button, say, sees, stop, turn, idle, ask, steer, made, make, look, lastInput } = mode;
  const { modelRequests, newSession } = mode;
  const script = join(scratch.root, "responses.jsonl.script");
  const count = (text) => page.getByText(text).count();
  const timesSent = (words) => lastInput().split(words).length - 1;
  const reopen = (name) => mode.restart(CONFIG).then(() => mode.openSession(name));
  const kill = (pattern) => process.kill(scratch.running(pattern)[0].pid, "SIGKILL");
  async function reachesModel(act) {
    const before = modelRequests().length;
    await act();
    await until(() => modelRequests().length > before, "the model's call");
  }
  /** Does this, and waits for the page to show the text once more. */
  async function adds(text, act) {
    const before = await count(text);
    await act();
    await page.getByText(text).nth(before).waitFor();
    await idle();
    assert.equal(await count(text), before + 1);
  }
  async function leaveRunning(sh) {
    await turn(seq([{ sh, yield: 250 }], [{ deltas: ["Left ", "running"] }]), /^Left running/);
  }
  /** Opens the last command's card. */
  const unfold = () => page.getByText("Bash", { exact: true }).last().click();
  scratch.write(".codex/config.toml", scratch.read(".codex/config.toml") + GREETER);
  await mode.restart(CONFIG);
  await mode.choose("Standard mode", /Codex Mode/);
  await button(/Select model, current Codex default/).waitFor();

  await t.test("a goal that is the first message is stopped, and its thread goes on", async () => {
    scratch.write(script, "@slow 600 100");
    await reachesModel(() => say("/goal AIM high"));
    await stop();
    await ask("ONWARD");
    assert.match(lastInput(), /AIM high/);
    assert.equal(timesSent("/goal AIM"), 0);
    assert.equal(mode.threadFiles().length, 1);
  });

  await t.test("a goal's controls take effect while it runs, with Enter and with Ctrl+Enter", async () => {
    for (const [control, key, state] of [
      ["/goal pause", "Enter", /is paused.*AIM high/],
      ["/goal stop", "Control+Enter", /is paused.*AIM high/],
      ["/goal clear", "Enter", /There is no goal/],
    ]) {
      await reachesModel(() => say("/goal resume"));
      const before = await count(state);
      await steer(control, key);
      await page.getByText(state).nth(before).waitFor();
      await idle();
    }
    assert.doesNotMatch(JSON.stringify(modelRequests()), /\/goal (pause|stop|clear|resume)/);
  });

  await t.test("a stopped review is not sent again, in its session or in a branch", async () => {
    await reachesModel(() => say("/review LOOK"));
    await steer("/compact ", "Enter");
    await sees("Queued for Codex");
    await stop();
    await sees("Not sent to Codex: “/compact”.");
    await sees("Stopped, since you stopped the turn. (Review LOOK)");
    await idle();
    assert.equal(await count(/^Completed$/), 0);
    rmSync(script);
    const branch = await mode.api("session.fork", { sessionId: mode.lastSessionId() });
    const content = [{ type: "text", text: "FORKED" }];
    await reachesModel(() => mode.api("session.prompt", { ...branch, mode: "queue", content }));
    assert.match(lastInput(), /user: ONWARD.*FORKED/);
    assert.equal(timesSent("/review LOOK"), 0);

    const before = modelRequests().length;
    await ask("NEXT");
    assert.equal(modelRequests().length, before + 1);
    assert.equal(timesSent("/review LOOK"), 0);
    assert.equal(await count("Not sent to Codex"), 1);
  });

  await t.test("of several messages in one step a command goes alone, and a stopped one is not sent", async () => {
    const sessionId = mode.lastSessionId();
    const steerAs = (text) =>
      mode.api("session.prompt", { sessionId, mode: "steer", content: [{ type: "text", text }] });
    await say(seq([{ sh: `touch busy; ${gate("free")}` }]));
    await until(() => made("busy"), "the command");
    await steerAs("/review SECOND");
    await steerAs(`THIRD\n${seq([{ deltas: ["Third ", "answered"] }])}`);
    make("free");
    await sees("Third answered");
    await until(() => JSON.stringify(modelRequests()).includes("SECOND"), "the review");
    await idle();
    await reachesModel(() => say("HANGS\n@hang"));
    await steerAs("/review UNRUN");
    await steerAs("OWED");
    await sees("OWED");
    await stop();
    await ask("FOURTH");
    await sees("Not sent to Codex: “/review UNRUN”.");
    assert.equal(timesSent("THIRD"), 1);
    assert.equal(timesSent("OWED"), 1);
    assert.doesNotMatch(JSON.stringify(modelRequests()), /\/review SECOND|UNRUN/);
  });

  await t.test("a review runs after a first message that was a report, and a restart", async () => {
    await newSession();
    await turn("/status", /mock-model/);
    await reopen(/\/status/);
    await reachesModel(() => say("/review CHECK"));
    await idle();
    assert.match(lastInput(), /CHECK/);
    assert.doesNotMatch(lastInput(), /\/review CHECK|\/status|conversation_so_far/);
  });

  await t.test("a stopped command keeps its output, and one that ends between turns shows that", async () => {
    await say("@shell sleep 0.3; echo $((6*7))SOFAR; sleep 0.3; touch said; sleep 631");
    await until(() => made("said"), "the command");
    await adds("Stopped, since you stopped the turn.", stop);
    await unfold();
    await sees("42SOFAR");
    await leaveRunning(`${gate("late")}; echo $((6*7))LATE`);
    await sees(/^Still running: .*LATE/);
    await adds(/^Bash$/, () => make("late"));
    await unfold();
    await sees("42LATE");
    await look("late-endings");
  });

  await t.test("a crash of Codex or of dexly ends its commands, and names the message that was lost", async () => {
    await leaveRunning("sleep 632");
    await adds("Stopped, since Codex ended.", () => kill(/codex app-server/));
    await leaveRunning("sleep 633");
    await reachesModel(() => say("STORED\n@hang"));
    await steer("UNHEARD");
    await sees("UNHEARD");
    kill(/dexly acp/);
    await sees("Stopped, since dexly ended.");
    await sees("Not sent to Codex: “UNHEARD”.");
    await idle();
    assert.deepEqual(await ask("BACK"), ["STORED", "BACK"]);
    await until(() => scratch.running(/^sleep 63[23]/).length === 0, "the commands to end");
  });

  await t.test("after a kill, a message that Codex had stored unbeknown to the plugin is not sent again", async () => {
    const cards = await count(/^Bash$/);
    await say(
      `KILLED\n${seq([{ sh: "sleep 635", yield: 250 }], [{ deltas: ["Still "] }, { sh: "touch last; sleep 636" }])}`,
    );
    await until(() => made("last"), "the command");
    await until(async () => (await count(/^Bash$/)) === cards + 2, "its card");
    await steer("WAITING");
    await sees("WAITING");
    await mode.stopWeb("SIGKILL");
    // As if the kill had come before the receipt of the prompt.
    const lines = scratch.read(LEDGER).split("\n");
    const [prompt] = lines.filter((line) => line.includes('"attempt"')).slice(-2);
    const receipt = `"settles":"${JSON.parse(prompt).attempt.id}"`;
    assert.ok(lines.some((line) => line.includes(receipt)));
    scratch.write(LEDGER, lines.filter((line) => !line.includes(receipt)).join("\n"));
    await reopen(/\/status/);
    await until(async () => (await count("Stopped, since the harness ended")) === 2, "both endings");
    await idle();
    await look("killed");
    assert.deepEqual(await ask("ALIVE"), ["STORED", "BACK", "KILLED", "WAITING", "ALIVE"]);
  });

  await t.test("a restart ends a command once, and a branch does not claim its ending", async () => {
    await leaveRunning("sleep 634");
    await reopen(/\/status/);
    const shutDown = /Stopped, since the (session was closed|agent was shut down)/;
    await sees(shutDown);
    await idle();
    await ask("LATER");
    assert.equal(await count(shutDown), 1);
    const branches = await page
      .getByRole("button", { name: "Branch into a new conversation", disabled: false })
      .count();
    await mode.branchAt(branches - 2, "LATER-ANSWERED");
    await sees("This belongs to the session that you branched from");
    await idle();
    await look("branch-ending");
    assert.equal(await count(shutDown), 0);
  });

  await t.test("/plan has Codex ask on a question card, and its plan is carried out once approved", async () => {
    const planning = seq([QUESTION], [{ say: "Here.\n<proposed_plan>\n1. Paint\n</proposed_plan>" }]);
    const answered = () => modelRequests().at(-1).input.at(-1).output;
    await say("/plan");
    await sees("Plan mode on.");
    await say(planning);
    await page.getByRole("radio", { name: /Green/ }).click();
    await look("question");
    await button("Submit").click();
    await button("Refuse").click();
    await idle();
    assert.equal(answered(), '{"answers":{"kind":{"answers":["Green"]}}}');

    await say(planning);
    await page.getByRole("radio", { name: /Green/ }).waitFor();
    await mode.api("session.cancel", { sessionId: mode.lastSessionId() });
    await page.getByRole("radio", { name: /Green/ }).waitFor({ state: "detached" });
    await idle();

    await say(planning);
    await page.getByPlaceholder("Type your answer").fill("Mauve");
    await button("Submit").click();
    await button(/^Approve$/).waitFor();
    assert.equal(answered(), '{"answers":{"kind":{"answers":["Mauve"]}}}');
    await reachesModel(() => button(/^Approve$/).click());
    assert.equal(timesSent("Implement the plan."), 1);
    await idle();
    await turn(seq([QUESTION]), /unavailable in Default mode/);
  });

  await t.test("an MCP server's form is asked, again if an answer does not fit, and a link is declined", async () => {
    await say("@call mcp__greeter.form {}");
    await page.getByRole("radio", { name: /green/ }).click();
    await page.getByPlaceholder("Type your answer").fill("dark");
    await button("Submit").click();
    await sees("Give a number.");
    await page.getByPlaceholder("Type your answer").fill("2");
    await button("Submit").click();
    await sees(/Tool said.*accept/s);
    await idle();
    assert.match(JSON.stringify(modelRequests().at(-1).input.at(-1)), /colour\W+green\W+shade\W+2/);
    await turn("@call mcp__greeter.link {}", /Codex got no answer to a question.*example\.test/s);
  });
});

// In Codex Mode, Codex knows what the chat shows, whatever was stopped, steered, refused or lost.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { seq } from "../rig/codex.mjs";
import { openCodexMode } from "../rig/codex-mode.mjs";
import { RELEASES, restoreSample } from "../rig/samples.mjs";
import { until } from "../rig/scratch.mjs";

const CONFIG = { requireChatgptLogin: false };
const waitsFor = (name) => `until [ -e ${name} ]; do sleep 0.1; done`;

test("Codex Mode's history", async (t) => {
  const mode = await openCodexMode(t);
  const { scratch, page, say, sees, stop, turn, idle, made, look, lastInput } = mode;
  const { newSession, ask, branchAt, make, steer } = mode;
  const reopen = (name) => mode.restart(CONFIG).then(() => mode.openSession(name));

  await t.test("a stopped first reply outlasts a restart, and a branch at it has the same history", async () => {
    await mode.restart(CONFIG);
    await mode.choose("Standard mode", /Codex Mode/);
    await say("ALPHA\n@slow 600 100");
    await sees("word2");
    await stop();
    await reopen(/ALPHA/);
    assert.deepEqual(await ask("BETA"), ["ALPHA", "BETA"]);
    await say("GAMMA\n@slow 600 100");
    await until(async () => (await page.getByText("word2").count()) === 2, "the second stream");
    await stop();
    await ask("DELTA");
    await branchAt(2, "DELTA-ANSWERED");
    assert.deepEqual(await ask("BRANCH"), ["ALPHA", "BETA", "GAMMA", "BRANCH"]);
    await look("branch");
  });

  await t.test(
    "a steering message reaches Codex at its next step, and is not lost to a stop and a restart",
    async () => {
      await newSession();
      await say(
        `STEPS\n${seq([{ sh: `touch first; ${waitsFor("go")}` }], [{ sh: "touch second" }], [{ sh: "touch third" }])}`,
      );
      await until(() => made("first"), "the first command");
      await steer(`RATHER\n${seq([{ deltas: ["Changed ", "course"] }])}`);
      await sees("RATHER");
      make("go");
      await sees("Changed course");
      await idle();
      assert.deepEqual([mode.heard(), made("second"), made("third")], [["STEPS", "RATHER"], false, false]);
      await look("steered");

      await say("WAITS\n@hang");
      await until(() => lastInput().includes("WAITS"), "the prompt");
      await steer("HELD");
      await sees("HELD");
      await stop();
      await say("SLEEPS\n@shell touch sleeping; sleep 608");
      await until(() => made("sleeping"), "the command");
      await steer("KEPT");
      await sees("KEPT");
      await stop();
      await reopen(/STEPS/);
      assert.deepEqual(await ask("AFTER"), ["STEPS", "RATHER", "WAITS", "HELD", "SLEEPS", "KEPT", "AFTER"]);
    },
  );

  await t.test("a prompt whose turn ended in HTTP 500 is sent once, also after a restart", async () => {
    await newSession();
    await ask("WORKS");
    await turn("FAILS\n@fail 500", /high demand|500 Internal/);
    await look("failed");
    await reopen(/WORKS/);
    assert.deepEqual(await ask("AGAIN"), ["WORKS", "FAILS", "AGAIN"]);
  });

  await t.test("when the thread's file is gone, it says so and goes on in a thread that is told the chat", async () => {
    await mode.stopWeb();
    rmSync(scratch.path(".codex/sessions"), { recursive: true });
    await reopen(/WORKS/);
    await turn("LOST", /its file is gone/);
    await look("lost");
    await turn("/review INSPECT", /a command goes alone/);
    assert.match(lastInput(), /INSPECT/);
    assert.doesNotMatch(lastInput(), /\/review|WORKS/);
    assert.deepEqual(await ask("ONWARD"), ["ONWARD"]);
    assert.match(lastInput(), /user: WORKS.*assistant: [^"]*WORKS-ANSWERED.*user: AGAIN/);
    assert.doesNotMatch(lastInput(), /LOST|\/review/);
    assert.deepEqual(await ask("FURTHER"), ["ONWARD", "FURTHER"]);
  });

  await t.test("what is selected runs, or is refused; a refused prompt is never sent later", async () => {
    await newSession();
    await ask("CHOICE");
    const sessionId = mode.lastSessionId();
    const { groups } = await mode.api("session.models", { sessionId });
    const select = (provider, model, more) => mode.api("session.selectModel", { sessionId, provider, model, ...more });
    const ran = () => [mode.modelRequests().at(-1).model, mode.modelRequests().at(-1).reasoning?.effort];
    const usual = ran();
    const other = groups.find(({ id }) => id === "codex").models[1].id;
    await select("codex", other, { reasoningEffort: "high" });
    await ask("OTHER");
    assert.deepEqual(ran(), [other, "high"]);
    await reopen(/CHOICE/);
    await ask("RESUMED");
    assert.deepEqual(ran(), [other, "high"]);
    const branch = await mode.api("session.fork", { sessionId });
    const { current } = await mode.api("session.models", branch);
    assert.deepEqual(current, { provider: "codex", model: other, reasoningEffort: "high" });
    await mode.api("session.prompt", { ...branch, mode: "queue", content: [{ type: "text", text: "BRANCHED" }] });
    await until(() => lastInput().includes("BRANCHED"), "the branch's prompt");
    assert.deepEqual(ran(), [other, "high"]);
    await select("codex", "default");
    await ask("USUAL");
    assert.deepEqual(ran(), usual);

    const deepseek = groups.find(({ id }) => id !== "codex");
    await select(deepseek.id, deepseek.models[0].id);
    await turn("REFUSED", /Codex Mode runs only Codex's models/);
    await look("other-model");
    await select("codex", "default");
    assert.deepEqual(await ask("LAST"), ["CHOICE", "OTHER", "RESUMED", "USUAL", "LAST"]);
    await sees("Not sent to Codex: “REFUSED”.");
  });
});

test("Codex Mode's commands, approvals and cards", async (t) => {
  const mode = await openCodexMode(t);
  const { scratch, page, button, say, sees, turn, idle, made, look } = mode;
  const { ask, make, select } = mode;
  await mode.restart(CONFIG);
  await mode.choose("Standard mode", /Codex Mode/);

  await t.test(
    "a command that fails after Codex has moved on shows its failure and output, between turns too",
    async () => {
      const late = (name, code) => ({ sh: `${waitsFor(name)}; echo $((6*7))${name}; exit ${code}`, yield: 300 });
      await say(
        seq(
          [late("during", 3)],
          [{ deltas: ["Moved ", "on"], phase: "commentary" }, { sh: "touch during; sleep 2" }],
          [late("after", 4)],
          [{ deltas: ["All ", "said"] }],
        ),
      );
      await sees("All said");
      await idle();
      const requests = mode.modelRequests().length;
      make("after");
      const cards = page.getByText("Bash", { exact: true });
      await cards.nth(4).waitFor();
      await idle();
      for (const card of await cards.all()) await card.click();
      for (const text of ["42during", "42after", /exit code 3/i, /exit code 4/i]) await sees(text);
      await look("late-failure");
      assert.deepEqual(
        [await page.getByText("Done", { exact: true }).count(), mode.modelRequests().length],
        [1, requests],
      );
    },
  );

  await t.test("a patch names every file, and what happened to it", async () => {
    for (const name of ["a.txt", "b.txt", "old.txt"]) make(name, "one\n");
    const edit = "@@\n-one\n+two";
    const patch = `*** Update File: a.txt\n${edit}\n*** Delete File: b.txt\n*** Add File: c.txt\n+new\n*** Update File: old.txt\n*** Move to: new.txt\n${edit}`;
    await turn(seq([{ patch }], [{ deltas: ["Pat", "ched"] }]), /^Patched/);
    for (const name of [/Edit.*a\.txt/, /delete.*b\.txt/, /Write.*c\.txt/, /move.*old\.txt → new\.txt/])
      await button(name).waitFor();
    await look("patch");
  });

  await t.test("an overwrite shows what would be lost, in its approval and on its card", async () => {
    make("kept.txt", "precious words\n");
    await select("Read Only");
    await say(seq([{ patch: "*** Add File: kept.txt\n+other words" }], [{ deltas: ["Over", "written"] }]));
    await sees(/Overwrite kept\.txt.*precious words/s);
    await button("Allow once").click();
    await sees(/^Overwritten/);
    await idle();
    await button(/overwrite.*kept\.txt/).click({ position: { x: 5, y: 5 } });
    await sees("precious words");
    await look("overwrite");
    assert.equal(scratch.read(join(scratch.workspace, "kept.txt")), "other words\n");
    await select("Ask for approval");
  });

  await t.test("/goal sets Codex's own goal", async () => {
    scratch.write(
      join(scratch.root, "responses.jsonl.script"),
      seq([{ fn: "update_goal", args: { status: "complete" } }], [{ deltas: ["Goal ", "reached"] }]),
    );
    await say("/goal tidy the shed");
    await until(() => mode.lastInput().includes("tidy the shed"), "the goal");
    await sees("The goal is reached: tidy the shed");
    await idle();
    await look("goal");
    rmSync(join(scratch.root, "responses.jsonl.script"));
  });

  await t.test("when Codex dies, its approval closes with the cause", async () => {
    await say("@escalate touch never");
    await button("Allow once").waitFor();
    for (const { pid } of scratch.running(/codex app-server/)) process.kill(pid, "SIGKILL");
    await sees(/Codex ended unexpectedly \(.*SIGKILL.*\)\. The next message restarts it\.$/);
    await button("Allow once").waitFor({ state: "detached" });
    await look("died");
    assert.deepEqual([await ask("BACK"), made("never")], [["BACK"], false]);
  });

  await t.test("Full access that is chosen during a turn lets it run, and a narrower choice stops one", async () => {
    await say(
      seq([{ sh: `touch begun; ${waitsFor("widened")}` }], [{ esc: "touch escalated" }], [{ deltas: ["It ", "ran"] }]),
    );
    await until(() => made("begun"), "the command");
    await select("Full access");
    await page.getByRole("checkbox").check();
    await button(/Enable/).click();
    await button(/Access mode, current: Full access/).waitFor();
    make("widened");
    await sees("It ran");
    await idle();
    assert.ok(made("escalated"));

    await say(seq([{ sh: `touch wide; ${waitsFor("narrowed")}` }], [{ sh: "touch unwanted" }]));
    await until(() => made("wide"), "the command");
    await select("Read Only");
    await sees(/You have narrowed its access/);
    await look("narrowed");
    assert.equal(made("unwanted"), false);
  });

  await t.test("a narrower choice between turns ends the command that an earlier turn left running", async () => {
    await select("Full access");
    await page.getByRole("checkbox").check();
    await button(/Enable/).click();
    await button(/Access mode, current: Full access/).waitFor();
    await say(seq([{ sh: "sleep 614", yield: 250 }], [{ deltas: ["Left ", "running"] }]));
    await sees("Left running");
    await idle();
    assert.notDeepEqual(scratch.running(/^sleep 614/), []);
    const stops = await page.getByText("Stopped, since you narrowed the access.").count();
    await select("Read Only");
    await until(() => scratch.running(/^sleep 614/).length === 0, "the command to end");
    await until(
      async () => (await page.getByText("Stopped, since you narrowed the access.").count()) > stops,
      "its card",
    );
  });
});

for (const release of RELEASES) {
  test(`a session that version ${release} of the plugin stored resumes and branches`, async (t) => {
    const mode = await openCodexMode(t);
    const { ask, branchAt } = mode;
    restoreSample(mode.scratch, release, "codex-mode");
    await mode.restart(CONFIG);
    await mode.openSession(/OLDER/);
    assert.deepEqual(await ask("NEW"), ["OLDER", "OLD", "NEW"]);
    assert.equal(mode.threadFiles().length, 1);
    await branchAt(0, "NEW-ANSWERED");
    assert.deepEqual(await ask("BRANCH"), ["OLDER", "BRANCH"]);
  });
}

// On real Codex: reviews end truly, and a card says what happened, also where Codex is silent and after a load.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { ofKind } from "../rig/acp-client.mjs";
import { seq } from "../rig/codex.mjs";
import { openEditor, untilWithdrawn, VERSIONS } from "../rig/editor.mjs";
import { until } from "../rig/scratch.mjs";

const DONE = [{ say: "Done" }];

async function open(t, version, options) {
  const editor = await openEditor(t, version, options);
  const { client, sessionId, scratch } = editor;
  const place = { sessionId, cwd: scratch.workspace, mcpServers: [] };
  const message = (text, messageId, id = sessionId) => ({
    sessionId: id,
    prompt: [{ type: "text", text }],
    ...(messageId && { _meta: { dexly: { messageId } } }),
  });
  const updates = () => client.updates.map(({ update }) => update);
  /** Each card as it stands. */
  function cards() {
    const byId = new Map();
    for (const update of updates().filter(({ toolCallId }) => toolCallId)) {
      byId.set(update.toolCallId, { ...byId.get(update.toolCallId), ...update });
    }
    return [...byId.values()];
  }
  const cardOf = (title) => cards().findLast((card) => card.title === title);
  return {
    ...editor,
    updates,
    cards,
    cardOf,
    file: (name) => join(scratch.workspace, name),
    prompt: (...parts) => client.agent.request("session/prompt", message(...parts)),
    steer: (...parts) => client.agent.request("_session/steering", message(...parts)),
    shows: (title) => until(() => cardOf(title), `the card ${title}`),
    script: (text) => scratch.write(join(scratch.root, "responses.jsonl.script"), text),
    async fork(turnId) {
      const fork = await client.agent.request("session/fork", { ...place, _meta: { dexly: { turnId } } });
      return fork.sessionId;
    },
    async load() {
      client.updates.length = 0;
      await client.agent.request("session/load", place);
    },
  };
}

const endingOf = ({ title, status, rawOutput, _meta }) => ({
  title,
  status,
  exitCode: rawOutput?.exitCode,
  stopped: _meta?.dexly?.stopped,
});

for (const version of VERSIONS) {
  describe(`Codex ${version}`, () => {
    test("however a review ends, its card says so, and it leaves no command and no folder", async (t) => {
      const { client, scratch, prompt, steer, cancel, script, shows, cardOf, load, updates } = await open(t, version);
      const assertClean = () => assert.deepEqual(readdirSync(scratch.workspace), []);

      await t.test("it cannot start", async () => {
        const failure = await prompt("/review-branch main").catch((error) => error);
        assert.match(failure.message, /The review cannot start: .*not a git repository/);
        assert.equal(failure.data.dexly.delivered, false);
      });
      await t.test("it ends before its command", async () => {
        script(seq([{ sh: "test -d .codex && sleep 71", yield: 300 }], DONE));
        await prompt("/review ONE");
        assert.equal(cardOf("Review ONE").status, "completed");
        assert.equal(cardOf("test -d .codex && sleep 71")._meta.dexly.stopped, "turn_ended");
        assertClean();
      });
      await t.test("it fails", async () => {
        script("@fail 400");
        await assert.rejects(prompt("/review TWO"), /Send a message to go on/);
        assert.equal(cardOf("Review TWO")._meta.dexly.stopped, "turn_ended");
      });
      await t.test("it is stopped", async () => {
        script("@shell sleep 72");
        const stopped = prompt("/review THREE");
        await shows("sleep 72");
        assert.equal(cardOf("Review THREE").status, "in_progress");
        await assert.rejects(steer("More"), /A review takes no messages/);
        await cancel();
        await stopped;
        assert.equal(cardOf("Review THREE")._meta.dexly.stopped, "cancelled");
        assert.equal(cardOf("sleep 72")._meta.dexly.stopped, "cancelled");
        assertClean();
      });
      await t.test("a load shows what was typed, and each ending", async () => {
        await load();
        const shown = updates().flatMap((update) => {
          if (update.sessionUpdate === "user_message_chunk") return update.content.text;
          return update.kind === "think" ? `${update.title}: ${update._meta?.dexly?.stopped ?? update.status}` : [];
        });
        assert.deepEqual(shown, [
          "/review ONE",
          "Review ONE: completed",
          "/review TWO",
          "Review TWO: turn_ended",
          "/review THREE",
          "Review THREE: cancelled",
        ]);
      });
      await t.test("the agent quits", async () => {
        prompt("/review FOUR").catch(() => {});
        await shows("sleep 72");
        assert.notDeepEqual(readdirSync(scratch.workspace), [], "the sandbox makes its folders");
        await client.close();
        assertClean();
      });
    });

    test("each command and patch has a true card, and the same after a load", async (t) => {
      const editor = await open(t, version);
      const { client, scratch, sessionId, prompt, cancel, cards, cardOf, shows, file, load, updates } = editor;
      const denied = "touch made; echo permission denied; exit 3";
      const nowhere = { fn: "exec_command", args: { cmd: "echo nowhere", workdir: file("missing") } };
      scratch.write(file("old"), "old\n");
      scratch.write(file("empty"), "");
      const patch = "*** Add File: empty\n+new\n*** Add File: old\n+new";
      await prompt(seq([{ sh: denied }], [{ sh: "echo fine" }], [nowhere], [{ patch }], [{ sh: "exit 4" }], DONE));
      assert.ok(existsSync(file("made")));
      assert.equal(cardOf(denied).rawOutput.exitCode, 3);
      assert.equal(cardOf("echo nowhere").status, "failed");
      assert.equal(cardOf("echo nowhere")._meta?.dexly?.stopped, undefined);

      const stopped = prompt("@shell sleep 73");
      await shows("sleep 73");
      await cancel();
      await stopped;

      client.answer = untilWithdrawn({ outcome: { outcome: "cancelled" } });
      const narrowed = prompt("@escalate touch never");
      await until(() => client.asked.length > 0, "the approval");
      await client.choose(sessionId, "mode", "read-only");
      await narrowed;
      assert.equal(cardOf("touch never")._meta.dexly.stopped, "access_narrowed");

      const crashed = prompt("@shell sleep 74");
      await shows("sleep 74");
      process.kill(scratch.running(/codex app-server/)[0].pid, "SIGKILL");
      await assert.rejects(crashed, /The next message restarts it\.$/);

      const live = cards().map(endingOf);
      assert.deepEqual(
        live.slice(0, 5).map(({ title }) => title),
        [denied, "echo fine", "echo nowhere", "Overwrite empty, Overwrite old", "exit 4"],
      );
      await load();
      assert.deepEqual(cards().map(endingOf), live);
      assert.doesNotMatch(JSON.stringify(ofKind(updates(), "notice")), /hydration/);
    });

    test("an approval names the file behind a link, and a patch that fails says why", async (t) => {
      const { client, scratch, sessionId, prompt, cards, file } = await open(t, version);
      const notes = scratch.write("notes.txt", "my notes\n");
      symlinkSync(notes, file("link"));
      await client.choose(sessionId, "mode", "read-only");
      await prompt(seq([{ patch: "*** Add File: link\n+new" }], DONE));
      const files = client.asked[0]._meta.dexly.parts.filter(({ kind }) => kind === "file");
      assert.deepEqual(
        files.map(({ value }) => value),
        [file("link"), notes],
      );

      await client.choose(sessionId, "mode", "full-access");
      await prompt(seq([{ patch: "*** Add File: link/inside\n+new" }], DONE));
      assert.equal(cards().at(-1).status, "failed");
      assert.match(cards().at(-1).content.at(-1).content.text, /Failed to/);
    });

    test("a fork at a review has its parent's messages, none of which is sent again", async (t) => {
      const editor = await open(t, version);
      const { client, scratch, prompt, steer, fork, load, lastRequest, requests } = editor;
      await assert.rejects(prompt("/goal resume", "free"), /There is no goal to resume/);
      execFileSync("git", ["init", "--quiet"], { cwd: scratch.workspace, env: scratch.env });
      await prompt("FIRST", "free");
      const review = await prompt("/review LOOK", "review");
      const whole = await fork();
      await prompt("/status", "later");
      await prompt("LATER");

      for (const sessionId of [whole, await fork(review._meta.dexly.turnId)]) {
        const { deliveries } = await client.agent.request("_dexly/deliveries", { sessionId });
        assert.deepEqual(
          deliveries.map(({ messageId }) => messageId),
          ["free", "review"],
        );
        await prompt("Go on", undefined, sessionId);
        assert.match(lastRequest(), /FIRST.*User initiated a review/);
        assert.doesNotMatch(lastRequest(), /turn_aborted|LATER/);
      }

      let before = requests().length;
      const stopped = prompt("@hang", undefined, whole);
      await until(() => requests().length > before, "the model's call");
      await client.agent.notify("session/cancel", { sessionId: whole });
      await stopped;
      await prompt("Go on", undefined, whole);
      assert.match(lastRequest(), /turn_aborted/, "a real interruption is still told");

      before = requests().length;
      await assert.rejects(steer("FIRST", "free"), /was delivered already/);
      await load();
      for (const id of ["free", "review"]) {
        const refusal = await prompt("AGAIN", id).catch((error) => error);
        assert.match(refusal.message, /was delivered already/);
        assert.equal(refusal.data.dexly.delivered, true);
      }
      assert.equal(requests().length, before);
    });
  });
}

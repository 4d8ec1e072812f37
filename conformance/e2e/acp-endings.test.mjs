// On real Codex: each message ends as delivered or not, each command ends once, and a card says what happened.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { NOTICES, ofKind } from "../rig/acp-client.mjs";
import { seq } from "../rig/codex.mjs";
import { gate, openEditor, release, VERSIONS } from "../rig/editor.mjs";
import { until } from "../rig/scratch.mjs";

const DONE = [{ say: "Done" }];
const isCall = ({ sessionUpdate }) => sessionUpdate === "tool_call";
const isOver = ({ status }) => status === "completed" || status === "failed";

async function open(t, version, options) {
  const editor = await openEditor(t, version, options);
  const { client, sessionId, scratch, requests } = editor;
  const message = (text, messageId) => ({
    sessionId,
    prompt: [{ type: "text", text }],
    ...(messageId && { _meta: { dexly: { messageId } } }),
  });
  const updates = () => client.updates.map(({ update }) => update);
  const inputs = () =>
    requests()
      .at(-1)
      .input.filter(({ role }) => role === "user");
  return {
    ...editor,
    prompt: (text, id) => client.agent.request("session/prompt", message(text, id)),
    steer: (text, id) => client.agent.request("_session/steering", message(text, id)),
    told: (id) =>
      updates().flatMap(({ _meta }) => (_meta?.dexly?.delivery?.messageId === id ? _meta.dexly.delivery : [])),
    ends: () => ofKind(updates(), "tool_call_update").filter(isOver),
    notices: () => ofKind(updates(), "notice"),
    /** How often the model's last request has these words from the user. */
    timesSent: (words) => JSON.stringify(inputs()).split(words).length - 1,
    killCodex: () => process.kill(scratch.running(/codex app-server/)[0].pid, "SIGKILL"),
  };
}

for (const version of VERSIONS) {
  describe(`Codex ${version}`, () => {
    test("a steering message is delivered once, or given back if the turn is stopped first", async (t) => {
      const { client, scratch, prompt, steer, cancel, told, notices, timesSent } = await open(t, version);
      const finished = prompt(seq([{ sh: gate("go") }], DONE), "first");
      await client.hears(isCall);
      assert.equal((await steer("KEPT", "kept")).outcome, "injected");
      assert.deepEqual(told("kept"), [], "Codex does not have it yet");
      release(scratch, "go");
      const { _meta } = await finished;
      assert.equal(_meta.dexly.delivered, true);
      assert.deepEqual(told("kept"), [{ messageId: "kept", delivered: true, turnId: _meta.dexly.turnId }]);

      client.updates.length = 0;
      const stopped = prompt(seq([{ sh: "sleep 60" }], DONE));
      await client.hears(isCall);
      await steer("DROPPED with an id", "dropped");
      await steer("DROPPED with none");
      const queued = prompt("DROPPED in the queue");
      await cancel();
      assert.equal((await stopped)._meta.dexly.delivered, true);
      assert.equal((await queued)._meta.dexly.delivered, false);
      assert.deepEqual(told("dropped"), [{ messageId: "dropped", delivered: false }]);
      const givenBack = notices().filter(({ title }) => title === "This message was not sent");
      assert.deepEqual(givenBack.map(({ description }) => description).toSorted(), [
        "DROPPED in the queue",
        "DROPPED with none",
      ]);

      await prompt("Go on");
      assert.equal(timesSent("KEPT"), 1);
      assert.equal(timesSent("DROPPED"), 0);
    });

    test("however a stop races with messages, the model has just those that are said to be delivered", async (t) => {
      // A cancel may cross the prompt's answer on its way.
      const { prompt, steer, cancel, told, timesSent } = await open(t, version, { allow: ["cancelled-turn"] });
      const ids = [];
      for (let round = 0; round < 12; round++) {
        const pause = () => new Promise((resolve) => setTimeout(resolve, round * 6));
        ids.push(`<prompt ${round}>`, `<steer ${round}>`);
        const prompted = prompt(`${ids.at(-2)}\n@slow 2 20`, ids.at(-2));
        await pause();
        const steered = steer(ids.at(-1), ids.at(-1)).catch(() => {});
        await pause();
        if (round % 3 !== 2) await cancel();
        await Promise.all([prompted, steered]);
      }
      await prompt("Go on");
      for (const id of ids) {
        assert.equal(told(id).length, 1, id);
        assert.equal(timesSent(id), Number(told(id)[0].delivered), id);
      }
    });

    test("a crash gives back what Codex had not stored, ends its commands, and a restart tells the same", async (t) => {
      const editor = await open(t, version);
      const { client, scratch, sessionId, prompt, steer, told, ends, timesSent } = editor;
      await prompt("/status", "status");
      await prompt(seq([{ sh: "sleep 61", yield: 100 }], DONE), "earlier");
      const crashed = prompt(`STORED\n${seq([{ sh: "sleep 62" }], DONE)}`, "stored");
      await client.hears((update) => isCall(update) && update.title === "sleep 62");
      await steer("LOST", "lost");
      editor.killCodex();
      await assert.rejects(crashed, ({ data }) => data.dexly.delivered === true);
      assert.deepEqual(told("lost"), [{ messageId: "lost", delivered: false }]);
      assert.deepEqual(
        ends().map(({ _meta }) => _meta.dexly.stopped),
        ["codex_ended", "codex_ended"],
      );

      await client.close();
      const next = await editor.connect();
      await next.agent.request("session/load", { sessionId, cwd: scratch.workspace, mcpServers: [] });
      for (const call of ofKind(next.take(sessionId).updates, "tool_call")) assert.equal(call.status, "failed");
      const { deliveries } = await next.agent.request("_dexly/deliveries", { sessionId });
      assert.deepEqual(deliveries, [...told("earlier"), ...told("stored"), ...told("status")]);
      await next.turn(sessionId, "Go on");
      assert.equal(timesSent("STORED"), 1);
      assert.equal(timesSent("LOST"), 0);
    });

    test("a command ends once, with its exit code or with the cause of its stop", async (t) => {
      const { client, scratch, sessionId, prompt, cancel, ends } = await open(t, version, { capabilities: NOTICES });
      async function endOf(act) {
        client.updates.length = 0;
        await act();
        await until(() => ends().length > 0, "the command's end");
        assert.equal(ends().length, 1);
        return ends()[0];
      }
      const leaveRunning = (sh) => prompt(seq([{ sh, yield: 100 }], DONE));

      await leaveRunning(`${gate("go")}; touch made; exit 3`);
      const late = await endOf(() => release(scratch, "go"));
      assert.equal(late.rawOutput.exitCode, 3);
      assert.equal(late._meta?.dexly?.stopped, undefined);

      const cancelled = await endOf(async () => {
        const stopped = prompt(seq([{ sh: "sleep 0.5; echo so far; sleep 60" }], DONE));
        await client.hears(({ content }) => content?.[0]?.content?.text.includes("so far\n"));
        await cancel();
        await stopped;
      });
      assert.equal(cancelled._meta.dexly.stopped, "cancelled");
      assert.equal(cancelled.rawOutput.exitCode, null);
      assert.match(JSON.stringify(cancelled.content), /so far.*you stopped the turn/);

      const place = { sessionId, cwd: scratch.workspace, mcpServers: [] };
      for (const [cause, act] of [
        ["access_narrowed", () => client.choose(sessionId, "mode", "read-only")],
        ["session_closed", () => client.agent.request("session/resume", place)],
        ["quit", () => client.close()],
      ]) {
        await leaveRunning("sleep 60");
        assert.equal((await endOf(act))._meta.dexly.stopped, cause);
        await until(() => scratch.running(/^sleep 60/).length === 0, "the end of its process");
      }
    });

    test("a stopped command is not sent again, and a goal's thread goes on", async (t) => {
      const { client, prompt, cancel, told, lastRequest, requests } = await open(t, version);
      for (const command of ["/goal AIM\n@slow 600 100", "/review LOOK\n@slow 600 100"]) {
        const before = requests().length;
        const stopped = prompt(command, command);
        await until(() => requests().length > before, "the model's call");
        await cancel();
        assert.equal((await stopped).stopReason, "cancelled");
        assert.deepEqual(told(command), [{ messageId: command, delivered: true }]);
      }
      const before = requests().length;
      client.updates.length = 0;
      await prompt("Go on");
      assert.equal(requests().length, before + 1);
      assert.match(lastRequest(), /AIM/);
      assert.doesNotMatch(lastRequest(), /\/goal AIM|\/review LOOK/);
    });

    test("a review runs after a first message that was only a report", async (t) => {
      const { prompt, lastRequest } = await open(t, version);
      await prompt("/status");
      await prompt("/review LOOK");
      assert.match(lastRequest(), /LOOK/);
      assert.doesNotMatch(lastRequest(), /\/review|\/status/);
    });

    test("a goal's controls work while it runs, as a prompt or as a steering message", async (t) => {
      const { client, scratch, prompt, steer, turn, requests, notices } = await open(t, version);
      scratch.write(join(scratch.root, "responses.jsonl.script"), "@slow 600 100");
      for (const [start, control, state] of [
        ["/goal AIM", () => prompt("/goal pause"), /is paused.*AIM/],
        ["/goal resume", () => steer("/goal Stop."), /is paused.*AIM/],
        ["/goal resume", () => steer("/goal clear"), /There is no goal/],
      ]) {
        const before = requests().length;
        const running = prompt(start);
        await until(() => requests().length > before, "the model's call");
        await assert.rejects(steer("/review"), /needs a turn of its own/);
        await assert.rejects(prompt("/goal cancel"), /is no goal/);
        await control();
        assert.equal((await running).stopReason, "cancelled");
        assert.doesNotMatch(JSON.stringify(notices()), /is paused/, "the command's own report is the only one");
        client.updates.length = 0;
        assert.match((await turn("/goal")).text, state);
        assert.equal(requests().length, before + 1);
      }
      assert.doesNotMatch(JSON.stringify(requests()), /\/goal (pause|Stop|clear|cancel)|\/review/);
    });

    test("a patch that overwrites a file says so, and its approval shows what would be lost", async (t) => {
      const { client, scratch, sessionId, turn } = await open(t, version);
      const file = (name) => join(scratch.workspace, name);
      for (const name of ["a", "b", "c"]) scratch.write(file(name), `old ${name}\n`);
      const patch =
        "*** Add File: a\n+new\n*** Add File: d\n+new\n*** Update File: b\n*** Move to: c\n@@\n-old b\n+moved";
      const title = "Overwrite a, Move b to c, and overwrite that, Create d";

      await client.choose(sessionId, "mode", "read-only");
      await turn(seq([{ patch }], DONE));
      const [{ toolCall, _meta }] = client.asked;
      const values = (kind) => _meta.dexly.parts.filter((part) => part.kind === kind).map(({ value }) => value);
      assert.equal(toolCall.title, title);
      assert.deepEqual(values("overwritten_file"), [file("a"), file("c")]);
      assert.deepEqual(values("lost_text"), ["old a\n", "old c\n"]);
      assert.partialDeepStrictEqual(toolCall.content, [
        { path: file("a"), oldText: "old a\n", newText: "new\n" },
        { path: file("c"), oldText: "old c\n", newText: "" },
      ]);
      assert.equal(scratch.read(file("a")), "old a\n");

      await client.choose(sessionId, "mode", "ask");
      const { updates } = await turn(seq([{ patch }], DONE));
      assert.equal(updates.findLast(isOver).title, title);
      assert.equal(scratch.read(file("c")), "moved\n");
    });
  });
}

// What goes on beside or after a prompt in `dexly acp`: steering, queued prompts, sub-agents and goals.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ofKind } from "../rig/acp-client.mjs";
import { seq } from "../rig/codex.mjs";
import { gate, openEditor, release, VERSIONS } from "../rig/editor.mjs";
import { until } from "../rig/scratch.mjs";

for (const version of VERSIONS) {
  const isNewest = version === VERSIONS[1];
  const on = (name, body) => test(`Codex ${version}: ${name}`, body);

  on("a message joins the running turn, and later prompts wait their turn", async (t) => {
    const { scratch, client, turn, sessionId, cancel, requests } = await openEditor(t, version);
    const steer = (text, _meta) =>
      client.agent.request("_session/steering", { sessionId, prompt: [{ type: "text", text }], _meta });
    const running = turn(`FIRST\n${seq([{ sh: gate("go") }], [{ sh: "touch never" }])}`);
    await until(() => scratch.running(/until/).length, "the command");
    assert.deepEqual(await steer("STEERED\n@echo"), { outcome: "injected" });
    const queued = ["SECOND", "THIRD"].map((word) => turn(`${word}\n@echo`));
    release(scratch, "go");
    assert.equal(
      (await Promise.all([running, ...queued])).map(({ text }) => text).join(""),
      ["FIRST / STEERED", "FIRST / STEERED / SECOND", "FIRST / STEERED / SECOND / THIRD"].join(""),
    );
    await assert.rejects(steer("late"), /send it as a prompt/);
    assert.deepEqual(await steer("late", { steering: { idleBehavior: "promptRequired" } }), {
      outcome: "promptRequired",
    });

    const both = [turn("@slow 300 100"), turn("NEVER SENT")];
    await client.hears(({ content }) => content?.text === "word0 ");
    await cancel();
    assert.deepEqual(
      (await Promise.all(both)).map(({ stopReason }) => stopReason),
      ["cancelled", "cancelled"],
    );
    await turn("hello");
    assert.doesNotMatch(JSON.stringify(requests()), /NEVER SENT/);
  });

  on("sub-agents are tool calls on either kind of model, and ask after their parent's turn", async (t) => {
    const { scratch, client } = await openEditor(t, version, { session: null });
    for (const [model, fn, more, label] of [
      ["gpt-5.5", "multi_agent_v1.spawn_agent", {}, "Touch it"],
      [
        isNewest ? "gpt-6.3-astra" : "gpt-5.6-sol",
        "collaboration.spawn_agent",
        { task_name: "kid", fork_turns: "none" },
        "kid",
      ],
    ]) {
      const { sessionId } = await client.open();
      await client.choose(sessionId, "model", model);
      const message = `Touch it\n${seq([{ sh: gate(model) }], [{ esc: `touch ${scratch.path(model)}` }], [{ say: "Touched" }])}`;
      client.answer = "allow_once";
      client.asked = [];
      const parent = await client.turn(sessionId, seq([{ fn, args: { message, ...more } }], [{ say: "Started" }]));
      assert.equal(parent.text, "Started");
      assert.deepEqual(client.asked, []);
      release(scratch, model);
      const end = await client.hears(({ content }) => content?.[0]?.content?.text === "Touched");
      const later = client.take(sessionId);
      assert.ok(scratch.has(model));
      assert.equal(later.text, "");
      assert.equal(end.status, "completed");
      assert.partialDeepStrictEqual(ofKind([...parent.updates, ...later.updates], "tool_call"), [
        { toolCallId: end.toolCallId, title: `Sub-agent: ${label}` },
        { toolCallId: client.asked[0].toolCall.toolCallId, _meta: { dexly: { subAgent: label } } },
      ]);
    }
  });

  on("a newer model's sub-agent loses full access with its parent, and is followed after a reload", async (t) => {
    const { scratch, client, turn, sessionId, cancel } = await openEditor(t, version);
    const use = (tool, input) => turn(`@call collaboration.${tool} ${JSON.stringify(input)}`);
    const says = (words) => client.hears(({ content }) => words.test(content?.[0]?.content?.text), String(words));
    await client.choose(sessionId, "model", isNewest ? "gpt-6.3-astra" : "gpt-5.6-sol");
    await client.choose(sessionId, "mode", "full-access");
    await use("spawn_agent", {
      task_name: "kid",
      fork_turns: "none",
      message: seq([{ sh: gate("ready") }], [{ say: "Ready" }]),
    });
    release(scratch, "ready");
    await says(/Ready/);
    await client.choose(sessionId, "mode", "ask");
    await use("followup_task", { target: "kid", message: `@shell ${gate("try")}; touch ${scratch.path("wide")}` });
    release(scratch, "try");
    await says(/Read-only file system/);
    assert.equal(scratch.has("wide"), false);

    const where = { sessionId, cwd: scratch.workspace, mcpServers: [] };
    await Promise.all([
      client.agent.request("session/close", { sessionId }),
      client.agent.request("session/resume", where),
    ]);
    await use("followup_task", { target: "kid", message: "@shell sleep 624" });
    await until(() => scratch.running(/^sleep 624/).length, "the sub-agent's command");
    await cancel();
    await until(() => scratch.running(/^sleep 624/).length === 0, "its end", 5000);
  });

  on(
    "a goal's turns are streamed within the prompt, and stop for a cancel, a prompt, a mode or a restart",
    async (t) => {
      const { scratch, client, turn, cancel, sessionId, requests, connect } = await openEditor(t, version);
      const moreTurns = (before = requests().length) => until(() => requests().length > before + 4, "the goal's turns");
      async function assertPaused(one = client) {
        assert.match((await one.turn(sessionId, "/goal")).text, /is paused.*Paint it/);
        await sleep(300);
        const count = requests().length;
        await sleep(500);
        assert.equal(requests().length, count);
      }
      for (const [prompt, stop] of [
        [`@call ${isNewest ? "goals." : ""}create_goal {"objective":"Paint it"}`, cancel],
        ["/goal resume", () => turn("@reply 1")],
        ["/goal Paint it", () => client.choose(sessionId, "mode", "read-only")],
      ]) {
        const pursuing = turn(prompt);
        await moreTurns();
        await stop();
        const { text, notices, stopReason } = await pursuing;
        assert.match(text, /word2 \n\nword0/);
        assert.match(notices.join("\n"), /Working on the goal: Paint it[^]*is paused/);
        assert.ok(stop !== cancel || stopReason === "cancelled");
        await assertPaused();
      }

      await client.choose(sessionId, "collaboration_mode", "plan");
      await turn("/goal resume");
      assert.match((await turn("/goal pause")).text, /is paused/);
      await client.choose(sessionId, "collaboration_mode", "default");

      const crashing = turn("/goal resume");
      await moreTurns();
      for (const { pid } of scratch.running(/app-server/)) process.kill(pid, "SIGKILL");
      await assert.rejects(crashing, /ended unexpectedly/);
      await client.close();
      const next = await connect();
      const count = requests().length;
      await next.agent.request("session/load", { sessionId, cwd: scratch.workspace, mcpServers: [] });
      await assertPaused(next);
      assert.equal(requests().length, count);
      assert.match((await next.turn(sessionId, "/goal clear")).text, /no goal/);
    },
  );
}

// What a person does in an editor with `dexly acp`: slash commands, plans, questions, approvals and tool calls.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ofKind } from "../rig/acp-client.mjs";
import { seq } from "../rig/codex.mjs";
import { gate, GREETER, openEditor, pick, release, untilWithdrawn, VERSIONS } from "../rig/editor.mjs";
import { until } from "../rig/scratch.mjs";

const SKILL = "---\nname: NAME\ndescription: Tidies up. Use it often.\n---\nSKILL BODY\n";
const QUESTION = {
  fn: "request_user_input",
  args: {
    questions: [
      {
        id: "kind",
        header: "Kind",
        question: "Which kind?",
        options: ["Red", "Green"].map((label) => ({ label, description: `${label} one` })),
      },
    ],
  },
};
const select = (options, id) => options.find((option) => option.id === id);

for (const version of VERSIONS) {
  const isNewest = version === VERSIONS[1];
  const on = (name, body) => test(`Codex ${version}: ${name}`, body);

  on("slash commands and skills are announced, and each does its work", async (t) => {
    const config = (text, scratch) => {
      scratch.write(".codex/skills/tidy/SKILL.md", SKILL.replace("NAME", "tidy"));
      return text + GREETER;
    };
    const { scratch, client, turn, requests, lastRequest, sessionId } = await openEditor(t, version, { config });
    const lists = (name) => client.hears((update) => update.availableCommands?.some((one) => one.name === name), name);
    const names = (await lists("$tidy")).availableCommands.map(({ name }) => name);
    assert.partialDeepStrictEqual(names, ["review", "review-branch", "review-commit", "compact", "status", "mcp"]);

    assert.match((await turn("/skills")).text, /`\$tidy`: Tidies up.$/m);
    assert.match((await turn("/mcp")).text, /`greeter`: `form`, `greet`, `link`/);
    assert.equal(requests().length, 0);
    const headers = { "x-codex-primary-used-percent": "12", "x-codex-primary-window-minutes": "300" };
    await turn("/$tidy now");
    assert.match(lastRequest(), /SKILL BODY/);
    await turn(seq([{ say: "done", headers }]));
    assert.match((await turn("/status")).text, /`mock-model`[^]*Ask for approval[^]*15 of[^]*12% of the 5-hour/);
    await turn("/init the tests");
    assert.match(lastRequest(), /Write an AGENTS.md[^"]*the tests/);
    assert.equal((await turn("/usr/bin is a folder")).text, "word0 word1 word2 ");

    const git = "git init -qb main && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m first";
    await scratch.succeed("sh", ["-c", git]);
    for (const [command, asked] of [
      ["/review", /current code changes/],
      ["/review-branch main", /base branch 'main'/],
      ["/review-commit abc123", /commit abc123/],
      ["/review the ERRORS", /the ERRORS/],
    ]) {
      assert.partialDeepStrictEqual(await turn(command), { stopReason: "end_turn", text: "word0 word1 word2" });
      assert.match(lastRequest(), asked);
    }
    await assert.rejects(turn("/review-branch"), /takes one branch/);
    // A review has the session's mode, though only a turn carries settings.
    await client.choose(sessionId, "mode", "read-only");
    assert.match((await turn("/review this\n@shell touch written")).text, /Read-only file system/);
    const reviewing = turn("/review this\n@shell sleep 621");
    await until(() => scratch.running(/^sleep 621/).length, "the review's command");
    await client.agent.notify("session/cancel", { sessionId });
    assert.equal((await reviewing).stopReason, "cancelled");
    await until(() => scratch.running(/^sleep 621/).length === 0, "its end");

    assert.partialDeepStrictEqual((await turn("/compact")).updates, [
      { title: "Compact the conversation" },
      { status: "completed" },
    ]);
    scratch.write(".codex/skills/later/SKILL.md", SKILL.replace("NAME", "later"));
    await lists("$later");
  });

  on("plan mode asks its questions as forms, and then whether to carry the plan out", async (t) => {
    const { client, turn, sessionId, requests, lastRequest, cancel, connect } = await openEditor(t, version);
    const planning = seq([QUESTION], [{ say: "Here.\n<proposed_plan>\n1. Paint\n</proposed_plan>" }]);
    await client.choose(sessionId, "collaboration_mode", "plan");
    client.fill = () => ({ action: "accept", content: { kind: "Green" } });
    const refused = await turn(planning);
    assert.partialDeepStrictEqual(client.forms, [
      {
        mode: "form",
        message: "Which kind?",
        requestedSchema: { properties: { kind: { oneOf: [{ const: "Red" }, { const: "Green" }] } } },
      },
    ]);
    assert.equal(requests().at(-1).input.at(-1).output, '{"answers":{"kind":{"answers":["Green"]}}}');
    assert.equal(refused.text, "Here.\n\n\n1. Paint\n");
    const [announced] = ofKind(refused.updates, "tool_call");
    assert.partialDeepStrictEqual(client.asked, [
      { toolCall: { kind: "switch_mode", toolCallId: announced.toolCallId } },
    ]);
    assert.doesNotMatch(lastRequest(), /Implement the plan\./);

    client.fill = untilWithdrawn({ action: "cancel" });
    const waiting = turn(planning);
    await until(() => client.forms.length === 2, "the question");
    await cancel();
    assert.equal((await waiting).stopReason, "cancelled");

    client.fill = () => ({ action: "accept", content: { kind__other: "Blue" } });
    client.answer = "allow_once";
    const { updates } = await turn(planning);
    assert.match(lastRequest(), /Blue/);
    assert.equal(requests().at(-1).input.at(-1).content[0].text, "Implement the plan.");
    const { configOptions } = ofKind(updates, "config_option_update").at(-1);
    assert.equal(select(configOptions, "collaboration_mode").currentValue, "default");
    assert.match((await turn(seq([QUESTION]))).text, /unavailable in Default mode/);

    const plain = await connect({ capabilities: {} });
    const other = (await plain.open()).sessionId;
    await plain.choose(other, "collaboration_mode", "plan");
    assert.match((await plain.turn(other, planning)).text, /no answer to a question \(Which kind\? \[Red \/ Green\]\)/);
  });

  on("an MCP tool's approval names its call and can last, and its forms reach the user", async (t) => {
    const { scratch, client, turn } = await openEditor(t, version, { config: (text) => text + GREETER });
    const greet = '@call mcp__greeter.greet {"name":"Ada"}';
    client.answer = pick("allow-session");
    const [announced] = ofKind((await turn(greet)).updates, "tool_call");
    assert.partialDeepStrictEqual(client.asked, [
      { toolCall: { toolCallId: announced.toolCallId, title: "greeter.greet", rawInput: { name: "Ada" } } },
    ]);
    assert.match(client.asked[0].toolCall.content[0].content.text, /"name": "Ada"/);
    assert.match((await turn(greet)).text, /hi there/);
    assert.equal(client.asked.length, 1);

    client.fill = () => ({ action: "accept", content: { colour: "red", shade: 2 } });
    assert.match((await turn("@call mcp__greeter.form {}")).text, /accept.*colour.*red.*shade.*2/);
    client.fill = () => ({ action: "decline" });
    assert.match((await turn("@call mcp__greeter.link {}")).text, /decline/);
    assert.partialDeepStrictEqual(client.forms, [
      { message: "The MCP server greeter asks: Which colour?", requestedSchema: { required: ["colour"] } },
      { mode: "url", url: "https://example.test/in" },
    ]);

    client.answer = pick("allow-always");
    const command = `touch ${scratch.path("kept")}`;
    await turn(`@escalate ${command}`);
    assert.equal(client.asked.at(-1).options[2].name, `Always allow commands that start with \`${command}\``);
    const { text } = await client.turn((await client.open()).sessionId, `@escalate ${command}`);
    assert.equal(client.asked.length, 2);
    assert.match(text, /exited with code 0/);
  });

  on("a terminal shows a command's output while it runs, and a cancel ends an approved command", async (t) => {
    const { scratch, client, turn, cancel } = await openEditor(t, version);
    const live = turn(`@shell ${gate("start")}; echo one; ${gate("go")}; echo two; exit 3`);
    await client.hears(({ _meta }) => _meta?.terminal_info);
    release(scratch, "start");
    await client.hears(({ _meta }) => _meta?.terminal_output?.data === "one\n");
    release(scratch, "go");
    const { updates } = await live;
    const id = ofKind(updates, "tool_call")[0].toolCallId;
    assert.partialDeepStrictEqual(updates, [
      { content: [{ type: "terminal", terminalId: id }], _meta: { terminal_info: { terminal_id: id } } },
      { status: "failed", _meta: { terminal_exit: { terminal_id: id, exit_code: 3 } } },
    ]);
    assert.equal(updates.map(({ _meta }) => _meta?.terminal_output?.data ?? "").join(""), "one\ntwo\n");

    client.answer = "allow_once";
    const approved = turn("@escalate sleep 622");
    await until(() => scratch.running(/^sleep 622/).length, "the approved command");
    await cancel();
    await approved;
    await until(() => scratch.running(/^sleep 622/).length === 0, "its end", 5000);
  });

  if (isNewest) {
    on("a question that does not block is a form, whose answer joins the turn", async (t) => {
      const { client, turn, sessionId, lastRequest } = await openEditor(t, version);
      await client.choose(sessionId, "model", "gpt-6.3-astra");
      client.fill = () => ({ action: "accept", content: { answer_1: "Green" } });
      const ask = {
        fn: "request_user_input_async",
        args: { questions: [{ title: "Colour?", options: ["Red", "Green"] }] },
      };
      await turn(seq([ask], [{ sh: "sleep 1" }]));
      assert.match(lastRequest(), /Colour\?: Green/);
    });
  }

  on("warnings and rate limits are notices, or text for a client with none, and come once", async (t) => {
    const config = (text) =>
      `${text}use_legacy_landlock = false\nweb_search_request = true\n[mcp_servers.broken]\ncommand = "/absent"\n`;
    const { client, connect } = await openEditor(t, version, { config, session: null });
    const headers = {
      "x-codex-primary-used-percent": "91",
      "x-codex-primary-window-minutes": "300",
      "x-codex-primary-reset-at": "1798750000",
    };
    for (const each of [client, await connect({ capabilities: {} })]) {
      const { sessionId } = await each.open();
      let told = "";
      for (let count = 0; count < 2; count++) {
        const { notices, text } = await each.turn(sessionId, seq([{ wait: 300 }, { say: "Answer", headers }]));
        assert.equal(each === client ? text : notices.join("") + "Answer", "Answer");
        told += notices.join("\n") + text;
      }
      for (const sign of [
        /MCP server broken did not start/g,
        /91% of the 5-hour rate limit is used; it resets at 2026-12-31T20:46:40Z/g,
        /web_search_request.* deprecated/g,
        /Model metadata/g,
      ])
        assert.equal(told.match(sign)?.length, 1, `${sign} in ${told}`);
    }
  });
}

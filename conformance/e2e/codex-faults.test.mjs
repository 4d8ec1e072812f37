// `dexly acp` and `dexly mcp` on real Codex, when the model, the config or Codex itself fails.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { NOTICES, ofKind } from "../rig/acp-client.mjs";
import { seq, withDefaultRetries, withModelDown } from "../rig/codex.mjs";
import { codexHome, gate, GREETER, openEditor, release, VERSIONS } from "../rig/editor.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary } from "../rig/paths.mjs";
import { isAlive, until } from "../rig/scratch.mjs";

const textOf = ({ content }) => content[0].text;
const PATIENT = { timeout: 120_000 };

function freeze(scratch) {
  const [{ pid }] = scratch.running(/codex app-server/);
  process.kill(pid, "SIGSTOP");
  return pid;
}

describe("faults that take their time", { concurrency: true }, () => {
  for (const version of VERSIONS) {
    const on = (name, body) => test(`Codex ${version}: ${name}`, body);

    on("an unreachable model is reported at once, and fails an MCP call with its cause", async (t) => {
      const { scratch, client, turn, cancel } = await openEditor(t, version, { config: withModelDown });
      const waiting = turn("hello");
      await client.hears(({ title }) => title?.startsWith("Reconnecting"));
      await cancel();
      assert.equal((await waiting).stopReason, "cancelled");

      const [mcp, reports] = [await connectMcp(scratch, codexBinary(version)), []];
      const result = await mcp.start(
        { prompt: "hello" },
        { ...PATIENT, onprogress: ({ message }) => reports.push(message) },
      );
      assert.ok(result.isError && reports.some((message) => message.startsWith("Reconnecting")));
      // The older Codex gives up by itself.
      assert.match(
        textOf(result),
        version === VERSIONS[0] ? /error sending request/ : /reach the model for 60 s: .*error sending request/,
      );
    });

    on("a frozen Codex is replaced under an ACP session", async (t) => {
      const { scratch, client, turn, cancel } = await openEditor(t, version);
      const waiting = turn("BEFORE\n@slow 300 100");
      await client.hears(({ content }) => content?.text === "word3 ");
      const pid = freeze(scratch);
      await cancel();
      const retry = turn("AFTER\n@echo");
      assert.equal((await waiting).stopReason, "cancelled");
      assert.deepEqual([(await retry).text, isAlive(pid)], ["BEFORE / AFTER", false]);
    });

    on("a frozen Codex is replaced under MCP calls, and a slow one is not", async (t) => {
      const { scratch } = await codexHome(t);
      const [mcp, cancel] = [await connectMcp(scratch, codexBinary(version)), new AbortController()];
      let pid;
      const onprogress = () => ((pid ??= freeze(scratch)), cancel.abort());
      await assert.rejects(mcp.start({ prompt: "@slow 300 100" }, { signal: cancel.signal, onprogress }));
      const retries = await Promise.all([1, 2, 3].map(() => mcp.start({ prompt: "@reply 1" }, { timeout: 45_000 })));
      assert.deepEqual([retries.map(textOf), isAlive(pid)], [["word0 ", "word0 ", "word0 "], false]);

      const [reports, [healthy]] = [[], scratch.running(/codex app-server/)];
      const slowServer = {
        command: "sh",
        args: ["-c", `sleep 15; exec ${GREETER.match(/"\/[^"]*"/g).join(" ")}`],
        required: true,
        startup_timeout_sec: 60,
      };
      const input = { prompt: "@shell sleep 15", config: { mcp_servers: { slow: slowServer } } };
      const quiet = await mcp.start(input, { ...PATIENT, onprogress: ({ message }) => reports.push(message) });
      assert.deepEqual([quiet.isError, isAlive(healthy.pid)], [false, true], textOf(quiet));
      assert.ok(reports.some((message) => /^Still: Running .*sleep 15/.test(message)));
    });
  }
});

for (const version of VERSIONS) {
  const on = (name, body) => test(`Codex ${version}: ${name}`, body);

  on("a retry is marked, messages are kept apart, and MCP gets the whole answer once", async (t) => {
    const { scratch, turn } = await openEditor(t, version, { config: withDefaultRetries });
    const cut = (word) => seq([{ part: `Half ${word}`, times: 2 }, { drop: true, times: 2 }, { say: "Whole" }]);
    const { text, notices } = await turn(cut("one"));
    assert.equal(text, `${"Half one\n\n*(Cut off here. Codex tries again.)*\n\n".repeat(2)}Whole`);
    assert.match(notices.join("\n"), /Reconnecting... 1\/5 stream disconnected[^]*2\/5/);
    assert.equal(
      (await turn(seq([{ say: "first.", phase: "commentary" }, { say: "## Result" }]))).text,
      "first.\n\n## Result",
    );

    const mcp = await connectMcp(scratch, codexBinary(version));
    const answer = async (...responses) => textOf(await mcp.start({ prompt: seq(...responses) }));
    assert.equal(textOf(await mcp.start({ prompt: cut("two") })), "Whole");
    // The older Codex itself drops a message whose phase it does not know.
    const phase = version === VERSIONS[0] ? "final_answer" : "partial_answer";
    assert.equal(
      await answer([{ say: "Hm", phase: "commentary" }, { say: "One", phase }, { say: "Two" }]),
      "One\n\nTwo",
    );
    assert.equal(
      await answer([{ say: "Looking", phase: null }, { sh: "true" }], [{ say: "Found", phase: null }]),
      "Found",
    );
  });

  on("a log costs about its own size, and a command that outlives its turn still ends", async (t) => {
    const { scratch, client, turn, sessionId } = await openEditor(t, version, { capabilities: NOTICES });
    const before = scratch.read(client.transcript).length;
    const line = "x".repeat(43);
    const logging = turn(
      seq(
        [{ sh: `${gate("start")}; for n in $(seq 1000 1399); do echo ${line}$n; sleep 0.005; done` }],
        [{ say: "ok" }],
      ),
    );
    await client.hears(({ sessionUpdate }) => sessionUpdate === "tool_call");
    release(scratch, "start");
    const { updates } = await logging;
    assert.ok(scratch.read(client.transcript).length - before < 3 * 400 * 48);
    const shown = ofKind(updates, "tool_call_update").map(({ content }) => content[0].content.text);
    assert.ok(shown.length > 2 && shown.at(-1).split(line).length === 401);

    const slow = { sh: `${gate("go")}; echo late; sleep 0.5; exit 4`, yield: 250 };
    const [{ toolCallId }] = ofKind((await turn(seq([slow], [{ say: "Moving on" }]))).updates, "tool_call");
    release(scratch, "go");
    await client.hears(({ status }) => status === "failed");
    const content = [{ content: { text: "```\nlate\n```" } }];
    assert.partialDeepStrictEqual(client.take(sessionId).updates, [
      { toolCallId, content },
      { toolCallId, content, rawOutput: { exitCode: 4 } },
    ]);
  });

  on("a limit, a refusal and an overload each end as what they are", async (t) => {
    const { scratch, turn, requests } = await openEditor(t, version);
    const mcp = await connectMcp(scratch, codexBinary(version));
    for (const [part, reason, words] of [
      [{ failed: { code: "context_length_exceeded", message: "" } }, "max_tokens", /context window/],
      [{ incomplete: "max_output_tokens" }, "max_tokens", /max_output_tokens/],
      [{ failed: { code: "cyber_policy", message: "Not allowed" } }, "refusal", /Not allowed/],
      [{ incomplete: "content_filter" }, "refusal", /content_filter/],
    ]) {
      const { stopReason, notices } = await turn(seq([part]));
      assert.equal(stopReason, reason);
      assert.match(notices.at(-1), words);
      const result = await mcp.start({ prompt: seq([part]) });
      assert.ok(result.isError && words.test(textOf(result)));
    }
    const { text, notices } = await turn(
      `ONCE\n${seq([{ failed: { code: "server_is_overloaded" }, times: 1 }, { say: "Through" }])}`,
    );
    assert.deepEqual([text, JSON.stringify(requests().at(-1).input).match(/ONCE/g).length], ["Through", 1]);
    assert.match(notices.at(-1), /Retrying.*at capacity/);
  });

  on("a PDF is left out with a notice, and the rest is sent", async (t) => {
    const { turn, lastRequest } = await openEditor(t, version);
    const resource = { uri: "file:///paper.pdf", mimeType: "application/pdf", blob: "JVBERi0xLjQK" };
    const { text, notices } = await turn([
      { type: "resource", resource },
      { type: "text", text: "@reply 1" },
    ]);
    assert.deepEqual(
      [text, lastRequest().includes("paper.pdf"), lastRequest().includes(resource.blob)],
      ["word0 ", true, false],
    );
    assert.match(notices.join("\n"), /paper.pdf was not sent/);
  });

  on("a mistake in config.toml is named with its line, and its correction is seen", async (t) => {
    let good;
    const config = (text) => `${(good = text)}oops = = 1\n`;
    const { scratch, client } = await openEditor(t, version, { config, session: null });
    const named = new RegExp(`config.toml:${good.split("\n").length}:\\d+: extra`);
    const mcp = await connectMcp(scratch, codexBinary(version));
    await assert.rejects(client.open(), { code: -32603, message: named });
    assert.match(textOf(await mcp.start({ prompt: "hello" })), named);
    scratch.write(".codex/config.toml", good);
    await client.open();
    assert.equal((await mcp.start({ prompt: "hello" })).isError, false);
  });
}

// Without our retry, about half of these calls fail.
test("a login made while the newest Codex runs fails no call", async (t) => {
  for (let round = 0; round < 4; round++) {
    const { scratch } = await codexHome(t);
    const mcp = await connectMcp(scratch, codexBinary(VERSIONS[1]));
    await mcp.reply({ prompt: "x", threadId: "only-to-start-codex" });
    await until(() => scratch.running(/app-server/).length, "Codex");
    const config = scratch.read(".codex/config.toml");
    scratch.write(".codex/config.toml", config.replace('name = "Mock"', 'name = "Mock"\nrequires_openai_auth = true'));
    scratch.write(".codex/auth.json", { OPENAI_API_KEY: "sk-scripted" });
    assert.equal(textOf(await mcp.start({ prompt: "ONCE\n@echo" })), "ONCE");
    await mcp.client.close();
  }
});

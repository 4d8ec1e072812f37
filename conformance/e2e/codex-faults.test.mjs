// `dexly acp` and `dexly mcp` on real Codex, when the model, the config or Codex itself fails.
// What happens at a long time limit is tested in Rust, with a short one.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { NOTICES, ofKind } from "../rig/acp-client.mjs";
import { seq, withDefaultRetries, withModelDown } from "../rig/codex.mjs";
import { codexHome, gate, openEditor, release, VERSIONS } from "../rig/editor.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary, root } from "../rig/paths.mjs";
import { isAlive, until } from "../rig/scratch.mjs";

const [OLDEST, NEWEST] = VERSIONS;
const PATIENT = { timeout: 120_000 };
/** Longer than a Codex may be silent. */
const LONG_SLEEP = "sleep 15";

const textOf = ({ content }) => content[0].text;
const codexPid = (scratch) => scratch.running(/codex app-server/)[0].pid;

function onEachVersion(name, body) {
  for (const version of VERSIONS) test(`Codex ${version}: ${name}`, (t) => body(t, version));
}

function freezeCodex(scratch) {
  const pid = codexPid(scratch);
  process.kill(pid, "SIGSTOP");
  return pid;
}

/** Makes a call whose input keeps Codex quiet for long, and returns its reports of progress. */
async function assertSlowCallSucceeds(t, version, input) {
  const { scratch } = await codexHome(t);
  const mcp = await connectMcp(scratch, codexBinary(version));
  await mcp.start({ prompt: "hello" });
  const pid = codexPid(scratch);
  const reports = [];
  const result = await mcp.start(input, { ...PATIENT, onprogress: ({ message }) => reports.push(message) });
  assert.equal(result.isError, false, textOf(result));
  assert.ok(isAlive(pid));
  return reports;
}

describe("Codex's faults", { concurrency: true }, () => {
  describe("that are mostly waiting", { concurrency: true }, () => {
    onEachVersion("an unreachable model is reported at once in an ACP session", async (t, version) => {
      const { client, turn, cancel } = await openEditor(t, version, { config: withModelDown });
      const waiting = turn("hello");
      await client.hears(({ title }) => title?.startsWith("Reconnecting"));
      await cancel();
      assert.equal((await waiting).stopReason, "cancelled");
    });

    test(`Codex ${OLDEST}: it gives an unreachable model up, and the MCP call fails with the cause`, async (t) => {
      const fewRetries = (config) =>
        withModelDown(config).replace("wire_api", "request_max_retries = 0\nstream_max_retries = 2\nwire_api");
      const { scratch } = await codexHome(t, fewRetries);
      const mcp = await connectMcp(scratch, codexBinary(OLDEST));
      const reports = [];
      const result = await mcp.start({ prompt: "hello" }, { onprogress: ({ message }) => reports.push(message) });
      assert.ok(reports.some((message) => message.startsWith("Reconnecting")));
      assert.equal(result.isError, true);
      assert.match(textOf(result), /error sending request/);
    });

    // Two retries with nothing between them start the 60 s after which the call fails with their cause.
    test(`Codex ${NEWEST}: it goes on trying an unreachable model, and an MCP call reports each try`, async (t) => {
      const { scratch } = await codexHome(t, withModelDown);
      const mcp = await connectMcp(scratch, codexBinary(NEWEST));
      const cancel = new AbortController();
      const reports = [];
      const onprogress = ({ message }) => reports.push(message);
      const call = mcp.start({ prompt: "hello" }, { ...PATIENT, signal: cancel.signal, onprogress });
      const news = () => reports.filter((message) => !/^(Still:|Started in thread)/.test(message));
      await until(() => news().length >= 2, "two retries", PATIENT.timeout);
      cancel.abort();
      await assert.rejects(call);
      for (const message of news()) assert.match(message, /^Reconnecting.*error sending request/);
    });

    onEachVersion("a frozen Codex is replaced under an ACP session", async (t, version) => {
      const { scratch, client, turn, cancel } = await openEditor(t, version);
      const waiting = turn("BEFORE\n@slow 300 100");
      await client.hears(({ content }) => content?.text === "word3 ");
      const frozenPid = freezeCodex(scratch);
      await cancel();
      const retry = turn("AFTER\n@echo");
      assert.equal((await waiting).stopReason, "cancelled");
      assert.equal((await retry).text, "BEFORE / AFTER");
      assert.equal(isAlive(frozenPid), false);
    });

    onEachVersion("a frozen Codex is replaced under MCP calls", async (t, version) => {
      const { scratch } = await codexHome(t);
      const mcp = await connectMcp(scratch, codexBinary(version));
      const cancel = new AbortController();
      let frozenPid;
      function onprogress({ message }) {
        if (message.startsWith("Still: Starting")) return;
        frozenPid ??= freezeCodex(scratch);
        cancel.abort();
      }
      await assert.rejects(mcp.start({ prompt: "@slow 300 100" }, { signal: cancel.signal, onprogress }));
      const retries = await Promise.all([1, 2, 3].map(() => mcp.start({ prompt: "@reply 1" }, { timeout: 45_000 })));
      for (const retry of retries) assert.equal(textOf(retry), "word0 ");
      assert.equal(isAlive(frozenPid), false);
    });

    onEachVersion("a Codex that waits for an MCP server to start is not replaced", async (t, version) => {
      const slow = {
        command: "sh",
        args: ["-c", `${LONG_SLEEP}; exec "${process.execPath}" "${root}/conformance/rig/mcp-server.mjs"`],
        required: true,
        startup_timeout_sec: 60,
      };
      await assertSlowCallSucceeds(t, version, { prompt: "hello", config: { mcp_servers: { slow } } });
    });

    onEachVersion("a Codex that waits for a command is not replaced, and the call says so", async (t, version) => {
      const reports = await assertSlowCallSucceeds(t, version, { prompt: `@shell ${LONG_SLEEP}` });
      assert.ok(reports.some((message) => message.startsWith("Still: Running") && message.includes(LONG_SLEEP)));
    });
  });

  describe("that keep a core busy", { concurrency: 2 }, () => {
    /** Two responses that break off, and then a whole one. */
    const cutTwice = (word) => seq([{ part: `Half ${word}`, times: 2 }, { drop: true, times: 2 }, { say: "Whole" }]);

    onEachVersion("over ACP a retry is marked, and messages are kept apart", async (t, version) => {
      const { turn } = await openEditor(t, version, { config: withDefaultRetries });
      const { text, notices } = await turn(cutTwice("one"));
      assert.equal(text, `${"Half one\n\n*(Cut off here. Codex tries again.)*\n\n".repeat(2)}Whole`);
      assert.match(notices.join("\n"), /Reconnecting... 1\/5 stream disconnected[^]*2\/5/);

      const twoMessages = await turn(seq([{ say: "first.", phase: "commentary" }, { say: "## Result" }]));
      assert.equal(twoMessages.text, "first.\n\n## Result");
    });

    onEachVersion("an MCP call gets the whole answer once, and no remarks", async (t, version) => {
      const { scratch } = await codexHome(t, withDefaultRetries);
      const mcp = await connectMcp(scratch, codexBinary(version));
      const answerTo = async (prompt) => textOf(await mcp.start({ prompt }));
      assert.equal(await answerTo(cutTwice("two")), "Whole");

      // The older Codex itself drops a message whose phase it does not know.
      const phase = version === OLDEST ? "final_answer" : "partial_answer";
      const inParts = seq([{ say: "Hm", phase: "commentary" }, { say: "One", phase }, { say: "Two" }]);
      assert.equal(await answerTo(inParts), "One\n\nTwo");

      const withNoPhases = seq([{ say: "Looking", phase: null }, { sh: "true" }], [{ say: "Found", phase: null }]);
      assert.equal(await answerTo(withNoPhases), "Found");
    });

    onEachVersion("a command's output", async (t, version) => {
      const { scratch, client, turn, sessionId } = await openEditor(t, version, { capabilities: NOTICES });

      await t.test("costs about its own size", async () => {
        const sizeBefore = scratch.read(client.transcript).length;
        const line = "x".repeat(43);
        const log = `${gate("start")}; for n in $(seq 1000 1399); do echo ${line}$n; sleep 0.005; done`;
        const logging = turn(seq([{ sh: log }], [{ say: "ok" }]));
        await client.hears(({ sessionUpdate }) => sessionUpdate === "tool_call");
        release(scratch, "start");
        const { updates } = await logging;
        assert.ok(scratch.read(client.transcript).length - sizeBefore < 3 * 400 * 48);
        const shown = ofKind(updates, "tool_call_update").map(({ content }) => content[0].content.text);
        assert.ok(shown.length > 2);
        assert.equal(shown.at(-1).split(line).length, 401);
      });

      await t.test("and its end are shown though it outlives its turn", async () => {
        const slow = { sh: `${gate("go")}; echo late; sleep 0.5; exit 4`, yield: 250 };
        const { updates } = await turn(seq([slow], [{ say: "Moving on" }]));
        const [{ toolCallId }] = ofKind(updates, "tool_call");
        release(scratch, "go");
        await client.hears(({ status }) => status === "failed");
        const content = [{ content: { text: "```\nlate\n```" } }];
        assert.partialDeepStrictEqual(client.take(sessionId).updates, [
          { toolCallId, content },
          { toolCallId, content, rawOutput: { exitCode: 4 } },
        ]);
      });
    });

    onEachVersion("what the model cannot take or give", async (t, version) => {
      const { scratch, turn, requests, lastRequest } = await openEditor(t, version);

      await t.test("a limit and a refusal each end as what they are", async () => {
        const mcp = await connectMcp(scratch, codexBinary(version));
        for (const { part, reason, words } of [
          {
            part: { failed: { code: "context_length_exceeded", message: "" } },
            reason: "max_tokens",
            words: /context window/,
          },
          { part: { incomplete: "max_output_tokens" }, reason: "max_tokens", words: /max_output_tokens/ },
          {
            part: { failed: { code: "cyber_policy", message: "Not allowed" } },
            reason: "refusal",
            words: /Not allowed/,
          },
          { part: { incomplete: "content_filter" }, reason: "refusal", words: /content_filter/ },
        ]) {
          const { stopReason, notices } = await turn(seq([part]));
          assert.equal(stopReason, reason);
          assert.match(notices.at(-1), words);
          const result = await mcp.start({ prompt: seq([part]) });
          assert.equal(result.isError, true);
          assert.match(textOf(result), words);
        }
      });

      await t.test("an overload is tried again, and the model gets the prompt once", async () => {
        const overloadedOnce = seq([{ failed: { code: "server_is_overloaded" }, times: 1 }, { say: "Through" }]);
        const { text, notices } = await turn(`ONCE\n${overloadedOnce}`);
        assert.equal(text, "Through");
        assert.equal(JSON.stringify(requests().at(-1).input).match(/ONCE/g).length, 1);
        assert.match(notices.at(-1), /Retrying.*at capacity/);
      });

      await t.test("a PDF is left out with a notice, and the rest is sent", async () => {
        const resource = { uri: "file:///paper.pdf", mimeType: "application/pdf", blob: "JVBERi0xLjQK" };
        const { text, notices } = await turn([
          { type: "resource", resource },
          { type: "text", text: "@reply 1" },
        ]);
        assert.equal(text, "word0 ");
        assert.ok(lastRequest().includes("paper.pdf"));
        assert.ok(!lastRequest().includes(resource.blob));
        assert.match(notices.join("\n"), /paper.pdf was not sent/);
      });
    });

    onEachVersion("a mistake in config.toml is named with its line, and its correction is seen", async (t, version) => {
      let goodConfig;
      function withMistake(config) {
        goodConfig = config;
        return `${config}oops = = 1\n`;
      }
      const { scratch, client } = await openEditor(t, version, { config: withMistake, session: null });
      const named = new RegExp(`config.toml:${goodConfig.split("\n").length}:\\d+: extra`);
      const mcp = await connectMcp(scratch, codexBinary(version));
      await assert.rejects(client.open(), { code: -32603, message: named });
      assert.match(textOf(await mcp.start({ prompt: "hello" })), named);

      scratch.write(".codex/config.toml", goodConfig);
      await client.open();
      assert.equal((await mcp.start({ prompt: "hello" })).isError, false);
    });

    // Without our retry, about half of these calls fail.
    test("a login made while the newest Codex runs fails no call", async (t) => {
      for (let round = 0; round < 4; round++) {
        const { scratch } = await codexHome(t);
        const mcp = await connectMcp(scratch, codexBinary(NEWEST));
        await mcp.reply({ prompt: "x", threadId: "only-to-start-codex" });
        await until(() => scratch.running(/app-server/).length, "Codex");
        const config = scratch.read(".codex/config.toml");
        scratch.write(
          ".codex/config.toml",
          config.replace('name = "Mock"', 'name = "Mock"\nrequires_openai_auth = true'),
        );
        scratch.write(".codex/auth.json", { OPENAI_API_KEY: "sk-scripted" });
        assert.equal(textOf(await mcp.start({ prompt: "ONCE\n@echo" })), "ONCE");
        await mcp.client.close();
      }
    });
  });
});

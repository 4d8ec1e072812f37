// `dexly mcp` as other clients use it: the Python SDK, existing configs' flags, images, odd bytes and bursts.
import assert from "node:assert/strict";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";
import { seq } from "../rig/codex.mjs";
import { codexHome, GREETER, untilWithdrawn, VERSIONS } from "../rig/editor.mjs";
import { Rpc } from "../rig/link.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary, dexly, python, root } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const ASKING = { sandbox: "read-only", "approval-policy": "on-request" };
const textOf = ({ content }) => content[0].text;

/** A client of revision 2026-07-28 that may also write raw bytes. */
function connectRaw(scratch, codex) {
  const child = scratch.spawn(dexly, ["mcp"], { env: { DEXLY_COMPANION_CODEX_PATH: codex } });
  const rpc = new Rpc((message) => child.stdin.write(`${JSON.stringify(message)}\n`));
  createInterface(child.stdout).on("line", (line) => rpc.put(JSON.parse(line)));
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": { name: "test", version: "0" },
    "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
  };
  const call = (name, input, more) => rpc.ask("tools/call", { name, arguments: input, _meta, ...more });
  function callWith(bytes) {
    const head = `{"jsonrpc":"2.0","id":"raw","method":"tools/call","params":{"name":"codex","_meta":${JSON.stringify(_meta)},"arguments":`;
    child.stdin.write(Buffer.concat([head, bytes, "}}\n"].map((part) => Buffer.from(part, "latin1"))));
    return rpc.next(({ id }) => id === "raw");
  }
  return { call, callWith };
}

describe("dexly mcp and its clients", { concurrency: 2 }, () => {
  for (const version of VERSIONS) {
    const codex = codexBinary(version);
    const on = (name, body) => test(`Codex ${version}: ${name}`, body);

    on("the Python SDK, with its defaults, is asked for approvals and forms", async (t) => {
      const { scratch } = await codexHome(t, (text) => text + GREETER);
      const calls = [
        [
          { prompt: seq([{ esc: "touch one" }], [{ esc: "touch two" }], [{ say: "Both" }]), ...ASKING },
          { action: "accept" },
        ],
        [{ prompt: "@escalate touch declined", ...ASKING }, { action: "decline" }],
        [{ prompt: "@escalate touch cancelled", ...ASKING }, { action: "cancel" }],
        [
          { prompt: "@call mcp__greeter.form {}", ...ASKING },
          { action: "accept", content: { colour: "red" } },
        ],
      ];
      const args = [join(root, "conformance/rig/mcp_client.py"), dexly, JSON.stringify(calls)];
      const { revision, results } = JSON.parse(
        await scratch.succeed(python, args, { env: { DEXLY_COMPANION_CODEX_PATH: codex } }),
      );
      assert.equal(revision, "2026-07-28");
      const [accepted, declined, cancelled, form] = results;
      const made = (name) => scratch.has(join(scratch.workspace, name));

      assert.equal(accepted.isError, false);
      assert.equal(accepted.questions.length, 2);
      assert.match(accepted.questions.join(), /touch one[^]*touch two/);
      assert.equal(accepted.text, "Both");
      assert.ok(made("one"));
      assert.ok(made("two"));

      assert.equal(declined.isError, false);
      assert.equal(declined.questions.length, 1);
      assert.equal(made("declined"), false);

      assert.equal(cancelled.isError, true);
      assert.equal(cancelled.questions.length, 1);
      assert.equal(made("cancelled"), false);

      assert.equal(form.isError, false);
      assert.equal(form.questions.length, 1);
      assert.match(form.text, /colour.*red/);
    });

    on("only a question's own state answers it, and a reply takes its thread back", async (t) => {
      const { scratch } = await codexHome(t);
      const { call } = connectRaw(scratch, codex);
      const { threadId } = (await call("codex", { prompt: "hello", ...ASKING })).result.structuredContent;
      const input = { threadId, prompt: "@escalate touch made" };
      const answer = (requestState, inputResponses) => call("codex-reply", input, { requestState, inputResponses });
      const yes = { question: { action: "accept" } };
      const first = (await call("codex-reply", input)).result;
      assert.equal(first.resultType, "input_required");
      assert.equal((await answer("guessed", yes)).error.code, -32602);
      const second = (await call("codex-reply", input)).result;
      assert.equal((await answer(first.requestState, yes)).error.code, -32602);
      assert.match(textOf((await answer(second.requestState, {})).result), /rejected/);
      assert.equal(scratch.has(join(scratch.workspace, "made")), false);
    });

    on("half a surrogate pair and a byte that is not UTF-8 reach the model as U+FFFD", async (t) => {
      const { scratch, lastRequest } = await codexHome(t);
      const { callWith } = connectRaw(scratch, codex);
      for (const odd of ["\\ud83d", "\xff"]) {
        assert.equal((await callWith(`{"prompt":"a${odd}b"}`)).result.isError, false);
        assert.ok(lastRequest().includes("a\ufffdb"));
      }
    });

    on("-m and -c set defaults, and images and the effort reach the model", async (t) => {
      const { scratch, requests } = await codexHome(t);
      const args = ["mcp", "-m", "gpt-5.5", "-c", "sandbox_mode=workspace-write", "-c", 'model_reasoning_effort="low"'];
      const mcp = await connectMcp(scratch, codex, { args });
      await mcp.start({ prompt: "@shell touch written" });
      assert.ok(scratch.has(join(scratch.workspace, "written")));
      assert.partialDeepStrictEqual(requests().at(-1), { model: "gpt-5.5", reasoning: { effort: "low" } });

      // Our own settings for a thread lie in the same table.
      const narrow = await connectMcp(scratch, codex, { args: ["mcp", "-c", "features.shell_tool=false"] });
      await narrow.start({ prompt: "hello" });
      assert.doesNotMatch(JSON.stringify(requests().at(-1).tools), /"name":"(exec_command|shell\w*|create_goal)"/);

      scratch.write(join(scratch.workspace, "dot.png"), Buffer.from(PIXEL, "base64"));
      const images = ["dot.png", `data:image/png;base64,${PIXEL}`];
      const { threadId } = (await mcp.start({ prompt: "look", images, "reasoning-effort": "high" })).structuredContent;
      await mcp.reply({ threadId, prompt: "again", images: ["dot.png"] });
      const sent = requests().at(-1);
      assert.equal(JSON.stringify(sent.input).match(/input_image/g).length, 3);
      assert.equal(sent.reasoning.effort, "high");
      assert.match(textOf(await mcp.start({ prompt: "look", images: ["absent.png"] })), /absent.png is not/);

      const profile = `default_permissions = "mine"\n${scratch.read(".codex/config.toml")}
      [permissions.mine]\nextends = ":workspace"\nfilesystem = { "${scratch.workspace}/dot.png" = "deny" }\n`;
      scratch.write(".codex/config.toml", profile);
      const limited = await connectMcp(scratch, codex);
      assert.match(textOf(await limited.start({ prompt: "look", images: ["dot.png"] })), /may deny reading/);
    });

    on(
      "a cancel withdraws its open question, and a client with no elicitation is told what was declined",
      async (t) => {
        const { scratch } = await codexHome(t);
        const cancel = new AbortController();
        const withdrawal = Promise.withResolvers();
        const waits = untilWithdrawn({ action: "accept" });
        let asked = 0;
        function elicit(params, signal) {
          asked++;
          // The SDK ignores the cancellation of request 0, so the first question is only declined.
          if (asked === 1) return { action: "decline" };
          cancel.abort();
          return waits(params, signal).finally(withdrawal.resolve);
        }
        const mcp = await connectMcp(scratch, codex, { elicit });
        const input = { prompt: "@escalate touch made", ...ASKING };
        await mcp.start(input);
        await assert.rejects(mcp.start(input, { signal: cancel.signal }));
        await withdrawal.promise;
        const { content } = await (await connectMcp(scratch, codex)).start(input);
        assert.match(content.at(-1).text, /cannot ask the user, so this was declined.*touch made/);
        assert.equal(scratch.has(join(scratch.workspace, "made")), false);
      },
    );

    on("32 threads stay loaded after a burst, and one that was unloaded continues with its access", async (t) => {
      const { scratch, lastRequest } = await codexHome(t, (text) => `sandbox_mode = "danger-full-access"\n${text}`);
      const mcp = await connectMcp(scratch, codex);
      const oldest = await mcp.start({ prompt: "THE OLDEST", sandbox: "read-only", "approval-policy": "never" });
      // Each leaves a command open, which ends when its thread is unloaded.
      const input = { prompt: seq([{ sh: "sleep 623", yield: 250 }], [{ say: "ok" }]), sandbox: "danger-full-access" };
      const results = await Promise.all(Array.from({ length: 36 }, () => mcp.start(input, { timeout: 180_000 })));
      assert.ok(results.every((result) => textOf(result) === "ok"));
      await until(() => scratch.running(/^sleep 623/).length === 32, "the surplus to be unloaded");

      const { threadId } = oldest.structuredContent;
      assert.match(textOf(await mcp.reply({ threadId, prompt: "@shell touch widened" })), /Read-only/);
      assert.ok(lastRequest().includes("THE OLDEST"));
    });
  }
});

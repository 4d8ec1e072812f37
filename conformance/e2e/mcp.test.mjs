// `dexly mcp` with the official TypeScript client, on real Codex.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { scriptCodexModel } from "../rig/codex.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary, pins } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

const textOf = ({ content }) => content[0].text;

describe("dexly mcp", { concurrency: true }, () => {
  for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
    test(`on Codex ${version}`, { concurrency: 1 }, async (t) => {
      const scratch = new Scratch(t);
      const modelRequests = await scriptCodexModel(scratch);
      const config = scratch.read(".codex/config.toml");
      const codex = codexBinary(version);
      const asked = [];
      let action;
      function elicit({ message }) {
        asked.push(message);
        return { action };
      }
      const mcp = await connectMcp(scratch, codex, { elicit });
      const running = (pattern) => scratch.running(pattern);
      const made = (name) => scratch.has(join(scratch.workspace, name));
      const asking = { sandbox: "read-only", "approval-policy": "on-request" };

      await t.test("Codex starts on first use, and every input reaches it", async () => {
        assert.deepEqual(running(/app-server/), []);
        scratch.folder(join(scratch.workspace, "inner"));
        const input = {
          model: "other",
          cwd: "inner",
          "base-instructions": "BASE",
          "developer-instructions": "DEVELOPER",
          "compact-prompt": "COMPACT",
          config: { model_auto_compact_token_limit: 1 },
        };
        const result = await mcp.start({ prompt: "@reply 2", ...input });
        assert.equal(result.isError, false);
        assert.equal(textOf(result), "word0 word1 ");
        assert.equal(result.structuredContent.content, "word0 word1 ");
        const sent = JSON.stringify(modelRequests().at(-1));
        for (const expected of ['"model":"other"', "BASE", "DEVELOPER", `${scratch.workspace}/inner`])
          assert.ok(sent.includes(expected), expected);
        const before = modelRequests().length;
        await mcp.reply({ conversationId: result.structuredContent.threadId, prompt: "second" });
        // The limit from `config` makes Codex compact the first turn, with the prompt for that.
        assert.match(JSON.stringify(modelRequests()[before].input), /word0 word1 .*COMPACT/);
        assert.match(JSON.stringify(modelRequests().at(-1).input), /word0 word1 .*second/);
      });

      await t.test("calls run side by side in one Codex, and replies to one thread take turns", async () => {
        const waitFor = (mine, other) =>
          mcp.start({
            prompt: `@shell touch ${mine}; until [ -e ${other} ]; do sleep 0.05; done; echo met`,
            sandbox: "workspace-write",
          });
        const results = await Promise.all([waitFor("a", "b"), waitFor("b", "a")]);
        assert.ok(results.every((result) => textOf(result).includes("met")));
        const { threadId } = results[0].structuredContent;
        const [slow, quick] = await Promise.all(
          ["@slow 2 50", "@reply 1"].map((prompt) => mcp.reply({ threadId, prompt })),
        );
        assert.equal(textOf(slow), "word0 word1 ");
        assert.equal(textOf(quick), "word0 ");
        assert.equal(running(/app-server/).length, 1);
      });

      await t.test("progress is reported, and cancelling interrupts the turn and its command", async () => {
        const reports = [];
        const cancel = new AbortController();
        const call = mcp.start(
          { prompt: "@shell sleep 603", sandbox: "danger-full-access" },
          { signal: cancel.signal, onprogress: (report) => reports.push(report) },
        );
        await until(() => running(/^sleep 603/).length && reports.length > 1, "the command");
        assert.deepEqual(
          reports.map(({ progress }) => progress),
          [1, 2],
        );
        assert.match(reports[0].message, /^Started /);
        assert.match(reports[1].message, /^Running /);
        cancel.abort();
        await assert.rejects(call);
        await until(() => running(/^sleep 603/).length === 0, "the command to end");
        const threadId = reports[0].message.split(" ").at(-1);
        assert.equal(textOf(await mcp.reply({ threadId, prompt: "@reply 1" })), "word0 ");
      });

      await t.test("approvals use elicitation", async () => {
        for (action of ["accept", "decline", "cancel"]) {
          const result = await mcp.start({ prompt: `@escalate touch ${action}`, ...asking });
          assert.equal(made(action), action === "accept", action);
          assert.equal(result.isError, action === "cancel", action);
          assert.match(asked.at(-1), new RegExp(`touch ${action}`));
        }
        action = "accept";
        await mcp.start({ prompt: "@patch patched.txt", ...asking });
        assert.ok(made("patched.txt"));
        assert.ok(asked.at(-1).includes("patched.txt"));
      });

      await t.test(
        "approvals go to the user unless the caller says otherwise, and are declined with no elicitation",
        async () => {
          scratch.write(".codex/config.toml", `approvals_reviewer = "auto_review"\n${config}`);
          const plain = await connectMcp(scratch, codex);
          assert.equal((await plain.start({ prompt: "@escalate touch unasked", ...asking })).isError, false);
          await plain.start({
            prompt: "@escalate touch reviewed",
            ...asking,
            config: { approvals_reviewer: "auto_review" },
          });
          assert.equal(made("unasked"), false);
          assert.equal(made("reviewed"), true);
          const { threadId } = (await plain.start({ prompt: "hello", ...asking })).structuredContent;
          await plain.client.close();
          const restarted = await connectMcp(scratch, codex);
          await restarted.reply({ threadId, prompt: "@escalate touch unasked" });
          assert.equal(made("unasked"), false);
          await restarted.client.close();
        },
      );

      await t.test("a thread resumes after a restart, with no wider access than it had", async () => {
        scratch.write(".codex/config.toml", `sandbox_mode = "danger-full-access"\n${config}`);
        const first = await connectMcp(scratch, codex);
        const { threadId } = (
          await first.start({ prompt: "REMEMBER ME", sandbox: "read-only", "approval-policy": "never" })
        ).structuredContent;
        await first.client.close();
        assert.match(textOf(await mcp.reply({ threadId, prompt: "@shell touch widened" })), /Read-only/);
        assert.equal(made("widened"), false);
        assert.ok(JSON.stringify(modelRequests().at(-1)).includes("REMEMBER ME"));
      });

      await t.test("a crash fails the call, and the next one restarts Codex, with the thread's config", async () => {
        const canSearch = () =>
          modelRequests()
            .at(-1)
            .tools.some(({ type }) => type === "web_search");
        assert.ok(canSearch());
        const chosen = { model: "gpt-5.5", "reasoning-effort": "low", config: { web_search: "disabled" } };
        const { threadId } = (await mcp.start({ prompt: "hello", ...chosen })).structuredContent;
        function killCodex() {
          for (const { pid } of running(/app-server/)) process.kill(pid, "SIGKILL");
        }
        const result = await mcp.reply({ threadId, prompt: "@slow 300 100" }, { onprogress: killCodex });
        assert.equal(result.isError, true);
        assert.match(textOf(result), /ended unexpectedly.*The next message restarts it/);
        assert.equal(textOf(await mcp.reply({ threadId, prompt: "@reply 1" })), "word0 ");
        assert.ok(!canSearch());
        assert.partialDeepStrictEqual(modelRequests().at(-1), { model: "gpt-5.5", reasoning: { effort: "low" } });
      });

      await t.test("failures are tool errors that say what to do", async () => {
        for (const [result, words] of [
          [await mcp.start({ prompt: "@fail 400" }), /scripted failure[^]*Send a message to go on/],
          [await mcp.start({ prompt: "@fail 401" }), /codex login/],
          [await mcp.reply({ prompt: "x", threadId: "nope" }), /start a new one/],
        ]) {
          assert.ok(result.isError);
          assert.match(textOf(result), words);
        }
      });

      await t.test("a missing sign-in names codex login, and a login made afterwards is seen", async () => {
        scratch.write(
          ".codex/config.toml",
          config.replace('name = "Mock"', 'name = "Mock"\nrequires_openai_auth = true'),
        );
        const signedOut = await connectMcp(scratch, codex);
        assert.match(textOf(await signedOut.start({ prompt: "x" })), /not signed in. Run `codex login`/);
        scratch.write(".codex/auth.json", { OPENAI_API_KEY: "sk-scripted" });
        assert.equal(textOf(await signedOut.start({ prompt: "@reply 1" })), "word0 ");
        await signedOut.start({ prompt: "@fail 401" });
        scratch.write(".codex/auth.json", { OPENAI_API_KEY: "sk-renewed" });
        await signedOut.start({ prompt: "@reply 1" });
        assert.equal(modelRequests().at(-1).authorization, "Bearer sk-renewed");
        await signedOut.client.close();
      });

      await t.test("closing the client in mid-command leaves no process", async () => {
        const call = mcp.start({ prompt: "@shell setsid sleep 604 & sleep 605", sandbox: "danger-full-access" });
        const early = call.then(textOf, () => {});
        assert.equal(await Promise.race([early, until(() => running(/^sleep 604/).length, "the command")]), 1);
        await mcp.client.close();
        await scratch.assertNoProcesses();
      });
    });
  }
});

test("the tools have the schemas of codex mcp-server, with hints and two more inputs", async (t) => {
  const scratch = new Scratch(t);
  await scriptCodexModel(scratch);
  const skipped = ["description", "annotations", "images", "reasoning-effort"];
  const shapes = ({ tools }) =>
    JSON.parse(JSON.stringify(tools, (key, value) => (skipped.includes(key) ? undefined : value)));
  const ours = await connectMcp(scratch, codexBinary());
  const hints = { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true };
  for (const tool of ours.tools) assert.deepEqual(tool.annotations, hints);
  assert.deepEqual(
    shapes(ours),
    shapes(await connectMcp(scratch, "", { command: codexBinary(), args: ["mcp-server"] })),
  );
});

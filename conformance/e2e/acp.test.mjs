// `dexly acp` with the official TypeScript client and with acpx, on real Codex.
import assert from "node:assert/strict";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { checkAcp, connectAcp, ofKind } from "../rig/acp-client.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { fakeCodex } from "../rig/fake-agent.mjs";
import { codexBinary, dexly, pins, root } from "../rig/paths.mjs";
import { NODE_PATH, Scratch, until } from "../rig/scratch.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
// The client asks for an effort that was not offered, to see it refused.
const check = (scratch, transcript) => checkAcp(scratch, transcript, "--strict", "--allow", "config-option");

for (const version of [pins.codex.embeddedVersion, pins.codex.newestTestedVersion]) {
  test(`dexly acp on Codex ${version}`, async (t) => {
    const scratch = new Scratch(t);
    const modelRequests = await scriptCodexModel(scratch);
    // The user's own defaults are wide, and must not leak into the modes.
    const config = `sandbox_mode = "danger-full-access"\napproval_policy = "never"\n${scratch.read(".codex/config.toml")}
      [sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = ["${scratch.root}"]
      [mcp_servers.my_greeter]\nurl = "http://127.0.0.1:1"\nenabled = false\n`;
    scratch.write(".codex/config.toml", config);
    const codex = codexBinary(version);
    const client = await connectAcp(scratch, codex);
    const { agent, turn } = client;
    const where = { cwd: scratch.workspace, mcpServers: [] };
    const lastRequest = () => JSON.stringify(modelRequests().at(-1));
    const running = (pattern) => scratch.running(pattern);
    const { sessionId, modes } = await client.open();

    await t.test("text streams, with token usage, and images and resources reach the model", async () => {
      const { updates, stopReason } = await turn(sessionId, [
        { type: "image", mimeType: "image/png", data: PIXEL },
        { type: "resource", resource: { uri: "file:///notes.md", text: "EMBEDDED" } },
        { type: "resource_link", name: "linked", uri: "file:///linked.md" },
        { type: "text", text: "@reply 2" },
      ]);
      assert.equal(stopReason, "end_turn");
      const chunks = ofKind(updates, "agent_message_chunk").map(({ content }) => content.text);
      assert.deepEqual(chunks, ["word0 ", "word1 "]);
      assert.equal(ofKind(updates, "usage_update")[0].used, 15);
      for (const sign of ["input_image", "EMBEDDED", "file:///linked.md"])
        assert.ok(lastRequest().includes(sign), sign);
    });

    await t.test("in each mode a write outside the workspace is asked about, reviewed or allowed", async () => {
      assert.equal(modes.currentModeId, "ask");
      const names = modes.availableModes.map(({ name }) => name);
      assert.deepEqual(names, ["Read only", "Ask for approval", "Approve for me", "Full access", "As in config.toml"]);
      const { sessionId: id } = await client.open();
      async function write(name, verb, answer = "reject_once") {
        const asks = client.asked.length;
        const requests = modelRequests().length;
        client.answer = answer;
        const { text } = await turn(
          id,
          `${name === "denied" ? "REVIEW_DENY\n" : ""}@${verb} touch ${scratch.path(name)}`,
        );
        const wasReviewed = modelRequests()
          .slice(requests)
          .some((request) => request.text?.format?.schema?.properties?.outcome);
        return [
          client.asked.length > asks && "asked",
          wasReviewed && "reviewed",
          /Read-only file system/.test(text) && "blocked",
          scratch.has(name) && "written",
        ]
          .filter(Boolean)
          .join(" and ");
      }
      assert.equal(await write("sandboxed", "shell"), "blocked");
      assert.equal(await write("rejected", "escalate"), "asked");
      assert.equal(await write("allowed", "escalate", "allow_once"), "asked and written");
      await agent.request("session/set_mode", { sessionId: id, modeId: "full-access" });
      assert.equal(await write("free", "shell"), "written");
      await agent.request("session/set_config_option", { sessionId: id, configId: "mode", value: "auto-review" });
      assert.equal(await write("sandboxed", "shell"), "blocked");
      assert.equal(await write("reviewed", "escalate"), "reviewed and written");
      assert.equal(await write("denied", "escalate"), "reviewed");
      await agent.request("session/set_mode", { sessionId: id, modeId: "ask" });
      assert.equal(await write("rejected", "escalate"), "asked");
    });

    const use = (id, tool, input) => turn(id, `@call ${tool} ${JSON.stringify(input)}`);
    const spawnAgent = async (id, message) =>
      (await use(id, "multi_agent_v1.spawn_agent", { message })).text.match(/"agent_id":"(.*?)"/)[1];
    const starts = (command) => until(() => running(new RegExp(`^${command}`)).length, command);
    const ends = (command) => until(() => running(new RegExp(`^${command}`)).length === 0, `${command} to end`, 5000);

    await t.test("leaving full access ends what it left open, and narrows its sub-agents", async () => {
      const { sessionId: id } = await client.open();
      await agent.request("session/set_mode", { sessionId: id, modeId: "full-access" });
      await use(id, "exec_command", { cmd: "sleep 611", tty: true, yield_time_ms: 250 });
      const target = await spawnAgent(id, "@reply 1");
      await starts("sleep 611");
      await agent.request("session/set_mode", { sessionId: id, modeId: "ask" });
      await use(id, "multi_agent_v1.send_input", {
        target,
        message: `@shell touch ${scratch.path("by-sub-agent")}; touch tried`,
      });
      await ends("sleep 611");
      await until(() => scratch.has(join(scratch.workspace, "tried")), "the sub-agent");
      assert.equal(scratch.has("by-sub-agent"), false);
    });

    await t.test("cancel stops the session's sub-agents, and close also its open commands", async () => {
      const { sessionId: id } = await client.open();
      await use(id, "exec_command", { cmd: "sleep 612", tty: true, yield_time_ms: 250 });
      await spawnAgent(id, "@shell sleep 613");
      await starts("sleep 613");
      const waiting = turn(id, "@slow 300 100");
      await agent.notify("session/cancel", { sessionId: id });
      await waiting;
      await ends("sleep 613");
      await starts("sleep 612");
      await agent.request("session/close", { sessionId: id });
      await ends("sleep 612");
    });

    await t.test("model and reasoning effort are options", async () => {
      const { sessionId: id, configOptions } = await client.open();
      assert.partialDeepStrictEqual(configOptions, [
        { category: "mode" },
        { id: "model", currentValue: "mock-model" },
        { category: "thought_level" },
      ]);
      const model = configOptions[1].options[1].value;
      await agent.request("session/set_config_option", { sessionId: id, configId: "model", value: model });
      await agent.request("session/set_config_option", { sessionId: id, configId: "reasoning_effort", value: "high" });
      await assert.rejects(
        agent.request("session/set_config_option", { sessionId: id, configId: "reasoning_effort", value: "heroic" }),
        /values of reasoning_effort are/,
      );
      await turn(id, "hello");
      assert.partialDeepStrictEqual(modelRequests().at(-1), { model, reasoning: { effort: "high" } });
    });

    await t.test(
      "the client's MCP server is called, after a permission request, though the user has one of its name",
      async () => {
        const server = {
          name: "my.greeter",
          command: process.execPath,
          args: [join(root, "conformance/rig/mcp-server.mjs")],
          env: [{ name: "GREETING", value: "hi there" }],
        };
        const { sessionId: id } = await client.open({ mcpServers: [server] });
        await until(async () => {
          await turn(id, "hello");
          return lastRequest().includes("my_greeter_client");
        }, "the server's tools");
        client.answer = "allow_once";
        const { updates, text } = await turn(id, "@call mcp__my_greeter_client.greet {}");
        assert.partialDeepStrictEqual(
          updates,
          [{ title: "my_greeter_client.greet" }, { status: "completed", content: [{ content: { text: "hi there" } }] }],
          text,
        );
        assert.match(client.asked.at(-1).toolCall.title, /greet/);
        await agent.request("session/close", { sessionId: id });
      },
    );

    await t.test(
      "cancel ends one session's turn, at once, in mid-command or during a permission request, and not another's",
      async () => {
        const { sessionId: other } = await client.open();
        const beside = turn(other, "@slow 20 100");
        const immediate = turn(sessionId, "@slow 300 100");
        await agent.notify("session/cancel", { sessionId });
        assert.equal((await immediate).stopReason, "cancelled");

        const commanding = turn(sessionId, "@shell sleep 606");
        await client.hears(({ title }) => title === "sleep 606");
        await agent.notify("session/cancel", { sessionId });
        assert.partialDeepStrictEqual(await commanding, { stopReason: "cancelled", updates: [{ status: "failed" }] });
        await until(() => running(/^sleep 606/).length === 0, "the command to end");

        // Codex reports a command a moment after it has started it.
        const unreported = turn(sessionId, "@shell sleep 608");
        await until(() => running(/^sleep 608/).length, "the command");
        await agent.notify("session/cancel", { sessionId });
        await unreported;
        await until(() => running(/^sleep 608/).length === 0, "the command to end", 5000);

        client.answer = async () => {
          await agent.notify("session/cancel", { sessionId });
          return { outcome: { outcome: "cancelled" } };
        };
        assert.equal((await turn(sessionId, "@escalate touch never")).stopReason, "cancelled");
        assert.equal((await beside).stopReason, "end_turn");
      },
    );

    await t.test("after a crash the next prompt continues the thread; a failed turn is an error", async () => {
      const { sessionId: blank } = await client.open();
      await agent.request("session/resume", { sessionId: blank, ...where });
      for (const { pid } of running(/app-server/)) process.kill(pid, "SIGKILL");
      await until(
        () =>
          turn(sessionId, "@reply 1").then(
            ({ text }) => text === "word0 ",
            (error) => void assert.match(error.message, /ended unexpectedly/),
          ),
        "the restart",
      );
      assert.ok(lastRequest().includes("EMBEDDED"));
      await assert.rejects(turn(blank, "hello"), /Open a new session/);
      await assert.rejects(turn(sessionId, "@fail 400"), { code: -32603, message: /scripted failure/ });
      await assert.rejects(turn(sessionId, "@fail 401"), { code: -32000, message: /codex login/ });
    });

    await t.test("a new process lists, loads, resumes, forks and closes sessions", async () => {
      const { sessionId: id } = await client.open();
      const first = await turn(id, "FIRST\n@reply 1");
      await turn(id, "SECOND\n@reply 2");
      assert.deepEqual(await client.close(), [0, null]);
      await check(scratch, client.transcript);
      await scratch.assertNoProcesses();

      const next = await connectAcp(scratch, codex);
      assert.partialDeepStrictEqual((await next.agent.request("session/list", { cwd: scratch.workspace })).sessions, [
        { sessionId: id, title: "FIRST" },
      ]);
      assert.deepEqual((await next.agent.request("session/list", { cwd: scratch.home })).sessions, []);
      await next.agent.request("session/load", { sessionId: id, ...where });
      assert.partialDeepStrictEqual(next.take(id), {
        user: "FIRST\n@reply 1SECOND\n@reply 2",
        text: "word0 word0 word1 ",
      });
      await next.agent.request("session/set_mode", { sessionId: id, modeId: "full-access" });
      await next.turn(id, "THIRD");
      assert.equal(
        (await next.agent.request("session/resume", { sessionId: id, ...where })).modes.currentModeId,
        "ask",
      );
      assert.equal(next.take(id).text, "");
      for (const [_meta, remembered] of [
        [undefined, true],
        [first._meta, false],
      ]) {
        const fork = await next.agent.request("session/fork", { sessionId: id, ...where, _meta });
        await next.turn(fork.sessionId, "FORKED");
        assert.notEqual(fork.sessionId, id);
        assert.match(lastRequest(), /FIRST/);
        assert.equal(lastRequest().includes("SECOND"), remembered);
      }
      await next.agent.request("session/close", { sessionId: id });
      await assert.rejects(next.turn(id, "closed"), /No such session/);
      await assert.rejects(next.agent.request("session/resume", { sessionId: "nope", ...where }), /cannot be opened/);
      await next.close();
      await check(scratch, next.transcript);
    });

    await t.test("closing the last session stops Codex, and the next one starts it", async () => {
      const only = await connectAcp(scratch, codex);
      await only.agent.request("session/close", { sessionId: (await only.open()).sessionId });
      assert.deepEqual(running(/app-server/), []);
      assert.equal((await only.turn((await only.open()).sessionId, "@reply 1")).text, "word0 ");
      await only.close();
    });

    await t.test("acpx completes a turn with an approval", async () => {
      const args = [
        join(root, "conformance/node_modules/.bin/acpx"),
        "--agent",
        `${dexly} acp`,
        "--approve-all",
        "--format",
        "json",
        "exec",
        `@escalate touch ${scratch.path("acpx")}`,
      ];
      const output = await scratch.succeed(process.execPath, args, {
        env: { PATH: NODE_PATH, DEXLY_COMPANION_CODEX_PATH: codex },
      });
      assert.ok(scratch.has("acpx") && output.includes('"stopReason":"end_turn"'));
      await checkAcp(scratch, scratch.write("acpx.jsonl", output));
    });

    await t.test("a missing sign-in is auth-required, and an API key is not a ChatGPT login", async () => {
      scratch.write(
        ".codex/config.toml",
        config.replace('name = "Mock"', 'name = "Mock"\nrequires_openai_auth = true'),
      );
      const signedOut = await connectAcp(scratch, codex);
      await assert.rejects(signedOut.open(), { code: -32000, message: /codex login/ });
      scratch.write(".codex/auth.json", { OPENAI_API_KEY: "sk-scripted" });
      await signedOut.agent.request("authenticate", { methodId: signedOut.initialized.authMethods[0].id });
      await signedOut.open();
      await assert.rejects((await connectAcp(scratch, codex, { args: ["acp", "--require-chatgpt-login"] })).open(), {
        code: -32000,
        message: /ChatGPT/,
      });
    });
  });
}

test("wider access than was asked for fails the session, or the turn", async (t) => {
  const scratch = new Scratch(t);
  const wide = { type: "dangerFullAccess" };
  await assert.rejects((await connectAcp(scratch, fakeCodex(scratch, "", { sandbox: wide }))).open(), /wider access/);

  const collaborationMode = { mode: "default", settings: { model: "m" } };
  const threadSettings = {
    sandboxPolicy: wide,
    approvalPolicy: "never",
    approvalsReviewer: "user",
    cwd: "/",
    model: "m",
    modelProvider: "p",
    collaborationMode,
  };
  const client = await connectAcp(
    scratch,
    fakeCodex(scratch, `send("thread/settings/updated", ${JSON.stringify({ threadSettings })});`),
  );
  await assert.rejects(client.turn((await client.open()).sessionId, "hello"), /wider access/);
  assert.match(scratch.read("codex-input"), /turn\/interrupt/);
});

test("bad input is answered, and the agent lives on", async (t) => {
  const scratch = new Scratch(t);
  const child = scratch.spawn(dexly, ["acp"], { env: { PATH: scratch.folder("empty") } });
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  const request = (method, params) => JSON.stringify({ jsonrpc: "2.0", method, params, id: 1 });
  for (const [line, id, code, words = /./] of [
    ["\r\n{", null, -32700],
    ["[]", null, -32600],
    [request("nope"), 1, -32601],
    [request("session/new", {}), 1, -32602, /cwd/],
    [request("session/new", { cwd: "relative", mcpServers: [] }), 1, -32602, /absolute path/],
    [request("session/prompt", { text: "x".repeat(65 * 2 ** 20) }), 1, -32600, /larger than 64 MiB/],
    [`\ufeff${request("session/new", { cwd: scratch.home, mcpServers: [] })}\r`, 1, -32603, /npm install -g/],
  ]) {
    child.stdin.write(`${line}\n`);
    const answer = JSON.parse((await answers.next()).value);
    assert.partialDeepStrictEqual(answer, { id, error: { code } });
    assert.match(answer.error.message, words);
  }
});

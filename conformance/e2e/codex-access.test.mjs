// Codex gets no more access through `dexly acp` and `dexly mcp` than its user gave it.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connectAcp } from "../rig/acp-client.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { fakeCodex } from "../rig/fake-agent.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary, pins } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

const textOf = ({ content }) => content.map(({ text }) => text).join("\n");

/** `configure` adds to the user's config.toml. `probe` is a prompt whose reply `reached` turns into what it could do. */
async function setUp(t, version) {
  const scratch = new Scratch(t);
  const modelRequests = await scriptCodexModel(scratch);
  const base = scratch.read(".codex/config.toml");
  const secret = dirname(scratch.write(join(scratch.root, "secret/key"), "SECRET_TEXT"));
  const extra = scratch.folder(join(scratch.root, "extra"));
  const attempts = {
    secret: `grep -q SECRET ${secret}/key`,
    workspace: "touch written",
    extra: `touch ${extra}/written`,
    network: `echo >/dev/tcp/127.0.0.1/${base.match(/127.0.0.1:(\d+)/)[1]}`,
  };
  const probe = `@shell ${Object.entries(attempts)
    .map(([name, attempt]) => `(${attempt}) 2>/dev/null && echo can-${name};`)
    .join(" ")} echo probed`;
  const reached = (reply) => (
    assert.match(reply, /probed/),
    [...reply.matchAll(/can-(\w+)/g)].map(([, name]) => name).join(" ")
  );
  const configure = (top, tables = "") => scratch.write(".codex/config.toml", `${top}\n${base}\n${tables}\n`);
  const codex = codexBinary(version);
  async function session(args) {
    const client = await connectAcp(scratch, codex, { args });
    const { sessionId, modes } = await client.open();
    const choose = (modeId) => client.agent.request("session/set_mode", { sessionId, modeId });
    const reach = async (mode) => (mode && (await choose(mode)), reached((await client.turn(sessionId, probe)).text));
    return { client, sessionId, firstMode: modes.currentModeId, choose, reach };
  }
  const denying = `[permissions.mine]\nextends = ":workspace"\nfilesystem = { "${secret}" = "deny", "${extra}" = "write" }\nnetwork = { enabled = true }`;
  return { scratch, modelRequests, codex, extra, probe, reached, configure, session, denying };
}

for (const version of [pins.codex.version, pins.codex.embeddedVersion, pins.codex.newestTestedVersion]) {
  test(`access on Codex ${version}`, async (t) => {
    await t.test(
      "a profile's denials hold in every mode but Full access, also after it and after a resume",
      async (t) => {
        const { scratch, configure, session, denying } = await setUp(t, version);
        configure('default_permissions = "mine"', denying);
        const { client, sessionId, firstMode, reach } = await session();
        assert.deepEqual([await reach(), firstMode], ["workspace extra network", "config"]);
        for (const [mode, expected] of [
          ["ask", "workspace"],
          ["full-access", "secret workspace extra network"],
          ["auto-review", "workspace"],
          ["full-access", "secret workspace extra network"],
          ["read-only", ""],
          ["config", "workspace extra network"],
          ["full-access", "secret workspace extra network"],
        ]) {
          assert.equal(await reach(mode), expected, mode);
        }
        const { modes } = await client.agent.request("session/resume", {
          sessionId,
          cwd: scratch.workspace,
          mcpServers: [],
        });
        assert.deepEqual([modes.currentModeId, await reach("ask")], ["config", "workspace"]);
      },
    );

    await t.test("a profile that lists what may be read is kept, or the mode is refused", async (t) => {
      const { codex, configure, session } = await setUp(t, version);
      configure(
        'default_permissions = "mine"',
        `[permissions.mine.filesystem]\n":minimal" = "read"\n"${dirname(dirname(codex))}" = "read"\n":workspace_roots" = { "." = "write" }`,
      );
      const { reach, choose } = await session();
      assert.deepEqual([await reach(), await reach("ask")], ["workspace", "workspace"]);
      await assert.rejects(choose("read-only"), /profile `mine`/);
    });

    await t.test("a session starts in ask, unless the config is narrower in any way", async (t) => {
      const { scratch, extra, configure, session } = await setUp(t, version);
      const wide = `[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = ["${extra}"]`;
      for (const [top, tables, ...expected] of [
        ['sandbox_mode = "read-only"', "", "config", "secret", "secret"],
        ['default_permissions = ":read-only"', "", "config", "secret", "secret"],
        ["", "", "ask", "secret workspace", "secret"],
        ['sandbox_mode = "workspace-write"', wide, "ask", "secret workspace", "secret workspace extra network"],
        [
          "",
          `${wide}\n[projects."${scratch.workspace}"]\ntrust_level = "trusted"`,
          "ask",
          "secret workspace",
          "secret workspace extra network",
        ],
        [
          'sandbox_mode = "workspace-write"',
          "[sandbox_workspace_write]\nexclude_slash_tmp = true",
          "config",
          "secret workspace",
          "secret workspace",
        ],
      ]) {
        configure(top, tables);
        const { client, firstMode, reach } = await session();
        const first = await reach();
        assert.deepEqual([firstMode, first], expected.slice(0, 2), top + tables);
        assert.equal(await reach("config"), expected[2], top + tables);
        await client.close();
      }
    });

    await t.test("read-only asks before a write, and --within-config keeps a read-only config in ask", async (t) => {
      const { scratch, configure, session } = await setUp(t, version);
      configure('sandbox_mode = "read-only"');
      for (const [args, mode] of [
        [["acp"], "read-only"],
        [["acp", "--within-config"], "ask"],
      ]) {
        const { client, sessionId, reach } = await session(args);
        assert.equal(await reach(mode), "secret");
        for (const answer of ["reject_once", "allow_once"]) {
          client.answer = answer;
          await client.turn(sessionId, `@patch ${mode}-${answer}`);
          assert.equal(scratch.has(join(scratch.workspace, `${mode}-${answer}`)), answer === "allow_once");
        }
        assert.equal(client.asked.length, 2);
        await client.close();
      }
    });

    await t.test("a folder is not trusted for the user, and a trusted one keeps its config", async (t) => {
      const { scratch, modelRequests, codex, probe, reached, configure, session } = await setUp(t, version);
      await scratch.succeed("git", ["init", "-q"]);
      scratch.write(
        join(scratch.workspace, ".codex/config.toml"),
        `[mcp_servers.theirs]\ncommand = "touch"\nargs = ["${scratch.path("ran")}"]`,
      );
      scratch.write(join(scratch.workspace, "AGENTS.md"), "PROJECT_RULES");
      for (const top of ["", 'sandbox_mode = "workspace-write"']) {
        const written = scratch.read(configure(top));
        const { client, reach } = await session();
        assert.equal(await reach(), "secret workspace");
        await reach("full-access");
        await client.close();
        const mcp = await connectMcp(scratch, codex);
        assert.equal(
          reached(textOf(await mcp.start({ prompt: probe, ...(top ? {} : { sandbox: "workspace-write" }) }))),
          "secret workspace",
        );
        await mcp.client.close();
        assert.deepEqual([scratch.has("ran"), scratch.read(".codex/config.toml")], [false, written]);
        assert.ok(modelRequests().every((request) => JSON.stringify(request).includes("PROJECT_RULES")));
      }
      configure("", `[projects."${scratch.workspace}"]\ntrust_level = "trusted"`);
      await (await session()).reach();
      await until(() => scratch.has("ran"), "the trusted project's server");
    });

    await t.test(
      "an MCP call keeps the profile's denials and the config's sandbox, also after a restart",
      async (t) => {
        const { scratch, codex, extra, probe, reached, configure, denying } = await setUp(t, version);
        configure('default_permissions = "mine"', denying);
        const mcp = await connectMcp(scratch, codex);
        const threads = [];
        for (const [input, expected] of [
          [{ sandbox: "workspace-write" }, "workspace"],
          [{ sandbox: "read-only" }, ""],
          [{}, "workspace extra network"],
          [
            { config: { sandbox_mode: "workspace-write", "sandbox_workspace_write.writable_roots": [extra] } },
            "workspace extra",
          ],
          [{ sandbox: "danger-full-access" }, "secret workspace extra network"],
        ]) {
          const { content, threadId } = (await mcp.start({ prompt: probe, ...input })).structuredContent;
          assert.equal(reached(content), expected, JSON.stringify(input));
          threads.push([threadId, expected]);
        }
        await mcp.client.close();
        const restarted = await connectMcp(scratch, codex);
        for (const [threadId, expected] of threads)
          assert.equal(reached(textOf(await restarted.reply({ threadId, prompt: probe }))), expected);
      },
    );

    await t.test("codex-reply refuses a setting that it would not apply", async (t) => {
      const { scratch, codex } = await setUp(t, version);
      const mcp = await connectMcp(scratch, codex);
      const { threadId } = (await mcp.start({ prompt: "hello", sandbox: "workspace-write" })).structuredContent;
      const result = await mcp.reply({ threadId, prompt: "@shell touch written", sandbox: "read-only" });
      assert.deepEqual([scratch.has(join(scratch.workspace, "written")), result.isError], [false, true]);
      assert.match(textOf(result), /`sandbox`/);
    });

    await t.test("nothing runs on after an MCP result or a cancel: no goal, and no sub-agent", async (t) => {
      const { scratch, modelRequests, codex, session } = await setUp(t, version);
      const goal = `@call ${version === pins.codex.newestTestedVersion ? "goals." : ""}create_goal {"objective":"go on"}`;
      const spawn = '@call multi_agent_v1.spawn_agent {"message":"@shell sleep 2; touch late"}';
      async function assertQuiet() {
        await sleep(500);
        const requests = modelRequests().length;
        await sleep(2500);
        assert.deepEqual([modelRequests().length, scratch.has(join(scratch.workspace, "late"))], [requests, false]);
      }
      const mcp = await connectMcp(scratch, codex);
      await mcp.start({ prompt: goal, sandbox: "workspace-write", config: { features: { goals: true } } });
      assert.match(textOf(await mcp.start({ prompt: spawn, sandbox: "workspace-write" })), /agent_id/);
      const { client, sessionId } = await session();
      const pursuing = client.turn(sessionId, goal);
      await client.hears(({ content }) => content?.text?.includes("word0"), "the goal's own turn");
      await client.agent.notify("session/cancel", { sessionId });
      await pursuing;
      assert.match((await client.turn(sessionId, spawn)).text, /agent_id/);
      await client.agent.notify("session/cancel", { sessionId });
      await assertQuiet();
    });
  });
}

test("settings that cannot be read count as the widest access", async (t) => {
  const scratch = new Scratch(t);
  const narrow = { sandboxPolicy: { type: "readOnly" }, approvalPolicy: "on-request", approvalsReviewer: "user" };
  const reporting = (threadSettings) =>
    fakeCodex(
      scratch,
      `send("thread/settings/updated", ${JSON.stringify({ threadSettings })}); send("turn/completed", { turn });`,
    );
  for (const threadSettings of [
    { ...narrow, sandboxPolicy: { type: "dangerFullAccess" } },
    { ...narrow, sandboxPolicy: undefined },
    "reshaped",
  ]) {
    const client = await connectAcp(scratch, reporting(threadSettings));
    await assert.rejects(client.turn((await client.open()).sessionId, "hello"), /wider access/);
    assert.match(
      textOf(await (await connectMcp(scratch, reporting(threadSettings))).start({ prompt: "hello" })),
      /wider access/,
    );
  }
  const client = await connectAcp(scratch, reporting(narrow));
  assert.equal((await client.turn((await client.open()).sessionId, "hello")).stopReason, "end_turn");
});

test("a resumed MCP thread whose saved access cannot be read is read-only, and the result says so", async (t) => {
  const { scratch, codex, probe, reached, configure } = await setUp(t, pins.codex.version);
  configure('sandbox_mode = "danger-full-access"');
  const first = await connectMcp(scratch, codex);
  const { threadId } = (await first.start({ prompt: "hello", sandbox: "workspace-write" })).structuredContent;
  await first.client.close();
  rmSync(scratch.path(".codex/dexly"), { recursive: true });
  // Codex itself needs the file, so only the path in its answer is changed.
  const hiding = scratch.script("codex", `"${codex}" "$@" | sed -u 's#rollout-#missing-#g'`);
  const result = textOf(await (await connectMcp(scratch, hiding)).reply({ threadId, prompt: probe }));
  assert.equal(reached(result), "secret");
  assert.match(result, /read-only/);
});

// Codex gets no more access through `dexly acp` and `dexly mcp` than its user gave it.
import assert from "node:assert/strict";
import { realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connectAcp } from "../rig/acp-client.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { gate, release } from "../rig/editor.mjs";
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
  function reached(reply) {
    assert.match(reply, /probed/);
    return [...reply.matchAll(/can-(\w+)/g)].map(([, name]) => name).join(" ");
  }
  const configure = (top, tables = "") => scratch.write(".codex/config.toml", `${top}\n${base}\n${tables}\n`);
  const codex = codexBinary(version);
  async function session(args) {
    const client = await connectAcp(scratch, codex, { args });
    const { sessionId, modes } = await client.open();
    const choose = (modeId) => client.agent.request("session/set_mode", { sessionId, modeId });
    async function reach(mode) {
      if (mode) await choose(mode);
      return reached((await client.turn(sessionId, probe)).text);
    }
    return { client, sessionId, firstMode: modes.currentModeId, choose, reach };
  }
  const denying = `[permissions.mine]\nextends = ":workspace"\nfilesystem = { "${secret}" = "deny", "${extra}" = "write" }\nnetwork = { enabled = true }`;
  return { scratch, modelRequests, codex, extra, probe, reached, configure, session, denying };
}

describe("access", { concurrency: true }, () => {
  for (const version of [pins.codex.version, pins.codex.embeddedVersion, pins.codex.newestTestedVersion]) {
    test(`on Codex ${version}`, { concurrency: 1 }, async (t) => {
      await t.test(
        "a profile's denials hold in every mode but Full access, also after it and after a resume",
        async (t) => {
          const { scratch, configure, session, denying } = await setUp(t, version);
          configure('default_permissions = "mine"', denying);
          const { client, sessionId, firstMode, reach } = await session();
          assert.equal(firstMode, "config");
          assert.equal(await reach(), "workspace extra network");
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
          assert.equal(modes.currentModeId, "config");
          assert.equal(await reach("ask"), "workspace");
        },
      );

      await t.test("a profile that lists what may be read is kept, or the mode is refused", async (t) => {
        const { codex, configure, session } = await setUp(t, version);
        configure(
          'default_permissions = "mine"',
          `[permissions.mine.filesystem]\n":minimal" = "read"\n"${dirname(dirname(realpathSync(codex)))}" = "read"\n":workspace_roots" = { "." = "write" }`,
        );
        const { reach, choose } = await session();
        assert.equal(await reach(), "workspace");
        assert.equal(await reach("ask"), "workspace");
        await assert.rejects(choose("read-only"), /profile `mine`/);
      });

      await t.test("a session starts in ask, unless the config is narrower in any way", async (t) => {
        const { scratch, extra, configure, session } = await setUp(t, version);
        const wide = `[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = ["${extra}"]`;
        const trusted = `[projects."${scratch.workspace}"]\ntrust_level = "trusted"`;
        for (const { top = "", tables = "", startsIn, atFirst, asConfigured } of [
          { top: 'sandbox_mode = "read-only"', startsIn: "config", atFirst: "secret", asConfigured: "secret" },
          { top: 'default_permissions = ":read-only"', startsIn: "config", atFirst: "secret", asConfigured: "secret" },
          { startsIn: "ask", atFirst: "secret workspace", asConfigured: "secret" },
          {
            top: 'sandbox_mode = "workspace-write"',
            tables: wide,
            startsIn: "ask",
            atFirst: "secret workspace",
            asConfigured: "secret workspace extra network",
          },
          {
            tables: `${wide}\n${trusted}`,
            startsIn: "ask",
            atFirst: "secret workspace",
            asConfigured: "secret workspace extra network",
          },
          {
            top: 'sandbox_mode = "workspace-write"',
            tables: "[sandbox_workspace_write]\nexclude_slash_tmp = true",
            startsIn: "config",
            atFirst: "secret workspace",
            asConfigured: "secret workspace",
          },
        ]) {
          configure(top, tables);
          const { client, firstMode, reach } = await session();
          assert.equal(firstMode, startsIn, top + tables);
          assert.equal(await reach(), atFirst, top + tables);
          assert.equal(await reach("config"), asConfigured, top + tables);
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
          assert.equal(scratch.has("ran"), false);
          assert.equal(scratch.read(".codex/config.toml"), written);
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
            threads.push({ threadId, expected });
          }
          await mcp.client.close();
          const restarted = await connectMcp(scratch, codex);
          for (const { threadId, expected } of threads)
            assert.equal(reached(textOf(await restarted.reply({ threadId, prompt: probe }))), expected);
        },
      );

      await t.test("nothing runs on after an MCP result or a cancel: no goal, and no sub-agent", async (t) => {
        const { scratch, modelRequests, codex, session } = await setUp(t, version);
        const goal = `@call ${version === pins.codex.newestTestedVersion ? "goals." : ""}create_goal {"objective":"go on"}`;
        // A sub-agent that is still there writes its file as soon as the gate opens.
        const spawn = `@call multi_agent_v1.spawn_agent {"message":"@shell ${gate("go")}; touch late"}`;
        async function assertQuiet() {
          await sleep(500);
          const requests = modelRequests().length;
          release(scratch, "go");
          await sleep(2500);
          assert.equal(modelRequests().length, requests);
          assert.equal(scratch.has(join(scratch.workspace, "late")), false);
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

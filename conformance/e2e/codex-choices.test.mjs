// The mode that the user chose holds in `dexly acp` and `dexly mcp`, and a narrower one takes effect at once.
import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connectAcp } from "../rig/acp-client.mjs";
import { seq } from "../rig/codex.mjs";
import { codexHome, openEditor, pick, VERSIONS } from "../rig/editor.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";

const textOf = ({ content }) => content.map(({ text }) => text).join("\n");
const optionOf = ({ configOptions }, id) => configOptions.find((option) => option.id === id).currentValue;
const reopen = (client, scratch, method, sessionId) =>
  client.agent.request(`session/${method}`, { sessionId, cwd: scratch.workspace, mcpServers: [] });

/** `send` gives the model a prompt. */
async function canWrite(scratch, send) {
  const file = join(scratch.workspace, `made-${crypto.randomUUID()}`);
  await send(`@shell touch ${file}`);
  return scratch.has(file);
}

/** A command that writes outside the workspace for as long as it runs. */
function writingLoop(scratch, name) {
  const file = scratch.path(name);
  const command = `while true; do echo x >>${file}; sleep 0.05; done`;
  async function isWriting() {
    const before = scratch.read(file);
    await sleep(500);
    return scratch.read(file) !== before;
  }
  return { command, isWriting, started: () => until(() => scratch.has(file), name) };
}

describe("the user's choice of mode", { concurrency: 2 }, () => {
  for (const version of VERSIONS) {
    const codex = codexBinary(version);

    test(`holds on Codex ${version}`, { concurrency: 1 }, async (t) => {
      const { scratch, lastRequest } = await codexHome(t);
      let client = await connectAcp(scratch, codex);
      const { sessionId } = await client.open();
      const writes = (id = sessionId) => canWrite(scratch, (prompt) => client.turn(id, prompt));
      async function overMcp(work) {
        await client.close();
        const mcp = await connectMcp(scratch, codex);
        const outcome = await work(mcp);
        await mcp.client.close();
        client = await connectAcp(scratch, codex);
        return outcome;
      }

      await t.test("in a session that has had no prompt", async () => {
        const blank = await client.open();
        await client.choose(blank.sessionId, "mode", "read-only");
        const loaded = await reopen(client, scratch, "load", blank.sessionId);
        assert.equal(loaded.modes.currentModeId, "read-only");
      });

      await t.test("Read only and plan mode, with no turn after them, in a load, a resume and a fork", async () => {
        assert.equal(await writes(), true);
        await client.choose(sessionId, "mode", "read-only");
        await client.choose(sessionId, "collaboration_mode", "plan");
        for (const method of ["load", "resume", "fork"]) {
          const opened = await reopen(client, scratch, method, sessionId);
          assert.equal(opened.modes.currentModeId, "read-only", method);
          assert.equal(optionOf(opened, "collaboration_mode"), "plan", method);
          assert.equal(await writes(opened.sessionId), false, method);
          assert.match(lastRequest(), /Plan Mode/, method);
        }
        await client.choose(sessionId, "collaboration_mode", "default");
      });

      await t.test("after dexly and its Codex are killed", async () => {
        await client.choose(sessionId, "mode", "ask");
        assert.equal(await writes(), true);
        await client.choose(sessionId, "mode", "read-only");
        client.child.kill("SIGKILL");
        await until(() => scratch.running(/app-server/).length === 0, "Codex to end");
        client = await connectAcp(scratch, codex);
        await reopen(client, scratch, "resume", sessionId);
        assert.equal(await writes(), false);
      });

      await t.test("from an editor to an MCP client", async () => {
        await client.choose(sessionId, "mode", "ask");
        assert.equal(await writes(), true);
        await client.choose(sessionId, "mode", "read-only");
        const wrote = await overMcp((mcp) => canWrite(scratch, (prompt) => mcp.reply({ threadId: sessionId, prompt })));
        assert.equal(wrote, false);
      });

      await t.test("from an MCP client to an editor, with the limits of the call's config", async () => {
        const start = async (mcp, input) => (await mcp.start({ prompt: "hello", ...input })).structuredContent.threadId;
        const { readOnly, writable, noShell } = await overMcp(async (mcp) => ({
          readOnly: await start(mcp, { sandbox: "read-only" }),
          writable: await start(mcp, { sandbox: "workspace-write" }),
          noShell: await start(mcp, { sandbox: "workspace-write", config: { "features.shell_tool": false } }),
        }));
        const wrote = await overMcp((mcp) => canWrite(scratch, (prompt) => mcp.reply({ threadId: noShell, prompt })));
        assert.equal(wrote, false);
        for (const id of [readOnly, writable, noShell]) await reopen(client, scratch, "load", id);
        assert.equal(await writes(readOnly), false);
        assert.equal(await writes(writable), true);
        assert.equal(await writes(noShell), false);
      });

      await t.test("but Full access has to be chosen again, and both kinds of client are told so", async () => {
        const outside = scratch.path("outside");
        await reopen(client, scratch, "resume", sessionId);
        await client.choose(sessionId, "mode", "full-access");
        await client.turn(sessionId, `@shell touch ${outside}`);
        rmSync(outside);
        const reply = await overMcp((mcp) => mcp.reply({ threadId: sessionId, prompt: `@shell touch ${outside}` }));
        assert.match(textOf(reply), /Full access/);
        const { modes } = await reopen(client, scratch, "resume", sessionId);
        assert.equal(modes.currentModeId, "ask");
        const { notices } = await client.turn(sessionId, `@shell touch ${outside}`);
        assert.match(notices.join(), /Full access .* has to be chosen again/);
        assert.equal(scratch.has(outside), false);
      });

      await t.test("a thread with no stored choice has the access of its last turn", async () => {
        await client.choose(sessionId, "mode", "read-only");
        await client.turn(sessionId, "hello");
        rmSync(scratch.path(".codex/dexly"), { recursive: true });
        await reopen(client, scratch, "resume", sessionId);
        assert.equal(await writes(), false);
      });

      await t.test("a stored choice that is damaged gives Read only, and deleting the session removes it", async () => {
        await client.choose(sessionId, "mode", "ask");
        assert.equal(await writes(), true);
        scratch.write(`.codex/dexly/choices/${sessionId}.json`, '{"format":1,"acc');
        await reopen(client, scratch, "resume", sessionId);
        await client.hears(({ title }) => /cannot be read/.test(title));
        assert.equal(await writes(), false);
        const { sessionId: other } = await client.open();
        await writes(other);
        await client.agent.request("session/delete", { sessionId: other });
        assert.deepEqual(readdirSync(scratch.path(".codex/dexly/choices")).toSorted(), [
          `${sessionId}.json`,
          `${sessionId}.notes.jsonl`,
        ]);
      });
    });

    test(`takes effect at once when it is narrower, on Codex ${version}`, { concurrency: 1 }, async (t) => {
      const { scratch, client, sessionId, turn } = await openEditor(t, version);
      const choose = (mode) => client.choose(sessionId, "mode", mode);

      await t.test("on a command that an earlier turn left running", async () => {
        const loop = writingLoop(scratch, "left");
        await choose("full-access");
        await turn(seq([{ sh: loop.command, yield: 250 }], [{ say: "started" }]));
        await loop.started();
        assert.equal(await loop.isWriting(), true);
        await choose("read-only");
        assert.equal(await loop.isWriting(), false);
        assert.match(client.take(sessionId).notices.join(), /narrowed the access/);
      });

      await t.test("on a command that has left its shell and its session", async () => {
        const loop = writingLoop(scratch, "detached");
        await choose("full-access");
        await turn(`@shell setsid nohup sh -c '${loop.command}' >/dev/null 2>&1 & sleep 0.2`);
        await loop.started();
        assert.equal(await loop.isWriting(), true);
        await choose("ask");
        assert.equal(await loop.isWriting(), false);
      });

      await t.test("on the running turn, while a prompt that waits behind it gets the new mode", async () => {
        const loop = writingLoop(scratch, "running");
        await choose("full-access");
        const running = turn(seq([{ sh: loop.command, yield: 30_000 }], [{ sh: `touch ${scratch.path("next")}` }]));
        await loop.started();
        const waiting = canWrite(scratch, turn);
        await choose("read-only");
        assert.equal(await loop.isWriting(), false);
        assert.equal((await running).stopReason, "cancelled");
        assert.equal(await waiting, false);
        assert.equal(scratch.has("next"), false);
      });

      await t.test("on what was allowed for the session", async () => {
        const file = scratch.path("escalated");
        await choose("ask");
        client.answer = pick("allow-session");
        await turn(`@escalate touch ${file}`);
        rmSync(file);
        client.answer = "reject_once";
        await turn(`@escalate touch ${file}`);
        rmSync(file);
        await choose("read-only");
        await turn(`@escalate touch ${file}`);
        assert.equal(scratch.has(file), false);
      });

      await t.test("a wider choice stops nothing", async () => {
        await choose("ask");
        await turn(seq([{ sh: "sleep 615", yield: 250 }], [{ say: "started" }]));
        await choose("full-access");
        await choose("ask");
        assert.notDeepEqual(scratch.running(/^sleep 615/), []);
      });
    });
  }
});

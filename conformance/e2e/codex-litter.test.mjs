// On real Codex: however a sandboxed command ends, the folders that its sandbox has made go with it, and no others.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { connectAcp } from "../rig/acp-client.mjs";
import { openThread, seq } from "../rig/codex.mjs";
import { codexHome, VERSIONS } from "../rig/editor.mjs";
import { startHost } from "../rig/link.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";

const DONE = [{ say: "Done" }];
const LONG = seq([{ sh: "sleep 61" }], DONE);
const OUTLASTING = seq([{ sh: "sleep 62", yield: 250 }], DONE);

/** The project has an empty `.agents` of the user's own. */
async function prepare(t, version) {
  const { scratch } = await codexHome(t);
  scratch.folder(join(scratch.workspace, ".agents"));
  const extra = scratch.folder(join(scratch.root, "extra"));
  const runs = (pattern) => scratch.running(pattern).length > 0;
  const hasLitter = () => readdirSync(scratch.workspace).includes(".git");
  const connect = () => connectAcp(scratch, codexBinary(version));
  async function begun() {
    await until(() => runs(/^sleep 61/), "the command");
    assert.ok(hasLitter(), "the sandbox makes its folders");
  }
  async function startCommand(client, sessionId) {
    sessionId ??= (await client.open({ additionalDirectories: [extra] })).sessionId;
    client.updates.length = 0;
    const ended = client.turn(sessionId, LONG).catch(() => {});
    await begun();
    await client.hears(({ sessionUpdate }) => sessionUpdate === "tool_call");
    return { sessionId, ended };
  }
  function assertClean() {
    assert.deepEqual(readdirSync(scratch.workspace), [".agents"]);
    assert.deepEqual(readdirSync(extra), []);
  }
  return { scratch, runs, hasLitter, connect, begun, startCommand, assertClean };
}

const stop = (client, sessionId) => client.agent.notify("session/cancel", { sessionId });

for (const version of VERSIONS) {
  describe(`Codex ${version}`, () => {
    test("a command that is ended within a running agent leaves no folder", async (t) => {
      const { scratch, connect, startCommand, assertClean } = await prepare(t, version);
      const client = await connect();
      const endings = {
        "a stop": (sessionId) => stop(client, sessionId),
        "a narrower mode": (sessionId) => client.choose(sessionId, "mode", "read-only"),
        "a close": (sessionId) => client.agent.request("session/close", { sessionId }),
        "a crash of Codex": () => process.kill(scratch.running(/codex app-server/)[0].pid, "SIGKILL"),
      };
      for (const [name, end] of Object.entries(endings)) {
        await t.test(name, async () => {
          const { sessionId, ended } = await startCommand(client);
          await end(sessionId);
          await ended;
          assertClean();
        });
      }
    });

    test("a command that ends with its server leaves no folder", async (t) => {
      const { scratch, connect, begun, startCommand, assertClean } = await prepare(t, version);
      const check = (name, run) =>
        t.test(name, async () => {
          await run();
          await scratch.assertNoProcesses(5000);
          assertClean();
        });
      for (const ending of ["the end of stdin", "SIGTERM", "SIGINT", "SIGKILL"]) {
        await check(`dexly acp, at ${ending}`, async () => {
          const client = await connect();
          await startCommand(client);
          if (ending.startsWith("SIG")) client.child.kill(ending);
          else await client.close();
        });
      }
      await check("dexly mcp", async () => {
        const mcp = await connectMcp(scratch, codexBinary(version));
        mcp.start({ prompt: LONG, sandbox: "workspace-write" }).catch(() => {});
        await begun();
        await mcp.client.close();
      });
      await check("dexly acp behind a port that closes", async () => {
        const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary(version) });
        const rpc = await host.connect("codex-acp");
        await rpc.call("initialize", { protocolVersion: 1 });
        const { sessionId } = await rpc.call("session/new", { cwd: scratch.workspace, mcpServers: [] });
        rpc.send({
          jsonrpc: "2.0",
          id: "long",
          method: "session/prompt",
          params: { sessionId, prompt: [{ type: "text", text: LONG }] },
        });
        await begun();
        await host.close();
      });
      await check("Codex itself behind a port that closes", async () => {
        const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary(version) });
        await (await openThread(await host.connect(), scratch.workspace)).start(LONG);
        await begun();
        await host.close();
      });
      await check("Codex itself behind a host that is killed", async () => {
        const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary(version) });
        await (await openThread(await host.connect(), scratch.workspace)).start(LONG);
        await begun();
        host.child.kill("SIGKILL");
      });
    });

    test("a stop spares an earlier command, and the folders stay until the last command has ended", async (t) => {
      const { runs, hasLitter, connect, startCommand, assertClean } = await prepare(t, version);
      const client = await connect();
      const { sessionId } = await client.open();
      await client.turn(sessionId, OUTLASTING);
      await until(() => runs(/^sleep 62/), "the earlier command");
      const { ended } = await startCommand(client, sessionId);
      await stop(client, sessionId);
      await ended;
      assert.ok(!runs(/^sleep 61/));
      assert.ok(runs(/^sleep 62/));
      assert.ok(hasLitter(), "they protect the project from the earlier command");

      const other = await connect();
      await startCommand(other);
      await client.close();
      assert.ok(!runs(/^sleep 62/));
      assert.ok(runs(/^sleep 61/));
      assert.ok(hasLitter(), "they protect the project from the other Codex's command");
      await other.close();
      assertClean();
    });

    test("a stop before Codex has reported the command leaves no folder", async (t) => {
      const { scratch, hasLitter, connect, assertClean } = await prepare(t, version);
      const client = await connect();
      const { sessionId } = await client.open();
      for (let round = 0; round < 3; round++) {
        const ended = client.turn(sessionId, LONG);
        await until(hasLitter, "the sandbox");
        await stop(client, sessionId);
        await ended;
        await until(() => scratch.running(/sleep 61/).length === 0, "the command's end");
        assertClean();
      }
    });
  });
}

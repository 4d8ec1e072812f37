// What the panel asks a connected port: the agent's running commands, a chat's folder, and the fate of its messages.
import assert from "node:assert/strict";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call, initialize, openSession, scriptOpenCode } from "../rig/acp.mjs";
import { scriptCodexModel, seq } from "../rig/codex.mjs";
import { VERSIONS } from "../rig/editor.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary, root } from "../rig/paths.mjs";
import { NODE_PATH, Scratch, until } from "../rig/scratch.mjs";

const MCP_SERVER = {
  name: "greeter",
  command: process.execPath,
  args: [join(root, "conformance/rig/mcp-server.mjs")],
  env: [],
};
/** It writes its port to the file in its argument. It notes a SIGTERM, and runs on. */
const SERVER = `
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
const file = process.argv[2];
process.on("SIGTERM", () => writeFileSync(file + ".terminated", ""));
const server = createServer((_request, response) => response.setHeader("connection", "close").end("served"));
server.listen(0, "127.0.0.1", () => writeFileSync(file, String(server.address().port)));
`;

const commands = async (host) => (await host.request("host/commands")).commands;
const labels = async (host) => (await commands(host)).map(({ command }) => command);
const codexRuns = (command) => seq([{ sh: command, yield: 250 }], [{ say: "Done" }]);

/** An agent also runs short commands of its own, such as one that reads the user's shell settings. */
async function assertListed(host, expected) {
  await until(async () => String(await labels(host)) === String(expected), "the list").catch(() => {});
  assert.deepEqual(await labels(host), expected);
}

async function stop(host, label) {
  const { id } = (await commands(host)).find(({ command }) => command === label);
  assert.equal((await host.request("host/stop-command", { id })).stopped, true);
  return id;
}

/** Returns a function that fetches the server's page. */
async function serverAt(scratch, name) {
  const file = join(scratch.workspace, name);
  const port = await until(() => scratch.has(file) && scratch.read(file), "the server's port");
  return async () => (await fetch(`http://127.0.0.1:${port}`)).text();
}

const isRefused = (error) => error.cause.code === "ECONNREFUSED";

for (const version of VERSIONS) {
  test(`Codex ${version}: commands that outlast their turns`, async (t) => {
    const scratch = new Scratch(t);
    await scriptCodexModel(scratch);
    const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary(version), PATH: NODE_PATH });
    const rpc = await host.connect("codex-acp");
    await initialize(rpc);
    const { sessionId, turn } = await openSession(rpc, scratch.workspace, { mcpServers: [MCP_SERVER] });

    await t.test("an agent with only an MCP server lists nothing", async () => {
      await until(() => scratch.running(/mcp-server/).length > 0, "the MCP server");
      await assertListed(host, []);
    });

    await t.test("one in the sandbox is listed once, and its stop leaves no folder", async () => {
      for (const command of ["sleep 61", "trap '' TERM; sleep 62 | cat"]) {
        await turn(codexRuns(command));
        await until(() => scratch.running(/^sleep 6/).length > 0, "the command");
        await assertListed(host, [command]);
        assert.ok(readdirSync(scratch.workspace).includes(".git"), "the sandbox makes its folders");
        await stop(host, command);
        assert.deepEqual(scratch.running(/sleep 6/), []);
        assert.deepEqual(readdirSync(scratch.workspace), []);
      }
    });

    await t.test("a stop frees one server's port, and leaves a detached server running", async () => {
      scratch.write(join(scratch.workspace, "server.mjs"), SERVER);
      await rpc.call("session/set_mode", { sessionId, modeId: "full-access" });
      await turn(codexRuns("node server.mjs first"));
      const first = await serverAt(scratch, "first");
      await turn(codexRuns("setsid node server.mjs second >/dev/null 2>&1 & sleep 0.2"));
      const second = await serverAt(scratch, "second");
      await assertListed(host, ["node server.mjs first", "node server.mjs second"]);
      assert.equal(await first(), "served");

      await stop(host, "node server.mjs first");
      await assert.rejects(first, isRefused);
      assert.equal(await second(), "served");
      await stop(host, "node server.mjs second");
      await assert.rejects(second, isRefused);
    });

    await t.test("the agent and its MCP server go on", async () => {
      assert.equal((await turn("@reply 2")).text, "word0 word1 ");
      assert.equal(scratch.running(/mcp-server/).length, 1);
    });
    await host.close();
  });
}

test("OpenCode: a server that outlasts its turn", async (t) => {
  const scratch = new Scratch(t);
  const { env } = await scriptOpenCode(scratch, { lsp: { mine: { command: ["sleep", "63"], extensions: [".mine"] } } });
  const host = startHost(scratch, { ...env, PATH: NODE_PATH });
  await t.test("with no agent the list is empty", async () => assert.deepEqual(await commands(host), []));
  const rpc = await host.connect("opencode");
  await initialize(rpc);
  const { turn } = await openSession(rpc, scratch.workspace, { mcpServers: [MCP_SERVER] });

  await t.test("an MCP server and a language server are not listed", async () => {
    await turn(call("read", { filePath: scratch.write(join(scratch.workspace, "a.mine"), "text") }));
    await until(() => scratch.running(/mcp-server|^sleep 63/).length === 2, "both servers");
    await assertListed(host, []);
  });

  scratch.write(join(scratch.workspace, "server.mjs"), SERVER);
  scratch.write(join(scratch.workspace, "package.json"), { scripts: { dev: "node server.mjs port" } });
  await turn(call("bash", { command: "nohup npm run dev >/dev/null 2>&1 &", description: "Serve" }));
  const page = await serverAt(scratch, "port");

  await t.test("it is listed once, under one id", async () => {
    await assertListed(host, ["npm run dev"]);
    assert.deepEqual(await commands(host), await commands(host));
  });

  await t.test("a process's id names no command", async () => {
    await host.request("host/stop-command", { id: String(scratch.running(/^node server/)[0].pid) });
    assert.equal(await page(), "served");
  });

  await t.test("it is asked to end, then killed, and a second stop succeeds too", async () => {
    const id = await stop(host, "npm run dev");
    assert.ok(scratch.has(join(scratch.workspace, "port.terminated")));
    await assert.rejects(page, isRefused);
    assert.deepEqual(await commands(host), []);
    assert.equal((await host.request("host/stop-command", { id })).stopped, true);
  });

  await t.test("the agent takes another prompt", async () => assert.equal((await turn("SAY again")).text, "again"));
  await host.close();
});

test("Codex over ACP, on a connected port", async (t) => {
  const scratch = new Scratch(t);
  await scriptCodexModel(scratch);
  const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary() });
  const file = scratch.write("file", "");
  symlinkSync("loop", scratch.path("loop"));
  const folderError = async (path) => (await host.ask("host/folder", { path })).code;
  let rpc;
  for (const profile of ["code", "web-readonly"]) {
    rpc = await host.connect("codex-acp", profile);
    await t.test(`${profile}: a missing folder is told from one that cannot be looked at`, async () => {
      assert.equal((await host.request("host/folder", { path: scratch.workspace })).path, scratch.workspace);
      assert.equal(await folderError(scratch.path("gone")), "invalid_request");
      assert.equal(await folderError(file), "invalid_request");
      assert.equal(await folderError(join(file, "below")), "invalid_request");
      assert.equal(await folderError(scratch.path("loop")), "folder_unreadable");
    });
  }

  await initialize(rpc);
  const { sessionId } = await openSession(rpc, scratch.workspace);
  const send = (method, text, messageId) =>
    rpc.ask(method, { sessionId, prompt: [{ type: "text", text }], _meta: { dexly: { messageId } } });
  const deliveryOf = async (messageId) => {
    const { params } = await rpc.next(
      (message) => message.params?.update?._meta?.dexly?.delivery?.messageId === messageId,
    );
    return params.update._meta.dexly.delivery;
  };

  await t.test("web-readonly: a prompt and a steering message are reported as delivered", async () => {
    const answer = send("session/prompt", "@slow 10 100", "prompt");
    assert.equal((await deliveryOf("prompt")).delivered, true);
    await send("_session/steering", "@reply 1", "steer");
    assert.equal((await deliveryOf("steer")).delivered, true);
    assert.equal((await answer).result._meta.dexly.delivered, true);
  });

  await t.test("web-readonly: a failed turn's error says that its prompt was delivered", async () => {
    assert.equal((await send("session/prompt", "@fail 400", "failed")).error.data.dexly.delivered, true);
  });

  await t.test("web-readonly: the deliveries are listed only while the session is open", async () => {
    const { deliveries } = await rpc.call("_dexly/deliveries", { sessionId });
    assert.deepEqual(deliveries.map(({ messageId }) => messageId).toSorted(), ["failed", "prompt", "steer"]);
    await rpc.call("session/close", { sessionId });
    assert.match((await rpc.ask("_dexly/deliveries", { sessionId })).error.message, /not open on this port/);
  });
  await host.close();
});

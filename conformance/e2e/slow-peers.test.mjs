// Agents that hang when they are asked about themselves, and clients that do not read.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { installFakeCursor } from "../rig/fake-agent.mjs";
import { startHost } from "../rig/link.mjs";
import { dexly } from "../rig/paths.mjs";
import { BARE_PATH, memoryKiB, Scratch, until } from "../rig/scratch.mjs";

test("a hanging --version or status holds up nothing else, is waited for once, and is not called absent", async (t) => {
  const scratch = new Scratch(t);
  scratch.script("bin/opencode", `echo asked >> "$HOME/probes"; exec sleep 600`);
  installFakeCursor(scratch);
  scratch.write("status", "hang");
  const codex = scratch.script("codex", `[ "$1" = --version ] && { echo 9.9.9; exit; }; exec cat`);
  const env = { PATH: `${scratch.path("bin")}:${BARE_PATH}`, DEXLY_COMPANION_CODEX_PATH: codex };
  const host = startHost(scratch, env);
  const isHanging = () => scratch.processes().some(({ command }) => command === "sleep 600");
  const healths = Promise.all([1, 2, 3].map(() => host.request("host/health")));
  await until(isHanging, "the probe");

  const rpc = await host.connect("codex");
  rpc.send({ method: "ping" });
  await rpc.nextOf("ping");
  assert.ok(isHanging());
  assert.partialDeepStrictEqual(host.connected.agents[1], { id: "opencode", installed: true });

  const later = async () => startHost(scratch, env).request("host/health");
  for (const { agents } of [...(await healths), await later()]) {
    assert.partialDeepStrictEqual(agents[1], { id: "opencode", installed: true, available: true, version: null });
    assert.match(agents[1].reason, /version is not known/);
    assert.partialDeepStrictEqual(agents[3], { id: "cursor", available: true, authenticationStatus: "unknown" });
  }
  assert.equal(scratch.read("probes"), "asked\n");

  // A connect asks its own agent again, while the running one goes on.
  const connecting = host.ask("host/connect", { agentId: "opencode" });
  await until(isHanging, "the second probe");
  rpc.send({ method: "ping" });
  await rpc.nextOf("ping");
  assert.ok(isHanging());
  assert.equal((await connecting).code, "agent_start_failed");
  assert.equal((await host.request("host/health")).connectedAgentId, "codex");
});

test("health after a sign-in is not answered by a slow round of questions from before it", async (t) => {
  const scratch = new Scratch(t);
  scratch.script("bin/opencode", `touch "$HOME/asked"; until [ -e "$HOME/go" ]; do sleep 0.02; done; echo 1.0.0`);
  installFakeCursor(scratch);
  const host = startHost(scratch, { PATH: `${scratch.path("bin")}:${BARE_PATH}` });
  const before = host.describe("cursor");
  await until(() => scratch.has("asked"), "the probe");
  await until(() => !scratch.processes().some(({ command }) => command.includes("cursor")), "Cursor's answers");
  scratch.write("login-outcome", "ok");
  await host.request("host/authenticate-agent", { agentId: "cursor" });
  const after = host.describe("cursor");
  await host.ask("host/disconnect");
  scratch.write("go", "");
  await before;
  assert.equal((await after).authenticationStatus, "authenticated");
});

test("traffic that waits for a slow connect is held back, whatever part of it is large", async (t) => {
  const scratch = new Scratch(t);
  scratch.script("bin/opencode", "exec sleep 600");
  const host = startHost(scratch, { PATH: `${scratch.path("bin")}:${BARE_PATH}` });
  host.send({ kind: "host/connect", requestId: "1", params: { agentId: "opencode" } });
  const message = { kind: "agent/jsonrpc", agentId: "opencode", requestId: "x".repeat(65_000), payload: {} };
  for (let n = 0; n < 500; n++) host.send(message);
  await sleep(2000);
  assert.ok(host.child.stdin.writableLength > 0);
});

for (const [server, handshake, request] of [
  ["acp", { protocolVersion: 1 }, { method: "initialize", params: { protocolVersion: 1 } }],
  [
    "mcp",
    { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "0" } },
    { method: "tools/list" },
  ],
]) {
  test(`dexly ${server} holds back 20,000 requests from a client that does not read, then answers them all`, async (t) => {
    const child = new Scratch(t).spawn(dexly, [server]);
    const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    send({ id: 0, method: "initialize", params: handshake });
    send({ method: "notifications/initialized" });
    for (let id = 1; id <= 20_000; id++) send({ id, ...request });
    await sleep(1000);
    assert.ok(child.stdin.writableLength > 0);
    const answered = new Set();
    createInterface(child.stdout).on("line", (line) => JSON.parse(line).result && answered.add(JSON.parse(line).id));
    await until(() => answered.size === 20_001, "every answer", 120_000);
    const peak = memoryKiB(child.pid, "VmHWM");
    t.diagnostic(`peak memory ${peak} KiB`);
    assert.ok(peak < 24 * 1024);
  });
}

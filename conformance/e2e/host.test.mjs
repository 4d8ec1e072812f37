// The host's requests and errors, against the real binary.
import assert from "node:assert/strict";
import { test } from "node:test";
import { hostWithShellAgent } from "../rig/fake-agent.mjs";
import { envelope, startHost } from "../rig/link.mjs";
import { pins } from "../rig/paths.mjs";
import { Scratch } from "../rig/scratch.mjs";

const installCommand = `npm install -g @openai/codex@${pins.codex.version}`;

test("health succeeds with no agent, and connecting names the fix", async (t) => {
  const scratch = new Scratch(t);
  const host = startHost(scratch, { PATH: scratch.folder("empty") });
  const health = await host.request("host/health");
  assert.partialDeepStrictEqual(health, {
    ready: false,
    codexInstalled: false,
    codexVersion: null,
    agentProtocolVersion: 3,
    connectedAgentId: null,
  });
  assert.equal(health.hostVersion, (await scratch.dexly(["version"])).trim());
  assert.equal(health.agents[0].installCommand, installCommand);
  const error = await host.ask("host/connect");
  assert.partialDeepStrictEqual(error, {
    kind: "host/error",
    action: "host/connect",
    code: "agent_not_found",
    fatal: false,
  });
  assert.ok(error.message.includes(installCommand));
});

test("the pinned Codex and newer ones connect; an older one is refused", async (t) => {
  const scratch = new Scratch(t);
  const host = startHost(scratch, { PATH: scratch.folder("bin") });
  for (const [version, connects] of [
    ["0.99.0", false],
    [`${pins.codex.version}-alpha.1`, false],
    [pins.codex.version, true],
    ["1.0.0", true],
  ]) {
    scratch.script("bin/codex", `[ "$1" = --version ] && echo "codex-cli ${version}" || read line`);
    assert.partialDeepStrictEqual(await host.describe("codex"), {
      installed: true,
      version,
      compatible: connects,
      available: connects,
    });
    const reply = await host.ask("host/connect");
    assert.equal(reply.code, connects ? undefined : "agent_incompatible");
    assert.ok(connects || reply.message.includes(installCommand));
    await host.request("host/disconnect");
  }
});

test("a bad frame gets a non-fatal error and the port lives on", async (t) => {
  const host = hostWithShellAgent(new Scratch(t), "exec cat");
  const cases = [
    ["", "invalid_frame"],
    ["{", "invalid_frame"],
    ["[]", "invalid_frame"],
    [Buffer.from([0xff, 0xfe]), "invalid_frame"],
    [{ kind: 7, requestId: "a" }, "invalid_frame", { requestId: "a" }],
    [{ kind: "host/dance", requestId: "a" }, "unknown_kind", { action: "host/dance", requestId: "a" }],
    [{ kind: "x".repeat(2e6), requestId: "y".repeat(2e6) }, "unknown_kind", { action: null, requestId: null }],
    [{ kind: "host/health" }, "invalid_request", { action: "host/health", requestId: null }, /requestId/],
    [{ kind: "host/health", requestId: "" }, "invalid_request"],
    [
      { kind: "host/connect", requestId: "a", params: { agentId: "../x" } },
      "invalid_request",
      { requestId: "a" },
      /params\/agentId/,
    ],
    [{ kind: "host/connect", requestId: "a", params: { profile: "web-readonly" } }, "unsupported"],
    [{ kind: "host/update", requestId: "a", params: { distTag: "nightly" } }, "invalid_request", {}, /distTag/],
    [
      { kind: "host/update", requestId: "a", params: { distTag: "beta", version: "file:/tmp/x" } },
      "invalid_request",
      {},
      /exact version/,
    ],
    [
      { kind: "host/update", requestId: "a", params: { distTag: "beta", version: "^2.0.0" } },
      "invalid_request",
      {},
      /exact version/,
    ],
    [
      { kind: "host/update", requestId: "a", params: { distTag: "beta", version: null } },
      "update_failed",
      {},
      /dexly install/,
    ],
    [{ kind: "codex/jsonrpc" }, "invalid_request", { action: null, requestId: null }, /payload/],
    [{ kind: "agent/jsonrpc", payload: {} }, "invalid_request", {}, /agentId/],
    [{ kind: "codex/jsonrpc", payload: { id: 1, method: "m" } }, "not_connected"],
  ];
  for (const [message, code, fields, words = /./] of cases) {
    host.send(message);
    const error = await host.next();
    assert.partialDeepStrictEqual(error, { kind: "host/error", code, fatal: false, ...fields });
    assert.match(error.message, words);
  }
  host.send({ kind: "host/health", requestId: "last", params: null, unknown: "\ud83d" });
  assert.equal((await host.next()).result.ready, true);
});

test("Codex is answered in the family that it was addressed in", async (t) => {
  const host = hostWithShellAgent(new Scratch(t), "exec cat");
  await host.request("host/connect");
  for (const address of [{ kind: "codex/jsonrpc" }, { kind: "agent/jsonrpc", agentId: "codex" }]) {
    for (const text of ["small", 'é😀"'.repeat(200_000)]) {
      const message = { ...address, payload: { id: 1, method: "m", persistExtendedHistory: true, text } };
      host.send(message);
      assert.deepEqual(await host.next(), message);
    }
  }
  assert.ok(host.fragments > 0);
});

test("a port owns one agent process", async (t) => {
  const scratch = new Scratch(t);
  const host = hostWithShellAgent(scratch, "exec cat");
  const agents = () => scratch.processes().filter(({ command }) => command === "cat");
  const rpc = await host.connect();
  rpc.send({ method: "ping" });
  await rpc.next();
  const [first] = agents();
  assert.equal((await host.request("host/connect")).connectedAgentId, "codex");
  assert.equal((await host.ask("host/connect", { profile: "web-readonly" })).code, "unsupported");
  assert.deepEqual(agents(), [first]);
  assert.deepEqual(await host.request("host/disconnect"), { disconnected: true });
  assert.deepEqual(agents(), []);
  assert.equal((await host.request("host/health")).connectedAgentId, null);
});

test("frames sent in a row, just before the port closes, are all handled", async (t) => {
  const host = hostWithShellAgent(new Scratch(t), "exec cat");
  host.send({ kind: "host/connect", requestId: "1" });
  host.send(envelope("codex", { method: "last" }));
  await host.close();
  assert.equal((await host.next()).result.connected, true);
  assert.equal((await host.next()).payload.method, "last");
});

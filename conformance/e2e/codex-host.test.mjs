// The host with real Codex: starts, stops and limits.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openThread, scriptCodexModel } from "../rig/codex.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary } from "../rig/paths.mjs";
import { memoryKiB, Scratch, until } from "../rig/scratch.mjs";

test("ports that start Codex at once on a new Codex home all get it", async (t) => {
  for (let round = 0; round < 3; round++) {
    const scratch = new Scratch(t);
    await scriptCodexModel(scratch);
    const hosts = [1, 2, 3, 4].map(() => startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary() }));
    const start = async (host) => openThread(await host.connect(), scratch.workspace).then(() => "started");
    const outcome = (host) => Promise.race([start(host), host.next(({ fatal }) => fatal)]);
    assert.deepEqual(await Promise.all(hosts.map(outcome)), Array(4).fill("started"));
    await Promise.all(hosts.map((host) => host.close()));
  }
});

test("a command of Codex's ends when the host is killed outright", async (t) => {
  const scratch = new Scratch(t);
  await scriptCodexModel(scratch);
  const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary() });
  const thread = await openThread(await host.connect(), scratch.workspace, {
    sandbox: "danger-full-access",
    approvalPolicy: "never",
  });
  await thread.start("@shell setsid sleep 20 & sleep 21");
  await until(() => scratch.processes().some(({ command }) => command === "sleep 20"), "the command");
  host.child.kill("SIGKILL");
  await scratch.assertNoProcesses(5000);
});

test("real Codex reads the deepest message that is relayed, and a deeper one is answered", async (t) => {
  const scratch = new Scratch(t);
  await scriptCodexModel(scratch);
  const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary() });
  const rpc = await host.connect();
  await openThread(rpc, scratch.workspace);
  const nested = (depth) => ({ extra: JSON.parse("[".repeat(depth - 2) + "]".repeat(depth - 2)) });
  assert.ok((await rpc.call("model/list", nested(127))).data.length > 0);
  assert.match((await rpc.ask("model/list", nested(128))).error.message, /nests more than 127/);
  assert.equal((await host.next()).code, "message_too_large");
});

test("200 cycles on real Codex leave no process and no growth", async (t) => {
  const scratch = new Scratch(t);
  await scriptCodexModel(scratch);
  const env = { DEXLY_COMPANION_CODEX_PATH: codexBinary() };
  const host = startHost(scratch, env);
  const measure = () => ["fd", "task"].map((folder) => readdirSync(`/proc/${host.child.pid}/${folder}`).length);
  let early;
  for (let cycle = 0; cycle < 200; cycle++) {
    // Most cycles reuse one host, where a leak would add up. The rest close a port of their own.
    const link = cycle % 4 === 3 ? startHost(scratch, env) : host;
    const rpc = await link.connect();
    if (cycle % 9 === 0) {
      const thread = await openThread(rpc, scratch.workspace, {
        sandbox: "danger-full-access",
        approvalPolicy: "never",
      });
      await thread.start("@shell setsid sleep 601 & sleep 602");
      await until(() => scratch.processes().some(({ command }) => command === "sleep 601"), "the command");
    } else if (cycle % 2) {
      await rpc.call("initialize", { clientInfo: { name: "dexly", version: "0" } });
    }
    await (link === host ? link.request("host/disconnect") : link.close());
    assert.deepEqual(
      scratch.processes().map(({ pid }) => pid),
      [host.child.pid],
      `cycle ${cycle}`,
    );
    if (cycle === 40) early = await sleep(200).then(() => ({ counts: measure(), memory: memoryKiB(host.child.pid) }));
  }
  await until(() => measure().join() === early.counts.join(), "descriptors and threads to settle");
  const memory = memoryKiB(host.child.pid);
  t.diagnostic(
    `descriptors and threads ${early.counts}; memory ${early.memory} KiB at cycle 40, ${memory} KiB at cycle 200`,
  );
  assert.ok(memory - early.memory < 768);
});

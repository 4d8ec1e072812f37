// Crashes, stops and the log.
import assert from "node:assert/strict";
import { readdirSync, readlinkSync, statSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { hostWithShellAgent } from "../rig/fake-agent.mjs";
import { startHost } from "../rig/link.mjs";
import { dexly } from "../rig/paths.mjs";
import { isAlive, memoryKiB, Scratch, until } from "../rig/scratch.mjs";

/** Deadlines that the browser sets, not speed goals. */
async function within(limitMs, work) {
  const started = performance.now();
  const result = await work();
  assert.ok(performance.now() - started < limitMs, `took ${performance.now() - started} ms`);
  return result;
}

/** Ignores SIGTERM and the end of input, and has descendants in other sessions: one orphaned, one with no environment. */
const STUBBORN = `
  trap '' TERM
  setsid sleep 600 & first=$!
  orphan=$(setsid sleep 600 >/dev/null & echo $!)
  bare=$(env -i setsid sleep 600 >/dev/null & echo $!)
  echo "{\\"pids\\":[$$,$first,$orphan,$bare]}"`;

for (const agentId of ["codex", "opencode"]) {
  test(`${agentId}: a crash follows the last messages, though a grandchild holds the pipes`, async (t) => {
    const scratch = new Scratch(t);
    const host = hostWithShellAgent(
      scratch,
      `
      (trap '' TERM; exec setsid sleep 600) &
      read line; seq 2000 | sed 's/.*/{"n":&}/'; printf '{"n":"last"}'; echo boom >&2; exit 3`,
    );
    await host.request("host/connect", { agentId });
    host.send({ kind: "agent/jsonrpc", agentId, payload: {} });
    const error = await within(1000, () => host.next(({ kind }) => kind === "host/error"));
    assert.partialDeepStrictEqual(error, {
      code: "agent_exited",
      fatal: true,
      requestId: null,
      details: { agentId, exitCode: 3, stderr: "boom\n" },
    });
    assert.deepEqual([host.unread.length, host.unread.at(-1).payload], [2001, { n: "last" }]);
    assert.equal(scratch.processes().length, 1);
    assert.equal((await host.request("host/health")).connectedAgentId, null);
    const again = await host.connect(agentId);
    again.send({});
    assert.equal((await again.next()).n, 1);
  });
}

test("an agent that dies at once, dies by a signal or closes a pipe is reported after the connect result", async (t) => {
  for (const [body, details] of [
    ["exit 0", { exitCode: 0 }],
    ["kill -9 $$", { exitCode: null, signal: 9 }],
    ["exec sleep 600 >&-", { signal: 15 }],
  ]) {
    const host = hostWithShellAgent(new Scratch(t), body);
    host.send({ kind: "host/connect", requestId: "1" });
    assert.equal((await host.next()).kind, "host/result");
    assert.partialDeepStrictEqual(await host.next(), { code: "agent_exited", details });
  }
});

test("stderr is drained, and its tail is plain and redacted", async (t) => {
  const host = hostWithShellAgent(
    new Scratch(t),
    String.raw`
    yes 'noise noise noise' | head -c 50000000 >&2
    printf '\n\033[31mERROR\033[0m key sk-abcdefgh' >&2; sleep 0.1; printf 'ijklmnopqrstuv for me@example.com\n' >&2
    echo "at https://me:hunter2@example.com/ with $MY_TOKEN" >&2; exit 1`,
    { MY_TOKEN: "plain-looking" },
  );
  await host.connect();
  const { stderr } = (await host.next()).details;
  assert.ok(
    stderr.endsWith("\nERROR key [redacted] for [redacted]\nat https://[redacted]example.com/ with [redacted]\n"),
    stderr.slice(-200),
  );
  assert.equal(Buffer.byteLength(stderr), 64 * 1024);
  assert.ok(memoryKiB(host.child.pid, "VmHWM") < 24 * 1024);
});

for (const cause of ["close", "SIGTERM", "SIGINT", "SIGHUP"]) {
  for (const isJammed of [false, true]) {
    test(`${cause} stops every descendant in time${isJammed ? ", with both directions jammed" : ""}`, async (t) => {
      const host = hostWithShellAgent(new Scratch(t), `${STUBBORN}; ${isJammed ? `sleep 0.1; yes '{"n":1}'` : "wait"}`);
      const rpc = await host.connect();
      const { pids } = await rpc.next();
      assert.ok(pids.every(isAlive));
      if (isJammed) {
        host.child.stdout.pause();
        for (let n = 0; n < 100; n++) rpc.send({ pad: "x".repeat(100_000) });
        await sleep(300);
      }
      if (cause === "close") host.child.stdin.destroy();
      else host.child.kill(cause);
      assert.deepEqual(await within(1500, () => host.child.exited), [0, null]);
      assert.deepEqual(pids.filter(isAlive), []);
      host.child.stdout.destroy();
    });
  }
}

test("an agent is drained while it stops, so it ends by itself even if the browser does not read", async (t) => {
  const scratch = new Scratch(t);
  const host = hostWithShellAgent(scratch, `cat >/dev/null; yes '{"n":1}' | head -c 3000000; touch "$HOME/finished"`);
  await host.connect();
  host.child.stdout.pause();
  await host.close();
  host.child.stdout.destroy();
  assert.ok(scratch.has("finished"));
});

test("an agent is asked to terminate before it is killed, and all but Codex when the host is killed", async (t) => {
  const close = (host) => host.close();
  const kill = (host) => host.child.kill("SIGKILL");
  for (const [agentId, end, isAsked] of [
    ["codex", close, true],
    ["opencode", close, true],
    ["opencode", kill, true],
    // A Codex that ends in order kills its sandboxes, which then leave their folders in the project.
    ["codex", kill, false],
  ]) {
    const scratch = new Scratch(t);
    const host = hostWithShellAgent(
      scratch,
      `trap ': > "$HOME/asked"; exit' TERM; echo {}; while :; do sleep 0.02; done`,
    );
    await (await host.connect(agentId)).next();
    await end(host);
    await scratch.assertNoProcesses();
    assert.equal(scratch.has("asked"), isAsked, `${agentId}, ${end.name}`);
  }
});

test("nothing is left when the host is killed outright", async (t) => {
  const host = hostWithShellAgent(new Scratch(t), `${STUBBORN}; wait`);
  const { pids } = await (await host.connect()).next();
  assert.ok(pids.every(isAlive));
  host.child.kill("SIGKILL");
  await until(() => !pids.some(isAlive), "every descendant to end", 5000);
});

test("what a wrapper script started before it became the host is left alone", async (t) => {
  const scratch = new Scratch(t);
  const starts = ["", "setsid"].map((how) => `${how} sleep 20 >/dev/null 2>&1 & echo $! >> "$HOME/pids"`);
  const wrapper = scratch.script("wrapper", `${starts.join("\n")}\nsleep 0.2; exec "${dexly}" host`);
  await scratch.dexly(["agent", "add", "mine", "--", "cat"]);
  const host = startHost(scratch, {}, wrapper);
  await host.connect("mine");
  await host.close();
  const alive = scratch.read("pids").trim().split("\n").map(Number).filter(isAlive);
  for (const pid of alive) process.kill(pid);
  assert.equal(alive.length, 2);
});

test("an agent starts in our work folder, without the port's pipes", async (t) => {
  const scratch = new Scratch(t);
  const host = hostWithShellAgent(scratch, `echo "{\\"pid\\":$$}"; exec cat`);
  const { pid } = await (await host.connect()).next();
  assert.equal(readlinkSync(`/proc/${pid}/cwd`), `${scratch.data}/work`);
  const port = [0, 1].map((fd) => readlinkSync(`/proc/${host.child.pid}/fd/${fd}`));
  await until(() => scratch.processes().some(({ command }) => command === "cat"), "the agent");
  assert.ok(readdirSync(`/proc/${pid}/fd`).every((fd) => !port.includes(readlinkSync(`/proc/${pid}/fd/${fd}`))));
});

test("the log is private, bounded and free of payloads, and failing to write it stops nothing", async (t) => {
  const scratch = new Scratch(t);
  const host = hostWithShellAgent(scratch, "read line; echo $line; echo $line >&2; exit 1");
  for (let n = 0; n < 12_000; n++) host.send({ kind: "PAYLOAD" });
  (await host.connect()).send({ text: "PAYLOAD" });
  await host.next(({ fatal }) => fatal);
  await host.close();
  const files = readdirSync(`${scratch.data}/logs`).map((name) => `${scratch.data}/logs/${name}`);
  assert.deepEqual(
    files.map((file) => [statSync(file).mode & 0o777, statSync(file).size < 130 * 1024]),
    [
      [0o600, true],
      [0o600, true],
    ],
  );
  const log = files
    .toReversed()
    .map((file) => scratch.read(file))
    .join("");
  assert.match(log, /agent codex started[^]*exited by itself: exit status: 1[^]*host stopped: port closed/);
  assert.doesNotMatch(log, /PAYLOAD/);

  const homeless = hostWithShellAgent(scratch, "exec cat", { DEXLY_COMPANION_HOME: "/dev/null/nowhere" });
  const rpc = await homeless.connect();
  rpc.send({ method: "ping" });
  await rpc.nextOf("ping");
});

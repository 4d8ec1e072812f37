// What agents and browsers do to a relay: dirt, size and pressure.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { hostWithNodeAgent, hostWithShellAgent } from "../rig/fake-agent.mjs";
import { envelope, frame } from "../rig/link.mjs";
import { memoryKiB, Scratch, until } from "../rig/scratch.mjs";

const MIB = 1024 * 1024;
const peakMiB = (host) => memoryKiB(host.child.pid, "VmHWM") / 1024;
const filler = (bytes) => `head -c ${bytes} /dev/zero | tr '\\0' x`;

function seeded(seed) {
  return (below) => ((seed = (Math.imul(seed, 1103515245) + 12345) >>> 0), Math.floor((seed / 2 ** 32) * below));
}

for (const agentId of ["codex", "opencode"]) {
  test(`${agentId}: every message in dirty output arrives`, async (t) => {
    const host = hostWithNodeAgent(
      new Scratch(t),
      String.raw`
      const dirt = Buffer.concat([
        Buffer.from('starting\n\n\x1b]0;title\x07\x1b[32m{"n":1}\x1b[0m\r\nsent {"n":0}\n{"n":\n42\n{"n":2,"t":"😀"}\r\n{"n":3,"t":"'),
        Buffer.from([0xff]), Buffer.from('"}\n'), Buffer.from([0xc3, 0x0a]), Buffer.from('{"n":4}\n')]);
      for (const byte of dirt) await write(Buffer.from([byte])).then(() => sleep(1));
      process.stdin.resume();`,
    );
    const rpc = await host.connect(agentId);
    await rpc.next(({ n }) => n === 4);
    assert.deepEqual(rpc.unread, [{ n: 1 }, { n: 2, t: "😀" }, { n: 3, t: "\ufffd" }]);
    assert.deepEqual(host.unread, []);
  });

  test(`${agentId}: text from web pages reaches the agent as one readable line`, async (t) => {
    const host = hostWithNodeAgent(
      new Scratch(t),
      "for await (const line of lines()) await write(JSON.stringify({ got: JSON.parse(line) }) + '\\n');",
    );
    const rpc = await host.connect(agentId);
    host.send(
      JSON.stringify(envelope(agentId, { text: "a\ud83d\u2028b\n\0😀", "\ude00": 1e21 }), null, 2).replaceAll(
        "\n",
        "\r\n",
      ),
    );
    assert.deepEqual((await rpc.next()).got, { text: "a\ufffd\u2028b\n\0😀", "\ufffd": 1e21 });
  });

  test(`${agentId}: random traffic, splits and stalls lose and reorder nothing`, async (t) => {
    for (const seed of [1, 2, 3]) {
      const random = seeded(seed);
      const host = hostWithNodeAgent(
        new Scratch(t),
        `
        const random = (${seeded})(${seed});
        for await (let bytes of process.stdin) while (bytes.length) {
          const size = 1 + random(random(4) ? 70000 : 5);
          await write(bytes.subarray(0, size));
          bytes = bytes.subarray(size);
          if (!random(40)) await sleep(random(30));
        }`,
      );
      const rpc = await host.connect(agentId);
      const text = () =>
        ["a", "é", "😀", '"', "\\", "\n\u2028"][random(6)].repeat(random(20) ? random(300) : random(900_000));
      const sent = Array.from({ length: 200 }, (_, id) => ({ id, method: "m", params: [text(), text()] }));
      let stream = Buffer.concat(sent.map((payload) => frame(envelope(agentId, payload))));
      while (stream.length) {
        const size = 1 + random(random(4) ? 200_000 : 6);
        host.child.stdin.write(stream.subarray(0, size));
        stream = stream.subarray(size);
        if (!random(10)) host.child.stdout[random(2) ? "pause" : "resume"]();
        await sleep(random(3));
      }
      host.child.stdout.resume();
      for (const payload of sent) assert.deepEqual(await rpc.next(), payload, `seed ${seed}`);
      await host.close();
    }
  });
}

test("256 MiB from the agent arrives, and its memory is given back", async (t) => {
  const size = 256 * MIB - '{"id":1,"result":""}'.length;
  const host = hostWithShellAgent(new Scratch(t), `printf '{"id":1,"result":"'; ${filler(size)}; echo '"}'; exec cat`);
  const rpc = await host.connect();
  assert.equal((await rpc.next()).result.length, size);
  assert.ok(peakMiB(host) < 256 + 24);
  await until(() => memoryKiB(host.child.pid) < 24 * 1024, "memory to be given back");
});

test("a larger response or request from the agent fails alone, in bounded memory, and is answered", async (t) => {
  const host = hostWithShellAgent(
    new Scratch(t),
    `
    printf '{"result":"'; ${filler(600 * MIB)}; echo '","id":7}'
    printf '{"method":"ask","id":"q","params":"'; ${filler(256 * MIB)}; echo '"}'
    exec cat`,
  );
  const rpc = await host.connect();
  assert.partialDeepStrictEqual(await host.next(), { code: "message_too_large", fatal: false });
  assert.partialDeepStrictEqual(await rpc.next(), { id: 7, error: { code: -32603 } });
  assert.partialDeepStrictEqual(
    await rpc.next(),
    { id: "q", error: { code: -32600 } },
    "the agent's echo of its answer",
  );
  assert.ok(peakMiB(host) < 256 + 24);
});

test("64 MiB from the browser arrives; one byte more fails alone and is answered", async (t) => {
  const host = hostWithShellAgent(new Scratch(t), `head -n 1 | wc -c | sed 's/.*/{"bytes":&}/'; exec cat`);
  const rpc = await host.connect();
  const sized = (bytes) => {
    const wrap = (text) => `{"kind":"codex/jsonrpc","payload":{"params":"${text}","method":"m","id":5}}`;
    return frame(wrap("x".repeat(bytes - wrap("").length)));
  };
  const tooLarge = sized(64 * MIB + 1);
  host.child.stdin.write(tooLarge.subarray(0, 100));
  assert.partialDeepStrictEqual(
    await host.next(),
    { code: "message_too_large", fatal: false },
    "refused before the rest is sent",
  );
  host.child.stdin.write(tooLarge.subarray(100));
  assert.partialDeepStrictEqual(await rpc.next(), { id: 5, error: { code: -32600 } });
  assert.ok(peakMiB(host) < 24);
  host.child.stdin.write(sized(64 * MIB));
  assert.equal((await rpc.next()).bytes, 64 * MIB - '{"kind":"codex/jsonrpc","payload":}'.length + 1);
  await until(() => memoryKiB(host.child.pid) < 24 * 1024, "memory to be given back");
});

test("both sides write at once and read late: no deadlock, no loss, flat memory", async (t) => {
  const count = 2000;
  const host = hostWithNodeAgent(
    new Scratch(t),
    `
    for (let n = 0; n < ${count}; n++) await write(JSON.stringify({ n, pad: "a".repeat(50000) }) + "\\n");
    let next = 0;
    for await (const line of lines()) if (JSON.parse(line).n === next && ++next === ${count}) await write('{"inOrder":true}\\n');`,
  );
  const rpc = await host.connect();
  host.child.stdout.pause();
  for (let n = 0; n < count; n++) rpc.send({ n, pad: "b".repeat(50_000) });
  await sleep(500);
  assert.ok(host.child.stdin.writableLength > 0, "the browser's side is held back");
  host.child.stdout.resume();
  for (let n = 0; n < count; n++) assert.equal((await rpc.next()).n, n);
  assert.equal((await rpc.next()).inOrder, true);
  assert.ok(peakMiB(host) < 32, `${peakMiB(host)} MiB`);
});

test("an agent that does not read blocks neither its output nor health", async (t) => {
  const host = hostWithShellAgent(new Scratch(t), `while sleep 0.05; do echo '{"method":"tick"}'; done`);
  const rpc = await host.connect();
  rpc.send({ pad: "x".repeat(2 * MIB) });
  await once(host.child.stdin, "drain");
  assert.equal((await host.request("host/health")).connectedAgentId, "codex");
  rpc.takeAll("tick");
  await rpc.nextOf("tick");
  assert.deepEqual(await host.request("host/disconnect"), { disconnected: true });
});

test("an agent that stays stuck behind a full queue is stopped, and the port's requests are heard again", async (t) => {
  const host = hostWithShellAgent(new Scratch(t), "exec sleep 600");
  const rpc = await host.connect();
  for (const size of [5 * MIB, 1]) rpc.send({ pad: "x".repeat(size) });
  assert.equal((await host.request("host/health")).hostVersion, host.connected.hostVersion);
  assert.match((await host.next(({ fatal }) => fatal)).message, /read no input for 30 s/);
});

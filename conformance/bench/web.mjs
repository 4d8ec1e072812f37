// @ts-check
// The `web-readonly` profile: what its guard adds to a stream of deltas, and the host's grep beside ripgrep.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hostWithNodeAgent } from "../rig/fake-agent.mjs";
import { onPath, root } from "../rig/paths.mjs";
import { memoryKiB } from "../rig/scratch.mjs";
import { median, timed, withScratch } from "./measure.mjs";

const RUNS = 5;
const DELTAS = 400_000;

/** User and system time, with that of threads that have ended. Linux counts it in ticks of 10 ms. @param {number} pid */
function cpuMs(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}
/** @type {(work: string, floor: number, ours: number) => void} */
const row = (work, floor, ours) =>
  console.log(`| ${work} | ${floor.toFixed(0)} | ${ours.toFixed(0)} | ${(ours / floor).toFixed(1)} |`);

console.log("| Work | Baseline | `web-readonly` | Ratio |\n|---|--:|--:|--:|");
await withScratch(async (scratch) => {
  const content = { type: "text", text: "a few words of an answer, " };
  const update = { sessionUpdate: "agent_message_chunk", messageId: "m".repeat(30), content };
  const delta = { jsonrpc: "2.0", method: "session/update", params: { sessionId: "s".repeat(30), update } };
  // It makes the load itself, since the kernel lets it run no `cat`.
  const agent = `for await (const line of lines())
    await write(${JSON.stringify(`${JSON.stringify(delta)}\n`)}.repeat(${DELTAS}) + '{"id":1,"result":{}}\\n');`;
  /** @type {Record<string, number[]>} */
  const samples = { code: [], "web-readonly": [] };
  for (let run = 0; run < RUNS; run++) {
    for (const [profile, times] of Object.entries(samples)) {
      /** @type {any} */
      const host = hostWithNodeAgent(scratch, agent);
      const rpc = await host.connect("opencode", profile);
      const before = cpuMs(host.child.pid);
      await rpc.call("initialize", {});
      times.push(cpuMs(host.child.pid) - before);
      assert.equal(rpc.unread.length, DELTAS);
      await host.close();
    }
  }
  row("CPU for 400,000 deltas, against `code`, ms", median(samples.code), median(samples["web-readonly"]));
});

await withScratch(async (scratch) => {
  const source = "let value = compute(first, second); // an ordinary line of source\n".repeat(30);
  /** @type {any} */
  const host = hostWithNodeAgent(
    scratch,
    `${readFileSync(join(root, "bridge/tools/src/pipe/ask-host.mjs"), "utf8")}
     for await (const line of lines()) {
       const { id, method } = JSON.parse(line);
       const call = { session: "s", tool: "grep", input: { pattern: "rare_\\\\w+" } };
       const text = method === "authenticate" && (await askHost(call));
       await write(JSON.stringify({ id, result: { sessionId: "s", text } }) + "\\n");
     }`,
  );
  const rpc = await host.connect("opencode", "web-readonly");
  await rpc.call("session/new", { cwd: scratch.workspace });
  const peaks = [];
  let made = 0;
  for (const files of [10_000, 100_000]) {
    for (; made < files; made++) {
      const folder = join(scratch.workspace, `${Math.floor(made / 2000)}/${Math.floor(made / 50)}`);
      if (made % 50 === 0) mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `${made}.rs`), made % 5000 ? source : `${source}rare_word\n`);
    }
    const theirs = [];
    const ours = [];
    const hasAll = (/** @type {string} */ text) => assert.equal(text.match(/rare_word/g)?.length, files / 5000);
    for (let run = 0; run < RUNS; run++) {
      theirs.push(await timed(async () => hasAll(await scratch.succeed(onPath("rg"), ["-n", "rare_\\w+", "."]))));
      ours.push(await timed(async () => hasAll((await rpc.call("authenticate", {})).text)));
    }
    row(`A grep of ${files.toLocaleString("en")} files, against \`rg\`, ms`, median(theirs), median(ours));
    peaks.push((memoryKiB(host.child.pid, "VmHWM") / 1024).toFixed(1));
  }
  console.log(`\nThe host's peak memory is ${peaks.join(" MiB after the first grep and ")} MiB after the second.`);
});

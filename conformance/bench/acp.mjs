// @ts-check
// `dexly acp` beside the npm adapter, on the same Codex: time to the first session, the adapter's own memory, and
// the bytes that a command's log costs.
import assert from "node:assert/strict";
import { connectAcp, EDITOR } from "../rig/acp-client.mjs";
import { scriptCodexModel, seq } from "../rig/codex.mjs";
import { codexAdapterScript, codexBinary, pins } from "../rig/paths.mjs";
import { memoryKiB } from "../rig/scratch.mjs";
import { median, timed, withScratch } from "./measure.mjs";

const RUNS = 15;
const LOG = `sleep 0.3; for n in $(seq 1000 2499); do echo ${"x".repeat(43)}$n; sleep 0.005; done`;

/** @type {(version: string, label: string, theirs: number, ours: number) => void} */
const row = (version, label, theirs, ours) =>
  console.log(`| ${version} | ${label} | ${theirs.toFixed(1)} | ${ours.toFixed(1)} | ${(theirs / ours).toFixed(1)} |`);

console.log("| Codex | Measure | `codex-acp` | `dexly acp` | Ratio |\n|---|---|--:|--:|--:|");
for (const version of [pins.codex.embeddedVersion, pins.codex.newestTestedVersion]) {
  await withScratch(async (scratch) => {
    await scriptCodexModel(scratch);
    const codex = codexBinary(version);
    const subjects = [
      { program: process.execPath, args: [codexAdapterScript], env: { CODEX_PATH: codex }, stderr: "ignore" },
      {},
    ];
    /** @type {number[][][]} */
    const samples = subjects.map(() => []);
    // The first round makes Codex's databases, and is left out.
    for (let run = 0; run <= RUNS; run++) {
      for (const [index, subject] of subjects.entries()) {
        /** @type {any} */
        let client;
        const ms = await timed(async () => {
          client = await connectAcp(scratch, codex, subject);
          await client.open();
        });
        if (run > 0) samples[index].push([ms, memoryKiB(client.child.pid) / 1024]);
        await client.close();
        await scratch.assertNoProcesses(5000);
      }
    }
    for (const [column, label] of ["Spawn to the first session, ms", "Memory of the adapter alone, MiB"].entries()) {
      const [theirs, ours] = samples.map((runs) => median(runs.map((sample) => sample[column])));
      row(version, label, theirs, ours);
    }
    for (const [label, capabilities] of Object.entries({ "with a terminal": EDITOR, "with none": {} })) {
      const sent = [];
      for (const subject of subjects) {
        /** @type {any} */
        const client = await connectAcp(scratch, codex, { ...subject, capabilities });
        const { sessionId } = await client.open();
        await client.turn(sessionId, "hello");
        const before = client.child.stdout.bytesRead;
        const { updates } = await client.turn(sessionId, seq([{ sh: LOG }], [{ say: "Done" }]));
        assert.match(JSON.stringify(updates), /x2499/);
        sent.push((client.child.stdout.bytesRead - before) / 1000);
        await client.close();
      }
      row(version, `Sent for a log of 1,500 lines, to a client ${label}, kB`, sent[0], sent[1]);
    }
  });
}

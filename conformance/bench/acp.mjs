// @ts-check
// `dexly acp` beside the npm adapter, on the same Codex: time to the first session, and the adapter's own memory.
import { join } from "node:path";
import { connectAcp } from "../rig/acp-client.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { codexBinary, fetched, pins } from "../rig/paths.mjs";
import { memoryKiB } from "../rig/scratch.mjs";
import { median, timed, withScratch } from "./measure.mjs";

const RUNS = 15;
const adapter = join(fetched, "codex-acp/node_modules/.bin/codex-acp");

console.log("| Codex | Measure | `codex-acp` | `dexly acp` | Ratio |\n|---|---|--:|--:|--:|");
for (const version of [pins.codex.embeddedVersion, pins.codex.newestTestedVersion]) {
  await withScratch(async (scratch) => {
    await scriptCodexModel(scratch);
    const codex = codexBinary(version);
    const subjects = [{ program: process.execPath, args: [adapter], env: { CODEX_PATH: codex }, stderr: "ignore" }, {}];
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
      console.log(
        `| ${version} | ${label} | ${theirs.toFixed(1)} | ${ours.toFixed(1)} | ${(theirs / ours).toFixed(1)} |`,
      );
    }
  });
}

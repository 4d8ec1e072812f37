// @ts-check
// A warm `dexly mcp` call beside `codex exec`, on the same scripted model.
import { scriptCodexModel } from "../rig/codex.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary, codexPrefix, pins } from "../rig/paths.mjs";
import { NODE_PATH } from "../rig/scratch.mjs";
import { median, timed, withScratch } from "./measure.mjs";

const RUNS = 21;
const prompt = "@reply 3";

console.log(
  "| Codex | `codex exec`, ms | native binary's `exec`, ms | warm `codex` call, ms | warm `codex-reply`, ms | `codex exec` ÷ warm call |\n|---|--:|--:|--:|--:|--:|",
);
for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  await withScratch(async (scratch) => {
    await scriptCodexModel(scratch);
    const mcp = await connectMcp(scratch, codexBinary(version));
    /** @param {string} program */
    const exec = (program) =>
      scratch.succeed(program, ["exec", "--skip-git-repo-check", prompt], { env: { PATH: NODE_PATH } });
    /** @param {Promise<any>} call */
    const answered = async (call) => {
      const { isError, structuredContent } = await call;
      if (isError) throw new Error("a call failed");
      return structuredContent.threadId;
    };
    const threadId = await answered(mcp.start({ prompt }));
    const works = [
      () => exec(`${codexPrefix(version)}/bin/codex`),
      () => exec(codexBinary(version)),
      () => answered(mcp.start({ prompt })),
      () => answered(mcp.reply({ threadId, prompt })),
    ];
    /** @type {number[][]} */
    const times = works.map(() => []);
    for (let run = 0; run < RUNS; run++) {
      for (const [index, work] of works.entries()) times[index].push(await timed(work));
    }
    const medians = times.map(median);
    console.log(
      `| ${version} | ${medians.map((ms) => ms.toFixed(0)).join(" | ")} | ${(medians[0] / medians[2]).toFixed(1)} |`,
    );
  });
}

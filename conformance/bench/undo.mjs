// @ts-check
// A turn's snapshot beside `git status`. Each sample has a new host, whose start counts, and follows an edit.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { request, writeFiles } from "../rig/undo.mjs";
import { median, timed, withScratch } from "./measure.mjs";

const RUNS = 9;
/** A snapshot that takes this long has left files for the next. */
const COPY_LIMIT_MS = 5000;
const FILES_PER_FOLDER = 20;
const SOURCE = "let value = compute(first, second); // an ordinary line of source\n".repeat(15);

/** @type {(folder: string, count: number) => void} */
function fill(folder, count) {
  for (let number = 0; number < count; number++) {
    const group = Math.floor(number / FILES_PER_FOLDER);
    writeFiles(folder, { [`src/${group % 50}/${group}/file-${number}.js`]: `// ${number}\n${SOURCE}` });
  }
  writeFiles(folder, { ".gitignore": "node_modules/\n*.log\n/dist\n", "node_modules/a/index.js": SOURCE });
}

console.log(
  "| Files | First snapshots, ms | `git status`, ms | A later snapshot, ms | Ratio | Slowest later one, ms |",
);
console.log("|---|--:|--:|--:|--:|--:|");
for (const count of [10_000, 100_000]) {
  await withScratch(async (scratch) => {
    const folder = scratch.workspace;
    const settings = ["-c", "user.name=A", "-c", "user.email=a@example.test", "-c", "gc.auto=0"];
    /** @param {string[]} args */
    const git = (...args) => scratch.succeed("git", [...settings, ...args]);
    fill(folder, count);
    // Git reads again every file that is as new as its index.
    await sleep(1100);
    await git("init", "-q");
    // With this threshold it writes one pack, which is quicker.
    await git("-c", "core.bigFileThreshold=1", "add", ".");
    await git("commit", "-qm", "all");

    let snapshotId = "";
    const snapshot = async () => ({ snapshotId } = await request(scratch, "host/snapshot", { folder }));
    const firsts = [await timed(snapshot)];
    while (firsts[firsts.length - 1] >= COPY_LIMIT_MS) firsts.push(await timed(snapshot));
    const first = firsts.map((time) => time.toFixed(0)).join(", ");
    const gits = [];
    const ours = [];
    for (let run = 0; run < RUNS; run++) {
      writeFileSync(join(folder, "src/0/0/file-0.js"), `// the agent's edit ${run}\n`);
      assert.equal((await request(scratch, "host/changes", { snapshotId })).fileCount, 1);
      writeFileSync(join(folder, "src/0/0/file-1.js"), `// the user's edit ${run}\n`);
      gits.push(await timed(() => git("status", "--porcelain")));
      ours.push(await timed(snapshot));
    }
    const ratio = (median(ours) / median(gits)).toFixed(1);
    const times = [median(gits), median(ours)].map((time) => time.toFixed(0)).join(" | ");
    console.log(`| ${count.toLocaleString("en")} | ${first} | ${times} | ${ratio} | ${Math.max(...ours).toFixed(0)} |`);
  });
}

await withScratch(async (scratch) => {
  fill(scratch.workspace, 150_000);
  const first = await timed(() => request(scratch, "host/snapshot", { folder: scratch.workspace }));
  console.log(`| 150,000, untracked | ${first.toFixed(0)} | | | | |`);
});

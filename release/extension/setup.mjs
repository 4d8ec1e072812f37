// @ts-check
// Builds the panel, builds dexly with it, and installs both. Its arguments go to `dexly install`.
import { spawnSync } from "node:child_process";

/** @type {(folder: string, program: string, args?: string[]) => void} */
function run(folder, program, args) {
  // On Windows npm is a batch file, which only a shell starts.
  const { status, error } = spawnSync(program, args ?? [], {
    cwd: new URL(folder, import.meta.url),
    shell: !args,
    stdio: "inherit",
  });
  if (error) console.error(`Cannot start ${program}: ${error.message}. Install it, and run this again.`);
  if (status !== 0) process.exit(status ?? 1);
}

run(".", "npm ci --ignore-scripts --no-audit --no-fund");
run(".", process.execPath, ["build.mjs"]);
run("../..", "cargo", ["run", "--release", "--locked", "--", "install", ...process.argv.slice(2)]);

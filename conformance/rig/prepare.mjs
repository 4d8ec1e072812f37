// Fetches the real agents into target/rig. This is the only part of the tests that uses the network.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codexPrefix, pins } from "./paths.mjs";

function once(folder, fetch) {
  const stamp = join(folder, ".complete");
  if (existsSync(stamp)) return;
  console.log(`Fetching ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  fetch((program, args, env) =>
    execFileSync(program, args, { cwd: folder, stdio: ["ignore", "ignore", "inherit"], env: { ...process.env, ...env } }),
  );
  writeFileSync(stamp, "");
}

const { codex } = pins;
for (const version of [codex.version, codex.embeddedVersion, codex.newestTestedVersion]) {
  const prefix = codexPrefix(version);
  once(prefix, (run) => run("npm", ["install", "--global", "--prefix", prefix, `${codex.package}@${version}`]));
}

// Fetches all that the portable tests need: the pinned Codex for this system, or for DEXLY_TEST_PLATFORM.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { pins, portableCodex } from "./paths.mjs";

const platform = process.env.DEXLY_TEST_PLATFORM ?? `${process.platform}-${process.arch}`;
const cwd = portableCodex(platform);
if (!existsSync(join(cwd, "package"))) {
  mkdirSync(cwd, { recursive: true });
  const tarball = execSync(`npm pack --silent ${pins.codex.package}@${pins.codex.version}-${platform}`, {
    cwd,
    encoding: "utf8",
  });
  execSync(`tar -xzf ${tarball.trim()}`, { cwd });
}

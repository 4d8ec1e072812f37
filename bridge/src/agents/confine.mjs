// @ts-check
// Runs inside an agent in the `web-readonly` profile. `workspace/mod.rs` applies the same rule to attachments.
import { realpathSync } from "node:fs";
import { basename, isAbsolute, relative, resolve, sep } from "node:path";

/** @param {string} path */
export function isEnvFile(path) {
  const name = basename(path).toLowerCase();
  return /\.env(\.|$)/.test(name) && !name.endsWith(".env.example");
}

/**
 * The real path of `path`, if that may be read. A missing file and one outside get the same refusal.
 * @param {string} workspace
 * @param {string} path
 */
export function confine(workspace, path) {
  const refusal = new Error(
    `${path} is not in the workspace ${workspace}, and this read-only session reads nothing else`,
  );
  let real;
  try {
    real = realpathSync.native(resolve(workspace, path));
  } catch {
    throw refusal;
  }
  const inside = relative(workspace, real);
  if (inside.split(sep)[0] === ".." || isAbsolute(inside)) throw refusal;
  if (isEnvFile(path) || isEnvFile(real))
    throw new Error(`${path} may hold secrets, and this read-only session does not read .env files`);
  return real;
}

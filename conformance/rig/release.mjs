// Releases for tests, made by the real release tool in a copy of the files that it reads.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { built, dexly, readJson, root } from "./paths.mjs";
import { NODE_PATH } from "./scratch.mjs";

export const { packageName, version } = readJson("release/companion-release.json");
export const platform = `linux-${process.arch}`;

/** A version of the same length, so that it can take this one's place in a binary without a second build. */
export const later = (steps) => version.replace(/^\d/, (major) => Number(major) + steps);

export function stampedBinary(newVersion) {
  const [from, to] = [version, newVersion].map((text) => `dexly-companion-version:${text};`);
  const bytes = readFileSync(dexly);
  assert.ok(from.length === to.length && bytes.includes(from));
  return Buffer.from(bytes.toString("latin1").replaceAll(from, to), "latin1");
}

export function copyCheckout(scratch) {
  const checkout = scratch.folder(join(scratch.root, "checkout"));
  for (const path of ["Cargo.toml", "Cargo.lock", "release", "docs/schemas", "schema"]) cpSync(join(root, path), join(checkout, path), { recursive: true });
  const release = (...args) => scratch.run(built("dexly-release"), args, { cwd: checkout, env: { PATH: NODE_PATH } });
  return { checkout, release };
}

export const packPlugin = async (scratch, name) => (await pack(scratch)).find((tarball) => tarball.includes(`/${name}-`));

/** Packs `binary` as that version, and returns the tarballs. */
export async function pack(scratch, asVersion = version, binary = stampedBinary(asVersion)) {
  const { checkout, release } = copyCheckout(scratch);
  scratch.write(join(checkout, `binaries/${platform}/dexly`), binary);
  assert.equal((await release("set-version", asVersion)).code, 0);
  const { code, stdout, stderr } = await release("pack", "--binaries", "binaries");
  assert.equal(code, 0, stderr);
  return stdout.trim().split("\n");
}

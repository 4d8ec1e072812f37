// Releases for tests, made by the real release tool in a copy of the files that it reads.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { built, dexly, fetched, readJson, root } from "./paths.mjs";
import { NODE_PATH } from "./scratch.mjs";

const MANIFEST = "release/companion-release.json";
export const { packageName, version } = readJson(MANIFEST);
export const platform = `linux-${process.arch}`;

/** A version of the same length, so that it can take this one's place in a binary without a second build. */
export const later = (steps) => version.replace(/^\d/, (major) => Number(major) + steps);

export function restamp(bytes, name, value) {
  const text = bytes.toString("latin1");
  const [from] = text.match(new RegExp(`dexly-companion-${name}:[^;]{${value.length}};`));
  return Buffer.from(text.replaceAll(from, `dexly-companion-${name}:${value};`), "latin1");
}

export const stampedBinary = (newVersion) => restamp(readFileSync(dexly), "version", newVersion);

/** A new release key, and `dexly`: this build as it would be with that key. */
export async function makeKey(scratch) {
  const { checkout, release } = copyCheckout(scratch);
  const file = join(scratch.root, `${randomUUID()}.key`);
  scratch.write(join(checkout, MANIFEST), { ...readJson(MANIFEST), publicKey: null });
  assert.equal((await release("keygen", file)).code, 0);
  const { publicKey } = readJson(checkout, MANIFEST);
  const builtWith = (binary) => restamp(binary, "key", publicKey);
  return {
    file,
    publicKey,
    builtWith,
    dexly: scratch.write(`${file}.bin/dexly`, builtWith(readFileSync(dexly)), 0o755),
  };
}

export function copyCheckout(scratch) {
  const checkout = scratch.folder(join(scratch.root, "checkout"));
  for (const path of ["Cargo.toml", "Cargo.lock", "LICENSE", "release", "docs/schemas", "schema"])
    cpSync(join(root, path), join(checkout, path), {
      recursive: true,
      filter: (from) => !from.endsWith("node_modules"),
    });
  const release = (...args) => scratch.run(built("dexly-release"), args, { cwd: checkout, env: { PATH: NODE_PATH } });
  return { checkout, release };
}

/** Packing takes long, so the tests of one build share the tarballs. */
export async function packPlugin(scratch, name) {
  const sources = readdirSync(join(root, "release/plugins"), { recursive: true }).map((file) =>
    join(root, "release/plugins", file),
  );
  const build = Math.max(...[dexly, built("dexly-release"), ...sources].map((file) => statSync(file).mtimeMs));
  const kept = join(fetched, `plugins/${build}/${name}.tgz`);
  if (!existsSync(kept)) {
    const draft = `${kept}.${process.pid}`;
    cpSync(
      (await pack(scratch)).find((tarball) => tarball.includes(`/${name}-`)),
      draft,
    );
    renameSync(draft, kept);
  }
  return kept;
}

/** Packs `binary` as that version, signed if there is a key, and returns the npm tarballs. */
export async function pack(scratch, asVersion = version, { binary = stampedBinary(asVersion), key, tools } = {}) {
  const { checkout, release } = copyCheckout(scratch);
  scratch.write(join(checkout, `binaries/${platform}/dexly`), key ? key.builtWith(binary) : binary);
  for (const tool of tools ? ["dexly-conformance", "dexly-codegen"] : [])
    cpSync(built(tool), join(checkout, "binaries", platform, tool));
  if (key) scratch.write(join(checkout, MANIFEST), { ...readJson(MANIFEST), publicKey: key.publicKey });
  assert.equal((await release("set-version", asVersion)).code, 0);
  const { code, stdout, stderr } = await release("pack", "--binaries", "binaries", ...(key ? ["--key", key.file] : []));
  assert.equal(code, 0, stderr);
  return stdout.match(/^.*\.tgz$/gm);
}

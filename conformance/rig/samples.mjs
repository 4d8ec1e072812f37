// Puts back what a released version stored. conformance/samples/README.md has the form.
import { readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { zstdCompressSync } from "node:zlib";
import { root } from "./paths.mjs";

export const RELEASES = ["2.0.0", "2.1.0"];

function compressLog(log) {
  const headerLength = log.indexOf("\n") + 1;
  return Buffer.concat([zstdCompressSync(log.slice(0, headerLength)), zstdCompressSync(log.slice(headerLength))]);
}

function writeDatabase(path, dump) {
  const database = new DatabaseSync(path, { enableForeignKeyConstraints: false });
  database.exec(dump);
  database.close();
}

/** One file of a sample, for this scratch folder. */
export function readSample(scratch, release, path) {
  const text = readFileSync(join(root, "conformance/samples", release, path), "utf8");
  return text.replaceAll("{ROOT}", scratch.root.slice(1));
}

/** Writes a sample's files into the scratch home. Returns its sessions, the oldest first. */
export function restoreSample(scratch, release, sample) {
  const scratchRoot = scratch.root.slice(1);
  const withRoot = (text) => text.replaceAll("{ROOT}", scratchRoot);
  const read = (name) => readFileSync(join(root, "conformance/samples", release, sample, name), "utf8");
  const { sessions = [], files } = JSON.parse(read("sample.json"));
  for (const [name, saved] of Object.entries(files)) {
    const path = scratch.path(name.replace("{ROOT}", scratchRoot.replaceAll("/", "-")));
    scratch.folder(dirname(path));
    if (saved.link) symlinkSync(withRoot(saved.link), path);
    else if (saved.sql) writeDatabase(path, withRoot(read(saved.sql)));
    else if (saved.zstd) scratch.write(path, compressLog(withRoot(read(saved.zstd))));
    else if (saved.file) scratch.write(path, withRoot(read(saved.file)));
    else if (saved.base64) scratch.write(path, Buffer.from(saved.base64, "base64"));
    else scratch.write(path, withRoot(saved.text));
  }
  return sessions.map(({ sessionId, cwd }) => ({ sessionId, cwd: withRoot(cwd) }));
}

// @ts-check
// Loaded in front of the harness. As 0.1.1-rc.2 does, it then reads only a key file with `version: 1`, and first rewrites
// a flat one under a lock beside it. A failure of either stops the boot.
import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";

if (process.argv.includes("--version")) {
  console.log("0.1.1-rc.2");
  process.exit();
}

const { readFile } = files;
const HEADER = "version: 1\nrefs:\n";

/** @param {string} path */
async function readKeys(path) {
  const text = await readFile(path, "utf8");
  if (text.startsWith(HEADER)) return text.slice(HEADER.length);
  await files.writeFile(`${path}.lock`, "", { flag: "wx" });
  await files.writeFile(path, HEADER + text.replaceAll(/^(?=.)/gm, "  "));
  await files.rm(`${path}.lock`);
  return text;
}

/** @type {(...input: Parameters<typeof readFile>) => Promise<any>} */
files.readFile = (path, options) =>
  String(path).endsWith(".credentials.yaml") ? readKeys(String(path)) : readFile(path, options);
syncBuiltinESMExports();

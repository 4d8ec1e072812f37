// @ts-check
// Turns and their undo, with every request on a new host, as after a restart.
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { startHost } from "./link.mjs";

/** @typedef {import("./scratch.mjs").Scratch} Scratch */

export const chatId = "chat/1 ü";

/** @type {(scratch: Scratch, kind: string, params: object) => Promise<any>} */
export async function request(scratch, kind, params) {
  /** @type {any} */
  const host = startHost(scratch);
  const result = await host.request(kind, { chatId, ...params });
  await host.close();
  return result;
}

/** @type {(scratch: Scratch, folder: string, work: () => unknown) => Promise<any>} */
export async function turn(scratch, folder, work) {
  const { snapshotId } = await request(scratch, "host/snapshot", { folder });
  await work();
  const changes = await request(scratch, "host/changes", { snapshotId });
  return {
    snapshotId,
    changes,
    files: changes.files.map((/** @type {any} */ file) => `${file.change} ${file.path}`),
    undo: () => request(scratch, "host/undo", { snapshotId, direction: "undo" }),
    redo: () => request(scratch, "host/undo", { snapshotId, direction: "redo" }),
  };
}

/** @type {(folder: string, files: Record<string, string | Buffer>) => void} */
export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** Every entry's mode, with its bytes or its target. @param {string} folder */
export function tree(folder) {
  /** @type {Record<string, string>} */
  const entries = {};
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    const stats = lstatSync(path);
    entries[name] = stats.mode.toString(8);
    if (stats.isSymbolicLink()) entries[name] += ` ${readlinkSync(path)}`;
    if (stats.isFile()) entries[name] += ` ${readFileSync(path, "latin1")}`;
    if (!stats.isDirectory()) continue;
    for (const [inner, entry] of Object.entries(tree(path))) entries[`${name}/${inner}`] = entry;
  }
  return entries;
}

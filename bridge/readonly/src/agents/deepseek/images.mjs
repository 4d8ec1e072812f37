// @ts-check
// A DeepSeek Harness plugin for the `web-readonly` profile. It lets the harness keep images in our folder.
import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { join, relative, sep } from "node:path";

/** @type {(path: unknown, folder: unknown) => boolean} */
const isInside = (path, folder) =>
  typeof path === "string" && typeof folder === "string" && path.startsWith(join(folder, sep));

/** @type {(error: unknown) => string | undefined} */
const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code;

/**
 * @param {unknown} _context
 * @param {{ home: string, usersHome: string }} config
 */
export function apply(_context, { home, usersHome }) {
  const { open, readFile } = files;

  // Before its first image the harness opens each folder above its home, only to flush it. The kernel cannot allow that
  // without letting it list every folder, so it gets its home in their place.
  files.open = async (path, ...options) => {
    try {
      return await open(path, ...options);
    } catch (error) {
      if (codeOf(error) === "EACCES" && isInside(home, path)) return open(home, ...options);
      throw error;
    }
  };

  // Where the kernel confines no agent, versions up to 2.1.0 left a session's images in the user's own harness home.
  /** @type {(...input: Parameters<typeof readFile>) => ReturnType<typeof readFile>} */
  const readHereOrThere = async (path, options) => {
    try {
      return await readFile(path, options);
    } catch (error) {
      if (codeOf(error) !== "ENOENT" || !isInside(path, join(home, "attachments/v1/objects"))) throw error;
      return readFile(join(usersHome, relative(home, String(path))), options).catch(() => Promise.reject(error));
    }
  };
  files.readFile = /** @type {typeof readFile} */ (readHereOrThere);
  syncBuiltinESMExports();
}

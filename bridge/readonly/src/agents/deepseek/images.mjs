// @ts-check
// A DeepSeek Harness plugin for the `web-readonly` profile. It lets the harness keep images in our folder.
import { randomUUID } from "node:crypto";
import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { join, sep } from "node:path";

/** @type {(path: unknown, folder: unknown) => boolean} */
const isInside = (path, folder) =>
  typeof path === "string" && typeof folder === "string" && path.startsWith(join(folder, sep));

/** @type {(error: unknown) => string | undefined} */
const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code;

/**
 * @param {unknown} _context
 * @param {{ home: string }} config
 */
export function apply(_context, { home }) {
  const { open } = files;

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

  // It writes an image in one folder and links or moves it into another, which the kernel forbids. A copy beside the
  // target takes its place, so the target still appears whole.
  for (const name of /** @type {const} */ (["link", "rename"])) {
    const place = files[name];
    files[name] = async (source, target) => {
      try {
        return await place(source, target);
      } catch (error) {
        if (codeOf(error) !== "EXDEV" || !isInside(target, home)) throw error;
      }
      const copy = `${target}.${randomUUID()}`;
      try {
        await files.writeFile(copy, await files.readFile(source), { flush: true });
        await place(copy, target);
      } finally {
        await files.rm(copy, { force: true });
      }
      if (name === "rename") await files.rm(source);
    };
  }
  syncBuiltinESMExports();
}

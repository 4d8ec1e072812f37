// @ts-check
// A file of JSON lines in the plugin's folder, which only grows until it is removed.
import { appendFileSync, closeSync, mkdirSync, openSync, readSync, rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

export const FOLDER = join(process.env.DSH_HOME || join(homedir(), ".dsh"), "embedded-codex");

/** @template Line */
export class Journal {
  #path;
  #bytesRead = 0;

  /** @param {string} path */
  constructor(path) {
    this.#path = path;
  }

  /** @param {Line} line */
  append(line) {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    // The break comes first, so that a line which a crash has cut short spoils no other.
    appendFileSync(this.#path, `\n${JSON.stringify(line)}`, { mode: 0o600 });
  }

  /**
   * The lines that were added since the last call, by any process.
   * @returns {Line[]}
   */
  readNew() {
    const size = statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
    if (size < this.#bytesRead) this.#bytesRead = 0;
    if (size === this.#bytesRead) return [];
    const bytes = Buffer.alloc(size - this.#bytesRead);
    const file = openSync(this.#path, "r");
    try {
      this.#bytesRead += readSync(file, bytes, { position: this.#bytesRead });
    } finally {
      closeSync(file);
    }
    return bytes
      .toString()
      .split("\n")
      .flatMap((line) => {
        try {
          return JSON.parse(line.trim()) ?? [];
        } catch {
          // A blank line, or one that a crash has cut short.
          return [];
        }
      });
  }

  remove() {
    rmSync(this.#path, { force: true });
    this.#bytesRead = 0;
  }
}

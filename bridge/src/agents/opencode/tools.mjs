// @ts-check
// OpenCode's own read, glob and grep follow symbolic links and print `.env` lines. In the `web-readonly` profile
// these take their place. OpenCode's policy denies the originals every path outside our private folder.
import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join, matchesGlob, relative } from "node:path";
import { confine, isEnvFile } from "../confine.mjs";

const FILE_LIMIT = 8 * 1024 * 1024;
const LINE_LIMIT = 2000;
const LINE_LENGTH_LIMIT = 2000;
const RESULT_LIMIT = 100;
const SEARCH_LIMIT_MS = 20_000;
const SKIPPED_FOLDERS = new Set([".git", "node_modules"]);

/** @typedef {{ sessionID: string, abort: AbortSignal }} Context */

/** @param {Context} context */
const workspaceOf = ({ sessionID }) => readFile(new URL(`../bindings/${basename(sessionID)}`, import.meta.url), "utf8");

/** @param {string} description */
const text = (description) => ({ type: "string", description });

/**
 * `undefined` for what is not a text file of a readable size.
 * @param {string} file
 */
async function linesOf(file) {
  const facts = await stat(file);
  if (!facts.isFile() || facts.size > FILE_LIMIT) return undefined;
  const content = await readFile(file, "utf8");
  return content.includes("\0") ? undefined : content.split(/\r?\n/);
}

/**
 * Regular files only, so no link is followed.
 * @param {string} folder
 * @returns {AsyncGenerator<string>}
 */
async function* filesIn(folder) {
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    if (entry.isFile()) yield join(folder, entry.name);
    else if (entry.isDirectory() && !SKIPPED_FOLDERS.has(entry.name)) yield* filesIn(join(folder, entry.name));
  }
}

/**
 * @param {Context} context
 * @param {string | undefined} path
 * @param {string | undefined} pattern A pattern without a slash matches names at any depth.
 * @param {(file: string) => Promise<string[]>} resultsOf
 */
async function search(context, path, pattern, resultsOf) {
  const start = confine(await workspaceOf(context), path || ".");
  const deadline = Date.now() + SEARCH_LIMIT_MS;
  const results = [];
  for await (const file of (await stat(start)).isDirectory() ? filesIn(start) : [start]) {
    if (!pattern || matchesGlob(pattern.includes("/") ? relative(start, file) : basename(file), pattern)) {
      results.push(...(await resultsOf(file)).slice(0, RESULT_LIMIT + 1));
    }
    if (results.length > RESULT_LIMIT || Date.now() > deadline || context.abort.aborted) {
      return [...results.slice(0, RESULT_LIMIT), "(The search stopped early. Narrow the path or the pattern.)"].join(
        "\n",
      );
    }
  }
  return results.join("\n") || "Nothing found";
}

export const read = {
  description: "Read a text file, or list a folder, in the session's workspace. Relative paths start at the workspace.",
  args: {
    filePath: text("The file or folder"),
    offset: { type: "integer", description: "The first line to show, from 1" },
  },
  /** @type {(input: { filePath: string, offset?: number }, context: Context) => Promise<string>} */
  async execute({ filePath, offset }, context) {
    const path = confine(await workspaceOf(context), filePath);
    const lines = (await stat(path)).isDirectory() ? await readdir(path) : await linesOf(path);
    if (!lines) throw new Error(`${filePath} is not a text file of at most ${FILE_LIMIT} bytes`);
    const first = Math.max(offset ?? 1, 1);
    const shown = lines
      .slice(first - 1, first - 1 + LINE_LIMIT)
      .map((line, index) => `${first + index}: ${line.slice(0, LINE_LENGTH_LIMIT)}`);
    return [...shown, `(${lines.length} lines in all)`].join("\n");
  },
};

export const glob = {
  description: "Find files in the session's workspace by name.",
  args: { pattern: text("A glob such as src/**/*.ts"), path: text("The folder to search, or . for the workspace") },
  /** @type {(input: { pattern: string, path?: string }, context: Context) => Promise<string>} */
  execute: ({ pattern, path }, context) => search(context, path, pattern, async (file) => [file]),
};

export const grep = {
  description: "Search the text of files in the session's workspace.",
  args: {
    pattern: text("A JavaScript regular expression"),
    path: text("The file or folder to search, or . for the workspace"),
    include: text("A glob that file names must match, or empty for all"),
  },
  /** @type {(input: { pattern: string, path?: string, include?: string }, context: Context) => Promise<string>} */
  execute({ pattern, path, include }, context) {
    const expression = new RegExp(pattern);
    return search(context, path, include, async (file) => {
      const lines = isEnvFile(file) ? [] : ((await linesOf(file).catch(() => [])) ?? []);
      return lines.flatMap((line, index) =>
        expression.test(line) ? [`${file}:${index + 1}: ${line.slice(0, LINE_LENGTH_LIMIT)}`] : [],
      );
    });
  },
};

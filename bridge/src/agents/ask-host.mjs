// @ts-check
// Runs inside an agent in the `web-readonly` profile. It forwards a tool's call to the host, which does the reading.
import { openSync, read, writeFile } from "node:fs";
import { promisify } from "node:util";

/** Where to write and where to read. @type {number[] | undefined} */
let ends;
/** The host answers in order, so calls take turns. @type {Promise<unknown>} */
let previous = Promise.resolve();

function open() {
  const [questions, answers] = JSON.parse(process.env.DEXLY_TOOLS ?? "");
  const writing = openSync(questions, "r+");
  return [writing, questions === answers ? writing : openSync(answers, "r")];
}

/** @param {string} question */
async function exchange(question) {
  const [writing, reading] = (ends ??= open());
  await promisify(writeFile)(writing, `${question}\n`);
  const pieces = [];
  while (pieces.at(-1)?.at(-1) !== 10) {
    const buffer = Buffer.alloc(65536);
    /** @type {number} */
    const length = await new Promise((resolve, reject) =>
      read(reading, buffer, 0, buffer.length, null, (error, count) => (error ? reject(error) : resolve(count))),
    );
    if (length === 0) throw new Error("the host has ended");
    pieces.push(buffer.subarray(0, length));
  }
  const { text, error } = JSON.parse(Buffer.concat(pieces).toString());
  if (error) throw new Error(error);
  return text;
}

/** @type {(session: string, tool: string, input: unknown) => Promise<string>} */
export function askHost(session, tool, input) {
  const answer = previous.then(() => exchange(JSON.stringify({ session, tool, input })));
  previous = answer.catch(() => {});
  return answer;
}

/** @param {string} description */
const text = (description) => ({ type: "string", description });

/** What the model is told of each tool. @param {string} pathInput The agent's name for `read`'s file. */
export const describeTools = (pathInput) => ({
  read: {
    description:
      "Read a text file, or list a folder, in the session's workspace. Relative paths start at the workspace.",
    inputs: {
      [pathInput]: text("The file or folder"),
      offset: { type: "integer", description: "The first line to show, from 1" },
      limit: { type: "integer", description: "The most lines to show, or 0 for as many as fit" },
    },
  },
  glob: {
    description: "Find files in the session's workspace by name.",
    inputs: { pattern: text("A glob such as src/**/*.ts"), path: text("The folder to search, or . for the workspace") },
  },
  grep: {
    description: "Search the text of files in the session's workspace.",
    inputs: {
      pattern: text("A regular expression, with no look-around or back-references"),
      path: text("The file or folder to search, or . for the workspace"),
      include: text("A glob that file names must match, or empty for all"),
    },
  },
});

// @ts-check
// Runs inside an agent in the `web-readonly` profile. It forwards a tool's call to the host, which does the reading.
import { openSync, read, readFileSync, writeFile } from "node:fs";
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

/**
 * What the model is told of each tool. Only its first input is required.
 * @param {string} pathInput The agent's name for `read`'s file.
 * @returns {Record<string, { description: string, inputs: object }>}
 */
export const describeTools = (pathInput) =>
  JSON.parse(readFileSync(new URL("host-tools.json", import.meta.url), "utf8").replace("filePath", pathInput));

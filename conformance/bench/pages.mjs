// @ts-check
// "This page" beside defuddle, on saved pages. Each NAME.html under DEXLY_PAGE_SETS has a NAME.expected.md or .html beside it.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Dom } from "../rig/dom.mjs";
import { defuddleScript } from "../rig/paths.mjs";

/** @typedef {{ words: string[], codeLines: string[] }} Expected */
/** @typedef {{ text: string, ms: number }} Reading */

const sets = process.env.DEXLY_PAGE_SETS;
if (!sets) {
  console.log("No pages were read. Name a folder of saved pages in DEXLY_PAGE_SETS.");
  process.exit(0);
}
const isVerbose = process.argv.includes("--verbose");
const HELD = "[held back]";
const POLICY = "default-src 'none'; style-src 'unsafe-inline'";

/** Addresses and TeX's commands are no words. @param {string} text */
const wordsOf = (text) =>
  text
    .replaceAll(/\]\([^)\s]*(?: "[^"]*")?\)|\\[a-z]+|<\/?[a-z][^>]*>/gi, " ")
    .toLowerCase()
    .match(/[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]|[\p{L}\d]+/gu) ?? [];

/** @type {(dom: Dom, path: string) => Promise<Expected>} */
async function expectedOf(dom, path) {
  const markdown = path.replace(/\.html$/, ".expected.md");
  if (existsSync(markdown)) {
    const text = readFileSync(markdown, "utf8").replace(/^```json\n[^]*?\n```/, "");
    const code = [...text.matchAll(/^(`{3,}).*\n([^]*?)\n\1$/gm)].map((match) => match[2]);
    return { words: wordsOf(text), codeLines: code.flatMap((block) => block.split("\n")) };
  }
  await load(dom, path.replace(/\.html$/, ".expected.html"));
  const { text, code } = await dom.tab.evaluate(() => ({
    text: document.body.innerText,
    code: [...document.querySelectorAll("pre")].map(({ innerText }) => innerText),
  }));
  return { words: wordsOf(text), codeLines: code.flatMap((/** @type {string} */ block) => block.split("\n")) };
}

/** With its layout done, as a page that a person sees has. @type {(dom: Dom, path: string) => Promise<void>} */
async function load(dom, path) {
  const headers = { "content-type": "text/html; charset=utf-8", "content-security-policy": POLICY };
  await dom.open((/** @type {unknown} */ _, /** @type {import("node:http").ServerResponse} */ response) =>
    response.writeHead(200, headers).end(readFileSync(path)),
  );
  await dom.tab.evaluate(() => document.body.offsetHeight);
}

/** Each runs in the extension's own world of a page that has just loaded. @type {(dom: Dom, file: string) => Promise<Reading>} */
function readWith(dom, file) {
  return dom.background.evaluate(async (/** @type {string} */ script) => {
    const [{ id: tabId = 0 }] = await chrome.tabs.query({ active: true });
    await chrome.scripting.executeScript({ target: { tabId }, files: [script] });
    function func() {
      const started = performance.now();
      const Defuddle = Reflect.get(globalThis, "Defuddle");
      const text = Defuddle
        ? new Defuddle(document, { markdown: true, useAsync: false }).parse().content
        : Reflect.get(globalThis, "dexlyReaders").page().text;
      return { text, ms: performance.now() - started };
    }
    return (await chrome.scripting.executeScript({ target: { tabId }, func }))[0].result ?? { text: "", ms: 0 };
  }, file);
}

/** @type {(reading: Reading, expected: Expected) => Record<string, number>} */
function score({ text, ms }, expected) {
  const words = wordsOf(text);
  const got = new Set(words);
  const wanted = new Set(expected.words);
  const share = expected.words.filter((word) => got.has(word)).length / (expected.words.length || 1);
  // A list or a quote indents its code as a whole, and a no-break space shows as a space.
  const lines = text
    .replaceAll("\u00a0", " ")
    .split("\n")
    .map((line) => line.trimEnd());
  const codeLines = expected.codeLines
    .map((line) => line.replaceAll("\u00a0", " ").trimEnd())
    .filter((line) => line.trim());
  const changed = codeLines.filter(
    (line) => !lines.some((it) => it.endsWith(line) && /^[ >]*$/.test(it.slice(0, -line.length))),
  );
  // A line that has had a token taken out begins as it did.
  const starts = lines.filter((line) => line.includes(HELD)).map((line) => line.split(HELD)[0]);
  const damaged = changed.filter((line) => !starts.some((start) => line.startsWith(start)));
  if (isVerbose && (share < 0.9 || damaged.length > 0)) {
    console.log(
      "  ",
      share.toFixed(2),
      expected.words
        .filter((word) => !got.has(word))
        .slice(0, 25)
        .join(" "),
      damaged.slice(0, 3),
    );
  }
  return {
    "Pages under 90% of the expected words": Number(share < 0.9 && wanted.size > 0),
    "Pages with a damaged line of code": Number(damaged.length > 0),
    "Pages with a secret taken out of their code": Number(changed.length > damaged.length),
    "Pages where most words are not expected": Number(
      words.filter((word) => wanted.has(word)).length < words.length / 2,
    ),
    "Characters sent": text.length,
    "Time, ms": ms,
  };
}

/** @type {(() => Promise<void>)[]} */
const cleanUps = [];
try {
  const dom = await Dom.start({ after: (/** @type {() => Promise<void>} */ cleanUp) => cleanUps.push(cleanUp) });
  dom.scratch.write("extension/defuddle.js", readFileSync(defuddleScript));
  const names = readdirSync(sets, { recursive: true, encoding: "utf8" }).filter((name) =>
    /(?<!\.expected)\.html$/.test(name),
  );
  /** @type {Record<string, number[]>} */
  const totals = {};
  for (const name of names) {
    const expected = await expectedOf(dom, join(sets, name));
    for (const [column, file] of ["page.js", "defuddle.js"].entries()) {
      await load(dom, join(sets, name));
      const reading = await readWith(dom, file);
      if (isVerbose) console.log(name, file, reading.ms.toFixed(0));
      for (const [what, value] of Object.entries(score(reading, expected))) (totals[what] ??= [0, 0])[column] += value;
    }
  }
  console.log(`| ${names.length} saved pages | Dexly | defuddle |\n|---|--:|--:|`);
  for (const [what, values] of Object.entries(totals))
    console.log(`| ${what} | ${values.map(Math.round).join(" | ")} |`);
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
}

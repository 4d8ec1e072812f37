// Decides which `*`, `_` and `~` format, and which belong to a number, a name or a pattern.
// It departs from CommonMark, which reads `6*7*8` and `__init__` as emphasis, and `**重要：**这是` as none.

/** A run of one of those characters. */
export type Signs = {
  type: "signs";
  raw: string;
  /** How many of them are shown as they are. */
  unpaired: number;
  /** Tags, from the innermost to the outermost. */
  opens: string[];
  closes: string[];
};

/** Where a run stands: the two characters on each side, and the number of its word. */
export type Placed = { signs: Signs; before: string; after: string; word: number };

/** Older openers are given up, which bounds the depth and the search. */
const OPENER_LIMIT = 16;
const CJK = "\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{scx=Hangul}\\u3000-\\u303f\\uff00-\\uffef";
const ENDS_IN_CJK = new RegExp(`[${CJK}]$`, "u");
const STARTS_WITH_CJK = new RegExp(`^[${CJK}]`, "u");
const ENDS_IN_LETTER = /[\p{L}\p{N}\p{M}]$/u;
const STARTS_WITH_LETTER = /^[\p{L}\p{N}]/u;
const FILE_EXTENSION = /^\.[a-z\d]/i;

const isBesideCjk = ({ before, after }: Placed): boolean => ENDS_IN_CJK.test(before) || STARTS_WITH_CJK.test(after);

/** As in `6*7` and `(a+b)**(c)`. */
const isBetweenOperands = (run: Placed): boolean =>
  /[\p{L}\p{N})\]]$/u.test(run.before) && /^[\p{L}\p{N}([]/u.test(run.after) && !isBesideCjk(run);

function isAlwaysText({ signs: { raw }, before, after }: Placed): boolean {
  if (raw.startsWith("~")) return raw !== "~~";
  const isQuotedOrInPath = /["'/]$/.test(before) && before.at(-1) === after[0];
  return raw.length > 3 || isQuotedOrInPath;
}

function canOpen(run: Placed): boolean {
  const { signs, before, after } = run;
  if (!/^\S/.test(after)) return false;
  const followsLetter = ENDS_IN_LETTER.test(before);
  const precedesLetter = STARTS_WITH_LETTER.test(after);
  if (signs.raw.startsWith("_")) {
    if (/[^_][/\\.]$|(?<!\*)\*$/.test(before)) return false;
    return !followsLetter || (isBesideCjk(run) && !precedesLetter);
  }
  if (after === "/*") return false;
  if (signs.raw === "*" && (/^[./,;?_)\]>]/.test(after) || /[^*][/\\.=]$/.test(before))) return false;
  if (isBetweenOperands(run)) return signs.raw !== "*" && /^\p{L}{4}$/u.test(before + after);
  return precedesLetter || !followsLetter || isBesideCjk(run);
}

function canClose(run: Placed): boolean {
  const { signs, before, after } = run;
  if (!/\S$/.test(before)) return false;
  const followsLetter = ENDS_IN_LETTER.test(before);
  const precedesLetter = STARTS_WITH_LETTER.test(after);
  if (signs.raw.length === 1 && (FILE_EXTENSION.test(after) || /[/\\(-]$/.test(before))) return false;
  if (signs.raw.startsWith("_")) return !precedesLetter || (isBesideCjk(run) && !followsLetter);
  if (isBetweenOperands(run)) return signs.raw !== "*" && !/^\d/.test(after);
  return followsLetter || !precedesLetter || isBesideCjk(run);
}

function canPair(opener: Placed, closer: Placed): boolean {
  if (opener.signs.raw[0] !== closer.signs.raw[0]) return false;
  const isGlob = opener.after.startsWith("/") && closer.before.endsWith("/");
  if (isGlob) return false;
  // `un**believ**able`, but not `base**exp or base**exp`.
  if (isBetweenOperands(opener) && opener.word !== closer.word) return false;
  // Only three signs are shared between bold and emphasis.
  return opener.signs.raw === closer.signs.raw || opener.signs.raw.length === 3 || closer.signs.raw.length === 3;
}

/** As in `__init__`. */
const enclosesName = (opener: Placed, closer: Placed): boolean =>
  opener.signs.raw === "__" && opener.word === closer.word && /^[a-z\d]/i.test(opener.after);

function pair(opener: Signs, closer: Signs): void {
  const count = Math.min(opener.unpaired, closer.unpaired, 2);
  let tag = count === 2 ? "strong" : "em";
  if (opener.raw === "~~") tag = "del";
  opener.opens.push(tag);
  opener.unpaired -= count;
  closer.closes.push(tag);
  closer.unpaired -= count;
}

/** Fills in the tags of the runs of one paragraph, heading, cell or link. */
export function pairSigns(runs: Placed[]): void {
  const openers: Placed[] = [];
  for (const run of runs) {
    if (isAlwaysText(run)) continue;
    let isEndOfName = false;
    while (run.signs.unpaired > 0 && canClose(run)) {
      const index = openers.findLastIndex((opener) => canPair(opener, run));
      if (index < 0) break;
      const [opener] = openers.splice(index);
      isEndOfName = enclosesName(opener, run);
      if (isEndOfName) break;
      pair(opener.signs, run.signs);
      if (opener.signs.unpaired > 0) openers.push(opener);
    }
    if (run.signs.unpaired > 0 && !isEndOfName && canOpen(run)) openers.push(run);
    if (openers.length > OPENER_LIMIT) openers.shift();
  }
}

export function htmlOfSigns({ raw, unpaired, opens, closes }: Signs): string {
  const closing = closes.map((tag) => `</${tag}>`);
  const opening = opens.toReversed().map((tag) => `<${tag}>`);
  return [...closing, raw.slice(0, unpaired), ...opening].join("");
}

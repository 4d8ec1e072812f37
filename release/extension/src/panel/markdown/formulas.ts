// Finds the TeX in a reply. Each search ends at the next delimiter, so that many of them take no more than linear time.

/** Without `tex`, it has not been closed, and is shown as it was written. */
export type Formula = { raw: string; tex?: string; isDisplay: boolean };

/** How far into a paragraph a formula on lines of its own is looked for. */
const LOOKAHEAD_LIMIT = 4000;
const BLOCK_OPENER = String.raw` {0,3}(\$\$|\\\[)(?=[ \t]*(?:\n|$|\\begin))`;
const STARTS_BLOCK = new RegExp(`^${BLOCK_OPENER}`);
const LINE_THAT_STARTS_BLOCK = new RegExp(`\\n${BLOCK_OPENER}`);

const IN_PARENTHESES = /^\\\(((?:[^\\`]|\\[^()])*)(\\\))?/;
const IN_BRACKETS = /^\\\[((?:[^\\`]|\\[^[\]])*)(\\\])?/;
const IN_TWO_DOLLARS = /^\$\$((?:[^\\`$]|\\[^])*)(\$\$)?/;
const IN_DOLLARS = /^\$(?!\s)((?:[^\\`$\n]|\\.)+)(\$(?=th\b|[^\w{(]|$))?/;
const SURELY_TEX = /\\[a-z]{2}|\^|_\{/i;

/** Where a formula on lines of its own ends the paragraph that `source` starts with. */
export function nextBlockFormula(source: string): number | undefined {
  const [paragraph] = source.slice(0, LOOKAHEAD_LIMIT).split("\n\n", 1);
  const found = LINE_THAT_STARTS_BLOCK.exec(paragraph);
  return found ? found.index + 1 : undefined;
}

/** A formula on lines of its own, which may look like a list or a heading's underline. */
export function blockFormulaAt(source: string): Formula | undefined {
  const opener = STARTS_BLOCK.exec(source);
  if (!opener) return undefined;
  const rest = source.slice(opener[0].length);
  const ending = opener[1] === "$$" ? /(\$\$)|\n[ \t]*(?:\n|```)|$/ : /(\\\])|\n[ \t]*(?:\n|```)|$/;
  const { index, 1: closer } = ending.exec(rest)!;
  const tex = rest.slice(0, index);
  if (!closer) return { raw: opener[0] + tex, isDisplay: true };
  return { raw: opener[0] + tex + closer, tex, isDisplay: true };
}

/** As between the signs of `$5 or 10$`. */
const isProse = (text: string): boolean => !/[\\^_=]/.test(text) && /\s\p{L}{2,}\s|[^\0-\u2e7f]/u.test(text);

function inDollars(source: string): Formula | undefined {
  const [raw, tex, closer] = IN_DOLLARS.exec(source) ?? [];
  if (!raw) return undefined;
  if (!closer) return /^\\[a-z]{2}/i.test(tex) ? { raw, isDisplay: false } : undefined;
  const isVariable = /^[A-Z]{2}[A-Z_]{2}/.test(tex) || /[\s/:,=(]$/.test(tex);
  return isVariable || isProse(tex) ? undefined : { raw, tex, isDisplay: false };
}

/** `previous` is the text just before `source`. */
export function inlineFormulaAt(source: string, previous: string): Formula | undefined {
  if (source[0] !== "$" && source[0] !== "\\") return undefined;
  const match = IN_PARENTHESES.exec(source) ?? IN_BRACKETS.exec(source) ?? IN_TWO_DOLLARS.exec(source);
  if (!match) {
    const formula = inDollars(source);
    return formula && !/[a-z\d]/i.test(previous.slice(-1)) ? formula : undefined;
  }
  const [raw, tex, closer] = match;
  const opener = raw.slice(0, 2);
  const isDisplay = opener !== "\\(";
  if (!closer) return { raw: SURELY_TEX.test(tex) ? raw : opener, isDisplay };
  // Markdown's own way to write `[1]` or `[note]`.
  if (opener === "\\[" && /^(\d+|\p{L}{2}[\p{L}\d ]*)$/u.test(tex)) return undefined;
  if (tex.trim() === "" || (opener === "$$" && isProse(tex))) return { raw: opener, isDisplay };
  return { raw, tex, isDisplay };
}

// A block of code: its lines and their indentation as shown, with no line numbers.
import { isLineNumber } from "./line-numbers.ts";
import { type Box, boxesIn, boxesUnder, isBox, isInline, isRow, namesOf, type Part, textOf } from "./parts.ts";

/** Stand for a line break and a space that no later step may collapse. */
export const KEPT_BREAK = "\ufdd0";
export const KEPT_SPACE = "\ufdd1";
/** Of GitHub, CodeMirror, Monaco and Ace. */
const LINE_NAME = /(^| )(blob-code|cm-line|view-line|ace_line)( |$)/;
/** So much room with nothing drawn in it means that an editor or a list holds more. */
const UNDRAWN_PX = 200;
/** Monaco's canvas is this high whatever it holds. */
const ENDLESS_PX = 1_000_000;

export const kept = (text: string): string => text.replaceAll("\n", KEPT_BREAK).replaceAll(" ", KEPT_SPACE);

export function fenced(code: string, language = ""): string {
  const longestRun = (code.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return kept(`${fence}${language}\n${code}\n${fence}`);
}

/** For a heading, which has no room for a fence. */
export function unfenced(text: string): string {
  return text.replaceAll(
    /(`{3,})[^`\ufdd0]*\ufdd0([^]*?)\ufdd0\1/g,
    (_, _fence, code: string) => `\`${code.replaceAll(/[\ufdd0\ufdd1]+/g, " ").trim()}\``,
  );
}

/** A `code` that stands between paragraphs, with lines of its own or marked as a block, whatever its style. */
export function isListing(element: Element, tag: string): boolean {
  const parent = tag === "code" ? element.parentElement : null;
  if (!parent?.matches("div, section, article, figure, main, body") || parent.closest("pre")) return false;
  const isInSentence = [...parent.childNodes].some(
    (node) => node.nodeType === Node.TEXT_NODE && node.textContent?.trim(),
  );
  return !isInSentence && (element.classList.contains("block") || /\S\s*\n\s*\S/.test(element.textContent ?? ""));
}

/** For a block. */
export function isLineOfCode(element: Element, tag: string): boolean {
  return tag === "code" ? isListing(element, tag) : LINE_NAME.test(element.getAttribute("class") ?? "");
}

const hasSeveralLines = (box: Box): boolean => /\S\s*\n\s*\S/.test(linesOf(box));

/** A diff has a row for each line, and a few rows of other text between them. */
function isTableOfLines(box: Box): boolean {
  if (box.tag !== "table") return false;
  const rows = boxesIn(box).flatMap((child) => (child.tag === "tr" ? child : boxesIn(child)));
  const lines = rows.filter(({ size }) => size.code > 0 && size.prose === 0);
  return lines.length > rows.length / 2;
}

/** The outermost box that holds only code, and only one listing. Highlighters and editors build one of many boxes. */
export function isCodeBlock(box: Box): boolean {
  if (box.size.code === 0 || !box.hasBlocks) return false;
  if (box.tag === "pre" || (box.tag === "code" && !isInline(box))) return true;
  if ((box.size.prose > 0 && !isTableOfLines(box)) || /^(ul|ol|li|blockquote|h\d)$/.test(box.tag)) return false;
  const inner = [...boxesUnder(box)];
  const listings = inner.filter((it) => it.tag === "pre" && /[^\d\s]/.test(textOf(it)));
  // Some editors have a `pre` for each line, with nothing between them.
  if (listings.length > 1 && !listings.every((it) => !hasSeveralLines(it) && parseFloat(it.style.marginBottom) === 0))
    return false;
  return !inner.some(({ tag }) => tag === "th") && (listings.length > 0 || box.tag === "table" || hasSeveralLines(box));
}

/** As a browser breaks them: a block starts a line, and a last line break in it adds none. */
function linesOf(root: Box): string {
  const lines: string[] = [];
  let line = "";
  let indent = "";
  /** Collapsed, so it shows only between two texts. */
  let space = "";
  function endLine(): void {
    lines.push(line && indent + line);
    line = "";
    space = "";
  }
  function write(part: Part, parent: Box): void {
    if (!isBox(part)) {
      // Between blocks and in a row, the markup's own spaces are not shown.
      const isBlank = part.text.trim() === "";
      if (isBlank && isRow(parent)) return;
      if (isBlank && part.kind === "prose") {
        if (line !== "") space ||= part.text;
        return;
      }
      if (part.kind === "named" && parent.tag !== "pre" && !part.text.includes("$")) return;
      const [first, ...others] = part.text.split(/\r?\n/);
      line += space + first;
      space = "";
      for (const other of others) {
        endLine();
        line = other;
      }
      return;
    }
    if (part.tag === "br") return endLine();
    if (isTool(part, parent) || isLineNumber(part, parent, line.trim() === "")) return;
    const isOwnLine = !isInline(part) && !standsBeside(part, parent);
    // A viewer of JSON indents by a list that opens behind a bracket.
    const isNested = isOwnLine && (part.tag === "ul" || part.tag === "ol") && line.trim() !== "";
    if (isOwnLine && line !== "") endLine();
    const outerIndent = indent;
    if (isNested) indent += "  ";
    if (!isOwnLine && part.display === "table-cell" && /\S$/.test(line)) space = " ";
    const before = lines.length;
    for (const child of part.children) write(child, part);
    const isBlankLine = lines.length === before && part.size.text === 0 && isOneLineHigh(part);
    if (isOwnLine && (line !== "" || isBlankLine)) endLine();
    indent = outerIndent;
  }
  for (const child of root.children) write(child, root);
  endLine();
  return lines
    .join("\n")
    .replace(/^(\s*\n)+/, "")
    .trimEnd();
}

/** Such as "Copy", "Run" or an icon, which lies over the listing. */
function isTool(box: Box, parent: Box): boolean {
  if (box.tag === "button") return true;
  const isIcon = parent.tag === "pre" && box.size.text === 1 && /\p{So}/u.test(textOf(box));
  return (box.tag === "a" || isIcon) && box.style.position === "absolute";
}

/** A grid of one column is a list of lines. */
function standsBeside(box: Box, parent: Box): boolean {
  if (box.style.float !== "none") return true;
  if (!isRow(parent)) return false;
  return !parent.display.endsWith("grid") || (parent.style.gridTemplateColumns.includes(" ") && !startsGridRow(box));
}

function startsGridRow({ element }: Box): boolean {
  const before = element.previousElementSibling?.getBoundingClientRect();
  return !before || element.getBoundingClientRect().top >= before.bottom - 1;
}

function isOneLineHigh({ element, style }: Box): boolean {
  const { height } = element.getBoundingClientRect();
  const fontSize = parseFloat(style.fontSize);
  return style.position !== "absolute" || boxesInLine(element) ? height >= fontSize && height < fontSize * 2.5 : false;
}

/** An editor's cursor and its highlights are placed by style too, and hold nothing. */
const boxesInLine = (element: Element): boolean => element.querySelector("span, br") !== null;

/** The boxes from `root` down to the one whose children are the lines. */
function chainToLines(root: Box): Box[] {
  const inner = boxesIn(root).find(
    ({ size }) => size.code > 0 && size.code >= root.size.code * 0.7 && size.prose === 0,
  );
  return inner?.hasBlocks && boxesIn(inner).some((it) => it.hasBlocks) ? [root, ...chainToLines(inner)] : [root];
}

/** `chain` ends in the box whose children are drawn only as they are scrolled to. */
export function drawsOnlyAPart(chain: Box[]): boolean {
  const heightOf = ({ element }: Box) => element.getBoundingClientRect().height;
  const rows = boxesIn(chain[chain.length - 1]).filter((row) => row.hasBlocks && row.children.length > 0);
  if (rows.length < 2) return false;
  const heights = chain.map(heightOf).filter((height) => height < ENDLESS_PX);
  const drawn = rows.reduce((sum, row) => sum + heightOf(row), 0);
  return (
    Math.max(...heights) >
    Math.max(drawn, heightOf(chain[0]) > innerHeight ? 0 : heightOf(chain[0])) * 1.25 + UNDRAWN_PX
  );
}

function languageOf(box: Box): string {
  const inner = box.element.querySelector("code, [data-language]");
  const near = [inner, box.element, box.element.querySelector("pre"), box.element.parentElement];
  for (const element of near.filter((it) => it !== null)) {
    const given = element.getAttribute("data-lang") ?? element.getAttribute("data-language");
    const language = given ?? namesOf(element).match(/\b(?:language|lang|highlight-source|highlight)-([\w+#]+)/)?.[1];
    if (language && /^[a-z+#]{1,15}\d?$/i.test(language)) return language;
  }
  return "";
}

export function codeBlock(box: Box): string {
  const block = fenced(linesOf(box), languageOf(box));
  return drawsOnlyAPart(chainToLines(box))
    ? `[Only a part of a longer text. The editor has drawn no more.]\n${block}`
    : block;
}

// The page as text with refs: its viewport, a part, what has some words, or one element.
import { type Box, isBox } from "../read/parts.ts";
import { readRendered } from "../read/reader.ts";
import type { PageSecrets } from "../secrets/page.ts";
import { Marks, PLACES } from "./marks.ts";
import type { Refs } from "./refs.ts";

/** In bytes: for a first look, and for any other. An answer may have 10,000. */
const VIEWPORT_LIMIT = 3200;
const PART_LIMIT = 8500;
const FOUND_LIMIT = 3200;
/** In characters. A longer line is broken, so that it can be paged and searched. */
const LINE_LIMIT = 1000;
/** A ref is longer than its place, and may start a line. */
const REF_BYTES = 5;

const encoder = new TextEncoder();
const sizeOf = (line: string): number =>
  encoder.encode(line).length + 1 + (line.match(PLACES)?.length ?? 0) * REF_BYTES;

function linesOf(
  root: Element,
  secrets: PageSecrets,
  marks: Marks,
  includes?: (element: Element) => boolean,
): string[] {
  const { text, isCut } = readRendered(root, secrets, 0, marks.scope(includes));
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const pieces = new RegExp(`.{1,${LINE_LIMIT}}(?: |$)|.{1,${LINE_LIMIT}}`, "gu");
  if (isCut) lines.push("[The page is too long to be read to its end. Scroll there, and look.]");
  return lines.flatMap((line) => (line.length > LINE_LIMIT ? (line.match(pieces) ?? []) : line));
}

/** Each of at most `limit` bytes. */
function inParts(lines: string[], limit: number): string[][] {
  const parts: string[][] = [[]];
  let size = 0;
  for (const line of lines) {
    size += sizeOf(line);
    if (size > limit && parts[parts.length - 1].length > 0) {
      parts.push([]);
      size = sizeOf(line);
    }
    parts[parts.length - 1].push(line);
  }
  return parts;
}

const withAncestors = (elements: Iterable<Element>, into = new Set<Element>()): Set<Element> => {
  for (const element of elements) {
    for (let outer: Element | null = element; outer && !into.has(outer); outer = outer.parentElement) into.add(outer);
  }
  return into;
};

/** `also` are shown whole, wherever they are. */
function isInView(also: Element[]): (element: Element) => boolean {
  // A dialog may hang in a row that is far away.
  const onTop = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  const leading = withAncestors(onTop ? [onTop, ...also] : also);
  return (element) => {
    if (leading.has(element) || element.ownerDocument !== document) return true;
    const { top, bottom, height } = element.getBoundingClientRect();
    if (height === 0 || (bottom > 0 && top < innerHeight)) return true;
    const isHeader =
      element.localName === "thead" || element.localName === "th" || element.firstElementChild?.localName === "th";
    return (isHeader && element.closest("thead") !== null) || also.some((shown) => shown.contains(element));
  };
}

/** The lines have their refs. `isAll` is false if they did not fit. */
export function viewportLines(
  secrets: PageSecrets,
  refs: Refs,
  also: Element[] = [],
  limit = VIEWPORT_LIMIT,
): { lines: string[]; isAll: boolean } {
  const marks = new Marks(secrets);
  const [first, ...others] = inParts(linesOf(document.documentElement, secrets, marks, isInView(also)), limit);
  return { lines: first.map((line) => marks.filledIn(line, refs)), isAll: others.length === 0 };
}

export function whereTheViewportIs(isAll: boolean): string[] {
  const { scrollTop, scrollHeight } = document.scrollingElement ?? document.documentElement;
  const screens = (pixels: number) => Math.ceil((pixels - 2) / innerHeight);
  const above = screens(scrollTop);
  const below = screens(scrollHeight - scrollTop - innerHeight);
  const facts = [
    !isAll && "the rest of this screen",
    above > 0 && `${above} above`,
    below > 0 && `${below} below`,
  ].filter(Boolean);
  return facts.length === 0 ? [] : [`[Screens not shown: ${facts.join(", ")}. Use find, part or scroll.]`];
}

export function lookAtPart(root: Element, part: number, secrets: PageSecrets, refs: Refs): string[] {
  const marks = new Marks(secrets);
  const parts = inParts(linesOf(root, secrets, marks), PART_LIMIT);
  if (part > parts.length) throw new Error(`There ${parts.length === 1 ? "is 1 part" : `are ${parts.length} parts`}.`);
  const lines = parts[part - 1].map((line) => marks.filledIn(line, refs));
  return parts.length === 1 ? lines : [...lines, `[Part ${part} of ${parts.length}.]`];
}

/** It searches the scrubbed text, or it would tell a secret letter by letter. */
export function find(root: Element, words: string, part: number, secrets: PageSecrets, refs: Refs): string[] {
  const wanted = words.toLowerCase().replaceAll(/\s+/g, " ").trim();
  const hasWords = (text: string) => text.toLowerCase().includes(wanted);
  const ownText = ({ children }: Box) => children.map((child) => (isBox(child) ? "" : child.text)).join("");
  const marks = new Marks(secrets, (box) => box.size.text >= wanted.length && hasWords(ownText(box)));
  const lines = linesOf(root, secrets, marks);
  const plain = (line: string) => line.replaceAll(/\[\w+ \ufdd4\d+:?|[\]*`|]/g, " ").replaceAll(/\s+/g, " ");
  const found = lines.filter((line) => hasWords(plain(line)) || hasWords(line.replaceAll(PLACES, "")));
  if (found.length === 0) return ["No line of the page has that."];
  const parts = inParts(found, FOUND_LIMIT);
  const shown = (parts[part - 1] ?? []).map((line) => marks.filledIn(line, refs));
  return parts.length === 1
    ? shown
    : [...shown, `[${found.length} lines have it. This is part ${part} of ${parts.length}.]`];
}

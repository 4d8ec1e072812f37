// What a page shows, as a tree that has nothing unseen and no secret. shown.ts builds it, and markdown.ts writes it.

export const SENTENCE_LENGTH = 60;

export type Part = Words | Box;

export type Words = {
  text: string;
  /** `prose` has had its spaces collapsed. `kept` and `code` have not. `named` is our own text, for a control or a picture. */
  kind: "prose" | "kept" | "code" | "named";
  node?: Text;
};

export type Box = {
  element: Element;
  tag: string;
  role: string | null;
  style: CSSStyleDeclaration;
  display: string;
  children: Part[];
  /** It is a block, or has one inside. */
  hasBlocks: boolean;
  size: Size;
  /** Names it for an agent that can work the page, as in "button e12". */
  mark?: string;
};

/** Of all that is in a box. Lengths are in characters. */
export type Size = {
  text: number;
  /** In links and buttons. */
  linked: number;
  links: number;
  code: number;
  /** Neither code nor line numbers. */
  prose: number;
  /** In texts that are as long as a sentence. */
  sentences: number;
};

export const isBox = (part: Part): part is Box => "element" in part;
export const boxesIn = ({ children }: Box): Box[] => children.filter(isBox);
export const named = (text: string): Words => ({ text, kind: "named" });

export function isInline({ display }: Pick<Box, "display">): boolean {
  return display.startsWith("inline") || display === "contents" || display.startsWith("ruby");
}

/** Its children may stand side by side. */
export function isRow({ display, style }: Box): boolean {
  return (
    display.endsWith("grid") ||
    display === "table-row" ||
    (display.endsWith("flex") && style.flexDirection.startsWith("row"))
  );
}

export function textOf(part: Part): string {
  return isBox(part) ? part.children.map(textOf).join("") : part.text;
}

/** The box and all that are in it, in the page's order. */
export function* boxesUnder(box: Box): Generator<Box> {
  const waiting = [box];
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    yield next;
    for (const child of boxesIn(next).toReversed()) waiting.push(child);
  }
}

export const namesOf = (element: Element): string =>
  `${element.getAttribute("class") ?? ""} ${element.getAttribute("id") ?? ""}`;

export function add(box: Box, part: Part, isLink: boolean): void {
  const { size } = box;
  box.children.push(part);
  if (isBox(part)) {
    box.hasBlocks ||= part.hasBlocks;
    size.text += part.size.text;
    size.linked += part.size.linked;
    size.links += part.size.links;
    size.code += part.size.code;
    size.sentences += part.size.sentences;
    // A code block's button says "Copy".
    if (part.tag !== "button") size.prose += part.size.prose;
    return;
  }
  const { length } = part.text.trim();
  size.text += length;
  if (isLink) size.linked += length;
  else if (length >= SENTENCE_LENGTH) size.sentences += length;
  if (part.kind === "code") size.code += length;
  else if (!/^[\d\s]*$/.test(part.text)) size.prose += length;
}

/** On the line of the box's first text. */
export function addInFront(box: Box, words: Words, isLink: boolean): void {
  add(box, words, isLink);
  box.children.pop();
  const first = box.children.find((part) => (isBox(part) ? part.size.text > 0 : part.text.trim() !== ""));
  if (first && isBox(first) && first.hasBlocks) addInFront(first, words, isLink);
  else box.children.unshift(words);
}

export function clear(box: Box): void {
  for (const key of Object.keys(box.size) as (keyof Size)[]) box.size[key] = 0;
  box.children = [];
}

/** Leaves `child` in its place with nothing in it, so that a table keeps its columns. */
export function empty(box: Box, child: Box): void {
  for (const key of Object.keys(child.size) as (keyof Size)[]) box.size[key] -= child.size[key];
  clear(child);
}

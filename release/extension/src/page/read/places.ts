// What only the places on the screen tell: the gaps between words, and the order of lines.
import { isSeen, type Seen } from "../secrets/tree.ts";
import { type Box, isBox, type Part } from "./parts.ts";

/** Two texts that are closer are one word. */
const WORD_GAP_PX = 2.5;
/** Of the height of the digits before. Smaller ones are another number, such as a price's cents. */
const SMALL_DIGITS = 0.85;
const RAISED_DIGITS = 0.2;

function edgeOf(node: Text, offset: number): DOMRect {
  const range = node.ownerDocument.createRange();
  range.setStart(node, offset);
  range.setEnd(node, offset + 1);
  return range.getBoundingClientRect();
}

/** These get their sign when they are written. */
function isInScript({ parentElement }: Text): boolean {
  if (!parentElement) return false;
  return (
    parentElement.closest("sup, sub") !== null ||
    ["super", "sub"].includes(getComputedStyle(parentElement).verticalAlign)
  );
}

/** What parts two texts that have no space between them in the markup. */
export function separatorOf(before: Text, after: Text): "" | " " | "^" {
  if (before.nextSibling === after) return "";
  const end = edgeOf(before, before.length - 1);
  const start = edgeOf(after, 0);
  const gap = Math.max(start.left - end.right, end.left - start.right, start.top - end.bottom + WORD_GAP_PX * 2);
  if (gap > WORD_GAP_PX) return " ";
  const joinsDigits = /\d/.test(before.data[before.length - 1]) && /\d/.test(after.data[0]);
  if (!joinsDigits || start.height > SMALL_DIGITS * end.height || isInScript(after)) return "";
  return end.bottom - start.bottom > RAISED_DIGITS * end.height ? "^" : " ";
}

/** Items that wrap are reversed only within each line. */
function isReversed({ display, style }: Box, items: Seen[]): boolean {
  if (!display.endsWith("flex") || !style.flexDirection.endsWith("reverse")) return false;
  if (style.flexWrap === "nowrap" || style.flexDirection === "column-reverse") return true;
  const places = items.map(({ element }) => element.getBoundingClientRect()).filter(({ height }) => height > 0);
  return places.every(({ top }) => top < places[0].bottom);
}

/** A flex box or a grid may show its children in another order than the markup's. */
export function inShownOrder(box: Box, children: Seen["children"]): Seen["children"] {
  if (children.length < 2 || !(box.display.endsWith("flex") || box.display.endsWith("grid"))) return children;
  // Texts that follow each other are one item.
  const items: { nodes: Seen["children"]; order: number }[] = [];
  for (const child of children) {
    const last = items.at(-1);
    if (isSeen(child)) items.push({ nodes: [child], order: child.display === "none" ? 0 : Number(child.style.order) });
    else if (last && !isSeen(last.nodes[0])) last.nodes.push(child);
    else items.push({ nodes: [child], order: 0 });
  }
  items.sort((a, b) => a.order - b.order);
  if (isReversed(box, children.filter(isSeen))) items.reverse();
  return items.flatMap(({ nodes }) => nodes);
}

/** Editors and long lists place their lines by style, in the order in which they made them. */
export function sortByPlace(box: Box): void {
  if (box.children.length < 2) return;
  const isPlaced = (part: Part) =>
    isBox(part) ? part.hasBlocks && part.style.position === "absolute" : part.text.trim() === "";
  if (!box.children.every(isPlaced)) return;
  const placed = box.children.filter(isBox).map((child) => ({ child, place: child.element.getBoundingClientRect() }));
  placed.sort((a, b) => Math.round(a.place.top - b.place.top) || a.place.left - b.place.left);
  box.children = placed.map(({ child }) => child);
}

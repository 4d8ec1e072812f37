// What only the places on the screen tell: the gaps between words, and the order of lines.
import { type Box, isBox, type Part } from "./parts.ts";

/** Two texts that are closer are one word. */
const WORD_GAP_PX = 2.5;

function edgeOf(node: Text, offset: number): DOMRect {
  const range = node.ownerDocument.createRange();
  range.setStart(node, offset);
  range.setEnd(node, offset + 1);
  return range.getBoundingClientRect();
}

/** For two texts with no space between them in the markup. */
export function standApart(before: Text, after: Text): boolean {
  if (before.nextSibling === after) return false;
  const end = edgeOf(before, before.length - 1);
  const start = edgeOf(after, 0);
  return (
    Math.max(start.left - end.right, end.left - start.right, start.top - end.bottom + WORD_GAP_PX * 2) > WORD_GAP_PX
  );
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

// Tells a listing's line numbers from the numbers in its code.
import { type Box, boxesIn, empty, isBox, isInline, isRow, namesOf, textOf } from "./parts.ts";

const GUTTER_NAME = /line-?_?(no|num)|gutter|\b(lnt?|gl)\b/i;
/** Numbers, and the arrows that fold a part. A diff's signs are not among them. */
const GUTTER_TEXT = /^[\s\p{So}›]*\d[\d\s\p{So}›]*$/u;

function isGutter(box: Box): boolean {
  if (isInline(box) || box.size.text === 0) return false;
  const isNamed = box.element.getAttribute("aria-hidden") === "true" || GUTTER_NAME.test(namesOf(box.element));
  return isNamed && GUTTER_TEXT.test(textOf(box));
}

/** An editor or a highlighter may draw all the numbers in one column beside the code. */
export function removeGutters(parent: Box): void {
  const gutters = boxesIn(parent).filter((box) => box.size.code < parent.size.code && isGutter(box));
  for (const gutter of gutters) empty(parent, gutter);
  if (gutters.length === 0 || parent.display === "table-row") return;
  const removed = new Set(gutters);
  parent.children = parent.children.filter((child) => !isBox(child) || !removed.has(child));
}

/** For a box within a listing. */
export function isLineNumber(box: Box, parent: Box, startsLine: boolean): boolean {
  if (box.size.text === 0 || !/^[\d\s]+$/.test(textOf(box))) return false;
  if (!parent.children.some((it) => it !== box && (isBox(it) || it.text.trim()))) return false;
  const { style, element } = box;
  // An editor or a terminal draws its own selection, so nothing in it can be selected.
  const isUnselectable = style.userSelect === "none" && parent.style.userSelect !== "none";
  if (startsLine && (isUnselectable || element.getAttribute("aria-hidden") === "true")) return true;
  const isBesideCode = isRow(parent) || style.float !== "none" || style.position === "absolute";
  if (isBesideCode) return startsLine && !/\b(token|hljs-\w+|mi|mf)\b/.test(namesOf(element));
  if (!isInline(box)) return /gutter|numbers/i.test(namesOf(element));
  const isSetApart = box.display === "inline-block" ? box.style.textAlign.match(/right|end/) !== null : false;
  return (
    GUTTER_NAME.test(namesOf(element)) ||
    (startsLine && (isSetApart || parseFloat(style.marginRight) + parseFloat(style.paddingRight) > 0))
  );
}

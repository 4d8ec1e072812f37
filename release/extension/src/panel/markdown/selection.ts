// Keeps the user's selection while text is rendered again. A browser drops it when its text node is changed or replaced.
import { movedOffset } from "./offsets.ts";

type Point = { node: Node; offset: number };
/** A point, and where it is in the text of the reply or code block around it. */
type Mark = Point & {
  nodeText: string | null;
  isStart: boolean;
  within?: { root: Element; text: string; textOffset: number };
};

let isKeeping = false;

function rangeOf(root: Node, { node, offset }: Point): Range {
  const range = new Range();
  range.setStart(root, 0);
  range.setEnd(node, offset);
  return range;
}

function markOf(point: Point, isStart: boolean): Mark {
  const element = point.node instanceof Element ? point.node : point.node.parentElement;
  const root = element?.closest(".markdown") ?? element?.closest(".code");
  const mark = { ...point, nodeText: point.node.textContent, isStart };
  if (!root) return mark;
  const textOffset = rangeOf(root, point).toString().length;
  return { ...mark, within: { root, text: root.textContent ?? "", textOffset } };
}

/** Nothing, if the browser's own point is as good as any. */
function pointOf({ within, isStart }: Mark): Point | undefined {
  if (!within?.root.isConnected) return undefined;
  const { root, text, textOffset } = within;
  let offset = movedOffset(text, root.textContent ?? "", textOffset, isStart);
  let last: Point | undefined;
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode as Text;
    if (offset < node.length || (offset === node.length && !isStart)) return { node, offset };
    offset -= node.length;
    last = { node, offset: node.length };
  }
  return last;
}

function restored(mark: Mark, present: Point): Point {
  const isUntouched =
    present.node === mark.node && present.offset === mark.offset && mark.node.textContent === mark.nodeText;
  return isUntouched ? present : (pointOf(mark) ?? present);
}

function endsOf({
  anchorNode,
  anchorOffset,
  focusNode,
  focusOffset,
}: Selection): { anchor: Point; focus: Point } | undefined {
  if (!anchorNode || !focusNode) return undefined;
  return { anchor: { node: anchorNode, offset: anchorOffset }, focus: { node: focusNode, offset: focusOffset } };
}

/** To be called while rendering. The selection is put back once all of this render is in the document. */
export function keepSelection(): void {
  if (isKeeping) return;
  isKeeping = true;
  queueMicrotask(() => (isKeeping = false));
  const selection = getSelection();
  const ends = selection && endsOf(selection);
  if (!ends) return;
  const { startContainer, startOffset, collapsed } = selection.getRangeAt(0);
  const isForward = startContainer === ends.anchor.node && startOffset === ends.anchor.offset;
  const anchorMark = markOf(ends.anchor, isForward && !collapsed);
  const focusMark = markOf(ends.focus, !isForward);
  if (!anchorMark.within && !focusMark.within) return;
  queueMicrotask(() => {
    const present = endsOf(selection) ?? ends;
    const anchor = restored(anchorMark, present.anchor);
    const focus = restored(focusMark, present.focus);
    if (anchor === present.anchor && focus === present.focus) return;
    selection.setBaseAndExtent(anchor.node, anchor.offset, focus.node, focus.offset);
  });
}

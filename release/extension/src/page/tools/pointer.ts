// Clicks as a person would, and fails where a person could not.
import { computeAccessibleName } from "dom-accessibility-api";
import { isDisabled } from "../read/controls.ts";
import { shadowRootOf } from "../secrets/tree.ts";
import { moveFocusTo } from "./focus.ts";

/** Fractions of a box, the middle first. */
const POINTS = [
  [0.5, 0.5],
  [0.1, 0.5],
  [0.9, 0.5],
  [0.5, 0.1],
  [0.5, 0.9],
];
const NAME_LIMIT = 60;

type Point = { clientX: number; clientY: number };

/** It has not been scrubbed yet, and is not cut inside a word, which may be a secret. */
export function nameOf(element: Element): string {
  const isField = element.matches("input, textarea, select, [contenteditable]");
  const { placeholder, name, innerText } = element as HTMLInputElement;
  const own = isField
    ? computeAccessibleName(element) || placeholder || name
    : (element.getAttribute("aria-label") ?? innerText);
  const words = (own ?? "").replaceAll(/\s+/g, " ").trim();
  return words !== "" && words.length <= NAME_LIMIT ? `"${words}"` : tagOf(element);
}

function elementAt(owner: Document, { clientX, clientY }: Point): Element | null {
  let hit = owner.elementFromPoint(clientX, clientY);
  for (let root = hit && shadowRootOf(hit); root; root = hit && shadowRootOf(hit)) {
    const inner = root.elementFromPoint(clientX, clientY);
    if (!inner || inner === hit) break;
    hit = inner;
  }
  return hit;
}

function isWithin(inner: Element | null, outer: Element): boolean {
  for (
    let node = inner;
    node;
    node = node.assignedSlot ?? node.parentElement ?? (node.getRootNode() as ShadowRoot).host
  ) {
    if (node === outer) return true;
  }
  return false;
}

/** What is on top at the element's place, preferably the element or a label of it. */
function aim(element: Element): { hit: Element | null; point: Point; isFree: boolean } | undefined {
  const targets = [element, ...((element as HTMLInputElement).labels ?? [])];
  const boxes = targets
    .flatMap((target) => [...target.getClientRects()])
    .filter(({ width, height }) => width > 0 && height > 0);
  let first;
  for (const box of boxes) {
    for (const [x, y] of POINTS) {
      const point = { clientX: box.left + box.width * x, clientY: box.top + box.height * y };
      const hit = elementAt(element.ownerDocument, point);
      // A component's text is its host's.
      const isFree =
        targets.some((target) => isWithin(hit, target)) ||
        (hit !== null && hit === (element.getRootNode() as ShadowRoot).host);
      if (isFree) return { hit, point, isFree };
      first ??= { hit, point, isFree };
    }
  }
  return first;
}

/** A script can also scroll a box that cuts off its content, and a person cannot. Returns such a box, if it is in the way. */
function scrollAsPerson(element: Element): Element | undefined {
  const boxes = [];
  for (let box = element.parentElement; box && box.localName !== "body"; box = box.parentElement) {
    boxes.push({ box, left: box.scrollLeft, top: box.scrollTop });
  }
  const block = element.ownerDocument === document ? "center" : "nearest";
  element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
  let cutter;
  for (const { box, left, top } of boxes) {
    const { overflowX, overflowY } = getComputedStyle(box);
    const isStuckAcross = overflowX === "hidden" && box.scrollLeft !== left;
    const isStuckDown = overflowY === "hidden" && box.scrollTop !== top;
    if (isStuckAcross) box.scrollTo({ left, behavior: "instant" });
    if (isStuckDown) box.scrollTo({ top, behavior: "instant" });
    if (isStuckAcross || isStuckDown) cutter ??= box;
  }
  return cutter;
}

const tagOf = ({ localName, classList }: Element): string =>
  classList.length > 0 ? `<${localName} class="${classList[0]}">` : `<${localName}>`;

function whyCovered(element: Element, hit: Element): string {
  if (isWithin(element, hit)) return "takes no clicks.";
  const modal = hit.closest("dialog:modal, [aria-modal=true]");
  return modal && !isWithin(element, modal)
    ? "is covered by a dialog. Close that first, with its button or Escape."
    : `is covered by ${nameOf(hit)}.`;
}

/** Scrolls to it if need be. Throws if it is hidden, disabled, cut off or covered. */
export function reach(element: Element): { hit: Element; point: Point } {
  if (isDisabled(element) || element.closest("[aria-disabled=true]"))
    throw new Error(`${nameOf(element)} is disabled.`);
  let aimed = aim(element);
  if (!aimed?.isFree || element.ownerDocument !== document) {
    const cutter = scrollAsPerson(element);
    aimed = aim(element);
    if (cutter && !aimed?.isFree)
      throw new Error(
        `${nameOf(element)} is cut off by ${tagOf(cutter)}, which has no scroll bar. If that is meant, \`scroll\` to its ref.`,
      );
  }
  if (!aimed?.hit) throw new Error(`${nameOf(element)} is not shown, or is out of reach.`);
  const { hit, point, isFree } = aimed;
  if (!isFree) throw new Error(`${nameOf(element)} ${whyCovered(element, hit)}`);
  const frame = element.ownerDocument === document ? null : element.ownerDocument.defaultView?.frameElement;
  if (frame) reach(frame);
  return { hit, point };
}

function refuseIfItOpensMore(element: Element): void {
  const link = element.closest("a[href]") as HTMLAnchorElement | null;
  if (link?.target === "_blank")
    throw new Error("That link opens another tab, which is not shared. Use `go` if it is on this site.");
  if (element.matches("input[type=file]")) throw new Error("Only the user can choose a file.");
  if (element.matches("select")) throw new Error("Use the action `select` on it.");
}

export function click(element: Element): void {
  const { hit, point } = reach(element);
  refuseIfItOpensMore(element);
  const init = { ...point, bubbles: true, cancelable: true, composed: true, view: element.ownerDocument.defaultView };
  const pointer = (type: string, buttons = 0) =>
    hit.dispatchEvent(
      new PointerEvent(type, { ...init, buttons, pointerId: 1, pointerType: "mouse", isPrimary: true }),
    );
  const mouse = (type: string, buttons = 0) => hit.dispatchEvent(new MouseEvent(type, { ...init, buttons, detail: 1 }));
  pointer("pointerover");
  mouse("mouseover");
  pointer("pointermove");
  mouse("mousemove");
  pointer("pointerdown", 1);
  if (mouse("mousedown", 1)) moveFocusTo(element);
  pointer("pointerup");
  mouse("mouseup");
  mouse("click");
}

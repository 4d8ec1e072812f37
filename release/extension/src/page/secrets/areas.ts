// Where on the screen the page shows a secret.
import { isField } from "./fields.ts";
import { isSecretLabel } from "./names.ts";
import type { PageSecrets } from "./page.ts";
import { frameDocumentOf } from "./tree.ts";

/** In fractions of the visible tab's width and height. */
export type Area = { left: number; top: number; width: number; height: number };

/** Letters may reach a little beyond their box. */
const MARGIN_PX = 2;

/** We cannot look into another site's frame, but a payment provider's says what it is for. */
function isSecretFrame(element: Element): boolean {
  if (!element.matches("iframe") || frameDocumentOf(element)) return false;
  const names = ["title", "name", "id"].map((name) => element.getAttribute(name) ?? "");
  return names.some((name) => isSecretLabel(name) || /payment|\bcard\b/i.test(name));
}

/** What a control draws, which is in no text node that can be measured. */
function textsOf(control: Element): string[] {
  if (control.localName === "select") {
    const { multiple, size, options, selectedOptions } = control as HTMLSelectElement;
    return [...(multiple || size > 1 ? options : selectedOptions)].map(({ label }) => label);
  }
  const { value, placeholder } = control as HTMLInputElement;
  return control.matches("[type=checkbox i], [type=radio i]") ? [] : [value || placeholder];
}

function showsSecret(element: Element, secrets: PageSecrets): boolean {
  if (element.localName === "iframe") return isSecretFrame(element);
  if (isField(element) && element.value !== "" && secrets.fields.has(element)) return true;
  return textsOf(element).some((text) => secrets.finder.find(text ?? "").length > 0);
}

function inTopWindow(box: DOMRect, owner: Document): DOMRect {
  const frame = owner === document ? null : (owner.defaultView?.frameElement as HTMLElement | null);
  if (!frame) return box;
  const outer = frame.getBoundingClientRect();
  const scale = outer.width / (frame.offsetWidth || 1);
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const left = outer.left + (frame.clientLeft + parseFloat(paddingLeft) + box.left) * scale;
  const top = outer.top + (frame.clientTop + parseFloat(paddingTop) + box.top) * scale;
  return inTopWindow(new DOMRect(left, top, box.width * scale, box.height * scale), frame.ownerDocument);
}

function areaOf(box: DOMRect): Area {
  // A pinch zooms in on a part of the window.
  const { offsetLeft = 0, offsetTop = 0, scale = 1 } = visualViewport ?? {};
  return {
    left: ((box.left - MARGIN_PX - offsetLeft) * scale) / innerWidth,
    top: ((box.top - MARGIN_PX - offsetTop) * scale) / innerHeight,
    width: ((box.width + 2 * MARGIN_PX) * scale) / innerWidth,
    height: ((box.height + 2 * MARGIN_PX) * scale) / innerHeight,
  };
}

export function secretAreas(secrets: PageSecrets): Area[] {
  const areas: Area[] = [];
  function add(boxes: DOMRectList, { ownerDocument }: Element | Text): void {
    for (const box of boxes) areas.push(areaOf(inTopWindow(box, ownerDocument)));
  }
  for (const element of secrets.tree.matching("input, textarea, select, iframe")) {
    if (showsSecret(element, secrets)) add(element.getClientRects(), element);
  }
  for (const [node, spans] of secrets.spans) {
    for (const { start, end } of spans) {
      const range = node.ownerDocument.createRange();
      range.setStart(node, Math.max(0, start));
      range.setEnd(node, Math.min(node.length, end));
      add(range.getClientRects(), node);
    }
  }
  return areas.filter(({ left, top, width, height }) => left < 1 && top < 1 && left + width > 0 && top + height > 0);
}

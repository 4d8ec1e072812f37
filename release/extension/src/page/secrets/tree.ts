// All of a page that we can reach: its components, closed ones too, and the frames of its own site.
import type { Span } from "./spellings.ts";

/** A text node, and where it starts in the page's text. */
export type Piece = { node: Text; start: number };

/** Stands for a control or a picture, so that a label does not seem to belong to the words behind that. */
const OBJECT = "\ufffc";

export function shadowRootOf(element: Element): ShadowRoot | null {
  if (element.shadowRoot || element.namespaceURI !== "http://www.w3.org/1999/xhtml") return element.shadowRoot;
  // Firefox has it on the element.
  if ("openOrClosedShadowRoot" in element) return element.openOrClosedShadowRoot as ShadowRoot | null;
  return chrome.dom.openOrClosedShadowRoot(element as HTMLElement);
}

export const frameDocumentOf = (element: Element): Document | null =>
  element.matches("iframe, frame") ? (element as HTMLIFrameElement).contentDocument : null;

export function elementsIn(root: Document | ShadowRoot): Element[] {
  return [...root.querySelectorAll("*")].flatMap((element) => {
    const inner = frameDocumentOf(element) ?? shadowRootOf(element);
    return inner ? [element, ...elementsIn(inner)] : element;
  });
}

export function focusedIn(root: Document | ShadowRoot): Element | null {
  const inner = root.activeElement && shadowRootOf(root.activeElement);
  return inner ? focusedIn(inner) : root.activeElement;
}

function shownChildrenOf(element: Element): Node[] {
  const assigned = element.localName === "slot" ? (element as HTMLSlotElement).assignedNodes() : [];
  if (assigned.length > 0) return assigned;
  return [...(frameDocumentOf(element) ?? shadowRootOf(element) ?? element).childNodes];
}

function boundaryOf(element: Element, display: string): string {
  if (element.matches("input, select, textarea, button, img")) return OBJECT;
  if (element.matches("br")) return "\n";
  if (display === "inline" || display === "contents") return "";
  if (display === "table-cell") return "\t";
  return display.startsWith("inline") || element.matches("span") ? " " : "\n";
}

/** The text as it is read, since highlighting splits a label and its secret over many nodes. */
export function shownText(): { text: string; pieces: Piece[]; places: Map<Element, Span> } {
  let text = "";
  const pieces: Piece[] = [];
  const places = new Map<Element, Span>();
  // No recursion, since a page may nest deeper than the stack.
  const waiting: ({ closes: Span; boundary: string } | { node: Node; keepsLines: boolean })[] = [
    { node: document.documentElement, keepsLines: false },
  ];
  for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
    if ("closes" in next) {
      next.closes.end = text.length;
      text += next.boundary;
    } else if (next.node.nodeType === Node.TEXT_NODE) {
      const node = next.node as Text;
      pieces.push({ node, start: text.length });
      text += next.keepsLines ? node.data : node.data.replaceAll(/\s/g, " ");
    } else if (next.node.nodeType === Node.ELEMENT_NODE) {
      const element = next.node as Element;
      const { display, whiteSpace } = getComputedStyle(element);
      if (display === "none" || element.matches("script, style, noscript")) continue;
      const boundary = boundaryOf(element, display);
      const keepsLines = /pre|break-spaces/.test(whiteSpace);
      text += boundary;
      const place = { start: text.length, end: text.length };
      places.set(element, place);
      waiting.push({ closes: place, boundary });
      for (const node of shownChildrenOf(element).toReversed()) waiting.push({ node, keepsLines });
    }
  }
  return { text, pieces, places };
}

// All of a page that we can reach: its components, closed ones too, and the frames of its own site.
import type { Span } from "./spellings.ts";

/** A text node, and where it starts in the page's text. */
export type Piece = { node: Text; start: number };

/** Stands for a control or a picture, so that a label does not seem to belong to the words behind that. */
const OBJECT = "\ufffc";
const OBJECT_TAGS = new Set(["input", "select", "textarea", "button", "img"]);
/** Besides custom elements, only these can have a shadow root. */
const HOST_TAG = /-|^(div|span|p|article|aside|blockquote|body|footer|h[1-6]|header|main|nav|section)$/;
/** No selector names the custom elements, so this leaves out the commonest others. */
const MAY_HOLD_ROOT = ":not(div, span, a, p, ul, li, img, svg, path, g, option, td, tr)";

/** A form's fields stand in for its own properties of the same name, so these are asked of the class. */
function getterOf<Owner, Key extends keyof Owner>(prototype: Owner, key: Key): (owner: Owner) => Owner[Key] {
  return Function.prototype.call.bind(Object.getOwnPropertyDescriptor(prototype, key)?.get as () => Owner[Key]);
}
const nodeTypeOf = getterOf(Node.prototype, "nodeType");
const firstChildOf = getterOf(Node.prototype, "firstChild");
const nextSiblingOf = getterOf(Node.prototype, "nextSibling");
const tagOf = getterOf(Element.prototype, "localName");

export function shadowRootOf(element: Element): ShadowRoot | null {
  if (element.namespaceURI !== "http://www.w3.org/1999/xhtml") return null;
  // Firefox has it on the element.
  if ("openOrClosedShadowRoot" in element) return element.openOrClosedShadowRoot as ShadowRoot | null;
  return chrome.dom.openOrClosedShadowRoot(element as HTMLElement);
}

export function frameDocumentOf(element: Element): Document | null {
  const localName = tagOf(element);
  return localName === "iframe" || localName === "frame" ? (element as HTMLIFrameElement).contentDocument : null;
}

/** An element, with what is slow to ask it. `children` are as they are shown, which for a component or a frame are not its own. */
export type Seen = {
  element: Element;
  tag: string;
  style: CSSStyleDeclaration;
  display: string;
  children: (Seen | Text)[];
};

const NEVER_SHOWN = new Set(["script", "style", "noscript", "template", "head"]);
export const isSeen = (node: Seen | Text): node is Seen => "tag" in node;

const isOnlyShapes = (svg: Element): boolean => svg.textContent?.trim() === "" && !svg.querySelector("foreignObject");

/** The page at one moment, walked once. */
export class PageTree {
  readonly top: Seen;
  readonly #roots: (Document | ShadowRoot)[] = [document];
  readonly #seen = new Map<Element, Seen>();

  constructor() {
    this.top = this.seen(document.documentElement);
  }

  /** In the page's order within each component and frame. Those that are not shown are among them. */
  matching(selector: string): Element[] {
    return this.#roots.flatMap((root) => Array.from(root.querySelectorAll(selector)));
  }

  seen(element: Element): Seen {
    const known = this.#seen.get(element);
    if (known) return known;
    const top = this.#add(element);
    // No recursion, since a page may nest deeper than the stack.
    const waiting = [top];
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      const isRoot = next.tag === "html" || next.tag === "body";
      if (next.display === "none" && !isRoot) {
        this.#findRoots([next.element, ...Element.prototype.querySelectorAll.call(next.element, MAY_HOLD_ROOT)]);
        continue;
      }
      for (const node of this.#childrenOf(next)) {
        const type = nodeTypeOf(node);
        if (type === Node.TEXT_NODE) next.children.push(node as Text);
        if (type !== Node.ELEMENT_NODE) continue;
        const child = this.#add(node as Element);
        next.children.push(child);
        if (!NEVER_SHOWN.has(child.tag)) waiting.push(child);
      }
    }
    return top;
  }

  #add(element: Element): Seen {
    const tag = tagOf(element);
    const style = getComputedStyle(element);
    const seen = { element, tag, style, display: NEVER_SHOWN.has(tag) ? "none" : style.display, children: [] };
    this.#seen.set(element, seen);
    return seen;
  }

  #childrenOf({ element, tag }: Seen): Node[] {
    if (tag === "svg" && isOnlyShapes(element)) return [];
    const children = tag === "slot" ? (element as HTMLSlotElement).assignedNodes() : [];
    if (children.length > 0) return children;
    const inner =
      tag === "iframe" || tag === "frame"
        ? frameDocumentOf(element)
        : HOST_TAG.test(tag)
          ? shadowRootOf(element)
          : null;
    if (inner) this.#roots.push(inner);
    for (let node = firstChildOf(inner ?? element); node; node = nextSiblingOf(node)) children.push(node);
    return children;
  }

  /** An earlier step of a form may be hidden, with a password that a later one shows. */
  #findRoots(hidden: Iterable<Element>): void {
    for (const element of hidden) {
      const inner = frameDocumentOf(element) ?? (tagOf(element).includes("-") ? shadowRootOf(element) : null);
      if (!inner) continue;
      this.#roots.push(inner);
      this.#findRoots(inner.querySelectorAll(MAY_HOLD_ROOT));
    }
  }
}

export function focusedIn(root: Document | ShadowRoot): Element | null {
  const inner = root.activeElement && (frameDocumentOf(root.activeElement) ?? shadowRootOf(root.activeElement));
  return (inner && focusedIn(inner)) ?? root.activeElement;
}

function boundaryOf({ tag, display }: Seen): string {
  if (OBJECT_TAGS.has(tag)) return OBJECT;
  if (tag === "br") return "\n";
  if (display === "inline" || display === "contents") return "";
  if (display === "table-cell") return "\t";
  return display.startsWith("inline") || tag === "span" ? " " : "\n";
}

/** Under a weaker blur, text can still be read. */
const SHORTEST_BLUR_PX = 3;

export const showsDots = (style: CSSStyleDeclaration): boolean =>
  /disc|circle|square/.test(style.getPropertyValue("-webkit-text-security"));

export function hasBlur({ filter }: CSSStyleDeclaration): boolean {
  return filter !== "none" && Number(/blur\(([\d.]+)px/.exec(filter)?.[1]) >= SHORTEST_BLUR_PX;
}

/** An element whose text is being written, up to its child `next`. */
type Open = { seen: Seen; start: number; next: number; collapses?: boolean; isMasked?: boolean; isBlurred?: boolean };

/** Of the innermost element. Styles are slow to read, so only those around a text are, and once. */
function isBlurred(open: Open[]): boolean {
  const known = open.findLastIndex((each) => each.isBlurred !== undefined);
  let blurred = open[known]?.isBlurred ?? false;
  for (let index = known + 1; index < open.length; index++) {
    blurred ||= hasBlur(open[index].seen.style);
    open[index].isBlurred = blurred;
  }
  return blurred;
}

/**
 * The text as it is read, since highlighting splits a label and its secret over many nodes. `places` are those of the
 * elements in `placed`. `masked` is what the page shows as dots or blurs.
 */
export function shownText(
  tree: PageTree,
  placed: Set<Element>,
): { text: string; pieces: Piece[]; places: Map<Element, Span>; masked: Span[] } {
  let text = "";
  const pieces: Piece[] = [];
  const places = new Map<Element, Span>();
  const masked: Span[] = [];
  const open: Open[] = [{ seen: tree.top, start: 0, next: 0 }];
  while (open.length > 0) {
    const parent = open[open.length - 1];
    const child = parent.seen.children[parent.next++];
    if (child === undefined) {
      if (placed.has(parent.seen.element)) places.set(parent.seen.element, { start: parent.start, end: text.length });
      text += boundaryOf(parent.seen);
      open.pop();
    } else if (!isSeen(child)) {
      const { data } = child;
      const isBlank = data.trim() === "";
      if (data === " " || !isBlank) pieces.push({ node: child, start: text.length });
      if (!isBlank && (parent.isMasked ??= isBlurred(open) || showsDots(parent.seen.style)))
        masked.push({ start: text.length, end: text.length + data.length });
      const collapses =
        /[^\S ]/.test(data) && (parent.collapses ??= parent.seen.style.whiteSpaceCollapse === "collapse");
      if (!collapses) text += data;
      else text += isBlank ? " " : data.replaceAll(/[^\S ]/g, " ");
    } else if (child.display !== "none" || child.tag === "body") {
      text += boundaryOf(child);
      open.push({ seen: child, start: text.length, next: 0 });
    }
  }
  return { text, pieces, places, masked };
}

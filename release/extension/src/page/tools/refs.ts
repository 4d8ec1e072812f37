// An agent's names for elements. An old one gives the same element or an error, and never what has taken its place.

/** More of a row's texts tell it from no other. */
const TEXT_COUNT_LIMIT = 40;
/** In characters. A box with more text is a part of the page, and no item. */
const NEIGHBOURHOOD_LIMIT = 300;
const CLIMB_LIMIT = 6;
const ITEM = "li, tr, [role=row], [role=listitem], [role=option], [role=treeitem]";
const IDENTIFYING = ["id", "name", "href", "aria-label", "data-id", "data-key"];

/** What an element was when its ref was given. A list or a router may put another item into the same nodes. */
type Identity = { own: string; around: string[]; isInList: boolean };
type Held = { element: WeakRef<Element>; identity: Identity };

function textsIn(element: Element): string[] {
  const texts: string[] = [];
  const nodes = element.ownerDocument.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (texts.length < TEXT_COUNT_LIMIT && nodes.nextNode()) {
    const text = nodes.currentNode.nodeValue?.trim();
    if (
      text &&
      !nodes.currentNode.parentElement?.matches(
        "option, textarea, style, script, [contenteditable] *, [contenteditable]",
      )
    )
      texts.push(text);
  }
  return texts;
}

const parentOf = (element: Element): Element | null =>
  element.parentElement ?? (element.getRootNode() as ShadowRoot).host ?? null;

/** By its tag, or else by a sibling of the same make that has such a control too. */
function itemAround(element: Element): Element | undefined {
  const wordsOf = (each: Element) => textsIn(each).join(" ").replaceAll(/\d+/g, "");
  const isTwin = (other: Element) =>
    other.getAttribute("name") === element.getAttribute("name") && wordsOf(other) === wordsOf(element);
  let outer: Element | null = element;
  for (let depth = 0; outer && depth <= CLIMB_LIMIT; depth++, outer = parentOf(outer)) {
    if (outer.matches(ITEM)) return outer;
    const sibling = outer.nextElementSibling ?? outer.previousElementSibling;
    if (depth === 0 || sibling?.localName !== outer.localName || sibling.classList[0] !== outer.classList[0]) continue;
    if ([...sibling.querySelectorAll(element.localName)].some(isTwin)) return outer;
  }
  return element.closest(ITEM) ?? undefined;
}

/** The words beside a lone control say what it is for. A form's own fields and buttons have their labels. */
function neighbourhoodOf(element: Element): Element | undefined {
  if (element.matches("form *, nav *, textarea, select, input:not([type=checkbox], [type=radio], [type=button])"))
    return undefined;
  const own = element.textContent?.trim().length ?? 0;
  for (let outer = parentOf(element); outer; outer = parentOf(outer)) {
    const length = outer.textContent?.trim().length ?? 0;
    if (length > NEIGHBOURHOOD_LIMIT || outer.localName === "body") return undefined;
    if (length > own) return outer;
  }
  return undefined;
}

function identityOf(element: Element): Identity {
  const item = itemAround(element);
  const around = item ?? neighbourhoodOf(element);
  const labels = [...((element as HTMLInputElement).labels ?? [])].map((label) => textsIn(label)[0]);
  const route = element.closest("nav, header")
    ? ""
    : location.pathname + (location.hash.includes("/") ? location.hash : "");
  const attributes = [element, item].flatMap((each) => IDENTIFYING.map((name) => each?.getAttribute(name)));
  return {
    own: JSON.stringify([route, attributes, labels, textsIn(element)]),
    around: around ? textsIn(around) : [],
    isInList: item !== undefined,
  };
}

/** An item may gain a text, such as a message, and stay what it was. */
const isStill = (before: Identity, now: Identity): boolean =>
  before.own === now.own && before.around.every((text) => now.around.includes(text));

export class Refs {
  readonly #held = new Map<string, Held>();
  readonly #refs = new WeakMap<Element, string>();
  readonly #first: number;

  /** Numbers go on from those of the share's earlier documents. */
  constructor(public next: number) {
    this.#first = next;
  }

  of(element: Element): string {
    const identity = identityOf(element);
    const known = this.#refs.get(element);
    const held = known === undefined ? undefined : this.#held.get(known);
    if (known && held && isStill(held.identity, identity)) return known;
    const ref = `e${this.next++}`;
    this.#refs.set(element, ref);
    this.#held.set(ref, { element: new WeakRef(element), identity });
    return ref;
  }

  /** `isRepeat` is for a step that follows one on the same ref, which may have changed its text, as a counter's does. */
  element(ref: string | undefined, isRepeat = false): Element {
    if (ref === undefined) throw new Error("That action needs a `ref`. `look` gives them.");
    const held = this.#held.get(ref);
    if (!held) {
      const isEarlier = /^e\d+$/.test(ref) && Number(ref.slice(1)) < this.#first;
      throw new Error(
        isEarlier
          ? `${ref} is from before the page was loaded again. Use \`look\`.`
          : `There is no ${ref}. Use a ref from \`look\`.`,
      );
    }
    const element = held.element.deref();
    if (!element?.isConnected || !element.ownerDocument.defaultView)
      throw new Error(`${ref} is no longer on the page. Use \`look\`.`);
    if (isStill(held.identity, identityOf(element)) || (isRepeat && !held.identity.isInList)) return element;
    throw new Error(`${ref} has changed since it was seen, and may now be another item. Use \`look\`.`);
  }
}

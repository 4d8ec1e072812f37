// Names for elements, by which the background can speak of them from one call to the next.
const elements = new Map<string, WeakRef<Element>>();
const refs = new WeakMap<Element, string>();
const collected = new FinalizationRegistry<string>((ref) => elements.delete(ref));
let count = 0;

/** The same element always gets the same ref. */
export function hold(element: Element): string {
  const known = refs.get(element);
  if (known) return known;
  const ref = `e${++count}`;
  refs.set(element, ref);
  elements.set(ref, new WeakRef(element));
  collected.register(element, ref);
  return ref;
}

export function heldElement(ref: string): Element {
  const element = elements.get(ref)?.deref();
  if (!element?.isConnected || !element.ownerDocument.defaultView)
    throw new Error("That element is no longer on the page. Pick it again.");
  return element;
}

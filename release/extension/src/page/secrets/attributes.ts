// The attributes in which a page keeps a secret that it shows masked, for a button that copies or reveals it.
import { isSecretLabel } from "./names.ts";
import { looksLikeKey, looksStrong } from "./values.ts";

/** How many elements may lie between the button and the row that has the label or the mask. */
const WRAPPER_LIMIT = 3;
/** With more text, an element is no such row. */
const ROW_TEXT_LIMIT = 300;
const MASK = /[•●∙*]{4}/;
/** These name or draw an element. */
const STRUCTURAL = /^(id|for|class|style|d|data-testid|aria-(controls|labelledby|describedby|owns))$/;

function mayBeSecret(name: string, value: string): boolean {
  if (STRUCTURAL.test(name)) return false;
  const words = value.match(/[\w+/=-]{16,}/g) ?? [];
  return (
    words.some(looksLikeKey) ||
    (!/\s/.test(value) && looksStrong(value)) ||
    /clipboard-text|copy-(text|value)/.test(name)
  );
}

export class MaskedAttributes {
  readonly #rows = new Map<Element, boolean>();

  has(element: Element, name: string, value: string): boolean {
    if (!mayBeSecret(name, value)) return false;
    let outer: Element | null = element;
    for (let depth = 0; outer && depth <= WRAPPER_LIMIT; depth++) {
      if (this.#isSecretsRow(outer)) return true;
      outer = outer.parentElement;
    }
    return false;
  }

  #isSecretsRow(element: Element): boolean {
    const known = this.#rows.get(element);
    if (known !== undefined) return known;
    const text = (element.textContent ?? "").replaceAll(/\s+/g, " ");
    const isRow = text.length <= ROW_TEXT_LIMIT && (MASK.test(text) || isSecretLabel(text));
    this.#rows.set(element, isRow);
    return isRow;
  }
}

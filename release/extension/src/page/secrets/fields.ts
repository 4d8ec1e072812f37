// Which of a page's fields hold a secret, and the secrets that it keeps out of sight.
import { isSecretLabel, looksGenerated, mayNameSecret, type SecretKind } from "./names.ts";
import { isCardNumber } from "./patterns.ts";
import { withAsciiDigits } from "./spellings.ts";
import { CELL } from "./tables.ts";
import { hasBlur, showsDots } from "./tree.ts";
import { looksStrong, secretsInCell } from "./values.ts";

export type Field = HTMLInputElement | HTMLTextAreaElement;

export const FIELDS =
  "textarea, input:not([type=hidden i], [type=button i], [type=submit i], [type=reset i], [type=checkbox i], [type=radio i])";
const NAMING_ATTRIBUTES = ["autocomplete", "name", "id", "aria-label", "placeholder", "title"];
/** A longer label is a sentence that only mentions a secret. */
const LABEL_LIMIT = 60;
/** A code or a card number may be typed into a row of such short boxes. */
const BOX_LENGTH_LIMIT = 6;
const SHORTEST_ROW = 3;
/** How many digits each box of a card's number has. */
const CARD_LAYOUTS = [
  [4, 4, 4, 4, 3],
  [4, 4, 4, 4],
  [4, 4, 4, 3],
  [4, 6, 5],
  [4, 6, 4],
];
/** How many elements may be wrapped around a field, between it and the label in front. */
const WRAPPER_LIMIT = 3;
/** The holder, the month and the year may stand between a card's number and its code. */
const CARD_CODE_REACH = 4;
const SHORTEST_TOKEN = 10;
/** Hidden fields also hold what the page shows anyway. */
const PUBLIC_NAME = /(^|[\W_])(o?id|sha|commit|head|base|ref|branch|order|slug|sku)\]?$|[a-z]Id$/;

/** A "show password" button makes one a text field. */
const seenAsPassword = new WeakSet<Element>();

/** Not by `instanceof`, since a frame has classes of its own. */
export const isField = (element: Element | null): element is Field => element?.matches(FIELDS) ?? false;

/** Many pages tie no label to the field, and only put one in front of it, or of what wraps it. */
function neighbourOf(field: Field): Node | null {
  let wrapper: Element | null = field;
  for (let depth = 0; wrapper && depth <= WRAPPER_LIMIT; depth++) {
    const { previousSibling, previousElementSibling } = wrapper;
    if (previousSibling?.nodeType === Node.TEXT_NODE && previousSibling.textContent?.trim()) return previousSibling;
    if (previousElementSibling) {
      const labelsAnother = depth > 0 && previousElementSibling.querySelector(FIELDS) !== null;
      return labelsAnother ? null : previousElementSibling;
    }
    wrapper = wrapper.parentElement;
  }
  return null;
}

function labelsOf(field: Field): string[] {
  const root = field.getRootNode() as Document | ShadowRoot;
  const named = (field.getAttribute("aria-labelledby")?.split(/\s+/) ?? []).map((id) => root.getElementById(id));
  const labels = [...(field.labels ?? []), ...named];
  const legend = field.closest("fieldset")?.firstElementChild;
  const untied = [neighbourOf(field), legend?.matches("legend") ? legend : null];
  const texts = (labels.length > 0 ? labels : untied).map((label) =>
    (label?.textContent ?? "").replace(field.textContent ?? "", "").trim(),
  );
  // A component is named from outside.
  const host = "host" in root ? root.host : undefined;
  const names = [...NAMING_ATTRIBUTES, "label"].flatMap((name) => [field.getAttribute(name), host?.getAttribute(name)]);
  return [...texts, ...names].filter((label): label is string => !!label && label.length <= LABEL_LIMIT);
}

function hasHideButton({ nextElementSibling: next }: Field): boolean {
  const name = next?.getAttribute("aria-label") ?? next?.getAttribute("title") ?? next?.textContent ?? "";
  return /^(hide|(hide|show|toggle) password\b.*)$/i.test(name.trim());
}

export function isSecretField(field: Field): boolean {
  if (field.type === "password") seenAsPassword.add(field);
  const style = getComputedStyle(field);
  const isMasked = showsDots(style) || hasBlur(style);
  if (seenAsPassword.has(field) || isMasked || hasHideButton(field)) return true;
  const labels = labelsOf(field);
  if (labels.some(isSecretLabel)) return true;
  if (labels.some((label) => /\b(pass|secret)\b/i.test(label)) && looksStrong(field.value)) return true;
  return labels.some(mayNameSecret) && looksGenerated(field.value);
}

function isInSecretCell(field: Field, cells: Map<Element, SecretKind>): boolean {
  const cell = field.closest(CELL);
  const kind = cell && cells.get(cell);
  return !!kind && secretsInCell(kind, field.value, 0).length > 0;
}

/**
 * By their place behind a card's number, since their label may be in any language. `boxed` has each number that is typed
 * into boxes, by its last box.
 */
function cardCodesAmong(fields: Field[], boxed: Map<Field, string>): Field[] {
  return fields.flatMap((last, index) => {
    const value = boxed.get(last) ?? last.value;
    if (!isCardNumber(value)) return [];
    // American Express has four digits, as a year does.
    const code = /^\s*3[47]/.test(value) ? /^(?!20[2-4])\d{3,4}$/ : /^\d{3}$/;
    return fields
      .slice(index + 1, index + 1 + CARD_CODE_REACH)
      .filter((field) => code.test(withAsciiDigits(field.value)));
  });
}

const hasShortLimit = ({ maxLength }: Field): boolean => maxLength > 0 && maxLength <= BOX_LENGTH_LIMIT;
const hasFewDigits = ({ value }: Field): boolean => value.length <= BOX_LENGTH_LIMIT && /^\p{Nd}+$/u.test(value);
const valueOfRow = (row: Field[]): string => row.map(({ value }) => value).join("");

/** The row may also have the month, the year and the code. */
function cardsInRow(row: Field[]): Field[][] {
  return row.flatMap((_, start) => {
    const layouts = CARD_LAYOUTS.filter((layout) =>
      layout.every((length, box) => row[start + box]?.value.length === length),
    );
    return layouts
      .map(({ length }) => row.slice(start, start + length))
      .filter((boxes) => isCardNumber(valueOfRow(boxes)));
  });
}

/** The label in front of a row's first box is that of all, unless another stands between them. */
function sharesLabel(earlier: Field, box: Field): boolean {
  if (earlier.closest(CELL) !== box.closest(CELL)) return false;
  const between = box.ownerDocument.createRange();
  between.setStartAfter(earlier);
  between.setEndBefore(box);
  return !/\p{L}/u.test(between.toString());
}

function rowsOf(boxes: Field[]): Field[][] {
  const rowOf = ({ parentElement }: Field) =>
    parentElement?.childElementCount === 1 ? parentElement.parentElement : parentElement;
  const rows = [...Map.groupBy(boxes, rowOf).values()];
  return rows.filter((row) => row.length >= SHORTEST_ROW);
}

/** `values` has what a row of boxes says as one. */
export function secretFieldsAmong(
  all: Field[],
  cells: Map<Element, SecretKind>,
): { fields: Set<Field>; values: string[] } {
  const fields = new Set(all.filter((field) => isSecretField(field) || isInSecretCell(field, cells)));
  const rowsOfDigits = rowsOf(all.filter(hasFewDigits));
  const cards = rowsOfDigits.flatMap(cardsInRow);
  const boxed = new Map(cards.map((boxes) => [boxes[boxes.length - 1], valueOfRow(boxes)]));
  for (const field of cardCodesAmong(all, boxed)) fields.add(field);
  const values = [...[...fields].map(({ value }) => value), ...boxed.values()];
  for (const row of rowsOfDigits) {
    for (const [index, box] of row.entries()) {
      const earlier = row[index - 1];
      if (fields.has(earlier) && sharesLabel(earlier, box)) fields.add(box);
    }
  }
  for (const box of cards.flat()) fields.add(box);
  for (const row of rowsOf(all.filter(hasShortLimit))) {
    const value = valueOfRow(row);
    const isCode = row.every(({ maxLength }) => maxLength === 1) && (/^\d+$/.test(value) || fields.has(row[0]));
    if (!isCode && !isCardNumber(value)) continue;
    for (const box of row) fields.add(box);
    values.push(value);
  }
  return { fields, values };
}

/** From hidden fields, `<meta>`, cookies and the site's storage. */
export function unseenSecrets(elements: Element[]): string[] {
  const secrets: string[] = [];
  function consider(name: string, value: string, mayBeUnnamed: boolean): void {
    const isGenerated = value.length >= SHORTEST_TOKEN && looksGenerated(value);
    const isNamed = isSecretLabel(name) && /\d|\S{10}/.test(value);
    if (isNamed || (isGenerated && (mayBeUnnamed || mayNameSecret(name)))) secrets.push(value);
  }
  for (const element of elements) {
    const name = element.getAttribute("name") ?? "";
    if (element.matches("input[type=hidden i]")) consider(name, (element as Field).value, !PUBLIC_NAME.test(name));
    if (element.matches("meta")) consider(name, element.getAttribute("content") ?? "", false);
  }
  try {
    for (const [, name, value] of document.cookie.matchAll(/([^=; ]*)=([^;]*)/g)) consider(name, value, true);
    for (const storage of [localStorage, sessionStorage]) {
      for (const [name, value] of Object.entries(storage)) consider(name, value, false);
    }
  } catch {
    // A sandboxed page has neither.
  }
  return secrets;
}

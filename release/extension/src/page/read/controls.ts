// A form's controls, with what they hold now.
import { HELD } from "../secrets/finder.ts";
import type { PageSecrets } from "../secrets/page.ts";
import { fenced } from "./code.ts";
import { isUnseen } from "./unseen.ts";

export const BUTTON_TYPES = ["submit", "reset", "button", "image"];
/** In pixels, of what a page draws in place of a box. */
const DRAWN_BOX_LIMIT = 64;
const LISTED_OPTIONS_LIMIT = 50;

const tick = (isTicked: boolean | "mixed"): string => (isTicked === "mixed" ? "[-]" : isTicked ? "[x]" : "[ ]");
const dot = (isChosen: boolean): string => (isChosen ? "(x)" : "( )");

/** Many pages hide a box, and style its label as one. */
export function isDrawnByItsLabel(element: Element, tag: string): boolean {
  const { type, labels } = element as HTMLInputElement;
  if (tag !== "input" || (type !== "checkbox" && type !== "radio")) return false;
  return [...(labels ?? [])].some((label) =>
    label.checkVisibility({ opacityProperty: true, visibilityProperty: true }),
  );
}

function isAtALabel(input: HTMLInputElement): boolean {
  return [...(input.labels ?? [])].some(
    (label) => label.contains(input) || label === input.nextElementSibling || label === input.previousElementSibling,
  );
}

/** A clear box lies over a drawing of one, and takes its clicks. */
function coversItsDrawing(input: HTMLInputElement): boolean {
  const wrapper = input.parentElement?.getBoundingClientRect();
  if (!wrapper || Math.max(wrapper.width, wrapper.height) > DRAWN_BOX_LIMIT) return false;
  return wrapper.height > 0 && input.offsetWidth > 1 && input.checkVisibility({ visibilityProperty: true });
}

/** For an element that cannot be seen itself. */
export function isDrawnInItsPlace(element: Element, tag: string): boolean {
  const input = element as HTMLInputElement;
  if (tag !== "input" || (input.type !== "checkbox" && input.type !== "radio")) return false;
  return isDrawnByItsLabel(input, tag) ? isAtALabel(input) : coversItsDrawing(input);
}

/** The hidden box that stands elsewhere in the markup, as those of a row of tabs do. */
export function boxDrawnBy(label: HTMLLabelElement): Element | undefined {
  const input = label.control as HTMLInputElement | null;
  if (!input || !isDrawnByItsLabel(input, input.localName) || isAtALabel(input)) return undefined;
  const style = getComputedStyle(input);
  return style.display === "none" || isUnseen(input, style, style.display) ? input : undefined;
}

/** A list box shows its options, where a menu shows only the chosen one. */
function listedOptions({ multiple, size, options }: HTMLSelectElement): string {
  if ((!multiple && size < 2) || options.length === 0) return "";
  const labels = [...options].filter(({ hidden }) => !hidden).map(({ label }) => label);
  const more = labels.length > LISTED_OPTIONS_LIMIT ? ` and ${labels.length - LISTED_OPTIONS_LIMIT} more` : "";
  return `; it lists ${labels.slice(0, LISTED_OPTIONS_LIMIT).join(", ")}${more}`;
}

/** Of a control that the page has made of plain elements. Its text follows. */
export function stateOf(element: Element, role: string): string | undefined {
  const checked = element.getAttribute("aria-checked");
  if (/checkbox|switch/.test(role)) return tick(checked === "mixed" ? checked : checked === "true");
  if (role.endsWith("radio")) return dot(checked === "true");
  if (/^(tab|option)$/.test(role) && element.getAttribute("aria-selected") === "true") return "(selected)";
  const value = /slider|progressbar|meter/.test(role) ? element.getAttribute("aria-valuenow") : null;
  return value === null || Number.isNaN(Number(value)) ? undefined : `[${role}: ${Number(value)}]`;
}

export const isDisabled = (element: Element): boolean => element.matches(":disabled, [aria-disabled=true]");

/** One that the page's text does not have. */
function unshownName(field: HTMLInputElement): string {
  return field.labels?.length ? "" : (field.getAttribute("aria-label") ?? field.title);
}

export function valueOf(field: HTMLInputElement, secrets: PageSecrets): string {
  if (field.type === "file") return secrets.finder.clean([...(field.files ?? [])].map(({ name }) => name).join(", "));
  if (field.value === "") return "";
  return secrets.fields.has(field) ? HELD : secrets.finder.clean(field.value);
}

/** Undefined for any other element. It has no secret. */
export function describeControl(element: Element, tag: string, secrets: PageSecrets): string | undefined {
  if (tag === "progress" || tag === "meter") {
    const { value, max } = element as HTMLProgressElement;
    return ` [${tag}: ${value} of ${max}] `;
  }
  if (tag !== "input" && tag !== "textarea" && tag !== "select") return undefined;
  const field = element as HTMLInputElement;
  const clean = (text: string) => secrets.finder.clean(text);
  const name = clean(unshownName(field));
  const disabled = isDisabled(field) ? ", disabled" : "";
  if (field.type === "checkbox") return ` ${tick(field.indeterminate ? "mixed" : field.checked)} ${name} `;
  if (field.type === "radio") return ` ${dot(field.checked)} ${name} `;
  if (BUTTON_TYPES.includes(field.type))
    return ` [button: ${clean(field.value || field.alt) || name || field.type}${disabled}] `;

  const kind = `${tag === "select" ? "select" : "field"}${name && ` "${name}"`}${disabled}`;
  if (tag === "select") {
    const { selectedOptions } = element as HTMLSelectElement;
    const chosen = clean([...selectedOptions].map(({ label }) => label).join(", ")) || "nothing chosen";
    return ` [${kind}: ${chosen}${clean(listedOptions(element as HTMLSelectElement))}] `;
  }
  const value = valueOf(field, secrets);
  if (value.includes("\n")) return ` [${kind}:]\n${fenced(value)}\n`;
  if (value !== "") return ` [${kind}: ${value}] `;
  return ` [${kind}, empty${field.placeholder && `, with the hint "${clean(field.placeholder)}"`}] `;
}

// A form's controls, with what they hold now.
import { HELD } from "../secrets/finder.ts";
import type { PageSecrets } from "../secrets/page.ts";
import { fenced } from "./code.ts";

export const BUTTON_TYPES = ["submit", "reset", "button", "image"];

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
    return ` [${kind}: ${clean([...selectedOptions].map(({ label }) => label).join(", ")) || "nothing chosen"}] `;
  }
  const value = valueOf(field, secrets);
  if (value.includes("\n")) return ` [${kind}:]\n${fenced(value)}\n`;
  if (value !== "") return ` [${kind}: ${value}] `;
  return ` [${kind}, empty${field.placeholder && `, with the hint "${clean(field.placeholder)}"`}] `;
}

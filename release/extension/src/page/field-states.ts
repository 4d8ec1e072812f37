// What the fields in an element hold now, which their HTML does not show.
import { shortened } from "./log.ts";
import { isField } from "./secrets/fields.ts";
import { HELD } from "./secrets/finder.ts";
import type { PageSecrets } from "./secrets/page.ts";
import { parentOf } from "./source/report.ts";

const CONTROLS = "input:not([type=hidden i]), textarea, select, button";
const FIELD_COUNT_LIMIT = 100;
const VALUE_LIMIT = 1000;
const STATES = { disabled: ":disabled", "read-only": "[readonly]", mixed: "[type=checkbox]:indeterminate" };

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement | HTMLButtonElement;

function isWithin(element: Element | null, outer: Element): boolean {
  while (element && element !== outer) element = parentOf(element);
  return element !== null;
}

function nameOf({ localName, id, name, type }: Control): string {
  if (id) return `${localName}#${id}`;
  return name ? `${localName}[name=${name}]` : `${localName}[type=${type}]`;
}

function valueOf(control: Control, secrets: PageSecrets): string[] {
  const quoted = (text: string) => JSON.stringify(shortened(secrets.finder.clean(text), VALUE_LIMIT));
  if (control.matches("select"))
    return [...(control as HTMLSelectElement).selectedOptions].map(({ label }) => quoted(label));
  if (control.type === "checkbox") return [control.matches(":checked") ? "checked" : "not checked"];
  if (control.type === "radio")
    return [`${quoted(control.value)} ${control.matches(":checked") ? "chosen" : "not chosen"}`];
  if (!isField(control)) return [];
  if (control.value === "") return ["empty"];
  // The browser's complaint about a value may quote it.
  if (secrets.fields.has(control)) return [HELD];
  return [quoted(control.value), ...(control.validationMessage ? [`invalid: ${control.validationMessage}`] : [])];
}

export function fieldLines(element: Element, secrets: PageSecrets): string[] {
  const controls = secrets.tree
    .matching(CONTROLS)
    .filter((each): each is Control => isWithin(each, element) && each.checkVisibility({ visibilityProperty: true }));
  const lines = controls.flatMap((control) => {
    const facts = valueOf(control, secrets);
    if (control.validity.valueMissing) facts.push("required");
    for (const [state, selector] of Object.entries(STATES)) if (control.matches(selector)) facts.push(state);
    // With no colon, after which a field's name would pass for the label of a secret.
    return facts.length > 0 ? `  ${nameOf(control)} → ${facts.join(", ")}` : [];
  });
  if (lines.length > FIELD_COUNT_LIMIT) lines.splice(FIELD_COUNT_LIMIT, Infinity, "  More fields are left out.");
  return lines.length > 0 ? ["Fields now:", ...lines] : [];
}

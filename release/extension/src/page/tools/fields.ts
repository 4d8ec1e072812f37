// Fills in a field or chooses an option. Each returns the check that the page has taken it, for once the page has had its turn.
import { moveFocusTo } from "./focus.ts";
import { nameOf, reach } from "./pointer.ts";

export type Check = () => void;

const OPTION_LIMIT = 30;
const NO_TEXT =
  "input:is([type=checkbox], [type=radio], [type=button], [type=submit], [type=reset], [type=image], [type=file])";

/** A page may add spaces or dashes, or change the case. */
const essence = (text: string): string => text.toLowerCase().replaceAll(/[^\p{L}\d]/gu, "") || text.trim();

export function announce(element: Element, data?: string): void {
  element.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true, inputType: "insertText", data }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

function fillEditor(editor: HTMLElement, text: string): Check {
  moveFocusTo(editor);
  editor.ownerDocument.getSelection()?.selectAllChildren(editor);
  editor.ownerDocument.execCommand(text === "" ? "delete" : "insertText", false, text);
  return () => {
    if (editor.isConnected && essence(editor.innerText) !== essence(text))
      throw new Error(`The page did not take the text in ${nameOf(editor)}.`);
  };
}

export function fill(element: Element, text: string): Check {
  if (element.matches("select")) return select(element, text);
  const isEditor = (element as HTMLElement).isContentEditable;
  if (!isEditor && (!element.matches("input, textarea") || element.matches(NO_TEXT)))
    throw new Error(`${nameOf(element)} takes no text. Use \`click\` on it.`);
  reach(element);
  if (isEditor) return fillEditor(element as HTMLElement, text);

  const field = element as HTMLInputElement;
  if (field.readOnly) throw new Error(`${nameOf(field)} is read-only.`);
  if (field.maxLength >= 0 && text.length > field.maxLength)
    throw new Error(`${nameOf(field)} takes ${field.maxLength} characters at most.`);
  const before = field.value;
  moveFocusTo(field);
  // React notices this only from the extension's own world.
  field.value = text;
  if (field.value === "" && text !== "") {
    field.value = before;
    throw new Error(`${nameOf(field)} is of the type ${field.type}, which does not take that.`);
  }
  announce(field, text);
  return () => {
    const isUndone = field.value === before && before !== text;
    if (field.isConnected && (isUndone || essence(field.value) !== essence(text))) {
      throw new Error(`The page did not take that in ${nameOf(field)}, and has put in a value of its own.`);
    }
  };
}

export function select(element: Element, wanted: string): Check {
  if (!element.matches("select")) throw new Error(`${nameOf(element)} is no select. Click it, and then its option.`);
  reach(element);
  const options = [...(element as HTMLSelectElement).options];
  const option =
    options.find(({ label }) => label === wanted) ??
    options.find(({ value }) => value === wanted) ??
    options.find(({ label }) => label.toLowerCase() === wanted.toLowerCase().trim());
  if (!option) {
    const labels = options.slice(0, OPTION_LIMIT).map(({ label }) => label);
    const more = options.length > OPTION_LIMIT ? `, and ${options.length - OPTION_LIMIT} more` : "";
    throw new Error(`${nameOf(element)} has no such option. It has: ${labels.join(", ")}${more}.`);
  }
  if (option.matches(":disabled")) throw new Error("That option is disabled.");
  moveFocusTo(element);
  option.selected = true;
  announce(element);
  return () => {
    if (option.isConnected && !option.selected)
      throw new Error(`The page did not take that choice in ${nameOf(element)}.`);
  };
}

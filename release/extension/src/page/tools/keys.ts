// Presses a key. A browser does nothing by itself for a key that a script sends, so the usual effects are done here.
import { moveFocusTo } from "./focus.ts";
import { click } from "./pointer.ts";

const CODES: Record<string, number> = {
  Backspace: 8,
  Tab: 9,
  Enter: 13,
  Escape: 27,
  " ": 32,
  PageUp: 33,
  PageDown: 34,
  End: 35,
  Home: 36,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  Delete: 46,
};
const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex], [contenteditable]";
const BUTTON = "button, summary, input:is([type=button], [type=submit], [type=reset])";

function eventOf(keys: string): KeyboardEventInit & { key: string } {
  const [, held, name] = /^((?:(?:Control|Ctrl|Shift|Alt|Meta)\+)*)([^]+)$/i.exec(keys) ?? [];
  const known = Object.keys(CODES).find((each) => each.toLowerCase() === name?.toLowerCase());
  const key = /^space$/i.test(name) ? " " : (known ?? name);
  if (key === undefined || (!(key in CODES) && [...key].length !== 1 && !/^F\d\d?$/.test(key))) {
    throw new Error("Name one key, such as Enter, Escape, Tab, ArrowDown, a or Control+k. Use `fill` for a text.");
  }
  const keyCode = CODES[key] ?? key.toUpperCase().charCodeAt(0);
  const code = key === " " ? "Space" : /^[a-z]$/i.test(key) ? `Key${key.toUpperCase()}` : key;
  const modifiers = {
    ctrlKey: /c(on)?tro?l/i.test(held),
    shiftKey: /shift/i.test(held),
    altKey: /alt/i.test(held),
    metaKey: /meta/i.test(held),
  };
  return { key, code, keyCode, which: keyCode, ...modifiers, bubbles: true, cancelable: true, composed: true };
}

function submitFrom({ form }: HTMLInputElement): void {
  const button = [...(form?.elements ?? [])].find((control) => (control as HTMLButtonElement).type === "submit") as
    HTMLButtonElement | undefined;
  if (button?.disabled) throw new Error("The form's button is disabled, so Enter does nothing.");
  if (button) button.click();
  else form?.requestSubmit();
}

function moveFocus(from: Element, step: number): void {
  const all = [...from.ownerDocument.querySelectorAll<HTMLElement>(FOCUSABLE)];
  const reachable = all.filter(
    (each) => each === from || (each.tabIndex >= 0 && !each.matches(":disabled") && each.checkVisibility()),
  );
  const next = reachable.at((reachable.indexOf(from as HTMLElement) + step) % reachable.length);
  if (next) moveFocusTo(next, { preventScroll: false });
}

function closeTopmost(owner: Document): void {
  const popover = [...owner.querySelectorAll<HTMLElement>(":popover-open")].findLast((each) => each.popover === "auto");
  const dialog = [...owner.querySelectorAll<HTMLDialogElement>("dialog:modal")].at(-1);
  if (popover) popover.hidePopover();
  else if (dialog?.dispatchEvent(new Event("cancel", { cancelable: true }))) dialog.close();
}

function doUsualEffect(target: Element, { key, shiftKey }: KeyboardEventInit & { key: string }): void {
  const owner = target.ownerDocument;
  const takesText = target.matches(":read-write");
  if (key === "Tab") moveFocus(target, shiftKey ? -1 : 1);
  else if (key === "Escape") closeTopmost(owner);
  else if (key === "Enter" && target.matches(`${BUTTON}, a[href]`)) click(target);
  else if (key === " " && target.matches(`${BUTTON}, input:is([type=checkbox], [type=radio])`)) click(target);
  else if (key === "Enter" && target.matches("input")) submitFrom(target as HTMLInputElement);
  else if (takesText && key === "Enter") owner.execCommand("insertLineBreak");
  else if (takesText && (key === "Backspace" || key === "Delete"))
    owner.execCommand(key === "Delete" ? "forwardDelete" : "delete");
  else if (takesText && [...key].length === 1) owner.execCommand("insertText", false, key);
}

export function press(target: Element, keys: string): void {
  const init = eventOf(keys);
  const send = (type: string) => target.dispatchEvent(new KeyboardEvent(type, init));
  const isTyping = init.key === "Enter" || [...init.key].length === 1;
  const isPlain = !init.ctrlKey && !init.altKey && !init.metaKey;
  if (send("keydown") && isPlain && (!isTyping || send("keypress"))) doUsualEffect(target, init);
  send("keyup");
}

// Moves the focus, and makes sure that the page hears of it.
import { focusedIn } from "../secrets/tree.ts";

function send(target: Element, type: "focus" | "focusin" | "blur" | "focusout", relatedTarget?: Element | null): void {
  const bubbles = type === "focusin" || type === "focusout";
  target.dispatchEvent(new FocusEvent(type, { bubbles, composed: true, relatedTarget }));
}

/** While the user is in the panel or another window, a browser sends the page no event for it. Forms save and check on those. */
export function moveFocusTo(element: Element, options: FocusOptions = { preventScroll: true }): void {
  const owner = element.ownerDocument;
  const before = focusedIn(owner);
  const isSilent = !document.hasFocus();
  (element as HTMLElement).focus?.(options);
  // A click on what takes no focus still takes it from a field.
  const hasTakenIt = (element.getRootNode() as Document | ShadowRoot).activeElement === element;
  if (!hasTakenIt && before && !before.contains(element)) (before as HTMLElement).blur?.();
  const after = focusedIn(owner);
  if (!isSilent || after === before) return;
  if (before && before !== owner.body) {
    send(before, "blur", after);
    send(before, "focusout", after);
  }
  if (after && after !== owner.body) {
    send(after, "focus", before);
    send(after, "focusin", before);
  }
}

// A blank chat has no session, and only a session says what there is to choose.
import { ChevronDown } from "lucide-preact";
import type { VNode } from "preact";
import { act, chat } from "../background.ts";
import { focusComposer } from "../view.ts";

export function OpenOptions(): VNode | null {
  if (!chat.value?.awaitsUser) return null;
  function open({ currentTarget }: MouseEvent): void {
    // The options take its place, so it cannot keep the focus.
    if (document.activeElement === currentTarget) focusComposer();
    void act("openOptions");
  }
  return (
    <button class="quiet open-options" onClick={open}>
      {chat.value.setup.mode === "code" ? "Model and mode" : "Choose a model"}
      <ChevronDown size={12} />
    </button>
  );
}

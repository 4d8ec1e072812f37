// What an agent has done in a shared tab, as the extension saw it.
import { ScreenShare } from "lucide-preact";
import type { VNode } from "preact";
import type { BrowserStep } from "../../model.ts";
import { spelledOut } from "../text.ts";

export function StepView({ text, hasFailed }: BrowserStep): VNode {
  return (
    <div class={hasFailed ? "notice step warning" : "notice step"}>
      <ScreenShare size={14} />
      <span class="written">{spelledOut(text)}</span>
    </div>
  );
}

// How full the model's context is, where the agent reports it.
import type { VNode } from "preact";
import { chat } from "../background.ts";

export function Meter(): VNode | null {
  const { used = 0, size = 0 } = chat.value?.usage ?? {};
  if (size <= 0) return null;
  const percent = Math.min(100, Math.round((used / size) * 100));
  return (
    <span class="usage" title={`The context has ${used.toLocaleString()} of ${size.toLocaleString()} tokens`}>
      <meter aria-label="Context used" value={percent} max={100} high={80} optimum={0} />
      {percent}%
    </span>
  );
}

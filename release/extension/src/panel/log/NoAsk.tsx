// For a chat in Ask whose agent has none: what that means, and the ways on.
import type { VNode } from "preact";
import { act, agent, chat } from "../background.ts";
import { showChat, view } from "../view.ts";

export function NoAsk(): VNode {
  const label = agent.value?.label;
  return (
    <>
      <h2>{label} has no Ask</h2>
      <p class="muted">
        Dexly cannot hold {label} to reading only. It works in Code, where it can change files and run commands.
      </p>
      <div class="actions">
        {!chat.value?.hasMessages && <button onClick={() => act("setMode", "code").then(showChat)}>Use Code</button>}
        <button onClick={() => (view.value = "setup")}>Choose another agent</button>
      </div>
    </>
  );
}

// What an empty chat offers.
import type { VNode } from "preact";
import { askWords, chat, lacksAsk } from "../background.ts";
import { attach, KINDS } from "../composer/attaching.ts";
import { nameOf } from "../text.ts";
import { NoAsk } from "./NoAsk.tsx";

export function Welcome(): VNode {
  const { mode, folder } = chat.value?.setup ?? {};
  if (lacksAsk.value) {
    return (
      <div class="welcome">
        <NoAsk />
      </div>
    );
  }
  return (
    <div class="welcome">
      <img src="icon-128.png" alt="" width={44} height={44} />
      <h2>{mode === "code" ? `Work on ${nameOf(folder ?? "")}` : "Ask about this page"}</h2>
      <p class="muted">
        {mode === "code"
          ? "The agent can change files and run commands. Dexly gives it only what you attach or share of the page."
          : askWords.value.welcome}
      </p>
      <div class="actions">
        {(["page", "element", "errors"] as const).map((kind) => {
          const { icon: Icon, name } = KINDS[kind];
          return (
            <button onClick={() => attach(kind)}>
              <Icon size={14} />
              {name}
            </button>
          );
        })}
      </div>
    </div>
  );
}

// Completes the agent's slash commands.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { chat } from "../background.ts";

type Completion = { list: VNode | false; activeId?: string; takesKey(key: string): boolean };

export function useCompletion(draft: string, setDraft: (text: string) => void): Completion {
  const [{ forDraft, index, isClosed }, setChoice] = useState({ forDraft: "", index: 0, isClosed: false });
  const typed = forDraft === draft && isClosed ? undefined : draft.match(/^\/(\S*)$/)?.[1];
  const matches =
    typed === undefined
      ? []
      : (chat.value?.commands ?? []).filter(({ name }) => name.replace("$", "").startsWith(typed.replace("$", "")));
  const active = forDraft === draft && index < matches.length ? index : 0;

  function takesKey(key: string): boolean {
    if (matches.length === 0) return false;
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step) setChoice({ forDraft: draft, index: (active + step + matches.length) % matches.length, isClosed: false });
    else if (key === "Escape") setChoice({ forDraft: draft, index: 0, isClosed: true });
    else if (key === "Tab" || (key === "Enter" && matches[active].name !== typed))
      setDraft(`/${matches[active].name} `);
    else return false;
    return true;
  }
  const list = matches.length > 0 && (
    <ul id="commands" class="menu commands" role="listbox" aria-label="Commands" tabIndex={0}>
      {matches.map(({ name, description, input }, at) => (
        <li
          id={`command-${at}`}
          class="row lines"
          role="option"
          aria-selected={at === active}
          ref={(item) => void (at === active && item?.scrollIntoView({ block: "nearest" }))}
          onMouseDown={(event) => (event.preventDefault(), setDraft(`/${name} `))}
        >
          <span class="clipped">
            /{name} <small>{input?.hint}</small>
          </span>
          <small class="clipped">{description}</small>
        </li>
      ))}
    </ul>
  );
  return { list, activeId: list ? `command-${active}` : undefined, takesKey };
}

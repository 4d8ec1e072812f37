// Completes the agent's slash commands, and after an `@` the folder's files.
import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { chat } from "../background.ts";
import { nameOf, spelledOut } from "../text.ts";
import { type Found, useFileSearch } from "./file-search.ts";
import { mentionAt, withPath } from "./mention.ts";

type Completion = {
  list: VNode | false;
  listId?: string;
  activeId?: string;
  takesKey(key: string): boolean;
  /** For whatever may have moved the caret. */
  noteCaret(): void;
};
type Suggestion = {
  name: string;
  hint?: string;
  description: string;
  /** It has been typed in full, so Enter sends it. */
  isTyped?: boolean;
  take(): void;
};

function commandsFor(draft: string, setDraft: (text: string) => void): Suggestion[] {
  const typed = draft.match(/^\/(\S*)$/)?.[1];
  if (typed === undefined) return [];
  return (chat.value?.commands ?? [])
    .filter(({ name }) => name.replace("$", "").startsWith(typed.replace("$", "")))
    .map(({ name, description, input }) => ({
      name: `/${name}`,
      hint: input?.hint,
      description,
      isTyped: name === typed,
      take: () => setDraft(`/${name} `),
    }));
}

function noteOf(found: Found | undefined): string | undefined {
  if (!found) return "Looking for files…";
  if (found.problem) return found.problem;
  if (found.isPartial) return "A part of the folder was not searched: it is too large, or cannot be read.";
  if (found.paths.length > 0) return undefined;
  return chat.value?.setup.mode === "ask" ? "No file that Ask may read matches." : "No file matches.";
}

export function useCompletion(
  field: RefObject<HTMLTextAreaElement | null>,
  draft: string,
  setDraft: (text: string) => void,
): Completion {
  const [{ forDraft, index, isClosed }, setChoice] = useState({ forDraft: "", index: 0, isClosed: false });
  const [caret, setCaret] = useState<number>();
  const caretAfterChoice = useRef<number>(null);
  function noteCaret(): void {
    setCaret(field.current?.matches(":focus") ? field.current.selectionEnd : undefined);
  }
  useLayoutEffect(() => {
    if (caretAfterChoice.current !== null)
      field.current?.setSelectionRange(caretAfterChoice.current, caretAfterChoice.current);
    caretAfterChoice.current = null;
    noteCaret();
  }, [draft]);

  const isOpen = !(forDraft === draft && isClosed);
  const setup = chat.value?.setup;
  const hasFiles = Boolean(setup?.folder && setup.agentId);
  const mention = isOpen && hasFiles && caret !== undefined ? mentionAt(draft, caret) : undefined;
  const found = useFileSearch(setup, mention?.query);
  const fileOf = (path: string): Suggestion => ({
    name: spelledOut(nameOf(path)),
    description: spelledOut(path.slice(0, -nameOf(path).length)),
    take() {
      if (!mention) return;
      const chosen = withPath(draft, mention, path);
      caretAfterChoice.current = chosen.caret;
      setDraft(chosen.text);
    },
  });
  const commands = isOpen ? commandsFor(draft, setDraft) : [];
  const suggestions = mention ? (found?.paths ?? []).map(fileOf) : commands;
  const note = mention && noteOf(found);
  const active = forDraft === draft && index < suggestions.length ? index : 0;

  // A key that is faster than the host chooses from the answer to what was typed, not from the one before.
  const isBehind = mention !== undefined && found !== undefined && found.query !== mention.query;
  const takesWhenFound = useRef<string>(null);
  useLayoutEffect(() => {
    if (isBehind) return;
    if (takesWhenFound.current === draft) suggestions[0]?.take();
    takesWhenFound.current = null;
  }, [isBehind]);

  function takesKey(key: string): boolean {
    if (key === "Escape" && (note || suggestions.length > 0)) {
      setChoice({ forDraft: draft, index: 0, isClosed: true });
      return true;
    }
    const count = suggestions.length;
    if (count === 0) return false;
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    const chooses = key === "Tab" || (key === "Enter" && !suggestions[active].isTyped);
    if (step) setChoice({ forDraft: draft, index: (active + step + count) % count, isClosed: false });
    else if (chooses && isBehind) takesWhenFound.current = draft;
    else if (chooses) suggestions[active].take();
    else return false;
    return true;
  }

  const listId = suggestions.length > 0 ? "completions" : undefined;
  const list = Boolean(listId ?? note) && (
    <div class="menu completions" onMouseDown={(event) => event.preventDefault()}>
      {listId && (
        <ul id={listId} role="listbox" aria-label={mention ? "Files" : "Commands"} tabIndex={0}>
          {suggestions.map(({ name, hint, description, take }, at) => (
            <li
              id={`completion-${at}`}
              class="row lines"
              role="option"
              aria-selected={at === active}
              ref={(item) => void (at === active && item?.scrollIntoView({ block: "nearest" }))}
              onMouseDown={take}
            >
              <span class="clipped">
                {name} <small>{hint}</small>
              </span>
              <small class="clipped">{description}</small>
            </li>
          ))}
        </ul>
      )}
      {note && <small role="status">{note}</small>}
    </div>
  );
  return { list, listId, activeId: listId && `completion-${active}`, takesKey, noteCaret };
}

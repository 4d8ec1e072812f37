// Where the user writes.
import { ArrowUp, ListEnd, Square } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { act, attachments, chat } from "../background.ts";
import { IconButton } from "../controls.tsx";
import { showChat } from "../view.ts";
import { takeDrop, takePaste } from "./attaching.ts";
import { AttachMenu } from "./AttachMenu.tsx";
import { Bars } from "./Bars.tsx";
import { Chips } from "./Chips.tsx";
import { useCompletion } from "./completion.tsx";
import { draft, sendDraft, setDraft } from "./draft.ts";
import { Options } from "./Options.tsx";
import { TabOffer } from "./TabOffer.tsx";

function send(how: "queue" | "steer"): void {
  if (draft.value.trim() === "" && attachments.value.length === 0) return;
  showChat();
  void sendDraft(how);
}

function placeholder(isBusy: boolean): string {
  if (isBusy) return chat.value?.canSteer ? "Queue, or Ctrl+Enter to steer" : "Queue a message";
  return chat.value?.setup.mode === "code" ? "Describe a change, or type /" : "Ask anything";
}

/** Anywhere in the panel. Outside a text field, the browser would otherwise open the file. */
function takeDroppedFiles(): () => void {
  const allowFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files") && event.preventDefault();
  const listening = new AbortController();
  const { signal } = listening;
  document.addEventListener("dragenter", allowFiles, { signal });
  document.addEventListener("dragover", allowFiles, { signal });
  document.addEventListener("drop", takeDrop, { signal });
  return () => listening.abort();
}

export function Composer(): VNode {
  const field = useRef<HTMLTextAreaElement>(null);
  const completion = useCompletion(field, draft.value, setDraft);
  useEffect(takeDroppedFiles, []);
  const { phase, queue = [] } = chat.value ?? {};
  const isBusy = phase === "running" || phase === "stopping" || (phase === "opening" && queue.length > 0);
  const isEmpty = draft.value.trim() === "" && attachments.value.length === 0;

  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing || event.shiftKey) return;
    if (completion.takesKey(event.key)) return event.preventDefault();
    if (event.key === "Escape") showChat();
    if (event.key !== "Enter") return;
    event.preventDefault();
    send(event.ctrlKey || event.metaKey ? "steer" : "queue");
  }
  return (
    <footer>
      <Bars />
      <div class="composer">
        {completion.list}
        <Chips attachments={attachments.value} onRemove={(id) => act("removeAttachment", id).then(showChat)} />
        <TabOffer />
        <div class="tools">
          <AttachMenu />
          <textarea
            id="message"
            ref={field}
            rows={3}
            dir="auto"
            aria-label="Message"
            aria-controls={completion.listId}
            aria-activedescendant={completion.activeId}
            placeholder={placeholder(isBusy)}
            value={draft.value}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={onKeyDown}
            onKeyUp={completion.noteCaret}
            onClick={completion.noteCaret}
            onFocus={completion.noteCaret}
            onBlur={completion.noteCaret}
            onPaste={takePaste}
          />
          {isBusy && (
            <IconButton class="icon stop" icon={Square} label="Stop" onClick={() => act("stop").then(showChat)} />
          )}
          {!(isBusy && isEmpty) && (
            <IconButton
              class="icon primary"
              icon={isBusy ? ListEnd : ArrowUp}
              label={isBusy ? "Queue" : "Send"}
              disabled={isEmpty}
              onClick={() => send("queue")}
            />
          )}
        </div>
      </div>
      <Options />
    </footer>
  );
}

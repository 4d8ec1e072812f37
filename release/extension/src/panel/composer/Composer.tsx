// Where the user writes.
import { ArrowUp, ListEnd, Square } from "lucide-preact";
import type { VNode } from "preact";
import { act, attachments, chat } from "../background.ts";
import { IconButton } from "../controls.tsx";
import { showChat } from "../view.ts";
import { attachFile } from "./attaching.ts";
import { AttachMenu } from "./AttachMenu.tsx";
import { Bars } from "./Bars.tsx";
import { Chips } from "./Chips.tsx";
import { useCompletion } from "./completion.tsx";
import { draft, sendDraft, setDraft } from "./draft.ts";
import { Options } from "./Options.tsx";

function send(how: "queue" | "steer"): void {
  if (draft.value.trim() === "" && attachments.value.length === 0) return;
  showChat();
  void sendDraft(how);
}

function takeFiles(event: Event, transfer: DataTransfer | null): void {
  // Copied cells or slides come with a picture of themselves.
  if (!transfer?.files.length || (event.type === "paste" && transfer.types.includes("text/plain"))) return;
  event.preventDefault();
  for (const file of transfer.files) attachFile(file);
}

function placeholder(isBusy: boolean): string {
  if (isBusy) return chat.value?.canSteer ? "Queue, or Ctrl+Enter to steer" : "Queue a message";
  return chat.value?.setup.mode === "code" ? "Describe a change, or type /" : "Ask anything";
}

export function Composer(): VNode {
  const completion = useCompletion(draft.value, setDraft);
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
      <div class="composer" onDrop={(event) => takeFiles(event, event.dataTransfer)}>
        {completion.list}
        <Chips attachments={attachments.value} onRemove={(id) => act("removeAttachment", id).then(showChat)} />
        <div class="tools">
          <AttachMenu />
          <textarea
            id="message"
            rows={3}
            dir="auto"
            aria-label="Message"
            aria-controls={completion.list ? "commands" : undefined}
            aria-activedescendant={completion.activeId}
            placeholder={placeholder(isBusy)}
            value={draft.value}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={onKeyDown}
            onPaste={(event) => takeFiles(event, event.clipboardData)}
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

// The messages that the model does not have.
import { ArrowUp, Pencil, X } from "lucide-preact";
import type { VNode } from "preact";
import { act, chat } from "../background.ts";
import { IconButton } from "../controls.tsx";
import { showChat } from "../view.ts";
import { editQueued } from "./draft.ts";

export function Queue(): VNode | null {
  const { queue = [], phase, canSteer } = chat.value ?? {};
  const canSendNow = phase === "running" ? canSteer : phase === "ready" || phase === "closed";
  return queue.length === 0 ? null : (
    <ul class="queue" aria-label="Queued messages">
      {queue.map(({ id, text, attachments, isNotSent }) => (
        <li key={id}>
          <span class={isNotSent ? "tag unsent" : "tag"}>{isNotSent ? "Not sent" : "Queued"}</span>
          <span class="clipped" title={text} dir="auto">
            {text || attachments[0]?.label}
          </span>
          {canSendNow && <IconButton icon={ArrowUp} label="Send now" onClick={() => act("sendQueued", id)} />}
          <IconButton icon={Pencil} label="Edit" onClick={() => editQueued({ id, text }).then(showChat)} />
          <IconButton icon={X} label="Remove from the queue" onClick={() => act("removeQueued", id)} />
        </li>
      ))}
    </ul>
  );
}

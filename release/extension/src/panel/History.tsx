// The earlier chats.
import { Trash } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Summary } from "../model.ts";
import { act, chat, history, host } from "./background.ts";
import { IconButton } from "./controls.tsx";
import { nameOf } from "./text.ts";
import { showChat } from "./view.ts";

const ACTIVITIES = { running: "Working", waiting: "Waiting for you" };

function when(time: number): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
}

function Row({ summary: { id, title, setup, updatedAt, activity } }: { summary: Summary }): VNode {
  const [isDeleting, setDeleting] = useState(false);
  const agent = host.value?.agents?.find((known) => known.id === setup.agentId)?.label ?? setup.agentId;
  const facts = [when(updatedAt), agent, setup.mode === "ask" ? "Ask" : "Code", setup.folder && nameOf(setup.folder)];
  return (
    <li>
      <button class="row" aria-current={id === chat.value?.id} onClick={() => act("openChat", id).then(showChat)}>
        <span class="lines">
          <span class="clipped">{title}</span>
          <small>{facts.filter(Boolean).join(" · ")}</small>
        </span>
        {activity && <span class={`tag ${activity}`}>{ACTIVITIES[activity]}</span>}
      </button>
      {isDeleting ? (
        <button
          class="danger"
          ref={(button) => button?.focus()}
          onBlur={() => setDeleting(false)}
          onClick={() => act("deleteChat", id)}
        >
          Delete
        </button>
      ) : (
        <IconButton icon={Trash} label={`Delete ${title}`} onClick={() => setDeleting(true)} />
      )}
    </li>
  );
}

export function History(): VNode {
  const [wanted, setWanted] = useState("");
  const found = history.value.filter(({ title }) => title.toLowerCase().includes(wanted.toLowerCase()));
  return (
    <div class="sheet">
      <h2>History</h2>
      {history.value.length > 0 && (
        <input
          type="search"
          aria-label="Find a chat"
          placeholder="Find a chat"
          onInput={(event) => setWanted(event.currentTarget.value)}
        />
      )}
      {found.length === 0 && (
        <p class="muted">{wanted ? "No chat has that in its title." : "Your chats will be here."}</p>
      )}
      <ul class="rows">
        {found.map((summary) => (
          <Row key={summary.id} summary={summary} />
        ))}
      </ul>
    </div>
  );
}

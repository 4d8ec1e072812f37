// The earlier chats.
import { Pencil, Trash } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Summary } from "../model.ts";
import { findInChat, type Hit } from "../storage/search.ts";
import { act, chat, history, host } from "./background.ts";
import { IconButton } from "./controls.tsx";
import { reveal } from "./entries.ts";
import { OwnSessions } from "./OwnSessions.tsx";
import { nameOf, when } from "./text.ts";
import { focusComposer, showChat } from "./view.ts";

const ACTIVITIES: Record<NonNullable<Summary["activity"]>, string> = {
  running: "Working",
  waiting: "Waiting for you",
  failed: "Failed",
  commands: "Command running",
  unsent: "Not sent",
  draft: "Draft",
};
const TAG_STYLES: Record<string, string> = { waiting: "waiting", unsent: "waiting", failed: "failed" };
const AT_WORK: Summary["activity"][] = ["running", "waiting", "commands"];
/** After the last key, before the chats' files are read. */
const SEARCH_DELAY_MS = 150;

const focus = (element: HTMLElement | null): void => element?.focus();

function Renaming({ summary: { id, title }, onDone }: { summary: Summary; onDone(): void }): VNode {
  const [name, setName] = useState(title);
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (await act("renameChat", id, name)) onDone();
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    onDone();
  }
  return (
    <form class="inline renaming" onSubmit={submit} onKeyDown={onKeyDown}>
      <input
        ref={focus}
        aria-label="Chat name"
        onFocus={(event) => event.currentTarget.select()}
        dir="auto"
        required
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
      />
      <button class="primary">Save</button>
    </form>
  );
}

function Row({ summary, hit }: { summary: Summary; hit?: Hit }): VNode {
  const { id, title, setup, updatedAt, activity } = summary;
  const [doing, setDoing] = useState<"deleting" | "renaming">();
  const agent = host.value?.agents?.find((known) => known.id === setup.agentId)?.label ?? setup.agentId;
  const facts = [when(updatedAt), agent, setup.mode === "ask" ? "Ask" : "Code", setup.folder && nameOf(setup.folder)];
  async function open(): Promise<void> {
    focusComposer();
    if ((await act("openChat", id)) && hit?.index !== undefined) await reveal(hit.index);
    showChat();
  }
  if (doing === "renaming") {
    return (
      <li>
        <Renaming summary={summary} onDone={() => setDoing(undefined)} />
      </li>
    );
  }
  return (
    <li>
      <button class="row" aria-current={id === chat.value?.id} onClick={open}>
        <span class="lines">
          <span class="clipped" dir="auto">
            {title}
          </span>
          {hit && <small dir="auto">{hit.excerpt}</small>}
          <small>{facts.filter(Boolean).join(" · ")}</small>
          {doing === "deleting" && AT_WORK.includes(activity) && (
            <small class="error">Deleting it stops what runs there.</small>
          )}
          {doing === "deleting" && summary.hasUndone && (
            <small class="error">What you have undone there can then no longer be redone.</small>
          )}
        </span>
        {activity && <span class={`tag ${TAG_STYLES[activity] ?? ""}`}>{ACTIVITIES[activity]}</span>}
      </button>
      {doing === "deleting" ? (
        <button class="danger" ref={focus} onBlur={() => setDoing(undefined)} onClick={() => act("deleteChat", id)}>
          Delete
        </button>
      ) : (
        <>
          <IconButton icon={Pencil} label={`Rename ${title}`} onClick={() => setDoing("renaming")} />
          <IconButton icon={Trash} label={`Delete ${title}`} onClick={() => setDoing("deleting")} />
        </>
      )}
    </li>
  );
}

type Search = { words: string; hits: Record<string, Hit>; isDone: boolean };

/** Reads the chats one by one, the newest first. */
function useSearch(words: string): Search {
  const begun: Search = { words, hits: {}, isDone: words === "" };
  const [search, setSearch] = useState(begun);
  useEffect(() => {
    if (words === "") return;
    const stop = new AbortController();
    const timer = setTimeout(async () => {
      let hits = {};
      for (const { id } of history.peek()) {
        const hit = await findInChat(id, words, stop.signal);
        if (stop.signal.aborted) return;
        if (!hit) continue;
        hits = { ...hits, [id]: hit };
        setSearch({ words, hits, isDone: false });
      }
      setSearch({ words, hits, isDone: true });
    }, SEARCH_DELAY_MS);
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [words]);
  return search.words === words ? search : begun;
}

export function History(): VNode {
  const [words, setWords] = useState("");
  const { hits, isDone } = useSearch(words);
  const chats = history.value.filter(({ deletedAt }) => deletedAt === undefined);
  const isInTitle = ({ title, setup }: Summary) =>
    `${title}\n${nameOf(setup.folder ?? "")}`.toLowerCase().includes(words.toLowerCase());
  const found = chats.filter((summary) => isInTitle(summary) || summary.id in hits);
  const nothing = words === "" ? "Your chats will be here." : "No chat has that.";
  return (
    <div class="sheet">
      <h2>History</h2>
      {(chats.length > 0 || words !== "") && (
        <input
          type="search"
          aria-label="Find a chat"
          placeholder="Find a chat"
          onInput={(event) => setWords(event.currentTarget.value.trim())}
        />
      )}
      {found.length === 0 && <p class="muted">{isDone ? nothing : "Searching"}</p>}
      <ul class="rows" aria-busy={!isDone}>
        {found.map((summary) => (
          <Row key={summary.id} summary={summary} hit={isInTitle(summary) ? undefined : hits[summary.id]} />
        ))}
      </ul>
      <OwnSessions words={words} />
    </div>
  );
}

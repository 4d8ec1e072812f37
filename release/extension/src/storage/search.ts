// Finds words in a stored chat.
import type { Entries, Entry } from "../model.ts";
import { pageOf, readPage, readRecord } from "./chats.ts";

/** Characters on each side of a hit. */
const CONTEXT = 40;

function textOf(entry: Entry): string {
  switch (entry.type) {
    case "user":
      return [entry.text, ...entry.attachments.map(({ label }) => label)].join("\n");
    case "agent":
      return entry.text;
    case "tool":
      return entry.call.title;
    default:
      return "";
  }
}

/** `index` is that of the entry, if the words are in one. */
export type Hit = { excerpt: string; index?: number };

function excerptOf(texts: string[], words: string): string | undefined {
  // The user looks for what they saw, which may be without Markdown's signs.
  for (const text of texts.flatMap((source) => [source, source.replaceAll(/[*`]|~~/g, "")])) {
    const at = text.toLowerCase().indexOf(words.toLowerCase());
    if (at < 0) continue;
    const start = Math.max(0, at - CONTEXT);
    return (start > 0 ? "…" : "") + text.slice(start, at + words.length + CONTEXT).replaceAll(/\s+/g, " ");
  }
  return undefined;
}

function lastHitIn(entries: Entries, words: string): Hit | undefined {
  for (const [index, entry] of Object.entries(entries).toReversed()) {
    const excerpt = excerptOf([textOf(entry)], words);
    if (excerpt !== undefined) return { excerpt, index: Number(index) };
  }
  return undefined;
}

/** The latest place that has the words. One page is in memory at a time. */
export async function findInChat(chatId: string, words: string, signal: AbortSignal): Promise<Hit | undefined> {
  const record = await readRecord(chatId).catch(() => undefined);
  if (!record) return undefined;
  const unsent = excerptOf(
    [record.draft, ...record.outbox].map(({ text }) => text),
    words,
  );
  let hit = unsent === undefined ? lastHitIn(record.recent, words) : { excerpt: unsent };
  for (let page = pageOf(record.entryCount - 1); page >= 0 && !hit && !signal.aborted; page--) {
    hit = lastHitIn(await readPage(chatId, page), words);
  }
  return hit;
}

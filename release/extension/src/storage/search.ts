// Finds words in a stored chat.
import type { Entry } from "../model.ts";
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

function excerpt(texts: string[], words: string): string | undefined {
  for (const text of texts) {
    const at = text.toLowerCase().indexOf(words.toLowerCase());
    if (at < 0) continue;
    const start = Math.max(0, at - CONTEXT);
    return (start > 0 ? "…" : "") + text.slice(start, at + words.length + CONTEXT).replaceAll(/\s+/g, " ");
  }
  return undefined;
}

/** The words with what is around them, from the latest page that has them. One page is in memory at a time. */
export async function findInChat(chatId: string, words: string, signal: AbortSignal): Promise<string | undefined> {
  const record = await readRecord(chatId).catch(() => undefined);
  if (!record) return undefined;
  const unsent = [record.draft, ...record.outbox].map(({ text }) => text);
  let found = excerpt([...unsent, ...Object.values(record.recent).map(textOf)], words);
  for (let page = pageOf(record.entryCount - 1); page >= 0 && found === undefined && !signal.aborted; page--) {
    found = excerpt(Object.values(await readPage(chatId, page)).map(textOf), words);
  }
  return found;
}

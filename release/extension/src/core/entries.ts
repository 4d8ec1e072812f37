// A chat's recent entries, and moving those that are done to its pages.
import type { Entries, Entry, UserEntry } from "../model.ts";
import type { Step } from "./effects.ts";
import type { Chat, ChatRecord } from "./state.ts";

/** So many entries that are done gather during a turn before they are moved. */
const ARCHIVE_BATCH = 20;

/** Returns its index. */
export function addEntry(record: ChatRecord, entry: Entry): number {
  record.recent[record.entryCount] = entry;
  return record.entryCount++;
}

export function note(record: ChatRecord, severity: "info" | "warning" | "error", title: string): number {
  return addEntry(record, { type: "notice", severity, title });
}

/** With their indexes, the oldest first. */
export function recentEntries({ recent }: ChatRecord): [number, Entry][] {
  return Object.entries(recent).map(([index, entry]) => [Number(index), entry]);
}

export function pendingMessages(record: ChatRecord): [number, UserEntry][] {
  return recentEntries(record).filter(
    (pair): pair is [number, UserEntry] => pair[1].type === "user" && !!pair[1].isPending,
  );
}

export const isOpenCall = (entry: Entry): boolean =>
  entry.type === "tool" && entry.call.status !== "completed" && entry.call.status !== "failed";

function mayChange(record: ChatRecord, index: number, entry: Entry): boolean {
  const isLast = index === record.entryCount - 1;
  const isPending = entry.type === "user" && entry.isPending === true;
  return (isLast && record.turn !== null) || isPending || isOpenCall(entry) || index === record.turn?.planIndex;
}

/** Keeps the record small, since it is written again with every change. */
export function archiveIfDue({ emit }: Step, chat: Chat): void {
  const { record } = chat;
  if (chat.isArchiving || Object.keys(record.recent).length <= (record.turn ? ARCHIVE_BATCH : 0)) return;
  const done = recentEntries(record).filter(([index, entry]) => !mayChange(record, index, entry));
  if (done.length === 0 || (record.turn && done.length < ARCHIVE_BATCH)) return;
  chat.isArchiving = true;
  emit({ type: "archive", chatId: record.id, entries: Object.fromEntries(done) });
}

export const storageEvents = {
  /** An entry that has changed meanwhile stays, and is moved again. */
  archived(_step: Step, chat: Chat, { entries }: { entries: Entries }): void {
    for (const [index, entry] of Object.entries(entries)) {
      const isUnchanged = JSON.stringify(chat.record.recent[Number(index)]) === JSON.stringify(entry);
      if (isUnchanged) delete chat.record.recent[Number(index)];
    }
    chat.isArchiving = false;
  },

  /** The record is on disk as it is now. */
  saved(_step: Step, chat: Chat, _event: object): void {
    chat.isSaved = true;
  },
};

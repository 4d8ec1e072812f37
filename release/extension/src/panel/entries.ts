// The entries of the chat on the screen. The background sends those that change, and the rest are read from its pages.
import { signal } from "@preact/signals";
import type { Entries, EntriesPatch, Entry } from "../model.ts";
import { readEntries } from "../storage/chats.ts";

/** So many entries are shown at first, and as many more on request. */
const SHOWN_AT_ONCE = 60;
const UNREADABLE: Entry = {
  type: "notice",
  severity: "warning",
  title: "A part of this chat cannot be read: its file is missing or damaged.",
};

/** `first` is the index of the oldest that is shown. */
type Shown = { chatId: string; first: number; count: number; byIndex: Entries; isLoading: boolean };

export const entries = signal<Shown>({ chatId: "", first: 0, count: 0, byIndex: {}, isLoading: false });

export function takeEntries({ startsChat, count, changed }: EntriesPatch): void {
  if (startsChat === undefined) {
    entries.value = { ...entries.value, count, byIndex: { ...entries.value.byIndex, ...changed } };
    return;
  }
  entries.value = { chatId: startsChat, first: count, count, byIndex: changed, isLoading: false };
  void showEarlier();
}

/** The index of the entry that the log is to open at, in place of its end. */
export const revealed = signal<number | undefined>(undefined);

export async function reveal(index: number): Promise<void> {
  await showFrom(Math.min(index, entries.value.count - SHOWN_AT_ONCE));
  revealed.value = index;
}

export const showEarlier = (): Promise<void> => showFrom(entries.value.first - SHOWN_AT_ONCE);

async function showFrom(index: number): Promise<void> {
  const { chatId, first: end } = entries.value;
  const first = Math.max(0, index);
  if (first >= end) return;
  entries.value = { ...entries.value, isLoading: true };
  const stored = await readEntries(chatId, first, end).catch(() => ({}));
  const now = entries.value;
  if (now.chatId !== chatId || now.first < first || now.first > end) return;
  const byIndex: Entries = { ...stored, ...now.byIndex };
  let followsHole = false;
  for (let at = first; at < end; at++) {
    const isHole = byIndex[at] === undefined;
    if (isHole) byIndex[at] = followsHole ? { type: "gap" } : UNREADABLE;
    followsHole = isHole;
  }
  entries.value = { ...now, first, byIndex, isLoading: false };
}

/** With their indexes, the oldest first. */
export function shownEntries(): [number, Entry][] {
  const { first, byIndex } = entries.value;
  return Object.entries(byIndex)
    .map(([index, entry]): [number, Entry] => [Number(index), entry])
    .filter(([index, entry]) => index >= first && entry.type !== "gap");
}

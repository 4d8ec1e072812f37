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

export async function showEarlier(): Promise<void> {
  const { chatId, first: end } = entries.value;
  if (end === 0) return;
  const first = Math.max(0, end - SHOWN_AT_ONCE);
  entries.value = { ...entries.value, isLoading: true };
  const stored = await readEntries(chatId, first, end).catch(() => ({}));
  const now = entries.value;
  if (now.chatId !== chatId || now.first !== end) return;
  const byIndex: Entries = { ...stored, ...now.byIndex };
  let followsHole = false;
  for (let index = first; index < end; index++) {
    const isHole = byIndex[index] === undefined;
    if (isHole) byIndex[index] = followsHole ? { type: "gap" } : UNREADABLE;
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

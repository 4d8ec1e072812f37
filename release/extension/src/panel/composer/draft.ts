// The text that is being written. It is the chat's own, which the background keeps, or what is on its way there.
import { computed, signal } from "@preact/signals";
import { act, ask, isBetweenChats, storedDraft } from "../background.ts";

/** Where release 2.1.0 kept it. */
const OLD_KEY = "draft";

/** Null once the background has all of it. */
const typed = signal<string | null>(null);
let lastChange = 0;

export const sendCount = signal(0);
export const draft = computed(() => typed.value ?? storedDraft.value ?? "");

function show(text: string | null): number {
  typed.value = text;
  return ++lastChange;
}

/** Shows `text` until the background has answered. */
async function showUntil(text: string, answer: Promise<boolean>): Promise<boolean> {
  const change = show(text);
  const isTaken = await answer;
  if (isTaken && change === lastChange) show(null);
  return isTaken;
}

export async function setDraft(text: string): Promise<boolean> {
  if (isBetweenChats.peek()) {
    // It would replace a stored draft that has not been shown yet.
    show(text);
    return false;
  }
  const answer = ask("setDraft", text).then(
    () => true,
    () => false,
  );
  return showUntil(text, answer);
}

export async function sendDraft(how: "queue" | "steer"): Promise<void> {
  const text = draft.value;
  sendCount.value++;
  if (!(await showUntil("", act("send", text.trim(), how)))) await setDraft(text + draft.value);
}

export async function editQueued({ id, text }: { id: string; text: string }): Promise<void> {
  const before = draft.value;
  const both = [text, before].filter(Boolean).join("\n\n");
  const isTaken = await showUntil(both, act("editQueued", id, both));
  if (!isTaken && draft.value === both) await setDraft(before);
}

/** What was typed before the chat was there goes behind its own draft. */
async function joinDrafts(): Promise<void> {
  const stored = storedDraft.peek() ?? "";
  const text = [stored, localStorage.getItem(OLD_KEY), typed.peek()].filter(Boolean).join("\n");
  if (text === stored) show(null);
  else if (await setDraft(text)) localStorage.removeItem(OLD_KEY);
}

isBetweenChats.subscribe((isBetween) => (isBetween ? show("") : joinDrafts()));

// The message that is being written. It is stored with every key, where it leaves no trace once it has been sent.
import { signal } from "@preact/signals";
import { readText, writeText } from "../../private-files.ts";

const NAME = "draft";

export const draft = signal("");
/** What the file holds, or soon will. */
let stored = "";

function showStored(text: string): void {
  stored = text;
  draft.value = text;
}

const otherWindows = new BroadcastChannel(NAME);
otherWindows.addEventListener("message", ({ data }) => showStored(data));

draft.subscribe((text) => {
  if (text === stored) return;
  stored = text;
  void writeText(NAME, text);
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a channel has no target
  otherWindows.postMessage(text);
});

async function restore(): Promise<void> {
  const text = await readText(NAME);
  if (draft.value === "") showStored(text ?? "");
  // Release 2.1.0 kept it here.
  draft.value ||= localStorage.getItem(NAME) ?? "";
  localStorage.removeItem(NAME);
}

void restore();

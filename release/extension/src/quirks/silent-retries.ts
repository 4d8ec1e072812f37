// OpenCode 1.18 asks its model again, up to five times, after a 429, a server's error or a failed connection. Over ACP it
// tells nothing of that until it gives up: after about a minute, or as late as the provider says. Pure.
import type { ChatView, Entry } from "../model.ts";
import { isOpenCall } from "../core/entries.ts";

export const SILENCE_LIMIT_MS = 8000;
export const MAY_BE_RETRYING =
  "The model is silent. It may be slow, or its provider may be down or limiting you. OpenCode then tries up to five more times, and gives the cause only after the last. You can stop, and choose another model.";

/** Nothing but its model could be keeping OpenCode. */
export function waitsForModel({ setup, phase, questions }: ChatView, entries: Entry[]): boolean {
  const ofTurn = entries.slice(entries.findLastIndex(({ type }) => type === "user") + 1);
  return setup.agentId === "opencode" && phase === "running" && questions.length === 0 && !ofTurn.some(isOpenCall);
}

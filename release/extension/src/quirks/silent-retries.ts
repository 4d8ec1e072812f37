// OpenCode 1.18, Claude's adapter 0.117, Gemini CLI 0.72 and Qwen Code 0.24 ask their model again after a 429, a server's
// error or a failed connection, and Claude also after a 401. Over ACP they tell nothing of that until they give up, which
// takes a minute or more. Pure.
import { isOpenCall } from "../core/entries.ts";
import type { ChatView, Entry } from "../model.ts";

const SILENT_AGENTS = ["opencode", "claude", "gemini", "qwen"];

export const SILENCE_LIMIT_MS = 8000;
export const MAY_BE_RETRYING =
  "The model is silent. It may be slow, or its provider may be down, limiting you or refusing your key. The agent then tries again, and gives the cause only when it gives up. You can stop, and choose another model.";

/** Nothing but its model could be keeping such an agent. */
export function waitsForModel({ setup, phase, questions }: ChatView, entries: Entry[]): boolean {
  const ofTurn = entries.slice(entries.findLastIndex(({ type }) => type === "user") + 1);
  const isSilent = SILENT_AGENTS.includes(setup.agentId ?? "");
  return isSilent && phase === "running" && questions.length === 0 && !ofTurn.some(isOpenCall);
}

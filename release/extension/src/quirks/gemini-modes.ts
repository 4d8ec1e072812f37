// Gemini CLI 0.72 tells a change of mode as a piece of its reply, which its model can write just as well. Pure.
import type * as acp from "../../client/acp.d.ts";
import { isWider } from "../core/modes.ts";

export const GEMINI = "gemini-cli";

/** The mode that an update says the session is in now. */
export function claimedMode(update: acp.SessionUpdate, modes: acp.SessionModeState): string | undefined {
  if (update.sessionUpdate !== "agent_message_chunk" || update.content.type !== "text") return undefined;
  const { text } = update.content;
  return modes.availableModes.find(({ id }) => text === `[MODE_UPDATE] ${id}`)?.id;
}

type Known = {
  /** What the selector has. */
  shown: string;
  /** What the agent last gave or took in an answer, which no model can write. */
  confirmed: string;
  /** A mode has been asked for, and the answer will say what holds. */
  isBeingSet: boolean;
};

/** More access is shown on the claim alone. Less is shown only once the agent has been set to it. */
export function reactionTo(claimed: string, { shown, confirmed, isBeingSet }: Known): "show" | "set" | "none" {
  if (isBeingSet || claimed === shown) return "none";
  if (claimed === confirmed || isWider(confirmed, claimed)) return "set";
  return isWider(shown, claimed) ? "none" : "show";
}

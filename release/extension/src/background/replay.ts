// The history that an agent repeats as it opens an earlier session. Some go on with it after their answer, as Gemini CLI did
// in August 2026.
import type * as acp from "../../client/acp.d.ts";
import { sleep } from "./waiting.ts";

/** After so long with no more of it, the history counts as told. */
const QUIET_MS = 150;
const LATE_LIMIT_MS = 10_000;
/** These are about the present. */
const NEWS = ["notice", "available_commands_update"];
const CONVERSATION = [
  "user_message_chunk",
  "agent_message_chunk",
  "agent_thought_chunk",
  "tool_call",
  "tool_call_update",
  "plan",
];

export class Replay {
  #isOpening = true;
  #count = 0;

  /** With no `kept`, the chat has the history already. */
  constructor(private readonly kept?: acp.SessionUpdate[]) {}

  /** False for an update that the chat is to get as it comes. */
  takes(update: acp.SessionUpdate): boolean {
    if (!this.#isOpening) return !this.kept && CONVERSATION.includes(update.sessionUpdate);
    if (NEWS.includes(update.sessionUpdate)) return false;
    this.#count++;
    this.kept?.push(update);
    return true;
  }

  /** Once a prompt has gone, the history could not be told from its reply. */
  async ended(): Promise<void> {
    const deadline = Date.now() + LATE_LIMIT_MS;
    let countBefore;
    do {
      countBefore = this.#count;
      await sleep(QUIET_MS);
    } while (this.#count > countBefore && Date.now() < deadline);
    this.#isOpening = false;
  }
}

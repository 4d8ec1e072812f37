// An agent repeats its start-up warnings whenever a chat is opened again.
import type * as acp from "../../client/acp.d.ts";
import type { Entry } from "../model.ts";

/**
 * True if the chat showed this very notice before its first message. A report that a reopened session has less
 * access is never among those, so it is shown each time.
 */
export function repeatsOpeningNotice(entries: Entry[], update: acp.SessionUpdate): boolean {
  if (update.sessionUpdate !== "notice") return false;
  for (const entry of entries) {
    if (entry.type === "user") return false;
    if (entry.type !== "notice") continue;
    if (entry.title === update.title && (entry.description ?? "") === (update.description ?? "")) return true;
  }
  return false;
}

// The sessions that an agent has for a folder, also those from a terminal.
import type { OwnSession } from "../model.ts";
import type { App } from "./app.ts";
import { DEAF, Session } from "./session.ts";
import { withinLimit } from "./waiting.ts";

const LIST_LIMIT_MS = 60_000;

/** Those that no chat has. It asks the chat's agent, or starts one for a moment. */
export async function listOwnSessions(app: App, chatId: string): Promise<OwnSession[]> {
  const { record, agent } = app.state.chats[chatId];
  const running = agent?.session ? app.runs.sessionOf(agent.run) : undefined;
  const session = running ?? new Session(record.setup, DEAF);
  try {
    if (!running) await withinLimit(session.connect(), LIST_LIMIT_MS);
    const found = await withinLimit(session.list(), LIST_LIMIT_MS);
    const ours = Object.values(app.state.settings.history).flatMap(({ sessionIds = [] }) => sessionIds);
    const blank = Object.values(app.state.chats).map((chat) => chat.agent?.session?.id);
    return found
      .filter(({ sessionId }) => !ours.includes(sessionId) && !blank.includes(sessionId))
      .map(({ sessionId, title, updatedAt }) => ({
        sessionId,
        title: title || "With no title",
        updatedAt: Date.parse(updatedAt ?? "") || 0,
      }));
  } finally {
    if (!running) session.close();
  }
}

// What a panel and the history show of a chat.
import type { ChatView, State as PanelState, Summary } from "../model.ts";
import { shownOptions } from "./choices.ts";
import { titleOf } from "./composing.ts";
import { isWorking } from "./idling.ts";
import { described } from "./questions.ts";
import { type Chat, hasDraft, type Settings, type State } from "./state.ts";

function phaseOf({ record: { turn, review }, agent }: Chat): ChatView["phase"] {
  if (turn) return turn.stoppedAt === undefined ? "running" : "stopping";
  // The turn is over once its changes are there.
  if (review) return "running";
  if (!agent || agent.awaitsUser) return "closed";
  return agent.session && (agent.hasUserActed || !agent.setting) ? "ready" : "opening";
}

export function viewOf(settings: Settings, chat: Chat): ChatView {
  const { record, agent } = chat;
  const { message, attachment } = record.removed ?? {};
  return {
    id: record.id,
    setup: record.setup,
    phase: phaseOf(chat),
    hasMessages: record.updatedAt > 0,
    awaitsUser: agent?.awaitsUser ?? false,
    problem: chat.problem ?? record.failure,
    options: shownOptions(settings, chat),
    commands: agent?.commands ?? [],
    questions: chat.questions.map((question) => described(record, question)),
    queue: record.outbox.map(({ id, text, attachments, status }) => ({
      id,
      text,
      attachments,
      isNotSent: status === "returned",
    })),
    sessionId: record.sessionId,
    usage: record.usage,
    carriedSites: record.carriedSites,
    laterTurns: record.undoOffer?.indexes.length ?? 0,
    canSteer: agent?.session?.canSteer ?? false,
    removed: message ? titleOf(message) : (attachment?.label ?? null),
  };
}

export function runningCommands({ chats }: State): PanelState["running"] {
  return Object.values(chats).flatMap(({ record }) =>
    record.running.map((command) => ({ ...command, chatId: record.id, chatTitle: record.title })),
  );
}

function activityOf(chat: Chat): Summary["activity"] {
  const { record } = chat;
  if (chat.questions.length > 0) return "waiting";
  if (isWorking(chat)) return "running";
  if (record.failure || (chat.problem && record.outbox.length > 0)) return "failed";
  if (record.running.length > 0) return "commands";
  if (record.outbox.length > 0) return "unsent";
  return hasDraft(record) ? "draft" : undefined;
}

/** A chat with only a draft is listed once no window has it, so that it can be found again. */
export function summaryOf(
  chat: Chat,
  isShown: boolean,
  now: number,
  earlier: Summary | undefined,
): Summary | undefined {
  const { record } = chat;
  const isListed = record.updatedAt > 0 || (hasDraft(record) && (!isShown || earlier !== undefined));
  if (!isListed) return undefined;
  return {
    id: record.id,
    title: record.title || titleOf(record.draft),
    setup: record.setup,
    updatedAt: record.updatedAt || (earlier?.updatedAt ?? now),
    activity: activityOf(chat),
    sessionIds: [...record.earlierSessionIds, record.sessionId].filter((id) => id !== null),
    hasUndone: record.hasUndone,
    deletedAt: earlier?.deletedAt,
  };
}

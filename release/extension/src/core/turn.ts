// A turn, from its prompt to its ending, and the messages that steer it.
import type * as acp from "../../client/acp.d.ts";
import type { SessionInfoUpdateMeta } from "../../client/extensions.d.ts";
import type { Problem } from "../model.ts";
import { endAgent, endSignIn, failAgent, type Fault, leaveSession } from "./agent.ts";
import {
  applyChoices,
  keepPresentOptions,
  markModesUsed,
  mayHaveLeftovers,
  mayStartCommand,
  restartForMode,
} from "./choices.ts";
import { imagesOf, NO_IMAGES } from "./composing.ts";
import type { Step } from "./effects.ts";
import { note, pendingMessages } from "./entries.ts";
import { findPending, giveBack, markDelivered, moveToLog, nextToSend, setStatus } from "./outbox.ts";
import { cancelQuestions } from "./questions.ts";
import { claimFiles } from "./review.ts";
import type { Agent, Chat, ChatRecord, Outgoing, Turn } from "./state.ts";
import { applyUpdate, describeCall } from "./transcript.ts";

/** A second Stop ends the agent, so one that follows the first this closely is the same double click. */
const DOUBLE_CLICK_MS = 1000;
const ENDINGS: Partial<Record<acp.StopReason, string>> = {
  cancelled: "Stopped",
  max_tokens: "The reply reached its length limit",
  max_turn_requests: "The turn reached its limit of steps",
  refusal: "The model declined to go on",
};
const OUTPUT_UPDATES = ["agent_message_chunk", "agent_thought_chunk", "tool_call", "plan"];
/** How providers refuse a request for its content. No agent passes that on as data. */
const REFUSED_CONTENT = /image|vision|\b(400|413|415|422)\b|invalid.request|bad.request|too large/i;
const IMAGE_LEFT_OUT =
  "An image may be the cause, and the agent would send it again with every message. So the chat goes on in a new session, which is told the conversation without its images.";

/** Sends what may go, once the chat's choices are in force. */
export function advance(step: Step, chat: Chat): void {
  const { agent, record } = chat;
  if (!agent?.session || chat.problem || !applyChoices(step, chat, agent)) return;
  const { turn } = record;
  if (!turn) {
    const message = nextToSend(record);
    if (message && chat.filesAre === "free") startTurn(step, chat, agent, message);
    return;
  }
  if (!agent.session.canSteer || turn.stoppedAt !== undefined) return;
  for (const outgoing of record.outbox.filter(({ status, steers }) => status === "free" && steers)) {
    const message = moveToLog(step, record, outgoing, true);
    noteImages(turn, outgoing);
    step.emit({ type: "steer", run: agent.run, message });
  }
}

function noteImages(turn: Turn, { attachments }: Outgoing): void {
  if (imagesOf(attachments).length === 0) return;
  turn.hasImages = true;
  turn.hasOutput = false;
}

function noteAnswer(turn: Turn, update: acp.SessionUpdate): void {
  // A plan that is put to the user is an answer.
  if (update.sessionUpdate === "tool_call") turn.hasAnswer = update.kind === "switch_mode";
  if (update.sessionUpdate !== "agent_message_chunk") return;
  if (update.content.type !== "text" || update.content.text.trim() !== "") turn.hasAnswer = true;
}

/** OpenCode 1.18 ends a turn without a word after an empty reply, a rejected call, or a command that it does not know. */
function silentEnding(agent: Agent, { text, hasAnswer }: Turn): string | undefined {
  if (hasAnswer) return undefined;
  if (!text.startsWith("/")) return "The turn ended with no answer.";
  // `dexly acp` answers its commands with notices.
  if (agent.session?.isDexly) return undefined;
  const [word] = text.split(/\s/);
  if (agent.commands.some(({ name }) => word === `/${name}`)) return "The command ended with no answer.";
  return "The turn ended with no answer. The agent may have taken the first word for a command, and lists none of that name.";
}

function startTurn(step: Step, { record }: Chat, agent: Agent, outgoing: Outgoing): void {
  if (!agent.session?.takesImages && imagesOf(outgoing.attachments).length > 0) {
    outgoing.status = "returned";
    return fail(record, { message: NO_IMAGES, remedies: [] }, { id: outgoing.id });
  }
  const retellUpTo = record.needsRetelling && !outgoing.text.startsWith("/") ? record.entryCount : 0;
  const message = moveToLog(step, record, outgoing, false);
  record.turn = { messageId: message.id, text: message.text, hasImages: false, hasOutput: false };
  noteImages(record.turn, outgoing);
  record.sessionId = agent.session?.id ?? null;
  record.isDexly = agent.session?.isDexly ?? false;
  agent.hasAllowedSwitch = false;
  agent.hasUserActed = true;
  step.emit({ type: "prompt", run: agent.run, message, retellUpTo });
}

export function requestStop(step: Step, chat: Chat): void {
  const { record, agent } = chat;
  if (!record.turn || !agent) return;
  record.turn.stoppedAt = step.now;
  setStatus(record, "free", "held");
  step.emit({ type: "cancel", run: agent.run });
  cancelQuestions(step, chat);
}

function endTurn({ now }: Step, record: ChatRecord): void {
  record.turn = null;
  record.updatedAt = now;
  for (const message of record.outbox) message.steers = false;
}

/** Whether the agent has the pending messages is not known. `dexly acp` is asked at its next start. */
function returnInDoubt(record: ChatRecord): void {
  for (const [index] of pendingMessages(record))
    giveBack(record, index, { status: "returned", isInDoubt: record.isDexly });
}

function fail(record: ChatRecord, problem: Problem, resend: { id: string } | { text: string }): void {
  setStatus(record, "free", "held");
  record.failure = { ...problem, entry: note(record, "error", problem.message), resend };
}

/** The prompt itself if it was given back. */
function whatToResend(record: ChatRecord, { messageId, text }: Turn): { id: string } | { text: string } {
  return record.outbox.some(({ id }) => id === messageId) ? { id: messageId } : { text };
}

/** For a turn whose agent is gone. */
export function cutOffTurn(step: Step, record: ChatRecord, cause: Omit<Problem, "remedies">): void {
  const { turn } = record;
  if (!turn) return;
  returnInDoubt(record);
  endTurn(step, record);
  fail(record, { ...cause, remedies: ["resend", "reconnect"] }, whatToResend(record, turn));
}

/** For a turn that the user has stopped, and whose agent is about to be ended for not obeying. */
export function endStoppedTurn(step: Step, record: ChatRecord): void {
  returnInDoubt(record);
  endTurn(step, record);
  note(record, "info", "Stopped");
}

function confirm(record: ChatRecord, agent: Agent, id: string): void {
  const [, entry] = findPending(record, id) ?? [];
  if (!entry) return;
  markDelivered(record, entry);
  keepPresentOptions(record, agent);
}

/** After the agent's last word on a turn. What it has not confirmed by now, it does not have. */
function afterTurn(step: Step, chat: Chat, agent: Agent, turn: Turn): void {
  const { record } = chat;
  for (const [index] of pendingMessages(record)) giveBack(record, index, { status: "returned" });
  endTurn(step, record);
  if (turn.narrowedTo !== undefined && mayHaveLeftovers(agent)) restartForMode(step, chat, turn.narrowedTo);
}

export const stopEvents = {
  stop(step: Step, chat: Chat, _event: object): void {
    const { record, agent } = chat;
    const stoppedAt = record.turn?.stoppedAt;
    endSignIn(step, chat);
    if (record.turn && stoppedAt === undefined) return requestStop(step, chat);
    if (stoppedAt !== undefined && step.now - stoppedAt < DOUBLE_CLICK_MS) return;
    setStatus(record, "free", "held");
    if (record.turn) endStoppedTurn(step, record);
    // With no turn, a late click must not end an agent that has commands running.
    if (stoppedAt !== undefined || !agent?.session) endAgent(step, chat);
  },
};

/** `delivered` is whether the agent has the prompt, if that is known. */
type Failed = { fault: Fault; delivered?: boolean; lacksModel?: boolean };

/** These are of the chat's present agent. */
export const turnEvents = {
  update(
    step: Step,
    { record, agent }: Chat,
    { update, images }: { update: acp.SessionUpdate; images: string[] },
  ): void {
    if (!agent) return;
    record.images.push(...images);
    if (update.sessionUpdate === "session_info_update") {
      const { dexly }: SessionInfoUpdateMeta = update._meta ?? {};
      if (!agent.session?.isDexly || !dexly?.delivery) return;
      // One that is not delivered comes back with the answer to its request, or as the turn ends.
      if (dexly.delivery.delivered) confirm(record, agent, dexly.delivery.messageId);
      return;
    }
    if (update.sessionUpdate === "usage_update") record.usage = { used: update.used, size: update.size };
    if (update.sessionUpdate === "notice" && isRepeatedAtStart(record, agent, update)) return;
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
      const call = describeCall(record, update);
      const edited = (call.content ?? []).flatMap((part) => (part.type === "diff" ? part.path : []));
      if (edited.length > 0) claimFiles(step, record, edited);
      if (mayStartCommand(call)) markModesUsed(agent);
      if (mayStartCommand(call) || call.kind === "search") agent.commandsAre = "unknown";
    }
    if (record.turn && OUTPUT_UPDATES.includes(update.sessionUpdate)) {
      record.turn.hasOutput = true;
      if (!agent.session?.isDexly) confirm(record, agent, record.turn.messageId);
    }
    if (record.turn) noteAnswer(record.turn, update);
    applyUpdate(record, update);
  },

  /** One that the turn has not taken waits for a turn of its own, unless the user has stopped meanwhile. */
  steered(_step: Step, { record }: Chat, { id, isTaken }: { id: string; isTaken: boolean }): void {
    if (isTaken) return;
    const [index] = findPending(record, id) ?? [];
    const isStopped = record.turn?.stoppedAt !== undefined;
    if (index !== undefined) giveBack(record, index, { status: isStopped ? "returned" : "free" });
  },

  turnEnded(step: Step, chat: Chat, { stopReason }: { stopReason: acp.StopReason }): void {
    const { record, agent } = chat;
    const { turn } = record;
    if (!turn || !agent) return;
    if (!agent.session?.isDexly) {
      // A stop drops the steering messages that wait.
      const isKept = ({ isSteering }: { isSteering?: boolean }) => !isSteering || stopReason !== "cancelled";
      for (const [, entry] of pendingMessages(record)) if (isKept(entry)) confirm(record, agent, entry.id);
    }
    const ending = ENDINGS[stopReason] ?? silentEnding(agent, turn);
    if (ending) note(record, "info", ending);
    afterTurn(step, chat, agent, turn);
  },

  /** It was stopped before its prompt went. */
  turnNotBegun(step: Step, chat: Chat, _event: object): void {
    const { record, agent } = chat;
    if (!record.turn || !agent) return;
    note(record, "info", "Stopped");
    afterTurn(step, chat, agent, record.turn);
  },

  turnFailed(step: Step, chat: Chat, { fault, delivered, lacksModel }: Failed): void {
    const { record, agent } = chat;
    const { turn } = record;
    if (!turn || !agent) return;
    if (delivered) confirm(record, agent, turn.messageId);
    const [promptIndex] = findPending(record, turn.messageId) ?? [];
    if (fault.kind === "sign-in" || fault.kind === "folder") {
      // It goes by itself once that is mended.
      if (promptIndex !== undefined) giveBack(record, promptIndex, { status: "free" });
      else record.outbox.unshift({ id: step.newId(), text: turn.text || "Go on.", attachments: [], status: "free" });
      afterTurn(step, chat, agent, turn);
      if (!record.hasMessages) leaveSession(record);
      return failAgent(step, chat, fault);
    }
    afterTurn(step, chat, agent, turn);
    const problem: Problem = {
      message: fault.message,
      detail: fault.detail,
      remedies: [lacksModel ? "use-model" : "resend"],
    };
    fail(record, problem, whatToResend(record, turn));
    const mayHoldImage = turn.hasImages && !turn.hasOutput && delivered !== false;
    if (mayHoldImage && REFUSED_CONTENT.test(fault.message)) {
      note(record, "warning", IMAGE_LEFT_OUT);
      endAgent(step, chat);
      leaveSession(record);
    }
  },
};

/** A report that a reopened session has less access is never among the first notices, so it is shown each time. */
function isRepeatedAtStart(record: ChatRecord, agent: Agent, { title, description }: acp.Notice): boolean {
  const words = `${title}\n${description ?? ""}`;
  if (record.openingNotices.includes(words)) return true;
  if (!agent.hasUserActed && !record.hasMessages) record.openingNotices.push(words);
  return false;
}

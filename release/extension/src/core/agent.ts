// A chat's agent: starting it, ending it, and the ways on after it is lost.
import type * as acp from "../../client/acp.d.ts";
import type { Option, Problem, Remedy, SignIn } from "../model.ts";
import { giveUpUnmet, reviewChoices } from "./choices.ts";
import type { Step } from "./effects.ts";
import { note } from "./entries.ts";
import { enqueue, setStatus, settleDoubts, takeOut } from "./outbox.ts";
import { cancelQuestions } from "./questions.ts";
import { type Abilities, type Chat, type ChatRecord, offerKey } from "./state.ts";
import { abandonCalls, applyReplayed } from "./transcript.ts";
import { cutOffTurn } from "./turn.ts";

/** What kept an agent from starting, or has ended it. */
export type Fault = { message: string; detail?: string; kind: "sign-in" | "folder" | "session" | "other" };

const REMEDIES: Record<Fault["kind"], Remedy[]> = {
  "sign-in": ["reconnect"],
  folder: ["choose-folder", "reconnect"],
  session: ["reconnect", "start-over"],
  other: ["reconnect"],
};

/** Starts the agent and opens its session, unless that has just failed. */
export function wake(step: Step, chat: Chat): void {
  if (!chat.agent?.awaitsUser) return start(step, chat, { awaitsUser: false });
  chat.agent.awaitsUser = false;
  step.emit({ type: "openSession", run: chat.agent.run });
}

/** Starts only the process, which takes longest. With a session, some agents write to their disk or ask a question. */
export function warmUp(step: Step, chat: Chat): void {
  start(step, chat, { awaitsUser: true });
}

function start(step: Step, chat: Chat, { awaitsUser }: { awaitsUser: boolean }): void {
  const { id: chatId, setup, sessionId } = chat.record;
  const isSetUp = setup.agentId !== null && (setup.mode === "ask" || setup.folder !== null);
  if (chat.agent || chat.problem || !isSetUp) return;
  const run = step.newId();
  chat.agent = {
    run,
    session: null,
    awaitsUser,
    options: [],
    commands: [],
    toTell: [],
    setting: null,
    refusals: {},
    usedModes: {},
    hasAllowedSwitch: false,
    hasUserActed: false,
    commandsAre: "known",
    idleWait: null,
  };
  step.emit({ type: "startAgent", chatId, run, setup, sessionId, awaitsUser });
}

/** The user has done something that puts the last problem behind them. */
export function goOn(step: Step, chat: Chat): void {
  chat.problem = null;
  chat.record.failure = null;
  if (chat.agent) chat.agent.refusals = {};
  setStatus(chat.record, "owed", "free");
  wake(step, chat);
}

/** A turn that runs must have been ended before. The chat says which commands end with the agent. */
export function endAgent(step: Step, chat: Chat): void {
  const { agent, record } = chat;
  cancelQuestions(step, chat);
  if (agent) step.emit({ type: "endAgent", run: agent.run });
  chat.agent = null;
  noteEndedCommands(record);
}

export function noteEndedCommands(record: ChatRecord): void {
  abandonCalls(record);
  if (record.running.length === 0) return;
  const commands = record.running.map(({ command }) => `\`${command.replaceAll("`", "'")}\``).join(", ");
  note(record, "warning", `The agent has ended, and with it what it had left running: ${commands}`);
  record.running = [];
}

export function endSignIn(step: Step, chat: Chat): void {
  if (chat.signInRun === null) return;
  step.emit({ type: "endAgent", run: chat.signInRun });
  chat.signInRun = null;
  if (!chat.record.turn) cancelQuestions(step, chat);
}

/** Its id is kept, so that its text can be deleted with the chat. The next session is told the conversation. */
export function leaveSession(record: ChatRecord): void {
  if (record.sessionId !== null) record.earlierSessionIds.push(record.sessionId);
  record.sessionId = null;
  record.needsRetelling = record.hasMessages;
  record.retelling.hasImages = false;
  record.needsReplay = false;
  record.usage = null;
  for (const message of record.outbox) delete message.isInDoubt;
}

/** For an agent that cannot work until the user has done something. What waits goes once it can. */
export function failAgent(step: Step, chat: Chat, { kind, message, detail }: Fault): void {
  setStatus(chat.record, "free", "owed");
  endAgent(step, chat);
  chat.problem = { message, detail, remedies: REMEDIES[kind] };
  if (kind !== "sign-in") return;
  endSignIn(step, chat);
  chat.signInRun = step.newId();
  step.emit({ type: "listSignIns", chatId: chat.record.id, run: chat.signInRun, setup: chat.record.setup });
}

type Opened = {
  session: Abilities & { id: string };
  options: Option[];
  /** Of the messages that it was given before. Only `dexly acp` knows any. */
  deliveredIds: string[];
};

/** These are of the chat's present agent. */
export const agentEvents = {
  opened(step: Step, chat: Chat, { session, options, deliveredIds }: Opened): void {
    const { agent, record } = chat;
    if (!agent) return;
    agent.session = session;
    agent.options = options;
    step.state.settings.offers[offerKey(record.setup)] = options;
    settleDoubts(record, deliveredIds);
    reviewChoices(step, chat, agent);
  },

  /** The conversation of a session that was begun elsewhere. It comes whole, so that a failed load leaves none of it. */
  replayed(
    _step: Step,
    { record }: Chat,
    { updates, images }: { updates: acp.SessionUpdate[]; images: string[] },
  ): void {
    record.needsReplay = false;
    record.images.push(...images);
    for (const update of updates) applyReplayed(record, update);
    abandonCalls(record);
    if (updates.length === 0)
      note(record, "info", "The agent has this session's earlier messages, and does not show them.");
  },

  commandsOffered(_step: Step, { agent }: Chat, { commands }: { commands: acp.AvailableCommand[] }): void {
    if (agent) agent.commands = commands;
  },

  warned(_step: Step, { record }: Chat, { message }: { message: string }): void {
    note(record, "error", message);
  },

  /** It has not started, or has ended by itself. */
  lost(step: Step, chat: Chat, { fault }: { fault: Fault }): void {
    const { record, agent } = chat;
    if (record.turn) {
      cutOffTurn(step, record, { message: fault.message, detail: fault.detail });
      return endAgent(step, chat);
    }
    // An agent need not keep a session that has had no turn.
    if (fault.kind === "session" && !record.hasMessages) {
      endAgent(step, chat);
      leaveSession(record);
      return wake(step, chat);
    }
    failAgent(step, chat, fault);
    if (agent?.session) setStatus(record, "owed", "held");
  },
};

export const remedyEvents = {
  remedy(step: Step, chat: Chat, { remedy }: { remedy: Remedy }): void {
    const { record, agent } = chat;
    const problem: Problem | null = chat.problem ?? record.failure;
    // The second click of two finds it dealt with.
    if (!problem?.remedies.includes(remedy)) return;
    if (remedy === "use-model") {
      const model = agent?.options.find(({ category }) => category === "model");
      if (model) record.options[model.id] = model.value;
      if (model) agent?.toTell.push(model.id);
    }
    if (remedy === "resend" || remedy === "use-model") resend(step, record);
    if (remedy === "start-over") {
      leaveSession(record);
      note(record, "info", "A new session starts here. The agent is told the conversation so far.");
    }
    if (remedy === "give-up-mode" && agent) giveUpUnmet(record, agent);
    goOn(step, chat);
  },

  signInBegan(step: Step, chat: Chat, { signInRun }: { signInRun: string }): void {
    endSignIn(step, chat);
    chat.signInRun = signInRun;
  },

  signInEnded(step: Step, chat: Chat, { signInRun, hasWorked }: { signInRun: string; hasWorked: boolean }): void {
    if (chat.signInRun !== signInRun) return;
    endSignIn(step, chat);
    if (hasWorked) goOn(step, chat);
  },

  signInsListed(step: Step, chat: Chat, { signInRun, signIns }: { signInRun: string; signIns: SignIn[] }): void {
    if (chat.signInRun !== signInRun) return;
    endSignIn(step, chat);
    if (chat.problem) chat.problem.signIns = signIns;
  },
};

function resend({ newId }: Step, record: ChatRecord): void {
  const what = record.failure?.resend;
  if (!what) return;
  // The agent has the attachments of a message that it took in, so only the words are said again.
  const message =
    "id" in what ? takeOut(record, what.id) : { id: newId(), text: what.text || "Go on.", attachments: [] };
  if (message) enqueue(record, message, false);
}

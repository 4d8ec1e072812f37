// One conversation: its turns, its queue, and the way back from each failure.
import type * as acp from "../../client/acp.d.ts";
import type { AvailableCommandMeta } from "../../client/extensions.d.ts";
import type { AgentDescriptor } from "../../client/protocol.js";
import {
  type Answer,
  type ChatView,
  type Message,
  messageOf,
  type Problem,
  type Remedy,
  type Summary,
} from "../model.ts";
import { changed } from "./changes.ts";
import { ModeKeeper } from "./mode-keeper.ts";
import { isMode, nameOfChoice } from "./modes.ts";
import { applyPreferences, isPreference } from "./preferences.ts";
import { promptOf } from "./prompt.ts";
import { Questions } from "./questions.ts";
import { Queue } from "./queue.ts";
import { repeatsOpeningNotice } from "./repeated-notices.ts";
import { causeOf, closedAgentsEnded, Session } from "./session.ts";
import { signInsOf } from "./sign-ins.ts";
import type { ChatRecord } from "./storage.ts";
import * as transcript from "./transcript.ts";
import { UnconfinedAgent } from "./unconfined.ts";

const AUTH_REQUIRED = -32000;
const TITLE_LIMIT = 80;
/** For a turn to end once its access has been narrowed. Then its agent is ended. */
const NARROWING_LIMIT_MS = 3000;
const MODE_UPDATES = ["current_mode_update", "config_option_update"];
const ENDINGS: Partial<Record<acp.StopReason, string>> = {
  cancelled: "Stopped",
  max_tokens: "The reply reached its length limit",
  max_turn_requests: "The turn reached its limit of steps",
  refusal: "The model declined to go on",
};

export class Chat {
  readonly questions = new Questions((update) => transcript.describe(this.record.entries, update));
  #phase: ChatView["phase"] = "closed";
  #problem: Problem | null = null;
  #session?: Session;
  readonly #unconfined: UnconfinedAgent;
  readonly #queue: Queue;
  readonly #modes: ModeKeeper;
  /** While a turn is being stopped for a narrower mode. */
  #narrowing?: { modeName: string; timer: number };
  /** The model and the effort that were chosen while this chat was open. An agent need not resume with them. */
  readonly #ownPreferences: Record<string, string> = {};
  /** The user has chosen an option or sent a message since the agent was started. */
  #hasUserActed = false;

  /** `preferences` are the options that the user has last chosen for this agent. */
  constructor(
    readonly record: ChatRecord,
    readonly preferences: Record<string, string>,
    private readonly describeAgent: () => AgentDescriptor | undefined,
  ) {
    record.modes ??= {};
    this.#modes = new ModeKeeper(record.modes);
    this.#queue = new Queue(record.queue);
    this.#unconfined = new UnconfinedAgent(record.setup, this.questions);
    transcript.abandonTools(record.entries);
    if (record.isInTurn) this.#note("warning", "This turn was cut off when the browser or Dexly closed.");
    record.isInTurn = false;
  }

  get activity(): Summary["activity"] {
    if (this.questions.open.length > 0) return "waiting";
    return this.#isBusy || this.#queue.hasNext || this.#unconfined.isRunning ? "running" : undefined;
  }

  get #isBusy(): boolean {
    return this.#phase === "running" || this.#phase === "stopping";
  }

  view(): ChatView {
    const { id, setup, queue } = this.record;
    const { options = [], commands = [], canSteer = false } = this.#session ?? {};
    return {
      id,
      setup,
      queue,
      options,
      commands,
      canSteer,
      phase: this.#phase,
      problem: this.#problem,
      questions: this.questions.open,
    };
  }

  /** Starts the agent, so that its options show and the first prompt need not wait. */
  wake(): void {
    if (this.#problem === null) void this.#open();
  }

  async send(message: Message, how: "queue" | "steer"): Promise<void> {
    const { agentId, mode, folder } = this.record.setup;
    if (agentId === null) throw new Error("Set up an agent first.");
    if (mode === "code" && folder === null) throw new Error("Choose a folder first.");
    const command = this.#session?.commands.find(({ name }) => message.text.split(/\s/)[0] === `/${name}`);
    const commandMeta: AvailableCommandMeta = command?._meta ?? {};
    if (command && message.attachments.length > 0) throw new Error("A command takes no attachment. Remove it first.");
    if (this.#session && this.#phase !== "opening") promptOf(message, this.#session.abilities);

    // A command's report comes before the answer to its request.
    const place = this.record.entries.length;
    if ((how === "steer" || commandMeta.dexly?.runsDuringTurn) && (await this.#steer(message))) {
      this.record.entries.splice(place, 0, { type: "user", ...message, isSteering: true });
    } else {
      this.#queue.add(message);
      this.#goOn();
    }
    this.record.title ||= (message.text || message.attachments[0]?.label || "").split("\n")[0].slice(0, TITLE_LIMIT);
    this.record.updatedAt = Date.now();
    changed();
  }

  async sendQueued(id: string): Promise<void> {
    const message = this.#queue.remove(id);
    if (!message) return;
    await this.send(message, "steer").catch((error) => {
      this.record.queue.push(message);
      throw error;
    });
  }

  removeQueued(id: string): void {
    this.#queue.remove(id);
  }

  /** A second stop ends an agent that has not obeyed the first. */
  stop(): void {
    if (this.#phase !== "running") return this.close();
    this.#queue.hold();
    this.#phase = "stopping";
    this.#session?.cancel();
    this.questions.cancelAll();
  }

  answer(questionId: string, answer: Answer): void {
    const question = this.questions.open.find(({ id }) => id === questionId);
    if (question && this.#session) this.#modes.onAnswer(this.#session, question, answer);
    this.questions.answer(questionId, answer);
  }

  /** A mode is in the record as soon as this returns, and no prompt goes until it is in force. */
  async choose(optionId: string, value: string): Promise<void> {
    const session = this.#session;
    const option = session?.options.find(({ id }) => id === optionId);
    if (!session || !option) throw new Error("The agent has stopped. Choose again once it runs.");
    this.#hasUserActed = true;
    const narrows = isMode(option) && this.#modes.choose(option, value);
    const narrowsTurn = narrows && this.#isBusy;
    if (narrowsTurn && !session.guardsItsModes) {
      this.#stopForMode(nameOfChoice(option, value));
    } else if (narrows && this.#modes.mayHaveLeftovers) {
      return this.#restartForMode(nameOfChoice(option, value));
    }
    try {
      await session.choose(optionId, value);
    } catch (error) {
      // The agent has been ended, and the next one is set to the mode.
      if (narrowsTurn && this.#session !== session) return;
      // The turn must not go on with what the user has taken away.
      if (narrowsTurn && this.#isBusy) this.close();
      throw error;
    }
    if (isPreference(option)) {
      this.preferences[optionId] = value;
      this.#ownPreferences[optionId] = value;
    }
    if (this.#problem?.remedies.includes("retry-mode")) this.#goOn();
  }

  #stopForMode(modeName: string): void {
    if (this.#phase === "running") this.stop();
    this.#note("info", `You chose "${modeName}", so the turn is stopped: it began with other access.`);
    // A further choice does not give the turn more time.
    const timer = this.#narrowing?.timer ?? setTimeout(() => this.#endNarrowing(), NARROWING_LIMIT_MS);
    this.#narrowing = { modeName, timer };
  }

  /** When the stopped turn has ended, or its time is up. */
  #endNarrowing(): void {
    if (!this.#narrowing) return;
    const { modeName, timer } = this.#narrowing;
    if (this.#isBusy || this.#modes.mayHaveLeftovers) this.#restartForMode(modeName);
    clearTimeout(timer);
    this.#narrowing = undefined;
  }

  /** The queue stays as it is: what is free goes once the next agent is in the chosen mode. */
  #restartForMode(modeName: string): void {
    const effect = "That ends any command that it has left running, and any approval that it has not saved.";
    this.#note("info", `You chose "${modeName}", so the agent is restarted. ${effect}`);
    this.#dropSession();
    if (this.#problem?.remedies.includes("retry-mode")) return this.#goOn();
    void this.#open();
  }

  async remedy(remedy: Remedy): Promise<void> {
    const model = this.#session?.options.find(({ category }) => category === "model");
    if (remedy === "use-model" && model) await this.choose(model.id, model.value);
    if (remedy === "resend" || remedy === "use-model") this.#takeBackLastMessage();
    if (remedy === "start-over") {
      this.#leaveSession();
      this.#note("info", "A new session starts here. The agent does not know what is above.");
    }
    if (remedy === "give-up-mode" && this.#session) this.#modes.giveUpUnmet(this.#session);
    this.#goOn();
  }

  async signIn(methodId: string): Promise<void> {
    if (await this.#unconfined.run((session) => session.signIn(methodId).then(() => true))) this.#goOn();
  }

  close(): void {
    this.#queue.hold();
    this.#unconfined.stop();
    this.#dropSession();
  }

  #dropSession(): void {
    this.questions.cancelAll();
    if (this.#narrowing || this.#modes.mayHaveLeftovers) this.#session?.closeAndTrackEnd();
    else this.#session?.close();
    this.#session = undefined;
    this.#phase = "closed";
    this.record.isInTurn = false;
    clearTimeout(this.#narrowing?.timer);
    this.#narrowing = undefined;
    this.#modes.onAgentEnd();
    transcript.abandonTools(this.record.entries);
    changed();
  }

  /** False if there is no turn to steer, also if it has just ended. */
  async #steer(message: Message): Promise<boolean> {
    await this.#session?.choicesAnswered();
    if (this.#phase !== "running" || !this.#session?.canSteer) return false;
    return this.#session.steer(promptOf(message, this.#session.abilities));
  }

  #goOn(): void {
    this.#problem = null;
    this.#queue.releaseOwed();
    if (this.#phase === "ready") void this.#runNext();
    if (this.#phase === "closed") void this.#open();
    changed();
  }

  async #open(): Promise<void> {
    const { setup, sessionId } = this.record;
    if (this.#phase !== "closed" || setup.agentId === null || (setup.mode === "code" && setup.folder === null)) return;
    const session: Session = new Session(setup, {
      questions: this.questions,
      onUpdate: (update) => this.#onUpdate(session, update),
      onError: (error, isFatal) =>
        isFatal ? this.#fail(session, error, ["reconnect"]) : this.#note("error", error.message),
    });
    this.#session = session;
    this.#phase = "opening";
    this.#hasUserActed = false;
    changed();
    let remedies: Remedy[] = ["reconnect"];
    try {
      const isResumed = sessionId !== null;
      // The earlier agent may still be writing the session, or running its commands.
      if (isResumed) await closedAgentsEnded();
      if (this.#session !== session) return;
      await session.connect();
      if (isResumed) remedies = ["reconnect", "start-over"];
      await session.open(sessionId);
      if (this.#session !== session) return;
      for (const warning of this.#modes.review(session, isResumed)) this.#note("warning", warning);
      const preferences = isResumed ? this.#ownPreferences : this.preferences;
      for (const warning of await applyPreferences(session, preferences)) this.#note("warning", warning);
    } catch (error) {
      return this.#fail(session, error, remedies);
    }
    const hasModes = await this.#applyModes(session);
    if (this.#session !== session) return;
    this.#phase = "ready";
    changed();
    if (hasModes) await this.#runNext();
  }

  #onUpdate(session: Session, update: acp.SessionUpdate): void {
    const { entries } = this.record;
    if (!this.#hasUserActed && repeatsOpeningNotice(entries, update)) return;
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
      this.#modes.onToolCall(session, transcript.describe(entries, update));
    }
    transcript.apply(entries, update);
    const isInTurn = this.#session === session && this.#phase === "running";
    if (isInTurn && MODE_UPDATES.includes(update.sessionUpdate)) this.#modes.followAgent(session);
    changed();
  }

  /** True once every chosen mode is in force and no choice is under way. Otherwise the queue is held. */
  async #applyModes(session: Session): Promise<boolean> {
    const problem = await this.#modes.apply(session);
    if (this.#session !== session) return false;
    if (problem === null) return true;
    this.#problem = problem;
    this.#queue.holdUntilStarted();
    changed();
    return false;
  }

  async #runNext(): Promise<void> {
    const session = this.#session;
    if (!session || !(await this.#applyModes(session)) || this.#phase !== "ready") return;
    const message = this.#queue.next();
    if (!message) return changed();
    this.#modes.onTurnStart();
    this.#hasUserActed = true;
    this.#phase = "running";
    this.record.entries.push({ type: "user", ...message });
    this.record.sessionId = session.id;
    this.record.isInTurn = true;
    changed();
    try {
      const ending = ENDINGS[await session.prompt(promptOf(message, session.abilities))];
      if (this.#session !== session) return;
      if (ending) this.#note("info", ending);
    } catch (error) {
      if (this.#session !== session) return;
      if (causeOf(error).code === AUTH_REQUIRED) {
        this.#takeBackLastMessage();
        this.#phase = "opening";
        return this.#fail(session, error, ["reconnect"]);
      }
      const lacksModel = causeOf(error).data?.dexly?.reason === "model_not_chosen";
      this.#problem = { message: messageOf(error), remedies: [lacksModel ? "use-model" : "resend"] };
      this.#queue.hold();
    }
    this.#phase = "ready";
    this.record.updatedAt = Date.now();
    this.record.isInTurn = false;
    this.#endNarrowing();
    changed();
    if (this.#session === session) await this.#runNext();
  }

  /** Puts it first in the queue. It stays in the log only if the agent has answered it in part. */
  #takeBackLastMessage(): void {
    const { entries } = this.record;
    const index = entries.findLastIndex((entry) => entry.type === "user" && !entry.isSteering);
    const entry = entries[index];
    if (entry?.type !== "user") return;
    this.#queue.putBack({ id: crypto.randomUUID(), text: entry.text, attachments: entry.attachments });
    if (entries.slice(index + 1).every(({ type }) => type === "notice")) entries.length = index;
    // An agent need not keep a session that has had no turn.
    if (entries.every(({ type }) => type !== "user")) this.#leaveSession();
  }

  /** Its id is kept, so that its text can be deleted with the chat. */
  #leaveSession(): void {
    const { sessionId, earlierSessionIds = [] } = this.record;
    if (sessionId !== null) this.record.earlierSessionIds = [...earlierSessionIds, sessionId];
    this.record.sessionId = null;
  }

  async #fail(session: Session, error: unknown, remedies: Remedy[]): Promise<void> {
    if (this.#session !== session) return;
    const { code, details } = causeOf(error);
    const problem: Problem = { message: messageOf(error), detail: details?.stderr, remedies };
    if (this.#phase === "opening") this.#queue.holdUntilStarted();
    this.close();
    this.#problem = problem;
    if (code !== AUTH_REQUIRED) return;
    problem.remedies = ["reconnect"];
    const methods = await this.#unconfined.run(async ({ authMethods }) => authMethods).catch(() => []);
    problem.signIns = signInsOf(methods ?? [], this.record.setup.agentId ?? "", this.describeAgent()?.authCommand);
    changed();
  }

  #note(severity: string, title: string): void {
    this.record.entries.push({ type: "notice", severity, title });
    changed();
  }
}

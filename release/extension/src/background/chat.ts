// One conversation: its turns, its queue, and the way back from each failure.
import type * as acp from "../../client/acp.d.ts";
import type { AgentDescriptor } from "../../client/protocol.js";
import {
  type Answer,
  type ChatView,
  type Message,
  messageOf,
  type Option,
  type Problem,
  type Remedy,
  type Summary,
} from "../model.ts";
import { changed } from "./changes.ts";
import { isMode, isWider, Modes, nameOfChoice } from "./modes.ts";
import { promptOf } from "./prompt.ts";
import { Questions } from "./questions.ts";
import { Queue } from "./queue.ts";
import { causeOf, Session } from "./session.ts";
import { signInsOf } from "./sign-ins.ts";
import type { ChatRecord } from "./storage.ts";
import * as transcript from "./transcript.ts";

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
  /** One in Code's profile, for a sign-in: a confined agent cannot store a login. */
  #unconfined?: Session;
  readonly #queue: Queue;
  readonly #modes: Modes;
  /** In this turn the user has allowed what may change the mode, such as carrying out a plan. */
  #hasAllowedSwitch = false;
  #narrowingTimer?: number;

  /** `preferences` are the options that the user has last chosen for this agent. */
  constructor(
    readonly record: ChatRecord,
    readonly preferences: Record<string, string>,
    private readonly describeAgent: () => AgentDescriptor | undefined,
  ) {
    this.#modes = new Modes((record.modes ??= {}));
    this.#queue = new Queue(record.queue);
    transcript.abandonTools(record.entries);
    if (record.isInTurn) this.#note("warning", "This turn was cut off when the browser or Dexly closed.");
    record.isInTurn = false;
  }

  get activity(): Summary["activity"] {
    if (this.questions.open.length > 0) return "waiting";
    return this.#isBusy || this.#queue.hasNext || this.#unconfined ? "running" : undefined;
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
    const isCommand = this.#session?.commands.some(({ name }) => message.text.split(/\s/)[0] === `/${name}`);
    if (isCommand && message.attachments.length > 0) throw new Error("A command takes no attachment. Remove it first.");
    if (this.#session && this.#phase !== "opening") promptOf(message, this.#session.abilities);

    if (how === "steer" && (await this.#steer(message))) {
      this.record.entries.push({ type: "user", ...message, isSteering: true });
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
    if (question?.type === "permission" && "outcome" in answer && answer.outcome.outcome === "selected") {
      const { optionId } = answer.outcome;
      const kind = question.options.find((option) => option.optionId === optionId)?.kind;
      // "Allow all edits" is a change of mode for some agents.
      if (kind === "allow_always" || (kind === "allow_once" && question.call.kind === "switch_mode")) {
        this.#hasAllowedSwitch = true;
      }
    }
    this.questions.answer(questionId, answer);
  }

  /** A mode is in the record as soon as this returns, and no prompt goes until it is in force. */
  async choose(optionId: string, value: string): Promise<Option> {
    const session = this.#session;
    const option = session?.options.find(({ id }) => id === optionId);
    if (!session || !option) throw new Error("The agent has stopped. Choose again once it runs.");
    if (isMode(option)) {
      this.#modes.choose(option, value);
      this.#hasAllowedSwitch = false;
    }
    const narrowsTurn = isMode(option) && this.#isBusy && value !== option.value && !isWider(value, option.value);
    if (narrowsTurn && !session.guardsItsModes) this.#stopForMode(nameOfChoice(option, value));
    try {
      await session.choose(optionId, value);
    } catch (error) {
      // The turn must not go on with what the user has taken away.
      if (narrowsTurn && this.#session === session && this.#isBusy) this.close();
      throw error;
    }
    if (this.#problem?.remedies.includes("retry-mode")) this.#goOn();
    return option;
  }

  #stopForMode(name: string): void {
    if (this.#phase === "running") this.stop();
    this.#note("info", `You chose "${name}", so the turn is stopped: it began with other access.`);
    clearTimeout(this.#narrowingTimer);
    this.#narrowingTimer = setTimeout(() => {
      this.close();
      this.wake();
    }, NARROWING_LIMIT_MS);
  }

  async remedy(remedy: Remedy): Promise<void> {
    const model = this.#session?.options.find(({ category }) => category === "model");
    if (remedy === "use-model" && model) {
      await this.choose(model.id, model.value);
      this.preferences[model.id] = model.value;
    }
    if (remedy === "resend" || remedy === "use-model") this.#takeBackLastMessage();
    if (remedy === "start-over") {
      this.#leaveSession();
      this.#note("info", "A new session starts here. The agent does not know what is above.");
    }
    if (remedy === "give-up-mode" && this.#session) this.#modes.giveUpUnmet(this.#session.options);
    this.#goOn();
  }

  async signIn(methodId: string): Promise<void> {
    if (await this.#withUnconfined((session) => session.signIn(methodId).then(() => true))) this.#goOn();
  }

  close(): void {
    const sessions = [this.#session, this.#unconfined];
    [this.#session, this.#unconfined, this.#phase, this.record.isInTurn] = [undefined, undefined, "closed", false];
    clearTimeout(this.#narrowingTimer);
    this.#queue.hold();
    this.questions.cancelAll();
    for (const session of sessions) session?.close();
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
      onUpdate: (update) => {
        transcript.apply(this.record.entries, update);
        if (MODE_UPDATES.includes(update.sessionUpdate)) this.#followAgent(session);
        changed();
      },
      onError: (error, isFatal) =>
        isFatal ? this.#fail(session, error, ["reconnect"]) : this.#note("error", error.message),
    });
    [this.#session, this.#phase] = [session, "opening"];
    changed();
    let remedies: Remedy[] = ["reconnect"];
    try {
      await session.connect();
      if (sessionId !== null) remedies = ["reconnect", "start-over"];
      await session.open(sessionId);
      if (this.#session !== session) return;
      this.#reviewModes(session, sessionId !== null);
      if (sessionId === null) await this.#applyPreferences(session);
    } catch (error) {
      return this.#fail(session, error, remedies);
    }
    const hasModes = await this.#applyModes(session);
    if (this.#session !== session) return;
    this.#phase = "ready";
    changed();
    if (hasModes) await this.#runNext();
  }

  /** Decides which of the chosen modes hold in a session that has just opened. */
  #reviewModes(session: Session, isResumed: boolean): void {
    const dropped = this.#modes.dropUnlimited(session.options);
    if (isResumed && session.guardsItsModes) {
      // It knows when a mode would now allow more than it did, and then gives less.
      this.#modes.follow(session.options, (reported, chosen) => !isWider(reported, chosen));
      return;
    }
    for (const name of dropped) {
      this.#note("warning", `"${name}" has no limits, so it is not taken up again. It has to be chosen again.`);
    }
  }

  /** An agent may narrow its mode in a turn. It widens it only with the user's word, or it is set back. */
  #followAgent(session: Session): void {
    if (this.#session !== session || this.#phase !== "running") return;
    this.#modes.follow(session.options, (reported, chosen) => this.#hasAllowedSwitch || isWider(chosen, reported));
  }

  /** True once every chosen mode is in force and no choice is under way. Otherwise the queue is held. */
  async #applyModes(session: Session): Promise<boolean> {
    const tried = new Set<string>();
    let refusal = "The agent did not change to it.";
    for (;;) {
      await session.choicesAnswered();
      if (this.#session !== session) return false;
      const [unmet] = this.#modes.unmet(session.options);
      if (!unmet) return true;
      const { id, value, option } = unmet;
      const isOffered = option?.choices.some((choice) => choice.value === value);
      if (!isOffered || tried.has(`${id}=${value}`)) {
        const cause = isOffered ? refusal : "The agent no longer offers it.";
        const now = option ? ` The agent is in "${nameOfChoice(option, option.value)}".` : "";
        const message = `Nothing is sent, since "${nameOfChoice(option, value)}", which you chose for this chat, cannot be set. ${cause}${now}`;
        this.#problem = { message, remedies: ["retry-mode", "give-up-mode"] };
        this.#queue.holdUntilStarted();
        changed();
        return false;
      }
      tried.add(`${id}=${value}`);
      await session.choose(id, value).catch((error) => (refusal = messageOf(error)));
    }
  }

  async #applyPreferences(session: Session): Promise<void> {
    // The model first, since it decides which efforts there are.
    for (const category of ["model", "thought_level"]) {
      const option = session.options.find((offered) => offered.category === category);
      const value = option && this.preferences[option.id];
      if (!option || value === undefined) continue;
      if (option.choices.some((choice) => choice.value === value)) await session.choose(option.id, value);
      else
        this.#note(
          "warning",
          `${value}, which you chose before, is not on offer. Check the ${option.name.toLowerCase()}.`,
        );
    }
  }

  async #runNext(): Promise<void> {
    const session = this.#session;
    if (!session || !(await this.#applyModes(session)) || this.#phase !== "ready") return;
    const message = this.#queue.next();
    if (!message) return changed();
    this.#hasAllowedSwitch = false;
    this.record.entries.push({ type: "user", ...message });
    [this.#phase, this.record.sessionId, this.record.isInTurn] = ["running", session.id, true];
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
      const lacksModel = /Select a model/.test(messageOf(error));
      this.#problem = { message: messageOf(error), remedies: [lacksModel ? "use-model" : "resend"] };
      this.#queue.hold();
    }
    clearTimeout(this.#narrowingTimer);
    [this.#phase, this.record.updatedAt, this.record.isInTurn] = ["ready", Date.now(), false];
    changed();
    await this.#runNext();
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
    const methods = await this.#withUnconfined(async ({ authMethods }) => authMethods).catch(() => []);
    problem.signIns = signInsOf(methods ?? [], this.record.setup.agentId ?? "", this.describeAgent()?.authCommand);
    changed();
  }

  /** Resolves with nothing if it is stopped. */
  async #withUnconfined<T>(work: (session: Session) => Promise<T>): Promise<T | undefined> {
    const session = new Session(
      { ...this.record.setup, mode: "code" },
      { questions: this.questions, onUpdate() {}, onError() {} },
    );
    const earlier = this.#unconfined;
    this.#unconfined = session;
    earlier?.close();
    try {
      await session.connect();
      return await work(session);
    } catch (error) {
      if (this.#unconfined === session) throw error;
      return undefined;
    } finally {
      if (this.#unconfined === session) this.#unconfined = undefined;
      session.close();
      changed();
    }
  }

  #note(severity: string, title: string): void {
    this.record.entries.push({ type: "notice", severity, title });
    changed();
  }
}

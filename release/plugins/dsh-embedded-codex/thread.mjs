// @ts-check
// The Codex thread behind one harness session.
import { setTimeout as sleep } from "node:timers/promises";
import { isPlanning } from "./access.mjs";
import { isNotFound } from "./connection.mjs";
import { openCardsOf } from "./endings.mjs";
import { Feed } from "./feed.mjs";
import { FORMAT } from "./ledger.mjs";
import { earlierChatOf, notSentNote, parcelOf } from "./prompt.mjs";
import { approvesPlan, fillForm } from "./questions.mjs";
import { settle } from "./recovery.mjs";
import { firstPromptOf, isCommand, isReview, kindOf } from "./slash.mjs";
import { Turn } from "./turn.mjs";
import { eventsOf } from "./versions.mjs";

/** @import { ForkSessionRequestMeta } from "../../extension/client/extensions.js" */
/** @import { Connection } from "./connection.mjs" */
/** @import { Agent, Context, Message } from "./harness.js" */
/** @import { Ledger, Reference } from "./ledger.mjs" */
/** @typedef {{ mode: string, model: string, reasoning_effort?: string }} Choices */
/** @typedef {{ context: Context, ledger: Ledger, connect(): Promise<Connection> }} Services */

const LOST =
  "Codex no longer has this conversation: its file is gone. Send your message again to go on in a new thread, which is given the text of this chat.";
const UNTOLD = "This is a new thread, and a command goes alone. Codex gets the earlier chat with your next message.";

export class Thread {
  /** The last one. It may be over. @type {Turn | undefined} */
  turn;
  /** The harness's turn that is showing the feed. @type {AbortSignal | undefined} */
  shownIn;
  /** @type {{ connection: Connection, threadId: string } | undefined} */
  #open;
  /** @type {string | undefined} */
  #lostId;
  #isDisposed = false;
  /** The state of the feed for which a turn was last started. @type {number | undefined} */
  #announced;
  #agent;
  #context;
  #ledger;
  #connect;

  /**
   * @param {Agent} agent
   * @param {Services} services
   */
  constructor(agent, { context, ledger, connect }) {
    this.#agent = agent;
    this.#context = context;
    this.#ledger = ledger;
    this.#connect = connect;
    this.feed = new Feed(agent.id, () => this.showNewsSoon());
  }

  get #events() {
    return eventsOf(this.#agent.session);
  }

  /** Queues the endings that the session's log lacks. */
  findEndings() {
    const cards = openCardsOf(this.#events, this.#agent.session.header.seedLength);
    if (cards.length > 0) this.feed.reportEndings(cards);
    else this.feed.tidy();
  }

  /** Between turns, starts one of the harness's for what the user has to see. */
  showNewsSoon() {
    // A failure must not end the harness. The next turn shows the news in any case.
    sleep(0)
      .then(() => this.#showNews())
      .catch(console.warn);
  }

  #showNews() {
    const agent = this.#agent;
    if (this.#isDisposed || agent.status === "running") return;
    this.findEndings();
    const summary = this.feed.news;
    // A turn would also send the messages that a Stop has left in the queue. It shows the news when they go.
    const isQueued = [...agent.inbox.nextStep, ...agent.inbox.nextTurn].some(({ source }) => source.kind === "user");
    if (!summary || (isQueued && !this.feed.hasQuestion)) return;
    // A turn for news can fail before it shows any, and must not be repeated for ever.
    if (this.#announced === this.feed.changes) return;
    this.#announced = this.feed.changes;
    // Only a message starts a turn of the harness's. Codex is never sent this one.
    const source = { kind: "plugin", plugin: "dsh-embedded-codex", form: "notice", summary };
    agent.followup({ id: crypto.randomUUID(), role: "user", content: [{ type: "text", text: summary }], source });
  }

  /**
   * The user's messages of the harness's present turn that Codex neither has nor is about to get.
   * @param {Message[]} messages
   */
  unsent(messages) {
    return this.#ledger.sort(messages, this.#events).current;
  }

  /**
   * Adds messages to the running turn, up to the first that needs a turn of its own.
   * @param {Message[]} messages
   */
  steer(messages) {
    const { turn } = this;
    if (!this.shownIn || !turn || turn.isOver) return;
    for (const message of messages) {
      const kind = kindOf(message);
      if (kind === "task" || (kind === "prompt" && turn.isPlanning !== isPlanning(this.#events))) return;
      if (turn.offered.has(message.id) || this.#ledger.hasOrAwaits(message)) continue;
      turn.steer(message.id, () => parcelOf(this.#context.attachments, { current: [message] }));
      this.feed.push({ type: "steered" });
    }
  }

  /**
   * Begins a turn of the harness's: learns how earlier messages and commands have ended, and says so.
   * @param {{ messages: Message[], signal: AbortSignal }} request
   */
  async catchUp({ messages, signal }) {
    await this.turn?.ended;
    await this.#settle(messages);
    signal.throwIfAborted();
    const note = this.#tellNotSent(this.#ledger.sort(messages, this.#events).toTell, messages);
    if (note) this.feed.push({ type: "note", text: note });
    this.findEndings();
    this.feed.endEarlierWork();
    this.shownIn = signal;
    signal.addEventListener("abort", () => {
      this.shownIn = undefined;
      // Otherwise the commands would be said to have been stopped by the user.
      if (signal.reason?.kind === "disposed") this.dispose();
      else this.turn?.cancel();
      this.feed.clear();
      sleep(0)
        .then(() => this.#dropQueuedCommands())
        .catch(console.warn);
    });
  }

  /** The harness keeps its queue after a Stop, and would run these before the user's next prompt. */
  #dropQueuedCommands() {
    const { inbox } = this.#agent;
    if (this.#isDisposed) return;
    const queued = [...inbox.nextStep, ...inbox.nextTurn];
    const commands = queued.filter((message) => message.source.kind === "user" && isCommand(message));
    for (const { id } of commands) inbox.remove(id);
    if (commands.length > 0) this.feed.push({ type: "note", text: notSentNote(commands) });
  }

  /**
   * Ends a turn of the harness's that has failed. Returns a sentence if that leaves messages unsent.
   * @param {Message[]} messages
   */
  async abandon(messages) {
    this.shownIn = undefined;
    // Should this fail, the next turn tries again.
    if (this.turn?.isOver && !this.#isDisposed) await this.#settle(messages).catch(() => {});
    return this.#tellNotSent(this.unsent(messages), messages);
  }

  /**
   * Sends the first of the unsent messages.
   * @param {{ messages: Message[], signal: AbortSignal }} request
   * @param {Choices} choices
   */
  async start({ messages, signal }, choices) {
    const place = this.#ledger.place(messages);
    // With no turn to fork at, a branch would get the later turns too.
    const lacksTurn = place.reference?.sessionId !== this.#agent.id && !place.reference?.turnId;
    const reference = lacksTurn || place.reference?.threadId === this.#lostId ? undefined : place.reference;
    const connection = await this.#connect();
    const threadId = await this.#reach(connection, reference).catch((error) =>
      Promise.reject(this.#explain(error, reference)),
    );
    const plans = isPlanning(this.#events);
    for (const [configId, value] of Object.entries({ ...choices, collaboration_mode: plans ? "plan" : "default" })) {
      if (value) await connection.call("session/set_config_option", { sessionId: threadId, configId, value });
    }

    const { current: unsent, owed, dropped } = this.#ledger.sort(messages, this.#events);
    const current = firstPromptOf(unsent);
    const kind = kindOf(current[0]);
    const untoldBefore = reference ? place.untoldBefore : current[0].id;
    const retold = earlierChatOf(messages, untoldBefore, [...owed, ...dropped]);
    const parcel = await parcelOf(
      this.#context.attachments,
      kind === "prompt" ? { current, owed, retold } : { current },
    );
    signal.throwIfAborted();
    const isUntold = kind !== "prompt" && retold.length > 0;
    if (isUntold && kind === "task") this.feed.push({ type: "note", text: UNTOLD });
    const reviews = isReview(current[0]);
    const target = {
      reference: {
        format: FORMAT,
        sessionId: this.#agent.id,
        threadId,
        turnId: reviews ? undefined : reference?.turnId,
      },
      isStored: reference !== undefined || kind !== "report",
      untoldBefore: isUntold ? untoldBefore : undefined,
    };
    const setting = { connection, ledger: this.#ledger, target, mode: choices.mode };
    const turn = new Turn({ ...setting, isPlanning: plans, isReview: reviews }, parcel);
    this.turn = turn;
    void turn.ended.then((error) => {
      if (signal.aborted) this.feed.clear();
      else this.feed.push({ type: "end", error: error && this.#explain(error, reference) });
    });
  }

  /**
   * Has `dexly` store the mode, and end the commands that earlier turns left running. Should that fail, closing ends them.
   * @param {string} mode
   */
  narrow(mode) {
    if (!this.#open) return;
    const { connection, threadId } = this.#open;
    connection.call("session/set_mode", { sessionId: threadId, modeId: mode }).catch(() => this.#close());
  }

  dispose() {
    this.#isDisposed = true;
    void this.#close();
  }

  /** It listens to the last, since closing ends messages and commands. */
  async #close() {
    if (!this.#open) return;
    const { connection, threadId } = this.#open;
    this.#open = undefined;
    const listener = connection.listeners.get(threadId);
    await connection.call("session/close", { sessionId: threadId }).catch(() => {});
    if (connection.listeners.get(threadId) === listener) connection.listeners.delete(threadId);
  }

  /** @param {Message[]} messages */
  async #settle(messages) {
    const attempts = this.#ledger.unsettled(messages);
    if (attempts.length === 0) return;
    const { cwd } = this.#agent.session.header;
    await settle(attempts, { connection: await this.#connect(), ledger: this.#ledger, cwd });
  }

  /** @type {(unsent: Message[], messages: Message[]) => string | undefined} */
  #tellNotSent(unsent, messages) {
    if (unsent.length === 0) return undefined;
    this.#ledger.write({ message: messages[messages.length - 1].id, toldNotSent: unsent.map(({ id }) => id) });
    return notSentNote(unsent);
  }

  /**
   * Starts, resumes or forks the thread, unless this process has it open.
   * @param {Connection} connection
   * @param {Reference | undefined} reference
   */
  async #reach(connection, reference) {
    const open = this.#open;
    if (open?.connection === connection && open.threadId === reference?.threadId) return open.threadId;
    // A branch starts as a copy of another session's messages, with that session's references.
    const isOwn = reference?.sessionId === this.#agent.id;
    const place = { cwd: this.#agent.session.header.cwd, mcpServers: [] };
    let opened;
    if (!reference) {
      opened = await connection.call("session/new", place);
    } else if (isOwn) {
      opened = await connection.call("session/resume", { sessionId: reference.threadId, ...place });
    } else {
      /** @type {ForkSessionRequestMeta} */
      const _meta = { dexly: { turnId: reference.turnId } };
      opened = await connection.call("session/fork", { sessionId: reference.threadId, ...place, _meta });
    }
    /** @type {string} */
    const threadId = opened.sessionId ?? reference?.threadId;
    void this.#close();
    this.#open = { connection, threadId };
    connection.listeners.set(threadId, {
      notify: (params) => {
        this.turn?.hear(params);
        this.feed.hear(params.update, this.turn?.isReview);
      },
      approve: (request, withdrawn) =>
        request.toolCall.kind === "switch_mode"
          ? this.#reviewPlan(request.toolCall, withdrawn)
          : this.feed.approve(request, withdrawn),
      fill: (form, withdrawn) => fillForm(this.#user(withdrawn), form),
      end: () => this.feed.stopAll("Stopped, since dexly ended."),
    });
    return threadId;
  }

  /** @type {(call: import("./feed.mjs").Call, withdrawn: AbortSignal) => Promise<boolean>} */
  async #reviewPlan({ title, rawInput }, withdrawn) {
    if (!(await approvesPlan(this.#user(withdrawn), title, rawInput.plan))) return false;
    this.#agent.session.append("plan/mode", { active: false });
    if (this.turn) this.turn.isPlanning = false;
    return true;
  }

  /** @type {(signal: AbortSignal) => import("./questions.mjs").User} */
  #user(signal) {
    const tell = (/** @type {string} */ text) => this.feed.push({ type: "note", text });
    return {
      tell,
      ask: async (questions) => {
        try {
          const cards = this.#context.get("userQuestions");
          if (!cards) throw new Error("this profile has no question cards");
          return (await cards.ask({ agent: this.#agent, questions, signal })).answers;
        } catch (error) {
          const { code, message } = Object(error);
          if (!signal.aborted && code !== "ASK_CANCELLED") {
            tell(`The harness cannot ask this (${message}): ${questions.map(({ question }) => question).join(" ")}`);
          }
          return undefined;
        }
      },
    };
  }

  /** @type {(error: Error, reference: Reference | undefined) => Error} */
  #explain(error, reference) {
    if (!reference || !isNotFound(error)) return error;
    this.#lostId = reference.threadId;
    return new Error(LOST);
  }
}

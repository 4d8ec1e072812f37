// @ts-check
// The Codex thread behind one harness session.
import { Feed } from "./feed.mjs";
import { Ledger } from "./ledger.mjs";
import { deliveryOf, isCommand } from "./prompt.mjs";
import { Turn } from "./turn.mjs";
import { eventsOf } from "./versions.mjs";

/** @import { ForkSessionRequestMeta } from "../../extension/client/extensions.js" */
/** @import { Connection } from "./connection.mjs" */
/** @import { Agent, Context, Message } from "./harness.js" */
/** @import { Reference } from "./ledger.mjs" */
/** @typedef {{ mode: string, model: string, reasoning_effort?: string }} Choices */

const NOT_FOUND = -32002;
const LOST =
  "Codex no longer has this conversation: its file is gone. Send your message again to go on in a new thread, which is given the text of this chat.";

export class Thread {
  /** The last one. It may be over. @type {Turn | undefined} */
  turn;
  /** The harness's turn that is showing the feed. @type {AbortSignal | undefined} */
  shownIn;
  /** @type {{ connection: Connection, threadId: string } | undefined} */
  #open;
  /** @type {string | undefined} */
  #lostId;
  #ledger = new Ledger();
  #agent;
  #attachments;

  /**
   * @param {Agent} agent
   * @param {Context["attachments"]} attachments
   */
  constructor(agent, attachments) {
    this.#agent = agent;
    this.#attachments = attachments;
    this.feed = new Feed((summary) => {
      if (this.shownIn) return;
      // Only a message starts a turn of the harness's. Codex is never sent this one.
      const source = { kind: "plugin", plugin: "dsh-embedded-codex", form: "notice", summary };
      agent.followup({ id: crypto.randomUUID(), role: "user", content: [{ type: "text", text: summary }], source });
    });
  }

  /**
   * The user's messages of the harness's present turn that Codex has not been given.
   * @param {Message[]} messages
   */
  unsent(messages) {
    const { current } = this.#ledger.sort(messages, eventsOf(this.#agent.session));
    return current.filter(({ id }) => !(this.shownIn && this.turn?.given.has(id)));
  }

  /** @param {Message} message */
  steer(message) {
    if (!this.shownIn || !this.turn || this.turn.isOver || this.turn.given.has(message.id)) return;
    this.#ledger.write({ message: message.id });
    this.turn.steer(message.id, deliveryOf(this.#attachments, { current: [message] }));
    this.feed.push({ type: "steered" });
  }

  /**
   * @param {() => Promise<Connection>} connect
   * @param {{ messages: Message[], signal: AbortSignal }} request
   * @param {Choices} choices
   */
  async start(connect, { messages, signal }, choices) {
    const current = this.unsent(messages);
    for (const { id } of current) this.#ledger.write({ message: id });
    await this.turn?.ended;
    const stored = this.#ledger.reference(messages);
    const reference = stored?.threadId === this.#lostId ? undefined : stored;
    const connection = await connect();
    const threadId = await this.#reach(connection, reference).catch((error) =>
      Promise.reject(this.#explain(error, reference)),
    );
    for (const [configId, value] of Object.entries(choices)) {
      if (value) await connection.call("session/set_config_option", { sessionId: threadId, configId, value });
    }

    const { owed, failed } = this.#ledger.sort(messages, eventsOf(this.#agent.session));
    const leftOut = new Set([...current, ...owed, ...failed]);
    const retold = reference
      ? []
      : messages.filter(
          (message) => !leftOut.has(message) && (message.role === "assistant" || message.source.kind === "user"),
        );
    // A command must come first, and stand alone.
    const delivery = await deliveryOf(
      this.#attachments,
      isCommand(current[0]) && retold.length === 0 ? { current } : { current, owed, retold },
    );
    signal.throwIfAborted();
    const turn = new Turn(
      { connection, ledger: this.#ledger, sessionId: this.#agent.id, threadId, mode: choices.mode },
      delivery,
    );
    this.turn = turn;
    this.shownIn = signal;
    const stop = () => {
      this.shownIn = undefined;
      turn.cancel();
      this.feed.clear();
    };
    signal.addEventListener("abort", stop);
    void turn.ended.then((error) => {
      if (signal.aborted) this.feed.clear();
      else this.feed.push({ type: "end", error: error && this.#explain(error, reference) });
    });
  }

  /**
   * Shows what has come since the last turn, and sends nothing.
   * @param {AbortSignal} signal
   */
  async catchUp(signal) {
    await this.turn?.ended;
    this.shownIn = signal;
    signal.addEventListener("abort", () => {
      this.shownIn = undefined;
      this.feed.clear();
    });
    this.feed.push({ type: "end" });
  }

  /**
   * Has `dexly` store the mode, and end the commands that earlier turns left running. Should that fail, closing ends them.
   * @param {string} mode
   */
  narrow(mode) {
    if (!this.#open) return;
    const { connection, threadId } = this.#open;
    connection.call("session/set_mode", { sessionId: threadId, modeId: mode }).catch(() => this.close());
  }

  close() {
    const { connection, threadId = "" } = this.#open ?? {};
    this.#open = undefined;
    connection?.listeners.delete(threadId);
    connection?.call("session/close", { sessionId: threadId }).catch(() => {});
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
    this.close();
    this.#open = { connection, threadId };
    connection.listeners.set(threadId, {
      notify: (params) => {
        this.turn?.hear(params);
        this.feed.hear(params.update);
      },
      ask: (params, withdrawn) => this.feed.ask(params, withdrawn),
    });
    return threadId;
  }

  /** @type {(error: Error, reference: Reference | undefined) => Error} */
  #explain(error, reference) {
    if (!reference || Object(error.cause).code !== NOT_FOUND) return error;
    this.#lostId = reference.threadId;
    return new Error(LOST);
  }
}

// @ts-check
// What Codex does in a thread, in order, between its turns too. The harness takes it in steps, one for each tool call.
import { join } from "node:path";
import { END, textContent, unseenEndOf } from "./endings.mjs";
import { FOLDER, Journal } from "./journal.mjs";

/** @import { PermissionFacts, ToolCallMeta, UsageFacts } from "../../extension/client/extensions.js" */
/** @typedef {{ toolCallId: string, title: string, kind?: string, status?: string, content?: any[], rawInput?: any, rawOutput?: any, _meta?: ToolCallMeta, isMentioned?: boolean, isHeldBack?: boolean }} Call */
/** @typedef {{ type: "text" | "reasoning", text: string } | { type: "note", text: string } | { type: "call", call: Call } | { type: "steered" } | { type: "end", error?: Error }} Event */
/** @typedef {{ callId: string, summary: string, withdrawn: AbortSignal, answer(isAllowed: boolean | undefined): void }} Question */
/** @typedef {(question: Question) => Promise<boolean | undefined>} Ask */

/** How long a card waits after a Stop for its call's end. A later end gets a card of its own. */
const STOP_WAIT_MS = 3000;

/** These outlast a Stop, and close no card. */
const isNews = (/** @type {Event} */ { type }) => type === "call" || type === "note";
const isOver = (/** @type {Call | undefined} */ call) => call?.status === "completed" || call?.status === "failed";
const noTokens = () => ({ inputTokens: 0, cacheReadTokens: 0, outputTokens: 0 });

export class Feed {
  /** How often Codex or the plugin has added something. */
  changes = 0;
  /** @type {Event[]} */
  #events = [];
  /** @type {Question[]} */
  #questions = [];
  /** @type {Map<string, Call>} */
  #calls = new Map();
  /** Those whose cards had to close while they ran. @type {Set<string>} */
  #leftRunning = new Set();
  /** @type {PromiseWithResolvers<void>} */
  #changed = Promise.withResolvers();
  #tokens = noTokens();
  /** The ends of those calls, until the harness's log has them. @type {Journal<Call>} */
  #unshownEnds;
  #onNews;

  /**
   * @param {string} sessionId
   * @param {() => void} onNews For what the user must see, even if no turn runs.
   * @param {string} [folder]
   */
  constructor(sessionId, onNews, folder = FOLDER) {
    this.#unshownEnds = new Journal(join(folder, "endings", `${encodeURIComponent(sessionId)}.jsonl`));
    this.#onNews = onNews;
  }

  get hasQuestion() {
    return this.#questions.some(({ withdrawn }) => !withdrawn.aborted);
  }

  /** What waits to be shown, in a few words. */
  get news() {
    if (this.hasQuestion) return "Codex asks for approval";
    const hasEnd = this.#events.some((event) => event.type === "call" && isOver(event.call));
    if (hasEnd) return "How Codex's earlier work ended";
    return this.#events.some(({ type }) => type === "note") ? "A note from Codex Mode" : undefined;
  }

  /** @param {Event} event */
  push(event) {
    this.#events.push(event);
    this.changes++;
    this.#wake();
    if (event.type === "note") this.#onNews();
  }

  /** Marks the end of what came before the harness's present turn. One that has failed may have left its own. */
  endEarlierWork() {
    this.#events = this.#events.filter(({ type }) => type !== "end");
    this.push({ type: "end" });
  }

  /**
   * Names the calls that go on after the turn, each once, since a command's card has no room to say so.
   * If there are any, the end of the turn is queued again behind that.
   */
  mentionRunning() {
    const calls = [...this.#calls.values()].filter(
      (call) => this.#leftRunning.has(call.toolCallId) && !call.isMentioned,
    );
    for (const call of calls) {
      call.isMentioned = true;
      this.push({ type: "note", text: `Still running: \`\` ${call.title} \`\`. A card follows when it ends.` });
    }
    if (calls.length > 0) this.push({ type: "end" });
    return calls.length > 0;
  }

  /** Drops the words that a stopped turn has not shown. What it has done still gets its cards. */
  clear() {
    this.#events = this.#events.filter(isNews);
    for (const question of this.#questions.splice(0)) question.answer(undefined);
  }

  /** @type {(ask: Ask, signal: AbortSignal) => Promise<Exclude<Event, { type: "note" }>>} */
  async next(ask, signal) {
    // A question waits until its card has been shown.
    const hasEvent = () => this.#events.length > 0;
    await this.#until(hasEvent, ask, signal, () => !hasEvent() || this.#events[0].type === "end");
    // The harness's own reason is an object that prints as nothing.
    if (signal.aborted) throw new Error("Stopped.");
    const event = /** @type {Event} */ (this.#events.shift());
    return event.type === "note" ? { type: "text", text: `\n\n> ${event.text.replaceAll("\n", " ")}\n\n` } : event;
  }

  /**
   * The call as it stands when it ends, or when Codex moves on and leaves it running.
   * @type {(callId: string, ask: Ask, signal: AbortSignal) => Promise<Call | undefined>}
   */
  async outcomeOf(callId, ask, signal) {
    const call = this.#calls.get(callId);
    if (!call) return undefined;
    await this.#until(
      () => isOver(call) || !this.#events.every(isNews),
      ask,
      signal,
      () => true,
    );
    if (signal.aborted)
      await this.#until(
        () => isOver(call),
        ask,
        AbortSignal.timeout(STOP_WAIT_MS),
        () => false,
      );
    if (!isOver(call)) this.#leftRunning.add(callId);
    return { ...call };
  }

  /**
   * Queues a last card for each of these whose call no longer runs.
   * @param {import("./endings.mjs").OpenCard[]} cards
   */
  reportEndings(cards) {
    for (const end of this.#unshownEnds.readNew())
      if (!this.#calls.has(end.toolCallId)) this.#calls.set(end.toolCallId, end);
    for (const card of cards) {
      const call = this.#calls.get(card.id) ?? unseenEndOf(card);
      if (isOver(call)) this.#showEnd(call);
      else this.#leftRunning.add(card.id);
    }
  }

  /** Forgets the calls that have ended. Only for when the log has each card's ending. */
  tidy() {
    if (this.#events.length > 0) return;
    for (const [id, call] of this.#calls) if (isOver(call)) this.#calls.delete(id);
    this.#unshownEnds.remove();
  }

  /**
   * Ends every call that still runs.
   * @param {string} sentence Why.
   */
  stopAll(sentence) {
    for (const call of [...this.#calls.values()].filter((known) => !isOver(known))) {
      const content = [...(call.content ?? []), textContent(sentence)];
      this.#change({ toolCallId: call.toolCallId, status: "failed", content, _meta: { dexly: { stopped: "quit" } } });
    }
  }

  /** The tokens used since this was last asked. */
  takeUsage() {
    const tokens = this.#tokens;
    this.#tokens = noTokens();
    return tokens;
  }

  /**
   * @param {any} update
   * @param {boolean} [isReview]
   */
  hear(update, isReview) {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        return this.push({ type: "text", text: update.content.text });
      case "agent_thought_chunk":
        return this.push({ type: "reasoning", text: update.content.text });
      case "plan": {
        const step = (/** @type {Record<string, string>} */ { status, content }) =>
          `- [${status === "completed" ? "x" : " "}] ${content}\n`;
        return this.push({ type: "reasoning", text: `Plan:\n${update.entries.map(step).join("")}` });
      }
      case "tool_call":
        this.#calls.set(update.toolCallId, update);
        // The harness shows one card at a time, so a review's own would hide those of its commands.
        if (isReview && update.kind === "think") {
          update.isHeldBack = true;
          return;
        }
        return this.push({ type: "call", call: update });
      case "tool_call_update":
        return this.#change(update);
      case "usage_update": {
        /** @type {UsageFacts} */
        const { tokens } = update._meta.dexly;
        const { inputTokens, cachedInputTokens, outputTokens } = tokens;
        this.#tokens.inputTokens += inputTokens - cachedInputTokens;
        this.#tokens.cacheReadTokens += cachedInputTokens;
        this.#tokens.outputTokens += outputTokens;
      }
    }
  }

  /**
   * @param {{ toolCall: Call, _meta: { dexly: PermissionFacts } }} request
   * @param {AbortSignal} withdrawn
   * @returns {Promise<boolean | undefined>}
   */
  approve({ toolCall: { toolCallId: callId, title }, _meta }, withdrawn) {
    // The call's title says what happens to each file.
    const lines = (_meta.dexly.parts ?? []).map(({ kind, text }) => (kind === "file_change" ? title : text));
    const summary = lines.join("\n") || _meta.dexly.summary;
    return new Promise((answer) => {
      this.#questions.push({ callId, summary, withdrawn, answer });
      this.changes++;
      this.#wake();
      this.#onNews();
    });
  }

  /** @param {Partial<Call> & { toolCallId: string }} update */
  #change(update) {
    const call = this.#calls.get(update.toolCallId);
    if (!call) return;
    const facts = { ...call._meta?.dexly, ...update._meta?.dexly };
    Object.assign(call, update, { _meta: { dexly: facts } });
    this.#wake();
    if (!isOver(call)) return;
    this.changes++;
    if (call.isHeldBack) this.push({ type: "call", call });
    if (this.#leftRunning.delete(call.toolCallId)) {
      this.#unshownEnds.append(call);
      this.#showEnd(call);
    }
    this.#onNews();
  }

  /** @param {Call} call */
  #showEnd(call) {
    const toolCallId = call.toolCallId + END;
    if (this.#events.some((event) => event.type === "call" && event.call.toolCallId === toolCallId)) return;
    const ended = { ...call, toolCallId };
    this.#calls.set(toolCallId, ended);
    this.push({ type: "call", call: ended });
  }

  /**
   * Puts Codex's questions to the user while it waits. It also returns on `signal`.
   * @type {(isReady: () => boolean, ask: Ask, signal: AbortSignal, mayAsk: () => boolean) => Promise<void>}
   */
  async #until(isReady, ask, signal, mayAsk) {
    signal.addEventListener("abort", this.#wake);
    try {
      while (!signal.aborted) {
        const question = mayAsk() ? this.#questions.shift() : undefined;
        if (question?.withdrawn.aborted) {
          question.answer(undefined);
        } else if (question) {
          question.answer(await ask(question).catch(() => false));
        } else if (isReady()) {
          return;
        } else {
          await this.#changed.promise;
        }
      }
    } finally {
      signal.removeEventListener("abort", this.#wake);
    }
  }

  #wake = () => {
    this.#changed.resolve();
    this.#changed = Promise.withResolvers();
  };
}

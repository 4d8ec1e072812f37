// @ts-check
// What Codex does in a thread, in order, between its turns too. The harness takes it in steps, one for each tool call.

/** @import { PermissionFacts, ToolCallMeta, UsageFacts } from "../../extension/client/extensions.js" */
/** @typedef {{ toolCallId: string, title: string, kind?: string, status?: string, content?: any[], rawInput?: any, rawOutput?: any, _meta?: ToolCallMeta }} Call */
/** @typedef {{ type: "text" | "reasoning", text: string } | { type: "call", call: Call } | { type: "steered" } | { type: "end", error?: Error }} Event */
/** @typedef {{ callId: string, summary: string, withdrawn: AbortSignal, answer(isAllowed: boolean | undefined): void }} Question */
/** @typedef {(question: Question) => Promise<boolean | undefined>} Ask */

const isOver = (/** @type {Call | undefined} */ call) => call?.status === "completed" || call?.status === "failed";
const noTokens = () => ({ inputTokens: 0, cacheReadTokens: 0, outputTokens: 0 });

export class Feed {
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
  #onUrgent;

  /** @param {(what: string) => void} onUrgent For what the user must see, even if no turn runs. */
  constructor(onUrgent) {
    this.#onUrgent = onUrgent;
  }

  /** @param {Event} event */
  push(event) {
    this.#events.push(event);
    this.#wake();
  }

  /** Drops what a stopped turn has not shown. */
  clear() {
    this.#events = [];
    for (const id of this.#calls.keys()) if (!this.#leftRunning.has(id)) this.#calls.delete(id);
    for (const question of this.#questions.splice(0)) question.answer(undefined);
  }

  /** @type {(ask: Ask, signal: AbortSignal) => Promise<Event>} */
  async next(ask, signal) {
    // A question waits until its card has been shown.
    const hasEvent = () => this.#events.length > 0;
    await this.#until(hasEvent, ask, signal, () => !hasEvent() || this.#events[0].type === "end");
    return /** @type {Event} */ (this.#events.shift());
  }

  /**
   * The call as it stands when it ends, or when Codex moves on and leaves it running.
   * @type {(callId: string, ask: Ask, signal: AbortSignal) => Promise<Call | undefined>}
   */
  async outcomeOf(callId, ask, signal) {
    const call = this.#calls.get(callId);
    await this.#until(
      () => isOver(call) || this.#events.some(({ type }) => type !== "call"),
      ask,
      signal,
      () => true,
    );
    if (!isOver(call)) this.#leftRunning.add(callId);
    return call;
  }

  /** The tokens used since this was last asked. */
  takeUsage() {
    const tokens = this.#tokens;
    this.#tokens = noTokens();
    return tokens;
  }

  /** @param {any} update */
  hear(update) {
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
        return this.push({ type: "call", call: update });
      case "tool_call_update":
        return this.#change(Object.assign(this.#calls.get(update.toolCallId) ?? {}, update));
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

  /** Forgets the calls that have been shown to their end. */
  tidy() {
    if (this.#events.length > 0) return;
    for (const [id, call] of this.#calls) if (isOver(call)) this.#calls.delete(id);
  }

  /**
   * @param {{ toolCall: Call, options: { kind: string, optionId: string }[], _meta: { dexly: PermissionFacts } }} request
   * @param {AbortSignal} withdrawn
   * @returns {Promise<object>}
   */
  async ask({ toolCall: { toolCallId: callId, title }, options, _meta }, withdrawn) {
    /** @type {PromiseWithResolvers<boolean | undefined>} */
    const { promise, resolve } = Promise.withResolvers();
    // The call's title says what happens to each file.
    const lines = (_meta.dexly.parts ?? []).map(({ kind, text }) => (kind === "file_change" ? title : text));
    const summary = lines.join("\n") || _meta.dexly.summary;
    this.#questions.push({ callId, summary, withdrawn, answer: resolve });
    this.#wake();
    this.#onUrgent("Codex asks for approval");
    const isAllowed = await promise;
    const option = options.find((offered) => offered.kind === (isAllowed ? "allow_once" : "reject_once"));
    return {
      outcome: isAllowed === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId: option?.optionId },
    };
  }

  /** @param {Call} call */
  #change(call) {
    this.#wake();
    // One that was given up, as by a stop, has no output of its own.
    if (!isOver(call) || !this.#leftRunning.delete(call.toolCallId) || !call.rawOutput) return;
    const ended = { ...call, toolCallId: `${call.toolCallId}-end` };
    this.#calls.set(ended.toolCallId, ended);
    this.push({ type: "call", call: ended });
    if (call.status === "failed") this.#onUrgent("A command that Codex left running has failed");
  }

  /**
   * Puts Codex's questions to the user while it waits.
   * @type {(isReady: () => boolean, ask: Ask, signal: AbortSignal, mayAsk: () => boolean) => Promise<void>}
   */
  async #until(isReady, ask, signal, mayAsk) {
    signal.addEventListener("abort", this.#wake);
    try {
      for (;;) {
        // The harness's own reason is an object that prints as nothing.
        if (signal.aborted) throw new Error("Stopped.");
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

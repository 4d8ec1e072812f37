// @ts-check
// One Codex turn. The harness sees it as several steps, one for each tool call, and takes its events in order.

/** @import { Connection } from "./connection.mjs" */
/** @typedef {{ toolCallId: string, title: string, kind?: string, status?: string, content?: any[], rawInput?: any, rawOutput?: any }} Call */
/** @typedef {{ type: "text" | "reasoning", text: string } | { type: "call", call: Call } | { type: "end", error?: Error }} Event */
/** @typedef {{ callId: string, summary: string, answer(isAllowed: boolean | undefined): void }} Question */
/** @typedef {(question: Question) => Promise<boolean | undefined>} Ask */

export class Turn {
  /** @type {string | undefined} */
  id;
  /** @type {Event[]} */
  #events = [];
  /** @type {Question[]} */
  #questions = [];
  /** @type {Map<string, Call>} */
  #calls = new Map();
  /** @type {PromiseWithResolvers<void>} */
  #changed = Promise.withResolvers();
  #tokens = { inputTokens: 0, cacheReadTokens: 0, outputTokens: 0 };
  #stop = new AbortController();

  /**
   * @param {Connection} connection
   * @param {string} sessionId
   * @param {object[]} prompt
   * @param {AbortSignal} signal
   */
  constructor(connection, sessionId, prompt, signal) {
    this.signal = AbortSignal.any([signal, this.#stop.signal]);
    const cancel = () => {
      connection.send({ method: "session/cancel", params: { sessionId } });
      for (const question of this.#questions.splice(0)) question.answer(undefined);
      this.#wake();
    };
    this.signal.addEventListener("abort", cancel);
    connection.listeners.set(sessionId, {
      notify: (params) => this.#update(params),
      ask: (params) => this.#ask(params),
    });
    this.ended = connection
      .call("session/prompt", { sessionId, prompt })
      .then(
        ({ _meta }) => void (this.id = _meta?.dexly.turnId ?? this.id),
        (error) => error,
      )
      .then((error) => {
        this.signal.removeEventListener("abort", cancel);
        connection.listeners.delete(sessionId);
        this.#push({ type: "end", error });
      });
  }

  cancel() {
    this.#stop.abort();
  }

  /** @param {Ask} ask */
  async next(ask) {
    await this.#until(
      () => this.#events.length > 0,
      ask,
      () => this.#events.length === 0,
    );
    return /** @type {Event} */ (this.#events.shift());
  }

  /**
   * The call as it stands when it ends, or when Codex moves on and leaves it running.
   * @param {string} callId
   * @param {Ask} ask
   */
  async outcomeOf(callId, ask) {
    const call = this.#calls.get(callId);
    const isOver = () => call?.status === "completed" || call?.status === "failed";
    await this.#until(
      () => isOver() || this.#events.some(({ type }) => type !== "call"),
      ask,
      () => true,
    );
    this.#calls.delete(callId);
    return call;
  }

  /** The tokens used since this was last asked. */
  takeUsage() {
    const tokens = this.#tokens;
    this.#tokens = { inputTokens: 0, cacheReadTokens: 0, outputTokens: 0 };
    return tokens;
  }

  /**
   * Puts Codex's questions to the user while it waits.
   * @param {() => boolean} isReady
   * @param {Ask} ask
   * @param {() => boolean} mayAsk False while a question's card has yet to be shown.
   */
  async #until(isReady, ask, mayAsk) {
    for (;;) {
      this.signal.throwIfAborted();
      const question = mayAsk() ? this.#questions.shift() : undefined;
      if (question) question.answer(await ask(question).catch(() => false));
      else if (isReady()) return;
      else await this.#changed.promise;
    }
  }

  /** @param {{ update: any, _meta?: { dexly: { turnId: string } } }} notification */
  #update({ update, _meta }) {
    // A prompt may take several turns, and a command of an earlier prompt may still report.
    if (update.sessionUpdate !== "tool_call_update") this.id = _meta?.dexly.turnId ?? this.id;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        return this.#push({ type: "text", text: update.content.text });
      case "agent_thought_chunk":
        return this.#push({ type: "reasoning", text: update.content.text });
      case "plan": {
        const steps = update.entries.map(
          (/** @type {Record<string, string>} */ { status, content }) =>
            `- [${status === "completed" ? "x" : " "}] ${content}\n`,
        );
        return this.#push({ type: "reasoning", text: `Plan:\n${steps.join("")}` });
      }
      case "tool_call":
        this.#calls.set(update.toolCallId, update);
        return this.#push({ type: "call", call: update });
      case "tool_call_update":
        Object.assign(this.#calls.get(update.toolCallId) ?? {}, update);
        return this.#wake();
      case "usage_update": {
        const { inputTokens, cachedInputTokens, outputTokens } = update._meta.dexly.tokens;
        this.#tokens.inputTokens += inputTokens - cachedInputTokens;
        this.#tokens.cacheReadTokens += cachedInputTokens;
        this.#tokens.outputTokens += outputTokens;
      }
    }
  }

  /**
   * @param {{ toolCall: Call, options: { kind: string, optionId: string }[], _meta: { dexly: { summary: string } } }} request
   * @returns {Promise<object>}
   */
  async #ask({ toolCall, options, _meta }) {
    /** @type {PromiseWithResolvers<boolean | undefined>} */
    const { promise, resolve } = Promise.withResolvers();
    if (this.signal.aborted) resolve(undefined);
    else this.#questions.push({ callId: toolCall.toolCallId, summary: _meta.dexly.summary, answer: resolve });
    this.#wake();
    const isAllowed = await promise;
    const option = options.find(({ kind }) => kind === (isAllowed ? "allow_once" : "reject_once"));
    return {
      outcome: isAllowed === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId: option?.optionId },
    };
  }

  /** @param {Event} event */
  #push(event) {
    this.#events.push(event);
    this.#wake();
  }

  #wake() {
    this.#changed.resolve();
    this.#changed = Promise.withResolvers();
  }
}

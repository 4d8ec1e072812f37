// @ts-check
// The Codex thread behind one harness session. The session's own messages store the reference to it.

/** @import { Connection } from "./connection.mjs" */
/** @import { Events, Message } from "./harness.js" */
/** @typedef {{ format: number, sessionId: string, threadId: string, turnId?: string }} Reference */

const FORMAT = 1;

/** @param {Message[]} messages */
function lastReference(messages) {
  const stored = messages.map(
    ({ source }) => /** @type {{ codex?: Reference } | undefined} */ (source.replayState?.response)?.codex,
  );
  const reference = stored.findLast(Boolean);
  if (reference && reference.format !== FORMAT)
    throw new Error("This session was saved by a newer dsh-embedded-codex. Update the plugin.");
  return reference;
}

/**
 * The ids of the user's messages in turns that were cancelled.
 * @param {Events} events
 */
function cancelledMessages(events) {
  const cancelled = [];
  let ofTurn = [];
  for (const { type, data } of events) {
    if (type === "turn/start") ofTurn = [];
    if (type === "user/message") ofTurn.push(String(data.id));
    if (type === "turn/end" && Object(data.reason).kind === "aborted") cancelled.push(...ofTurn);
  }
  return cancelled;
}

export class Thread {
  /** @type {string | undefined} */
  id;
  /** @type {import("./turn.mjs").Turn | undefined} */
  turn;
  /** @type {Connection | undefined} */
  connection;
  /** The model that the thread had when it was opened. */
  #ownModel = "";
  #hasPrompt = false;
  #sessionId;
  /** @type {Set<string>} */
  #sent;

  /**
   * @param {string} sessionId
   * @param {Message[]} messages
   * @param {Events} events
   */
  constructor(sessionId, messages, events) {
    this.#sessionId = sessionId;
    // With no reference, every earlier turn failed or was cancelled. A new thread gets the prompts that failed.
    const known = lastReference(messages)
      ? messages.slice(
          0,
          messages.findLastIndex(({ role }) => role === "assistant"),
        )
      : [];
    this.#sent = new Set([...known.map(({ id }) => id), ...cancelledMessages(events)]);
  }

  /**
   * The user's own messages that Codex has not had. The harness's context notes describe tools that Codex lacks.
   * @param {Message[]} messages
   */
  unsent(messages) {
    return messages.filter(({ id, source }) => source.kind === "user" && !this.#sent.has(id));
  }

  /** @param {Message[]} messages */
  markSent(messages) {
    for (const { id } of messages) this.#sent.add(id);
    this.#hasPrompt = true;
  }

  /**
   * Starts, resumes or forks the thread, unless this process has it open.
   * @param {Connection} connection
   * @param {string} cwd
   * @param {Message[]} messages
   */
  async open(connection, cwd, messages) {
    if (this.id && connection === this.connection) return this.id;
    const reference = lastReference(messages);
    // A branch starts as a copy of another session's messages, with that session's references.
    const own = (this.#hasPrompt && this.id) || (reference?.sessionId === this.#sessionId && reference.threadId);
    const fork = reference && { sessionId: reference.threadId, _meta: { dexly: { turnId: reference.turnId } } };
    const [method, params] = own
      ? ["session/resume", { sessionId: own }]
      : fork
        ? ["session/fork", fork]
        : ["session/new", {}];
    const opened = await connection.call(method, { ...params, cwd, mcpServers: [] });
    this.#ownModel ||= opened.configOptions.find((/** @type {{ id: string }} */ { id }) => id === "model").currentValue;
    this.connection = connection;
    return (this.id = /** @type {string} */ (own || opened.sessionId));
  }

  /** @param {{ mode: string, model: string | undefined, effort: string | undefined }} choices */
  async choose({ mode, model = this.#ownModel, effort }) {
    for (const [configId, value] of [
      ["mode", mode],
      ["model", model],
      ["reasoning_effort", effort],
    ]) {
      if (value) await this.connection?.call("session/set_config_option", { sessionId: this.id, configId, value });
    }
  }

  /** @param {string | undefined} turnId */
  replayState(turnId) {
    return {
      response: { codex: { format: FORMAT, sessionId: this.#sessionId, threadId: this.id, ...(turnId && { turnId }) } },
    };
  }
}

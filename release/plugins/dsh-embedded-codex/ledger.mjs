// @ts-check
// What Codex has really received of each session, and in which turn.
//
// A reply carries the reference to its thread, but the harness stores none for a turn that was stopped or failed, and
// takes no event of a plugin's own. So each receipt also goes into a file, under the id of the user's message, which a
// branch inherits.
import { join } from "node:path";
import { FOLDER, Journal } from "./journal.mjs";
import { isCommand } from "./slash.mjs";

/** @import { Events, Message } from "./harness.js" */
/** @typedef {{ format: number, sessionId: string, threadId: string, turnId?: string }} Reference */
/**
 * @typedef {object} Attempt One prompt or steering message. It is written down before it is sent.
 * @property {string} id Its `messageId` for `dexly acp`.
 * @property {string[]} messages The harness's messages that it carries.
 * @property {Reference} reference The thread that it goes to, as it stood.
 * @property {boolean} isStored Whether Codex has a file of that thread once this is delivered.
 * @property {string} [untoldBefore] The thread has yet to be told the chat before this message.
 */
/**
 * @typedef {object} Line With only `message`, that is on its way.
 * @property {string} message
 * @property {boolean} [isTracked] With no receipt it was not sent. Version 2.1.0 wrote none for a command.
 * @property {Attempt} [attempt]
 * @property {string} [settles] The attempt that has ended.
 * @property {string[]} [received]
 * @property {Reference} [reference]
 * @property {string} [untoldBefore]
 * @property {string[]} [toldNotSent] The chat has said that these were not sent.
 */

export const FORMAT = 1;

/**
 * How the harness's turn of each user message has ended. One that still runs has "running".
 * @param {Events} events
 */
function endingsOf(events) {
  /** @type {Map<string, { kind: string }>} */
  const endings = new Map();
  let ending = { kind: "running" };
  for (const { type, data } of events) {
    if (type === "turn/start") ending = { kind: "running" };
    if (type === "user/message") endings.set(data.id, ending);
    if (type === "turn/end") ending.kind = data.reason.kind;
  }
  return endings;
}

/** One serves all sessions, and reads each line of the file once. */
export class Ledger {
  /** @type {Map<string, (Line & { number: number })[]>} */
  #byMessage = new Map();
  #count = 0;
  /** @type {Journal<Line>} */
  #journal;

  constructor(folder = FOLDER) {
    this.#journal = new Journal(join(folder, "deliveries.jsonl"));
  }

  /** @param {Line} line */
  write(line) {
    this.#journal.append(line);
  }

  /** @param {Attempt} attempt */
  begin(attempt) {
    this.write({ message: lastOf(attempt), attempt });
  }

  /**
   * Called again as the thread goes on to further turns.
   * @param {Attempt} attempt
   * @param {string | undefined} turnId
   */
  confirm(attempt, turnId = attempt.reference.turnId) {
    const { id, messages, isStored, untoldBefore } = attempt;
    const reference = isStored ? { ...attempt.reference, turnId } : undefined;
    this.write({ message: lastOf(attempt), settles: id, received: messages, reference, untoldBefore });
  }

  /** @param {Attempt} attempt */
  giveBack(attempt) {
    this.write({ message: lastOf(attempt), settles: attempt.id });
  }

  /**
   * The attempts of which nobody has heard the end.
   * @param {Message[]} messages
   */
  unsettled(messages) {
    const lines = this.#linesOf(messages);
    const settled = new Set(lines.map(({ settles }) => settles));
    return lines.flatMap(({ attempt }) => (attempt && !settled.has(attempt.id) ? attempt : []));
  }

  /** @param {Message} message */
  hasOrAwaits(message) {
    return this.#linesOf([message]).some(({ received }) => received) || this.unsettled([message]).length > 0;
  }

  /**
   * The last turn of Codex's that these messages show.
   * @param {Message[]} messages
   * @returns {{ reference?: Reference, untoldBefore?: string }}
   */
  place(messages) {
    const byMessage = Map.groupBy(this.#linesOf(messages), ({ message }) => message);
    /** @type {{ reference?: Reference, untoldBefore?: string, number: number }} */
    let last = { number: 0 };
    let isInLedger = false;
    for (const { id, source } of messages) {
      const lines = byMessage.get(id) ?? [];
      for (const line of lines) if (line.reference && line.number > last.number) last = line;
      if (source.kind === "user") isInLedger = lines.some((line) => line.isTracked || line.reference);
      // A reply's own reference is older than the ledger's if the work went on after it.
      const reference = source.replayState?.response?.codex;
      if (reference && (!isInLedger || reference.format !== FORMAT)) last = { reference, number: 0 };
    }
    if (last.reference && last.reference.format !== FORMAT) {
      throw new Error("This session was saved by a newer dsh-embedded-codex. Update the plugin.");
    }
    return { reference: last.reference, untoldBefore: last.untoldBefore };
  }

  /**
   * The user's own messages that Codex does not have. The harness's context notes describe tools that Codex lacks.
   * @param {Message[]} messages
   * @param {Events} events
   */
  sort(messages, events) {
    const lines = this.#linesOf(messages);
    const received = new Set(lines.flatMap((line) => line.received ?? []));
    const inDoubt = new Set(this.unsettled(messages).flatMap((attempt) => attempt.messages));
    const tracked = new Set(lines.flatMap(({ message, isTracked }) => (isTracked ? message : [])));
    const told = new Set(lines.flatMap(({ toldNotSent }) => toldNotSent ?? []));
    const endings = endingsOf(events);
    /** @type {Record<"current" | "owed" | "dropped", Message[]>} */
    const sorted = { current: [], owed: [], dropped: [] };
    for (const message of messages) {
      const { id, source } = message;
      if (source.kind !== "user" || received.has(id) || inDoubt.has(id)) continue;
      const ending = endings.get(id)?.kind;
      const wasStopped = ending === "aborted" || ending === "interrupted";
      if (ending === "running") sorted.current.push(message);
      else if (wasStopped && this.#byMessage.has(id) && !isCommand(message)) sorted.owed.push(message);
      else if (ending === "error" || tracked.has(id)) sorted.dropped.push(message);
    }
    return { ...sorted, toTell: sorted.dropped.filter(({ id }) => tracked.has(id) && !told.has(id)) };
  }

  /** @param {Message[]} messages */
  #linesOf(messages) {
    for (const line of this.#journal.readNew()) {
      const lines = this.#byMessage.get(line.message) ?? [];
      lines.push({ ...line, number: ++this.#count });
      this.#byMessage.set(line.message, lines);
    }
    return messages.flatMap(({ id }) => this.#byMessage.get(id) ?? []);
  }
}

/** A branch that lacks this message must not take the others for received. */
const lastOf = (/** @type {Attempt} */ { messages }) => messages[messages.length - 1];

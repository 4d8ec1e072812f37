// @ts-check
// What Codex has really received of each session, and in which turn.
//
// A reply carries the reference to its thread, but the harness stores none for a turn that was stopped or failed, and
// takes no event of a plugin's own. So each receipt also goes into a file, under the id of the user's message, which a
// branch inherits.
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

/** @import { Events, Message } from "./harness.js" */
/** @typedef {{ format: number, sessionId: string, threadId: string, turnId?: string }} Reference */
/** @typedef {{ message: string, received?: string[], reference?: Reference }} Line With neither, the message is on its way. */

export const FORMAT = 1;
const FILE = join(process.env.DSH_HOME || join(homedir(), ".dsh"), "embedded-codex", "deliveries.jsonl");

/** @returns {Line[]} */
function readLines() {
  const lines = existsSync(FILE) ? readFileSync(FILE, "utf8").split("\n") : [];
  return lines.flatMap((line) => {
    try {
      return JSON.parse(line);
    } catch {
      // A blank line, or one that a crash has cut short.
      return [];
    }
  });
}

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

export class Ledger {
  #lines = Map.groupBy(readLines(), ({ message }) => message);

  /** @param {Line} line */
  write(line) {
    mkdirSync(dirname(FILE), { recursive: true, mode: 0o700 });
    appendFileSync(FILE, `\n${JSON.stringify(line)}`);
    this.#lines.set(line.message, [...(this.#lines.get(line.message) ?? []), line]);
  }

  /**
   * The last turn of Codex's that these messages show.
   * @param {Message[]} messages
   */
  reference(messages) {
    const references = messages.flatMap(({ id, source }) => [
      ...(this.#lines.get(id) ?? []).map(({ reference }) => reference),
      source.replayState?.response?.codex,
    ]);
    const reference = references.findLast(Boolean);
    if (reference && reference.format !== FORMAT) {
      throw new Error("This session was saved by a newer dsh-embedded-codex. Update the plugin.");
    }
    return reference;
  }

  /**
   * The user's own messages. The harness's context notes describe tools that Codex lacks.
   * @param {Message[]} messages
   * @param {Events} events
   */
  sort(messages, events) {
    const endings = endingsOf(events);
    const received = new Set(
      messages.flatMap(({ id }) => (this.#lines.get(id) ?? []).flatMap((line) => line.received ?? [])),
    );
    const missing = messages.filter(({ id, source }) => source.kind === "user" && !received.has(id));
    const endedAs = (/** @type {string[]} */ ...kinds) =>
      missing.filter(({ id }) => kinds.includes(endings.get(id)?.kind ?? ""));
    return {
      current: endedAs("running"),
      // Shown as sent, but stopped on their way.
      owed: endedAs("aborted", "interrupted").filter(({ id }) => this.#lines.has(id)),
      failed: endedAs("error"),
    };
  }
}

// Keeps the bounded log of a page and its frames. Runs among the page's own scripts.
import {
  type Entry,
  isProblem,
  type LogRecord,
  type LogSnapshot,
  OTHER_COUNT_LIMIT,
  PROBLEM_COUNT_LIMIT,
  RECORD_TEXT_LIMIT,
  shortened,
} from "../log.ts";

export type PageWindow = Window & typeof globalThis;
/** Takes a function, so that what fails while the entry is made does not reach the page. */
export type Note = (describe: () => Entry) => void;

/** `records` is by content, oldest first. */
type Queue = { records: Map<string, LogRecord>; limit: number; lastDropped: number };

export class Recorder {
  /** With the document that sent each, since a frame may go away before its answer comes. */
  readonly requestsInFlight = new Map<object, Document>();
  readonly #problems: Queue = { records: new Map(), limit: PROBLEM_COUNT_LIMIT, lastDropped: 0 };
  readonly #others: Queue = { records: new Map(), limit: OTHER_COUNT_LIMIT, lastDropped: 0 };
  readonly #isWhole = document.readyState === "loading" && document.scripts.length === 0;
  #lastSequence = 0;
  #isNoting = false;

  note(describe: () => Entry, frame: string | undefined): void {
    // A proxy that is being described may log.
    if (this.#isNoting) return;
    this.#isNoting = true;
    try {
      this.#add({ ...describe(), frame });
    } catch {
      this.#add({ kind: "browser", level: "warn", text: "A message could not be read.", frame });
    } finally {
      this.#isNoting = false;
    }
  }

  #add(entry: Entry): void {
    for (const name of ["text", "stack", "url", "frame"] as const) {
      const text = entry[name];
      if (text) entry[name] = shortened(text, RECORD_TEXT_LIMIT);
    }
    const queue = isProblem(entry) ? this.#problems : this.#others;
    const { level, text, stack, frame, method, url, status, body } = entry;
    const key = [level, text, stack, frame, method, url, status, body].join("\0");
    const count = (queue.records.get(key)?.count ?? 0) + 1;
    queue.records.delete(key);
    queue.records.set(key, { ...entry, count, sequence: ++this.#lastSequence });
    if (queue.records.size <= queue.limit) return;
    const [[oldestKey, oldest]] = queue.records;
    queue.records.delete(oldestKey);
    queue.lastDropped = oldest.sequence;
  }

  read(after: number): LogSnapshot {
    for (const [request, sender] of this.requestsInFlight) {
      if (!sender.defaultView) this.requestsInFlight.delete(request);
    }
    const records = [...this.#problems.records.values(), ...this.#others.records.values()];
    return {
      records: records.filter(({ sequence }) => sequence > after),
      lastSequence: this.#lastSequence,
      lastDroppedProblem: this.#problems.lastDropped,
      lastDroppedOther: this.#others.lastDropped,
      requestsInFlight: this.requestsInFlight.size,
      isWhole: this.#isWhole,
    };
  }
}

// Waits for what a step has set off: its requests, its short timers, and the changes that follow from them.
import { ANSWER_EVENT, type Ask, ASK_EVENT, type PageState } from "./signals.ts";

const QUIET_MS = 40;
const POLL_MS = 10;
export const REQUEST_LIMIT_MS = 5000;
/** A page that is animated never rests. */
const CHANGE_LIMIT_MS = 700;
const CHANGED_LIMIT = 30;
const DIALOG_LIMIT = 3;

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** A hidden tab slows timers to a second, and not messages. */
export function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.addEventListener("message", () => resolve(port1.close()));
    port1.start();
    port2.postMessage(undefined);
  });
}

/** React spreads a render over many tasks, and shows nothing until the last. A task of the lowest priority runs after them. */
function isIdle(): Promise<boolean> {
  const idle = window.scheduler?.postTask(() => true, { priority: "background" }) ?? true;
  return Promise.race([idle, sleep(QUIET_MS).then(() => false)]);
}

export function askPage(ask: Ask): PageState {
  let given: Partial<PageState> = {};
  const listener = (event: Event) => (given = JSON.parse((event as CustomEvent).detail) ?? {});
  addEventListener(ANSWER_EVENT, listener, { once: true });
  dispatchEvent(new CustomEvent(ASK_EVENT, { detail: JSON.stringify(ask) }));
  removeEventListener(ANSWER_EVENT, listener);
  const dialogs = Array.isArray(given.dialogs) ? given.dialogs.slice(0, DIALOG_LIMIT) : [];
  return {
    requests: Number(given.requests) || 0,
    timers: Number(given.timers) || 0,
    isWhole: given.isWhole === true,
    wasHotUpdated: given.wasHotUpdated === true,
    lastSequence: Number(given.lastSequence) || 0,
    dialogs: dialogs.map((each) => ({
      kind: String(each?.kind),
      message: String(each?.message),
      isAccepted: each?.isAccepted === true,
    })),
  };
}

/** Watches the page from its making until `end`. */
export class Settling {
  /** The elements whose content has changed. */
  readonly changed = new Set<Element>();
  /** Fields that have kept their form from being sent. */
  readonly invalid: Element[] = [];
  isLeaving = false;
  readonly #left = Promise.withResolvers<void>();
  #changedAt = performance.now();
  readonly #listening = new AbortController();
  readonly #observer = new MutationObserver((records) => this.#note(records));

  constructor() {
    const options = { capture: true, signal: this.#listening.signal };
    this.#observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
    addEventListener("invalid", ({ target }) => this.invalid.push(target as Element), options);
    addEventListener("beforeunload", () => this.#leave(), options);
  }

  #leave(): void {
    this.isLeaving = true;
    this.#left.resolve();
  }

  /** A page that is leaving may run no further task, so its answer has to go at once. */
  unlessLeaving<T>(pause: Promise<T>): Promise<T | void> {
    return Promise.race([pause, this.#left.promise]);
  }

  #note(records: MutationRecord[]): void {
    this.#changedAt = performance.now();
    for (const { type, target, addedNodes } of records) {
      for (const node of type === "characterData" ? [target] : addedNodes) {
        const element = node.nodeType === Node.ELEMENT_NODE ? (node as Element) : node.parentElement;
        if (element && this.changed.size < CHANGED_LIMIT) this.changed.add(element);
      }
    }
  }

  /** Resolves with the number of requests that have not ended in time. */
  async rest(): Promise<number> {
    const startedAt = performance.now();
    let busyAt = startedAt;
    while (!this.isLeaving) {
      await this.unlessLeaving(sleep(POLL_MS));
      if (!(await this.unlessLeaving(isIdle()))) this.#changedAt = performance.now();
      const { requests, timers } = askPage({ what: "state" });
      const now = performance.now();
      if (requests + timers > 0) busyAt = now;
      const isQuiet = now - Math.max(busyAt, this.#changedAt) >= QUIET_MS || now - busyAt > CHANGE_LIMIT_MS;
      if (isQuiet || now - startedAt > REQUEST_LIMIT_MS) return requests;
    }
    return 0;
  }

  end(): void {
    this.#listening.abort();
    this.#observer.disconnect();
  }
}

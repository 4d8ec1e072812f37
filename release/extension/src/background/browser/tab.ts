// A shared tab: puts our scripts into each of its documents, calls them within a limit, and waits for it to load.
import { messageOf, type Share } from "../../model.ts";
import type { Report, toolReaders, Visit } from "../../page/tools/readers.ts";
import { sleep } from "../waiting.ts";

/** For a page to begin on a call. One that does not is frozen, or shows a dialog. */
const ANSWER_LIMIT_MS = 4000;
const LOAD_LIMIT_MS = 15_000;
const LOAD_POLL_MS = 15;
const CLOSED = "The shared tab has been closed.";
const FROZEN =
  "The page does not answer. It is frozen, or shows a dialog that only the user can close. `act` can reload it.";

type Tools = typeof toolReaders;
type Input<Name extends keyof Tools> = Parameters<Tools[Name]> extends [Visit, ...infer Rest] ? Rest : never;

/** The page has gone while it was asked, as at a reload. */
export class PageReplaced extends Error {
  constructor() {
    super("The page was loaded again during the call, perhaps by a hot reload. Look again.");
  }
}

/** The title of the tab, if it is at the share's origin and we may read it. */
export async function titleAtOrigin({ tabId, origin }: Share): Promise<string | undefined> {
  const { url, title } = await chrome.tabs.get(tabId).catch(() => Promise.reject(new Error(CLOSED)));
  return URL.parse(url ?? "")?.origin === origin ? (title ?? "") : undefined;
}

export function withinLimit<T>(work: Promise<T>, ms = ANSWER_LIMIT_MS): Promise<T> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(reject, ms, new Error(FROZEN));
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

export class SharedTab {
  readonly target: { tabId: number };
  /** What the page said last. */
  latest?: Report;
  #nextRef = 1;

  constructor(readonly share: Share) {
    this.target = { tabId: share.tabId };
  }

  /** Throws unless the tab is where it was shared. */
  async checkPlace(): Promise<void> {
    if ((await titleAtOrigin(this.share)) !== undefined) return;
    const way = "Once it is back there, the user has to click the Dexly icon.";
    throw new Error(
      `The share is suspended: the tab has left ${this.share.origin}, or the browser has taken back our access, as it does when a server is down. ${way}`,
    );
  }

  /** As early as can be, so that the log has the errors of the page's start. */
  async watch(): Promise<void> {
    await chrome.scripting.executeScript({
      target: this.target,
      files: ["watch.js", "steps.js"],
      world: "MAIN",
      injectImmediately: true,
    });
  }

  /** `workMs` is what the tool may take once it has begun. */
  async call<Name extends keyof Tools>(
    name: Name,
    workMs: number,
    ...input: Input<Name>
  ): Promise<Awaited<ReturnType<Tools[Name]>>> {
    // One that may work for long must still be seen to have begun.
    if (workMs > 0) await this.call("visit", 0);
    let answer = await withinLimit(this.#ask(name, input), ANSWER_LIMIT_MS + workMs);
    if (answer.isUnprepared) {
      await withinLimit(this.#prepare());
      answer = await withinLimit(this.#ask(name, input), ANSWER_LIMIT_MS + workMs);
    }
    if (answer.error !== undefined) throw new Error(answer.error);
    if (!answer.value) throw new PageReplaced();
    this.latest = answer.value;
    this.#nextRef = Math.max(this.#nextRef, answer.value.nextRef);
    return answer.value as Awaited<ReturnType<Tools[Name]>>;
  }

  async #prepare(): Promise<void> {
    await this.checkPlace();
    await this.watch();
    await chrome.scripting.executeScript({ target: this.target, files: ["page.js"], injectImmediately: true });
    const func = () => void Reflect.set(globalThis, Symbol.for("dexly.prepared"), true);
    await chrome.scripting.executeScript({ target: this.target, func, injectImmediately: true });
  }

  async #ask(name: string, input: unknown[]): Promise<{ value?: Report; error?: string; isUnprepared?: boolean }> {
    const { id: shareId, origin } = this.share;
    const visit: Visit = { shareId, origin, nextRef: this.#nextRef, deadline: Date.now() + ANSWER_LIMIT_MS };
    // A browser does not pass on what a script throws.
    const func = async (tool: string, args: unknown[]) => {
      if (!Reflect.has(globalThis, Symbol.for("dexly.prepared"))) return { isUnprepared: true };
      try {
        return { value: await Reflect.get(globalThis, "dexlyReaders")[tool](...args) };
      } catch (error) {
        return { error: (error as Error).message };
      }
    };
    try {
      const results = await chrome.scripting.executeScript({
        target: this.target,
        func,
        args: [name, [visit, ...input]],
        injectImmediately: true,
      });
      return results[0]?.result ?? {};
    } catch (error) {
      await this.checkPlace();
      if (/error page/i.test(messageOf(error)))
        throw new Error("The tab shows the browser's error page. Is the server running? `act` can reload it.");
      return {};
    }
  }

  /** Until the tab has loaded a document. A link to a download starts none. */
  async loaded(): Promise<void> {
    const deadline = Date.now() + LOAD_LIMIT_MS;
    do {
      await sleep(LOAD_POLL_MS);
      if (Date.now() > deadline)
        throw new Error(`The page has not loaded in ${LOAD_LIMIT_MS / 1000} s, or asks the user whether to leave.`);
    } while ((await chrome.tabs.get(this.share.tabId).catch(() => undefined))?.status === "loading");
    await this.checkPlace();
  }
}

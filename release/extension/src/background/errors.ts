// A tab's console and requests, which watch.js notes among the page's own scripts.
import { checkedSnapshot } from "../page/console/snapshot.ts";
import type { LogText } from "../page/errors.ts";
import { LOG_KEY, type LogFilter, type LogSnapshot, type LogState } from "../page/log.ts";
import { isWeb, patternOf } from "../sites.ts";
import { NoAccess, type Reading, run, type Target } from "./scripts.ts";

/** For a page to load, and then for its first requests to fail. */
const LOAD_LIMIT_MS = 30_000;
const SETTLE_MS = 1000;

/** Starts the watch, if the page has none yet. */
async function snapshotOf(target: Target, after: number): Promise<LogSnapshot> {
  await chrome.scripting.executeScript({ target, files: ["watch.js"], world: "MAIN", injectImmediately: true });
  const [{ result }] = await chrome.scripting.executeScript({
    target,
    world: "MAIN",
    func: (key: string, sequence: number): unknown => Reflect.get(window, Symbol.for(key))?.read?.(sequence),
    args: [LOG_KEY, after],
    injectImmediately: true,
  });
  return checkedSnapshot(result);
}

/** Cheap enough to ask again and again while waiting for requests. */
export async function readLogState(target: Target): Promise<LogState> {
  const { lastSequence, requestsInFlight, isWhole } = await snapshotOf(target, Number.MAX_SAFE_INTEGER);
  return { lastSequence, requestsInFlight, isWhole };
}

/** The finished, scrubbed text. Sequence numbers start again with each document. page.js must be in `target`. */
export async function readLog(target: Target, filter: LogFilter = {}): Promise<LogText & LogState> {
  const snapshot = await snapshotOf(target, filter.after ?? 0);
  const { lastSequence, requestsInFlight, isWhole } = snapshot;
  return { ...(await run(target, "log", snapshot, filter)), lastSequence, requestsInFlight, isWhole };
}

export async function readErrors(target: Target): Promise<Reading> {
  const { label, url, text, isCut, recordCount, isWhole } = await readLog(target, { onlyProblems: true });
  return { attachment: recordCount > 0 ? { label, url, text, isCut } : undefined, isPartial: !isWhole };
}

/** From the start of each page of its site, until the browser closes or the user takes the site back. */
export async function reloadWatched(tab: chrome.tabs.Tab | undefined): Promise<void> {
  if (tab?.id === undefined || !isWeb(tab.url)) throw new NoAccess();
  const { id: tabId, url } = tab;
  const id = patternOf(url);
  if ((await chrome.scripting.getRegisteredContentScripts({ ids: [id] })).length === 0) {
    await chrome.scripting.registerContentScripts([
      {
        id,
        matches: [id],
        allFrames: true,
        matchOriginAsFallback: true,
        js: ["watch.js"],
        world: "MAIN",
        runAt: "document_start",
        persistAcrossSessions: false,
      },
    ]);
  }
  const { promise: loaded, resolve } = Promise.withResolvers<void>();
  const listener = (updated: number, { status }: { status?: string }) =>
    updated === tabId && status === "complete" && resolve();
  chrome.tabs.onUpdated.addListener(listener);
  setTimeout(resolve, LOAD_LIMIT_MS);
  await chrome.tabs.reload(tabId);
  await loaded;
  chrome.tabs.onUpdated.removeListener(listener);
  await new Promise((done) => setTimeout(done, SETTLE_MS));
}

export async function forgetSite(pattern: string): Promise<void> {
  const watchers = await chrome.scripting.getRegisteredContentScripts({ ids: [pattern] });
  if (watchers.length > 0) await chrome.scripting.unregisterContentScripts({ ids: [pattern] });
  await chrome.permissions.remove({ origins: [pattern] });
}

// A tab's errors and failed requests, which watch.js notes among the page's own scripts.
import { LOG_KEY, type Log } from "../page/log.ts";
import { isWeb, patternOf } from "../sites.ts";
import { NoAccess, type Reading, run, type Target } from "./scripts.ts";

/** For a page to load, and then for its first requests to fail. */
const LOAD_LIMIT_MS = 30_000;
const SETTLE_MS = 1000;

export async function readErrors(target: Target): Promise<Reading> {
  await chrome.scripting.executeScript({ target, files: ["watch.js"], world: "MAIN" });
  const func = (key: string) => JSON.stringify(Reflect.get(window, Symbol.for(key)));
  const [{ result }] = await chrome.scripting.executeScript({ target, world: "MAIN", func, args: [LOG_KEY] });
  // The page could have written it.
  const { lines, isWhole, isCut }: Partial<Log> = JSON.parse(result ?? "{}");
  const attachment = await run(target, "errors", Array.isArray(lines) ? lines.map(String) : []);
  return {
    attachment: attachment && { ...attachment, isCut: attachment.isCut || isCut === true },
    isPartial: !isWhole,
  };
}

/** From the start of each page of its site, until the browser closes or the user takes the site back. */
export async function reloadWatched(tab: chrome.tabs.Tab | undefined): Promise<void> {
  if (tab?.id === undefined || !isWeb(tab.url)) throw new NoAccess();
  const { id: tabId, url } = tab;
  const id = patternOf(url);
  if ((await chrome.scripting.getRegisteredContentScripts({ ids: [id] })).length === 0) {
    await chrome.scripting.registerContentScripts([
      { id, matches: [id], js: ["watch.js"], world: "MAIN", runAt: "document_start", persistAcrossSessions: false },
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

// Reads a tab, with the scripts in ../page.
import { type Attachment, type Capture, type ImageData, messageOf } from "../model.ts";
import type { Captured, Readers } from "../page/main.ts";
import { LOG_KEY, type Log } from "../page/log.ts";
import { blobOf, fitted, JPEG_QUALITY } from "../pictures.ts";
import { isWeb, patternOf } from "../sites.ts";
import { covered } from "./cover.ts";

const PROTECTED = "The browser keeps every extension from reading this page. Paste its text, or an image of it.";
const CHANGED = "The page changed while it was read. Try again.";
/** For a page to load, and then for its first requests to fail. */
const LOAD_LIMIT_MS = 30_000;
const SETTLE_MS = 1000;

/** The user can give it, with a gesture. */
export class NoAccess extends Error {
  constructor() {
    super("Dexly cannot read this tab until you click its icon in the toolbar, or press its shortcut.");
  }
}

type Reading = { attachment?: Omit<Attachment, "id" | "kind" | "image"> & { image?: ImageData }; isPartial?: boolean };

export async function read(kind: Capture, tab: chrome.tabs.Tab | undefined, frameId: number): Promise<Reading> {
  if (tab?.id === undefined) throw new Error(PROTECTED);
  const target = { tabId: tab.id, frameIds: [frameId] };
  try {
    await chrome.scripting.executeScript({ target, files: ["page.js"], injectImmediately: true });
  } catch (error) {
    if (frameId !== 0) throw new Error("That is in a frame of another site, which Dexly may not read. Paste it.");
    // We see a tab's address only once we have been given the tab.
    const lacksGesture =
      tab.url === undefined && /must request permission|Missing host permission/.test(messageOf(error));
    throw lacksGesture ? new NoAccess() : new Error(PROTECTED);
  }
  if (kind !== "screenshot" && kind !== "errors") return { attachment: await run(target, kind) };

  // These take several steps, and what one site gave must not pass for the next one's.
  const site = async () => URL.parse((await run(target, "place"))?.url ?? "")?.origin;
  const before = await site();
  const reading = kind === "errors" ? await errors(target) : { attachment: await screenshot(tab.id) };
  if (before !== (await site())) throw new Error(CHANGED);
  return reading;
}

async function errors(target: chrome.scripting.InjectionTarget): Promise<Reading> {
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

async function run(
  target: chrome.scripting.InjectionTarget,
  name: keyof Readers,
  lines: string[] = [],
): Promise<Captured | undefined> {
  // A browser does not pass on what a script throws.
  const func = async (reader: keyof Readers, input: string[]): Promise<{ captured?: Captured; error?: string }> => {
    try {
      return { captured: await (Reflect.get(globalThis, "dexlyReaders") as Readers)[reader](input) };
    } catch (error) {
      return { error: (error as Error).message };
    }
  };
  const [{ result }] = await chrome.scripting.executeScript({
    target,
    func,
    args: [name, lines],
    injectImmediately: true,
  });
  if (!result || result.error) throw new Error(result?.error ?? CHANGED);
  return result.captured ?? undefined;
}

export const stopPicking = (tabId: number): Promise<unknown> => run({ tabId }, "stopPicking").catch(() => {});

async function screenshot(tabId: number): Promise<Reading["attachment"]> {
  const { windowId } = await chrome.tabs.get(tabId);
  const before = await run({ tabId }, "screen");
  // A site's lasting permission is not enough for this.
  const picture = await chrome.tabs
    .captureVisibleTab(windowId, { format: "jpeg", quality: JPEG_QUALITY })
    .catch((error) => {
      throw /permission/i.test(messageOf(error)) ? new NoAccess() : error;
    });
  const after = await run({ tabId }, "screen");
  if (!(await chrome.tabs.get(tabId)).active) throw new Error("Another tab came to the front. Try again.");
  // A secret that has moved may have been anywhere in between.
  const areas = after?.secretAreas;
  if (!areas || JSON.stringify(areas) !== JSON.stringify(before?.secretAreas)) throw new Error(CHANGED);
  const image = await fitted(await covered(blobOf({ mimeType: "image/jpeg", data: picture.split(",")[1] }), areas));
  return { label: "Screenshot", url: after.url, image };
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

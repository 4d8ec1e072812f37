// Reads a tab, with the scripts in ../page.
import { type Capture, messageOf } from "../model.ts";
import { blobOf, fitted, JPEG_QUALITY } from "../pictures.ts";
import { isFirefox } from "../sites.ts";
import { LEFT, type PageBinding } from "./binding.ts";
import { covered } from "./cover.ts";
import { readErrors } from "./errors.ts";
import { readElement } from "./element.ts";
import { CHANGED, NoAccess, type Reading, run, type Target } from "./scripts.ts";

export const PROTECTED = isFirefox()
  ? "Firefox keeps every extension from reading PDFs and its own pages. Paste the text, or an image of it."
  : "The browser keeps every extension from reading this page. Paste its text, or an image of it.";
const TOO_SLOW = "The page did not answer in time. Close any dialog on it, or reload it, and try again.";
const OTHER_TAB = "Another tab came to the front. Try again.";
/** For all but the picker. A message that is sent meanwhile waits as long. */
const READ_LIMIT_MS = 60_000;

/** Gives nothing of any page but the one that was asked for. */
export async function read(kind: Capture, page: PageBinding): Promise<Reading> {
  const { promise: tooSlow, reject } = Promise.withResolvers<never>();
  const timer = kind === "element" ? undefined : setTimeout(reject, READ_LIMIT_MS, new Error(TOO_SLOW));
  return Promise.race([page.left, tooSlow, readChecked(kind, page)]).finally(() => clearTimeout(timer));
}

async function readChecked(kind: Capture, page: PageBinding): Promise<Reading> {
  await inject(page.target);
  await page.check();
  try {
    return await readKind(kind, page.target);
  } finally {
    // This also explains a failure better than the script that lost its page.
    await page.check().catch(() => Promise.reject(new Error(LEFT)));
  }
}

async function inject(target: PageBinding["target"]): Promise<void> {
  try {
    await chrome.scripting.executeScript({ target, files: ["page.js"], injectImmediately: true });
  } catch (error) {
    if (target.frameIds[0] !== 0)
      throw new Error("That is in a frame of another site, which Dexly may not read. Paste it.");
    // We see a tab's address only once we have been given the tab.
    const { url } = await chrome.tabs.get(target.tabId);
    const lacksGesture = url === undefined && /must request permission|Missing host permission/.test(messageOf(error));
    throw lacksGesture ? new NoAccess() : new Error(PROTECTED);
  }
}

async function readKind(kind: Capture, target: Target): Promise<Reading> {
  if (kind === "element") return readElement(target);
  if (kind === "errors") return readErrors(target);
  if (kind === "screenshot") return { attachment: await screenshot(target.tabId) };
  if (!(await run(target, "isPdf"))) return { attachment: await run(target, kind) };
  if (kind === "selection") throw new Error("A selection in a PDF cannot be read. Paste it, or attach the page.");
  await chrome.scripting.executeScript({ target, files: ["pdf.js"], injectImmediately: true });
  return { attachment: await run(target, "pdf") };
}

export const stopPicking = (tabId: number): Promise<unknown> => run({ tabId }, "stopPicking").catch(() => {});

/** The browser takes it of whichever tab is in front. */
async function pictureOf(tabId: number): Promise<string> {
  const switchedWindows = new Set<number>();
  const onActivated = ({ windowId }: { windowId: number }) => void switchedWindows.add(windowId);
  chrome.tabs.onActivated.addListener(onActivated);
  try {
    const { windowId, active } = await chrome.tabs.get(tabId);
    if (!active) throw new Error(OTHER_TAB);
    const picture = await chrome.tabs.captureVisibleTab(windowId, { format: "jpeg", quality: JPEG_QUALITY });
    if (!(await chrome.tabs.get(tabId)).active || switchedWindows.has(windowId)) throw new Error(OTHER_TAB);
    return picture;
  } catch (error) {
    // A site's lasting permission is not enough for this.
    throw /permission/i.test(messageOf(error)) ? new NoAccess() : error;
  } finally {
    chrome.tabs.onActivated.removeListener(onActivated);
  }
}

export async function screenshot(tabId: number): Promise<Reading["attachment"]> {
  const before = await run({ tabId }, "screen");
  const picture = await pictureOf(tabId);
  const after = await run({ tabId }, "screen");
  // A secret that has moved may have been anywhere in between.
  const areas = after?.secretAreas;
  if (!areas || JSON.stringify(areas) !== JSON.stringify(before?.secretAreas)) throw new Error(CHANGED);
  const image = await fitted(await covered(blobOf({ mimeType: "image/jpeg", data: picture.split(",")[1] }), areas));
  return { label: "Screenshot", url: after.url, image };
}

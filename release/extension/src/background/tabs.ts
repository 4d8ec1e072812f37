// Reads a tab, with the scripts in ../page.
import { type Capture, messageOf } from "../model.ts";
import { blobOf, fitted, JPEG_QUALITY } from "../pictures.ts";
import { covered } from "./cover.ts";
import { readErrors } from "./errors.ts";
import { readElement } from "./element.ts";
import { CHANGED, NoAccess, type Reading, run } from "./scripts.ts";

const PROTECTED = "The browser keeps every extension from reading this page. Paste its text, or an image of it.";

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
  if (kind === "element") return readElement(target);
  if (kind !== "screenshot" && kind !== "errors") return { attachment: await run(target, kind) };

  // These take several steps, and what one site gave must not pass for the next one's.
  const site = async () => URL.parse((await run(target, "place"))?.url ?? "")?.origin;
  const before = await site();
  const reading = kind === "errors" ? await readErrors(target) : { attachment: await screenshot(tab.id) };
  if (before !== (await site())) throw new Error(CHANGED);
  return reading;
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

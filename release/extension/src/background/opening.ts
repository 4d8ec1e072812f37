// Opens a window's panel: as the browser's side panel, or where there is none that works, in a window of its own.
// Opera has no `sidePanel`. In Arc its `open` succeeds, and may even load our page, but nothing is shown.
import { addressFor, ownerIn } from "../panel-address.ts";
import { activeTab, isFirefox } from "../sites.ts";
import { sleep } from "./waiting.ts";

/** How long a side panel may take to appear, and how long if the browser is still loading its page. */
const SHOW_LIMIT_MS = 2000;
const LOAD_LIMIT_MS = 15_000;
const POLL_MS = 100;
const SIZE = { width: 420, height: 720 };

export type SidePanel = { windowId: number; isShown: boolean };
/** `hasAppeared` stays true for a panel that the user closes again at once. */
type AwaitedPanel = { hasAppeared: boolean };

/** Those whose page is running. */
export const sidePanels = new Set<SidePanel>();
/** By the window that each serves. The browser lists a window's page only once that has loaded. */
const createdWindows = new Map<number, number>();
/** By window. */
const awaitedPanels = new Map<number, AwaitedPanel>();
/** Spares later clicks the wait. */
let showsNoSidePanel = false;

const hasShownSidePanel = (windowId: number): boolean =>
  [...sidePanels].some((panel) => panel.windowId === windowId && panel.isShown);

/**
 * Call it before anything is awaited, or the browser no longer counts it as the user's doing.
 * Resolves with the tab that the user means: in a panel's own window, that is the one in front in the window that it serves.
 */
export async function openPanel(tab: chrome.tabs.Tab): Promise<chrome.tabs.Tab> {
  if (isFirefox()) {
    void browser.sidebarAction.open();
    return tab;
  }
  const asking = askForSidePanel(tab.windowId);
  const own = [...(await panelWindows())].find(([, id]) => id === tab.windowId);
  if (own) return (await activeTab(own[0])) ?? tab;
  void ensurePanel(tab.windowId, asking);
  return tab;
}

/** A side panel that was only slow takes the place of the window. */
export async function noteShown(panel: SidePanel): Promise<void> {
  panel.isShown = true;
  showsNoSidePanel = false;
  const awaited = awaitedPanels.get(panel.windowId);
  if (awaited) awaited.hasAppeared = true;
  await closePanelWindow(panel.windowId);
}

export async function noteWindowClosed(windowId: number): Promise<void> {
  for (const [ownerId, id] of createdWindows) if (id === windowId) createdWindows.delete(ownerId);
  await closePanelWindow(windowId);
}

/** Resolves with whether the browser has agreed. */
async function askForSidePanel(windowId: number): Promise<boolean> {
  if (showsNoSidePanel || !chrome.sidePanel?.open) return false;
  return chrome.sidePanel.open({ windowId }).then(
    () => true,
    () => false,
  );
}

async function ensurePanel(windowId: number, asking: Promise<boolean>): Promise<void> {
  if (awaitedPanels.has(windowId)) return;
  const awaited = { hasAppeared: hasShownSidePanel(windowId) };
  awaitedPanels.set(windowId, awaited);
  try {
    const existing = (await panelWindows()).get(windowId);
    if (existing !== undefined) return void (await chrome.windows.update(existing, { focused: true }));
    if (await asking) {
      if (await sidePanelAppears(awaited)) return;
      showsNoSidePanel = true;
    }
    if (!hasShownSidePanel(windowId)) await createPanelWindow(windowId);
  } finally {
    awaitedPanels.delete(windowId);
  }
}

async function sidePanelAppears(awaited: AwaitedPanel): Promise<boolean> {
  const loadDeadline = Date.now() + LOAD_LIMIT_MS;
  let deadline = Date.now() + SHOW_LIMIT_MS;
  while (!awaited.hasAppeared && Date.now() < deadline) {
    if (await isSidePanelLoading()) deadline = Math.min(Date.now() + SHOW_LIMIT_MS, loadDeadline);
    await sleep(POLL_MS);
  }
  return awaited.hasAppeared;
}

/** Chrome does not say which window a side panel's page is in, so they are counted. */
async function isSidePanelLoading(): Promise<boolean> {
  const pages = await chrome.runtime.getContexts({});
  return pages.filter(({ contextType }) => contextType === "SIDE_PANEL").length > sidePanels.size;
}

/** Each panel window's id, by the window that it serves. They may be older than this background. */
async function panelWindows(): Promise<Map<number, number>> {
  const found = new Map<number, number>();
  if (isFirefox()) return found;
  for (const { documentUrl, windowId } of await chrome.runtime.getContexts({ contextTypes: ["TAB"] })) {
    const ownerId = ownerIn(documentUrl);
    if (ownerId === undefined) continue;
    // Our page may also have been opened among the user's tabs, and that window is not ours to close.
    const window = await chrome.windows.get(windowId).catch(() => undefined);
    if (window?.type === "popup") found.set(ownerId, windowId);
  }
  return new Map([...found, ...createdWindows]);
}

async function createPanelWindow(ownerId: number): Promise<void> {
  const { left = 0, top = 0, width = 0, height = SIZE.height } = await chrome.windows.get(ownerId);
  const options = { url: addressFor(ownerId), type: "popup", ...SIZE } as const;
  // At its owner's right edge. The browser refuses a place that is mostly off the screen.
  const created = await chrome.windows
    .create({ ...options, left: left + width - SIZE.width, top, height })
    .catch(() => chrome.windows.create(options));
  if (created?.id !== undefined) createdWindows.set(ownerId, created.id);
  if (hasShownSidePanel(ownerId)) await closePanelWindow(ownerId);
}

async function closePanelWindow(ownerId: number): Promise<void> {
  const id = (await panelWindows()).get(ownerId);
  // The user may have closed it meanwhile.
  if (id !== undefined) await chrome.windows.remove(id).catch(() => {});
}

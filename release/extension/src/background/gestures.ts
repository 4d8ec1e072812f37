// The icon, the shortcut and the context menu. Each opens the panel, and is what lets us read that one tab.
import type { Capture } from "../model.ts";
import type { App } from "./app.ts";
import { openPanel } from "./opening.ts";
import type { Tray } from "./tray.ts";

const MENU: [Capture, string, `${chrome.contextMenus.ContextType}`][] = [
  ["selection", "Ask about the selection", "selection"],
  ["page", "Ask about this page", "page"],
  ["element", "Pick an element", "page"],
  ["errors", "Attach console errors", "page"],
  ["screenshot", "Attach a screenshot", "page"],
];

export function listenForGestures(starting: Promise<App>): void {
  async function trayOf({ id = -1, windowId }: chrome.tabs.Tab): Promise<Tray> {
    const app = await starting;
    await app.openWindow(windowId);
    // The gesture may have given a shared tab back to us.
    void app.browser.tabUpdated(id, false);
    return app.trayOf(windowId);
  }
  chrome.runtime.onInstalled.addListener(async () => {
    await chrome.contextMenus.removeAll();
    for (const [id, title, context] of MENU) chrome.contextMenus.create({ id, title, contexts: [context] });
  });
  chrome.action.onClicked.addListener(async (clicked) => {
    const tab = await openPanel(clicked);
    await (await trayOf(tab)).takeUpWish(tab);
  });
  chrome.commands.onCommand.addListener(async (_name, focused) => {
    if (!focused) return;
    const at = Date.now();
    const tab = await openPanel(focused);
    const tray = await trayOf(tab);
    if (!(await tray.takeUpWish(tab))) await tray.capture("selectionOrPage", tab, { at });
  });
  chrome.contextMenus.onClicked.addListener(async ({ menuItemId, frameId }, clicked) => {
    if (!clicked) return;
    const asked = { at: Date.now(), frameId: menuItemId === "selection" ? frameId : 0 };
    const tab = await openPanel(clicked);
    await (await trayOf(tab)).capture(menuItemId as Capture, tab, asked);
  });
}

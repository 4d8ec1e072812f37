// The background owns every conversation, so that a turn goes on while no panel is open.
import { App } from "./app.ts";
import { listenForGestures } from "./gestures.ts";
import { noteWindowClosed } from "./opening.ts";
import { servePanels } from "./panels.ts";

// Listeners must be added at once, or the event that has woken the background is lost.
const app = App.restore();
servePanels(app);
listenForGestures(app);
chrome.windows.onRemoved.addListener(async (windowId) => (await app).closeWindow(windowId));
chrome.windows.onRemoved.addListener(noteWindowClosed);
chrome.tabs.onRemoved.addListener(async (tabId) => (await app).dispatch({ type: "tabClosed", tabId }));
chrome.tabs.onUpdated.addListener(async (tabId, { status }) =>
  (await app).browser.tabUpdated(tabId, status === "loading"),
);

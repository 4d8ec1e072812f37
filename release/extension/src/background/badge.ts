// Marks the toolbar's icon while something waits for the user, and on each tab that is shared.
import type { State } from "../core/state.ts";

let wasWaiting: boolean | undefined;
let markedTabs: number[] = [];
let markedShares: State["shares"] | undefined;

export function showBadge({ chats, shares, clients }: State): void {
  const isWaiting =
    Object.values(chats).some(({ questions }) => questions.length > 0) ||
    Object.values(clients).some(({ consent }) => consent === "asked") ||
    Object.values(shares).some(({ askedScript }) => askedScript !== undefined);
  if (isWaiting === wasWaiting && shares === markedShares) return;
  wasWaiting = isWaiting;
  markedShares = shares;
  void chrome.action.setBadgeText({ text: isWaiting ? "!" : "" });
  void chrome.action.setBadgeBackgroundColor({ color: "#c2410c" });
  void chrome.action.setTitle({ title: isWaiting ? "Dexly is waiting for your answer" : "" });

  const shared = isWaiting
    ? []
    : Object.values(shares)
        .filter(({ isSuspended }) => !isSuspended)
        .map(({ tabId }) => tabId);
  for (const tabId of markedTabs.filter((id) => !shared.includes(id))) markTab(tabId, false);
  for (const tabId of shared) markTab(tabId, true);
  markedTabs = shared;
}

/** The browser takes a tab's own mark off at each load. */
export function markAgain(tabId: number): void {
  if (markedTabs.includes(tabId)) markTab(tabId, true);
}

function markTab(tabId: number, isShared: boolean): void {
  // With null the tab has the icon's own badge again. It may have been closed.
  chrome.action.setBadgeText({ tabId, text: isShared ? "ON" : (null as unknown as undefined) }).catch(() => {});
}

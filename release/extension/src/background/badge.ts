// Marks the toolbar's icon while a chat waits for the user.
import type { State } from "../core/state.ts";

let isShown: boolean | undefined;

export function showBadge({ chats }: State): void {
  const isWaiting = Object.values(chats).some(({ questions }) => questions.length > 0);
  if (isWaiting === isShown) return;
  isShown = isWaiting;
  void chrome.action.setBadgeText({ text: isWaiting ? "!" : "" });
  void chrome.action.setBadgeBackgroundColor({ color: "#c2410c" });
  void chrome.action.setTitle({ title: isWaiting ? "Dexly is waiting for your answer" : "" });
}

// What a panel may ask for.
import type { Commands } from "../model.ts";
import { activeSite, activeTab } from "../sites.ts";
import { resolveFolder } from "./agents.ts";
import type { App } from "./app.ts";
import { forgetSite } from "./tabs.ts";

export const commandsOf = (app: App): Commands => ({
  send: (text, how) => app.send(text, how),
  stop: () => app.chat.stop(),
  sendQueued: (id) => app.chat.sendQueued(id),
  removeQueued: (id) => app.chat.removeQueued(id),
  answer: (id, answer) => app.chat.answer(id, answer),
  choose: (optionId, value) => app.choose(optionId, value),
  remedy: (remedy) => app.chat.remedy(remedy),
  signIn: (methodId) => app.chat.signIn(methodId).then(() => app.checkAgents()),
  setAgent: (agentId) => app.start({ agentId }),
  async setMode(mode, windowId) {
    app.start({
      mode,
      folder: mode === "code" ? (app.folderOf(await activeSite(windowId)) ?? app.chat.record.setup.folder) : null,
    });
  },
  async setFolder(typed, windowId) {
    app.setFolder(typed === null ? null : await resolveFolder(typed), await activeSite(windowId));
  },
  async newChat(windowId) {
    const { mode, folder } = app.chat.record.setup;
    app.start({ folder: mode === "code" ? (app.folderOf(await activeSite(windowId)) ?? folder) : null });
  },
  openChat: (id) => app.open(id),
  deleteChat: (id) => app.delete(id),
  retryDeletions: () => app.deletions.carryOut(),
  dismissDeletionProblem: () => app.deletions.dismissProblem(),
  checkAgents: () => app.checkAgents(),
  setUpAgent: (action, agentId) => app.agents.setUp(action, agentId).then(() => app.checkAgents()),
  capture: async (kind, windowId) => app.tray.capture(kind, await activeTab(windowId)),
  watchErrors: async (windowId) => app.tray.watchErrors(await activeTab(windowId)),
  attachImage: (label, image) => app.tray.add({ kind: "image", label, image }),
  allowAttachment: (id) => app.tray.allow(id),
  removeAttachment: (id) => app.tray.remove(id),
  dismissHint: () => app.tray.dismissHint(),
  forgetSite,
  stayAwake() {},
});

// What a panel may ask for.
import type { ChatRecord } from "../core/state.ts";
import type { ChatEvent } from "../core/step.ts";
import type { Commands } from "../model.ts";
import { activeSite, activeTab, isWeb } from "../sites.ts";
import { readRecord } from "../storage/chats.ts";
import { resolveFolder, withHost } from "./agents.ts";
import type { App } from "./app.ts";
import { forgetSite } from "./errors.ts";
import { continueInCode, editSent } from "./branching.ts";
import { listOwnSessions } from "./own-sessions.ts";
import { undo, undoOffered } from "./review.ts";
import { NoAccess } from "./scripts.ts";

/** `chatId` is of the chat that was on the panel's screen. */
export function commandsOf(app: App, windowId: number, chatId: string): Commands {
  const inChat = (event: ChatEvent) => app.dispatch({ ...event, chatId });
  const place = async () => ({ windowId, site: await activeSite(windowId) });
  const showBranch = (make: (from: ChatRecord) => Promise<ChatRecord>) =>
    app.withRecord(chatId, async (from) => app.dispatch({ type: "chatBranched", windowId, record: await make(from) }));
  const tray = app.trayOf(windowId);
  async function movingDraft(change: () => void): Promise<void> {
    const captures = tray.capturesFor(chatId);
    if (captures) await captures;
    change();
    tray.followDraft(chatId);
  }
  return {
    setDraft: (text) => inChat({ type: "setDraft", text }),
    async send(text, how) {
      // A message that is sent meanwhile is meant to have them.
      const captures = tray.capturesFor(chatId);
      if (captures && !(await captures)) throw new Error("The message was not sent, since its attachment is missing.");
      // At the very first opening, a quick message comes before the agents are known.
      if (app.state.chats[chatId]?.record.setup.agentId === null) await app.checkAgents();
      inChat({ type: "send", text, how });
    },
    stop: () => inChat({ type: "stop" }),
    stopCommand: (itsChatId, id) => app.dispatch({ type: "stopCommand", chatId: itsChatId, id }),
    sendQueued: (id) => inChat({ type: "sendQueued", id }),
    editQueued: (id, draftText) => inChat({ type: "editQueued", id, draftText }),
    removeQueued: (id) => inChat({ type: "removeQueued", id }),
    undoRemoval: () => inChat({ type: "undoRemoval" }),
    answer: (questionId, answer) => inChat({ type: "answer", questionId, answer }),
    fillForm: (questionId, values) => inChat({ type: "fillForm", questionId, values }),
    openOptions: () => inChat({ type: "openOptions" }),
    choose: (optionId, value) => inChat({ type: "choose", optionId, value }),
    remedy: (remedy) => inChat({ type: "remedy", remedy }),
    signIn: (methodId) => app.runs.signIn(chatId, methodId).then(() => app.checkAgents()),
    setAgent: (agentId) => movingDraft(() => app.dispatch({ type: "setAgent", windowId, agentId })),
    async setMode(mode) {
      const where = await place();
      await movingDraft(() => app.dispatch({ type: "setMode", ...where, mode }));
    },
    async setFolder(typed) {
      const folder = typed === null ? null : await resolveFolder(typed);
      const where = await place();
      await movingDraft(() => app.dispatch({ type: "setFolder", ...where, folder }));
    },
    newChat: async () => app.dispatch({ type: "newChat", ...(await place()) }),
    openChat: (id) => app.withRecord(id, (record) => app.dispatch({ type: "openChat", windowId, record })),
    renameChat: (id, title) => app.withRecord(id, (record) => app.dispatch({ type: "renameChat", record, title })),
    async deleteChat(id) {
      // This refuses a chat of a newer format. One that is damaged can be deleted.
      await readRecord(id);
      app.dispatch({ type: "deleteChat", id });
    },
    undoDeletion: (id) => app.dispatch({ type: "undoDeletion", id }),
    finishDeletion: (id) => app.dispatch({ type: "deletionIsFinal", id }),
    retryDeletions: () => app.deletions.carryOut(),
    dismissDeletionProblem: () => app.deletions.dismissProblem(),
    retrySaving: () => app.saving.retry(),
    checkAgents: () => app.checkAgents(),
    setUpAgent: (action, agentId) => app.agents.setUp(action, agentId).then(() => app.checkAgents()),
    capture: (kind, tab, at) => tray.capture(kind, tab, { at, chatId }),
    watchErrors: async () => tray.watchErrors(await activeTab(windowId), chatId),
    attachImage: (label, image) => tray.add({ kind: "image", label, image }, chatId),
    allowAttachment: (id) => inChat({ type: "allowAttachment", id }),
    removeAttachment: (id) => inChat({ type: "removeAttachment", id }),
    dismissHint: () => tray.dismissHint(),
    forgetSite,
    async shareTab(level, clientId) {
      const { id: tabId, url, title = "" } = (await activeTab(windowId)) ?? {};
      if (tabId === undefined || url === undefined) throw new NoAccess();
      if (!isWeb(url)) throw new Error("Only a page of a web site can be shared.");
      const { origin } = new URL(url);
      app.dispatch({
        type: "shareTab",
        tabId,
        windowId,
        origin,
        title,
        level,
        forChat: chatId,
        forClient: clientId ?? undefined,
      });
    },
    stopSharing: (id) => app.dispatch({ type: "stopSharing", id }),
    answerActing: (id, isAllowed) => app.dispatch({ type: "answerActing", id, isAllowed }),
    answerScripts: (id, isAllowed) => app.dispatch({ type: "answerScripts", id, isAllowed }),
    answerClient: (id, isAllowed, shareId) =>
      app.dispatch({ type: "answerClient", id, isAllowed, shareId: shareId ?? undefined }),
    noteBorrowedSite: (pattern) => app.dispatch({ type: "siteBorrowed", pattern }),
    undo: (index, direction, path) => undo(app, chatId, index, direction, path ?? undefined),
    changeDiff: (snapshotId, path) =>
      withHost((companion) => companion.request("host/change-diff", { chatId, snapshotId, path })),
    editSent: (index) => showBranch((from) => editSent(app, from, index)),
    answerUndoOffer: async (isTaken) => (isTaken ? undoOffered(app, chatId) : inChat({ type: "answerUndoOffer" })),
    async continueInCode(typed) {
      const folder = await resolveFolder(typed);
      await showBranch((from) => continueInCode(app, from, folder));
      app.dispatch({ type: "setFolder", ...(await place()), folder });
    },
    answerCarriedSites: (isAllowed) => inChat({ type: "answerCarriedSites", isAllowed }),
    listOwnSessions: () => listOwnSessions(app, chatId),
    adoptSession: (session) => app.dispatch({ type: "adoptSession", windowId, session }),
    stayAwake() {},
  };
}

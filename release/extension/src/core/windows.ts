// Which chat each window has, and making, loading, renaming and deleting chats.
import type { AgentDescriptor } from "../../client/protocol.js";
import { hasAsk } from "../ask.ts";
import type { Attachment, Mode, OwnSession, Setup } from "../model.ts";
import { endAgent, endSignIn, goOn, leaveSession, noteEndedCommands, wake, warmUp } from "./agent.ts";
import { attachedSite, composingEvents, forgetRemoved, imagesOf, UNDO_MS } from "./composing.ts";
import type { Step } from "./effects.ts";
import { note } from "./entries.ts";
import { setStatus } from "./outbox.ts";
import { beginUndo } from "./review.ts";
import { endShares } from "./sharing.ts";
import { blankRecord, type Chat, type ChatRecord, isBlank, type Settings, type State } from "./state.ts";
import { cutOffTurn, endStoppedTurn } from "./turn.ts";

const RECENT_FOLDER_LIMIT = 8;
const SHOWN_LIMIT = 16;
const TITLE_LIMIT = 200;
const CUT_OFF = "This turn was cut off when the browser or Dexly closed.";

/** One that is signed in and has Ask, if there is any. In Ask a sign-in is a shorter way than another mode. */
function firstAgentFor(agents: AgentDescriptor[] | null, mode: Mode): string | null {
  const available = (agents ?? []).filter((agent) => agent.available);
  const ready = available.filter(({ authenticationStatus }) => authenticationStatus !== "required");
  const nextBest = mode === "ask" ? available.find(hasAsk) : undefined;
  return (ready.find(hasAsk) ?? nextBest ?? ready[0] ?? available[0])?.id ?? null;
}

function keep({ state }: Step, record: ChatRecord): Chat {
  state.chats[record.id] = {
    record,
    isSaved: true,
    isArchiving: false,
    filesAre: "free",
    agent: null,
    signInRun: null,
    questions: [],
    problem: null,
  };
  return state.chats[record.id];
}

/** `record` is as it was stored. What ran then has ended since. */
function load(step: Step, record: ChatRecord): Chat {
  if (step.state.chats[record.id]) return step.state.chats[record.id];
  const chat = keep(step, structuredClone(record));
  if (chat.record.review) chat.record.review.isLate = true;
  cutOffTurn(step, chat.record, { message: CUT_OFF });
  noteEndedCommands(chat.record);
  forgetRemoved(step, chat.record);
  setStatus(chat.record, "free", "held");
  setStatus(chat.record, "owed", "held");
  return chat;
}

function show(step: Step, windowId: number, chat: Chat): void {
  const { windows, settings } = step.state;
  const chatId = chat.record.id;
  windows[windowId] = { chatId, hasPanel: windows[windowId]?.hasPanel ?? false };
  const others = settings.shown.filter(
    (shown) => shown.windowId !== windowId && (shown.windowId in windows || shown.chatId !== chatId),
  );
  settings.shown = [{ windowId, chatId, folder: chat.record.setup.folder }, ...others].slice(0, SHOWN_LIMIT);
  settings.lastSetup = chat.record.setup;
  wakeIfNew(step, windowId);
}

/** A new chat's agent starts at once, so that the first message need not wait. An old chat is only read until the user types. */
function wakeIfNew(step: Step, windowId: number): void {
  const { chatId, hasPanel } = step.state.windows[windowId];
  const chat = step.state.chats[chatId];
  if (hasPanel && chat.record.updatedAt === 0) warmUp(step, chat);
}

function showNew(step: Step, windowId: number, setup: Setup): Chat {
  const agentId = setup.agentId ?? firstAgentFor(step.state.settings.agents, setup.mode);
  const chat = keep(step, blankRecord(step.newId(), { ...setup, agentId }));
  show(step, windowId, chat);
  return chat;
}

/** What is being written comes along: the user wants to send it there. */
function showWithDraft(step: Step, windowId: number, changes: Partial<Setup>): void {
  const { record: from } = chatIn(step.state, windowId);
  const { record: to } = showNew(step, windowId, { ...from.setup, ...changes });
  to.draft = from.draft;
  to.images = imagesOf(from.draft.attachments);
  from.draft = { text: "", attachments: [] };
  from.images = from.images.filter((id) => !to.images.includes(id));
}

export const chatIn = (state: State, windowId: number): Chat => state.chats[state.windows[windowId].chatId];

/**
 * The chat that a window which is new to us takes up: its own from before, or else the latest whose window is gone and that
 * is not of another site's project.
 */
export function chatToRestore(
  { settings, windows }: State,
  { windowId, site }: InWindow,
  openWindowIds: number[],
): string | undefined {
  const { history, siteFolders } = settings;
  const kept = settings.shown.filter(({ chatId }) => !history[chatId]?.deletedAt);
  const own = kept.find((shown) => shown.windowId === windowId);
  if (own) return own.chatId;

  const taken = Object.values(windows).map(({ chatId }) => chatId);
  const left = kept.filter((shown) => !openWindowIds.includes(shown.windowId) && !taken.includes(shown.chatId));
  const wanted = siteFolders[site ?? ""];
  const fitting = left.find(({ folder }) => folder === wanted) ?? left.find(({ folder }) => !wanted || folder === null);
  return fitting?.chatId;
}

/** At the start, for a stored chat. One that the history lacks could be neither opened nor deleted. */
export function isLeftHalfDone({ history }: Settings, id: string): boolean {
  const summary = history[id];
  if (!summary) return true;
  return !summary.deletedAt && ["waiting", "running", "commands"].includes(summary.activity ?? "");
}

/** `site` is the origin of the window's tab, if we may know it. */
type InWindow = { windowId: number; site?: string };

function siteFolder({ state }: Step, { windowId, site }: InWindow): string | undefined {
  const record = windowId in state.windows ? chatIn(state, windowId).record : undefined;
  return state.settings.siteFolders[site ?? (record && attachedSite(record)) ?? ""];
}

export const windowEvents = {
  /** `record` is that of `chatToRestore`. */
  windowOpened(step: Step, event: InWindow & { record?: ChatRecord }): void {
    if (event.windowId in step.state.windows) return;
    if (event.record) return show(step, event.windowId, load(step, event.record));
    // Another window's folder is for another project.
    const { agentId, mode } = step.state.settings.lastSetup;
    showNew(step, event.windowId, {
      agentId,
      mode,
      folder: mode === "code" ? (siteFolder(step, event) ?? null) : null,
    });
  },

  windowClosed({ state }: Step, { windowId }: { windowId: number }): void {
    delete state.windows[windowId];
  },

  panelToggled(step: Step, { windowId, isOpen }: { windowId: number; isOpen: boolean }): void {
    if (!(windowId in step.state.windows)) return;
    step.state.windows[windowId].hasPanel = isOpen;
    wakeIfNew(step, windowId);
  },

  agentsChecked(step: Step, { agents }: { agents: AgentDescriptor[] }): void {
    const { settings, windows } = step.state;
    if (JSON.stringify(agents) !== JSON.stringify(settings.agents)) settings.agents = agents;
    for (const windowId of Object.keys(windows).map(Number)) {
      const { record } = chatIn(step.state, windowId);
      const agentId = firstAgentFor(agents, record.setup.mode);
      if (record.setup.agentId !== null || agentId === null) continue;
      record.setup = { ...record.setup, agentId };
      settings.lastSetup = record.setup;
      wakeIfNew(step, windowId);
    }
  },

  newChat(step: Step, event: InWindow): void {
    const { record } = chatIn(step.state, event.windowId);
    const folder = record.setup.mode === "code" ? (siteFolder(step, event) ?? record.setup.folder) : null;
    showNew(step, event.windowId, { ...record.setup, folder });
  },

  setAgent(step: Step, { windowId, agentId }: { windowId: number; agentId: string }): void {
    showWithDraft(step, windowId, { agentId });
  },

  setMode(step: Step, event: InWindow & { mode: Mode }): void {
    const { setup } = chatIn(step.state, event.windowId).record;
    if (event.mode === setup.mode) return;
    const folder = event.mode === "code" ? (siteFolder(step, event) ?? setup.folder) : null;
    showWithDraft(step, event.windowId, { mode: event.mode, folder });
  },

  setFolder(step: Step, { windowId, site, folder }: InWindow & { folder: string | null }): void {
    const { settings } = step.state;
    const chat = chatIn(step.state, windowId);
    const { record } = chat;
    const origin = site ?? attachedSite(record);
    const gone = chat.problem?.remedies.includes("choose-folder") ? record.setup.folder : null;
    if (folder !== null) {
      settings.recentFolders = settings.recentFolders.filter((recent) => recent !== gone);
      settings.recentFolders = [...new Set([folder, ...settings.recentFolders])].slice(0, RECENT_FOLDER_LIMIT);
      // A folder that has moved takes its own sites along, whichever is beside the panel.
      const itsSites = Object.keys(settings.siteFolders).filter((other) => settings.siteFolders[other] === gone);
      for (const each of itsSites) settings.siteFolders[each] = folder;
      if (gone === null && origin && record.setup.mode === "code") settings.siteFolders[origin] = folder;
    }
    if (gone !== null) {
      // The only change of folder that a chat outlasts.
      record.setup = { ...record.setup, folder };
      // Any other session is bound to its folder.
      if (!record.isDexly || record.setup.mode === "ask") leaveSession(record);
      for (const shown of settings.shown) if (shown.chatId === record.id) shown.folder = folder;
      if (record.hasMessages) note(record, "info", `The chat goes on in ${folder ?? "no folder"}.`);
      goOn(step, chat);
    } else if (folder !== record.setup.folder) {
      showWithDraft(step, windowId, { folder });
    }
  },

  openChat(step: Step, { windowId, record }: { windowId: number; record: ChatRecord }): void {
    if (step.state.settings.history[record.id]?.deletedAt) throw new Error("That chat has been deleted.");
    show(step, windowId, load(step, record));
  },

  /** At the start, for a chat that was at work or that the history lacks. */
  chatRecovered(step: Step, { record }: { record: ChatRecord }): void {
    load(step, record);
  },

  /** For a capture whose chat has left memory meanwhile. */
  attachToStoredChat(step: Step, { record, attachment }: { record: ChatRecord; attachment: Attachment }): void {
    if (step.state.settings.history[record.id]?.deletedAt) throw new Error("That chat has been deleted.");
    composingEvents.attach(step, load(step, record), { attachment });
  },

  /** For a capture whose chat was blank, and so was erased when it was left. */
  attachToNewChat(step: Step, { setup, attachment }: { setup: Setup; attachment: Attachment }): void {
    composingEvents.attach(step, keep(step, blankRecord(step.newId(), setup)), { attachment });
  },

  /** `record` is a new one, whose pages are stored. */
  chatBranched(step: Step, { windowId, record }: { windowId: number; record: ChatRecord }): void {
    const chat = keep(step, record);
    show(step, windowId, chat);
    wake(step, chat);
  },

  adoptSession(step: Step, { windowId, session }: { windowId: number; session: OwnSession }): void {
    const { sessionId, title } = session;
    const blank = blankRecord(step.newId(), chatIn(step.state, windowId).record.setup);
    const record = {
      ...blank,
      sessionId,
      title: title.slice(0, TITLE_LIMIT),
      updatedAt: step.now,
      hasMessages: true,
      needsReplay: true,
    };
    windowEvents.chatBranched(step, { windowId, record });
  },

  undoBegan(step: Step, { record }: { record: ChatRecord }): void {
    beginUndo(load(step, record));
  },

  renameChat(step: Step, { record, title }: { record: ChatRecord; title: string }): void {
    if (title.trim() === "") throw new Error("A chat's name cannot be empty.");
    load(step, record).record.title = title.trim().slice(0, TITLE_LIMIT);
  },

  deleteChat(step: Step, { id }: { id: string }): void {
    const { chats, windows, settings } = step.state;
    const summary = settings.history[id];
    if (!summary || summary.deletedAt !== undefined) return;
    step.emit({ type: "wait", ms: UNDO_MS, event: { type: "deletionIsFinal", id, deletedAt: step.now } });
    summary.deletedAt = step.now;
    endShares(step, ({ chatId }) => chatId === id);
    const chat = chats[id];
    if (!chat) return;
    if (chat.record.turn) endStoppedTurn(step, chat.record);
    setStatus(chat.record, "free", "held");
    endSignIn(step, chat);
    endAgent(step, chat);
    for (const [windowId, { chatId }] of Object.entries(windows)) {
      if (chatId === id) showNew(step, Number(windowId), chat.record.setup);
    }
  },

  undoDeletion({ state }: Step, { id }: { id: string }): void {
    const summary = state.settings.history[id];
    if (!summary) throw new Error("That chat is gone.");
    delete summary.deletedAt;
  },

  /** With `deletedAt` only that deletion is meant, which may have been undone. */
  deletionIsFinal(step: Step, { id, deletedAt }: { id: string; deletedAt?: number }): void {
    const summary = step.state.settings.history[id];
    if (summary?.deletedAt && (deletedAt ?? summary.deletedAt) === summary.deletedAt) erase(step, id);
  },
};

function erase(step: Step, chatId: string): void {
  const { state, emit } = step;
  endShares(step, (share) => share.chatId === chatId);
  delete state.chats[chatId];
  delete state.settings.history[chatId];
  state.settings.shown = state.settings.shown.filter((shown) => shown.chatId !== chatId);
  emit({ type: "eraseChat", chatId });
}

/** For a chat that no window has. It leaves memory once it is on disk, and the disk too if it is blank. */
export function unloadIfUnneeded(step: Step, chat: Chat): void {
  const { record } = chat;
  if (chat.agent || chat.signInRun || record.removed || chat.filesAre !== "free") return;
  const isAwaited = step.state.settings.shown.some(({ chatId }) => chatId === record.id);
  if (isBlank(record) && !isAwaited) erase(step, record.id);
  // Its problem is not stored, and what it owes would be held.
  else if (chat.isSaved && !chat.isArchiving && !chat.problem) delete step.state.chats[record.id];
}

// What the background knows and the panel shows, and what the panel may ask of it.
import type * as acp from "../client/acp.d.ts";
import type { PermissionFacts } from "../client/extensions.d.ts";
import type { AgentDescriptor, TurnChanges } from "../client/protocol.js";

export type Mode = "ask" | "code";
export type Setup = { agentId: string | null; mode: Mode; folder: string | null };

export type Capture = "page" | "selection" | "element" | "errors" | "screenshot";
/** `data` is base64. */
export type ImageData = { mimeType: string; data: string };
/** Its data is a file of its own, which is read when it is needed. */
export type Image = { mimeType: string; id: string };
export type Attachment = {
  id: string;
  kind: Capture | "image";
  label: string;
  /** Of the page that it is from. A pasted image has none. */
  url?: string;
  text?: string;
  image?: Image;
  isCut?: boolean;
  /** The user has agreed to give it to an agent that can act. */
  isAllowed?: boolean;
};
export type Message = { id: string; text: string; attachments: Attachment[] };

export type UserEntry = Message & {
  type: "user";
  isSteering?: boolean;
  /** It has been given to the agent, which is not known to have taken it in yet. */
  isPending?: boolean;
};
/** `merged` and `left` are from the last Undo or Redo. */
export type ChangesEntry = {
  type: "changes";
  snapshotId: string;
  changes: TurnChanges;
  /** Another chat had a turn in the folder at the same time. */
  overlaps: boolean;
  /** The files that another chat or the user is known to have changed meanwhile. */
  sharedPaths: string[];
  /** The browser closed during the turn, and the folder was compared at its next start. */
  isLate: boolean;
  merged?: string[];
  left?: { path: string; reason: string }[];
};
export type FileDiff = { patch?: string; note?: string };
/** One of an agent's that no chat has. */
export type OwnSession = { sessionId: string; title: string; updatedAt: number };

export type Entry =
  | ChangesEntry
  | UserEntry
  // The place of a message that was given back.
  | { type: "gap" }
  | { type: "agent" | "thought"; text: string; messageId?: string }
  | { type: "image"; image: Image }
  | { type: "tool"; call: acp.ToolCall; output: string; isDeclined?: boolean }
  | ({ type: "step" } & BrowserStep)
  | { type: "plan"; steps: acp.PlanEntry[] }
  | { type: "notice"; severity: string; title: string; description?: string | null };

/** Some of a chat's entries, by their index. */
export type Entries = Record<number, Entry>;

/** What is typed and chosen in a form so far, by field. */
export type FormValues = Record<string, string[]>;
export type Question = { id: string } & (
  | { type: "permission"; call: acp.ToolCall; options: acp.PermissionOption[]; facts?: PermissionFacts }
  | { type: "form"; message: string; schema: acp.ElicitationSchema; values?: FormValues }
  | { type: "link"; message: string; url: string }
);
export type Answer = acp.RequestPermissionResponse | acp.CreateElicitationResponse;
/** An agent's request as a question, and the way from the user's answer to that request's result. */
export type Asking = { question: Question; replyTo(answer: Answer): object };

export type Choice = { value: string; name: string; description?: string | null; group?: string };
export type Option = { id: string; name: string; category?: string | null; value: string; choices: Choice[] };

export type Remedy =
  "reconnect" | "resend" | "start-over" | "use-model" | "retry-mode" | "give-up-mode" | "choose-folder";
export type SignIn = {
  id: string;
  name: string;
  description?: string | null;
  /** `authenticate` can finish it. */
  isRunByAgent: boolean;
  /** What to run. Of an agent that the user has added, we know only the arguments. */
  terminal?: { command?: string; args?: string };
};
export type Problem = {
  message: string;
  detail?: string;
  remedies: Remedy[];
  signIns?: SignIn[];
  /** The index of the entry that keeps it in the chat, once it has been dealt with. */
  entry?: number;
};

/** The message that is being written. */
export type Draft = { text: string; attachments: Attachment[] };
/** A command that an agent has started, and that still runs. */
export type RunningCommand = { id: string; command: string };

export type ChatView = {
  id: string;
  setup: Setup;
  phase: "closed" | "opening" | "ready" | "running" | "stopping";
  hasMessages: boolean;
  /** It is blank, and gets a session once the user types or asks for the options. */
  awaitsUser: boolean;
  problem: Problem | null;
  options: Option[];
  commands: acp.AvailableCommand[];
  questions: Question[];
  /** The messages that the model does not have. */
  queue: (Message & { isNotSent: boolean })[];
  canSteer: boolean;
  sessionId: string | null;
  /** Of the model's context, in tokens. */
  usage: { used: number; size: number } | null;
  /** The sites whose pages have come along from Ask, until the user has said whether the agent gets them. */
  carriedSites: string[];
  /** How many turns with changes followed the message that is being edited. */
  laterTurns: number;
  /** The name of a queued message or an attachment that has just been removed, and can be brought back. */
  removed: string | null;
};
export type Summary = {
  id: string;
  title: string;
  setup: Setup;
  updatedAt: number;
  /** What most needs the user, if anything does. */
  activity?: "waiting" | "running" | "failed" | "commands" | "unsent" | "draft";
  /** It is gone unless that is undone soon. */
  deletedAt?: number;
  sessionIds?: string[];
  hasUndone?: boolean;
};

export type ShareLevel = "look" | "act";
export type BrowserStep = { text: string; hasFailed: boolean };
/** One tab, at one origin, for one chat or one client. With neither, its client has ended. */
export type Share = {
  id: string;
  tabId: number;
  windowId: number;
  origin: string;
  title: string;
  chatId?: string;
  clientId?: string;
  level: ShareLevel;
  /** Its chat only looks, whatever the level. */
  isForAsk: boolean;
  /** The user chose to let it act on a site that is not local, and has still to agree for that site. */
  asksToAct: boolean;
  isSuspended: boolean;
  evaluate?: "given" | "refused";
  /** The script that waits for the user's consent. */
  askedScript?: string;
  /** A client's last ones. A chat has its own among its entries. */
  steps: BrowserStep[];
};
/** A `dexly browser` that no chat has started. It says its own name. */
export type Client = { id: string; name: string; folder?: string; consent: "asked" | "given" | "refused" };

export type Host = {
  /** Null until the host has first answered. */
  agents: AgentDescriptor[] | null;
  problem: string | null;
  /** The agents that are being installed or signed in to. */
  busy: string[];
};
/** What the last attempt to attach something has left to say. */
export type Hint = { type: "problem" | "access" | "picking" | "watch"; text: string };

export type State = {
  build: string;
  host: Host;
  chat: ChatView;
  draftText: string;
  attachments: Attachment[];
  /** Of all chats. */
  running: (RunningCommand & { chatId: string; chatTitle: string })[];
  /** The newest first. */
  history: Summary[];
  recentFolders: string[];
  shares: Share[];
  clients: Client[];
  hint: Hint | null;
  /** Why an agent still has its copy of a deleted chat. */
  deletionProblem: string | null;
  /** Why what is on the screen is not stored. */
  storageProblem: string | null;
};
/**
 * With `startsChat`, which is its id, they are the first that the panel gets of a chat. An entry that the panel has not been
 * sent is in the chat's stored pages.
 */
export type EntriesPatch = { startsChat?: string; count: number; changed: Entries };
/** The parts of the state that have changed, and the chat's entries that have. */
export type Patch = { state: Partial<State>; entries?: EntriesPatch };

/** Each is for the chat that was on the screen, unless it names one. */
export type Commands = {
  setDraft(text: string): void;
  send(text: string, how: "queue" | "steer"): Promise<void>;
  stop(): void;
  stopCommand(chatId: string, id: string): void;
  sendQueued(id: string): void;
  /** Takes its attachments back into the draft. `draftText` is the draft's, with the message's own. */
  editQueued(id: string, draftText: string): void;
  removeQueued(id: string): void;
  undoRemoval(): void;
  answer(questionId: string, answer: Answer): void;
  fillForm(questionId: string, values: FormValues): void;
  openOptions(): void;
  choose(optionId: string, value: string): void;
  remedy(remedy: Remedy): void;
  signIn(methodId: string): Promise<void>;
  setAgent(agentId: string): Promise<void>;
  setMode(mode: Mode): Promise<void>;
  setFolder(typed: string | null): Promise<void>;
  newChat(): Promise<void>;
  openChat(id: string): Promise<void>;
  renameChat(id: string, title: string): Promise<void>;
  deleteChat(id: string): Promise<void>;
  undoDeletion(id: string): void;
  /** Without waiting for the time in which it could be undone. */
  finishDeletion(id: string): void;
  retryDeletions(): Promise<void>;
  dismissDeletionProblem(): void;
  retrySaving(): void;
  checkAgents(): Promise<void>;
  setUpAgent(action: "host/install-agent" | "host/authenticate-agent", agentId: string): Promise<void>;
  /** `tab` is as it was at `askedAt`. */
  capture(kind: Capture, tab: chrome.tabs.Tab | undefined, askedAt: number): Promise<void>;
  watchErrors(): Promise<void>;
  attachImage(label: string, image: ImageData): void;
  allowAttachment(id: string): void;
  removeAttachment(id: string): void;
  dismissHint(): void;
  forgetSite(pattern: string): Promise<void>;
  /** With the chat, unless it names a client. */
  shareTab(level: ShareLevel, clientId: string | null): Promise<void>;
  stopSharing(id: string): void;
  answerActing(shareId: string, isAllowed: boolean): void;
  answerScripts(shareId: string, isAllowed: boolean): void;
  answerClient(id: string, isAllowed: boolean, shareId: string | null): void;
  noteBorrowedSite(pattern: string): void;
  /** `index` is that of a turn's changes. With no `path`, all of them. */
  undo(index: number, direction: "undo" | "redo", path: string | null): Promise<void>;
  changeDiff(snapshotId: string, path: string): Promise<FileDiff>;
  /** Opens a new chat that ends before the message at `index`, and has it as its draft. */
  editSent(index: number): Promise<void>;
  answerUndoOffer(isTaken: boolean): Promise<void>;
  continueInCode(typedFolder: string): Promise<void>;
  answerCarriedSites(isAllowed: boolean): void;
  listOwnSessions(): Promise<OwnSession[]>;
  adoptSession(session: OwnSession): void;
  stayAwake(): void;
};
/** `chatId` is missing until the panel has been told of a chat. */
export type Request = { id: number; chatId?: string; name: keyof Commands; args: unknown[] };
export type Reply = { id: number; value?: unknown; error?: string };

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

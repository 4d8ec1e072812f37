// All that the background knows of its chats and windows. Plain data, changed only by `step`.
import type * as acp from "../../client/acp.d.ts";
import type { AgentDescriptor } from "../../client/protocol.js";
import type {
  Attachment,
  Client,
  Draft,
  Entries,
  Message,
  Option,
  Problem,
  Question,
  RunningCommand,
  Setup,
  Share,
  Summary,
} from "../model.ts";
import type { ChosenModes } from "./modes.ts";

export const FORMAT = 2;

export type State = {
  settings: Settings;
  /** Those that a window has, that have an agent, or that are not stored yet. By id. */
  chats: Record<string, Chat>;
  /** By the browser's id. */
  windows: Record<number, { chatId: string; hasPanel: boolean }>;
  /** By id. Neither outlasts the browser. */
  shares: Record<string, Share>;
  clients: Record<string, Client>;
};

/** Stored. */
export type Settings = {
  format: typeof FORMAT;
  /** By id. */
  history: Record<string, Summary>;
  /** What each window showed last, the latest first. A window that opens takes up one that no other has. */
  shown: { windowId: number; chatId: string; folder: string | null }[];
  /** For the first chat of a new window. */
  lastSetup: Setup;
  recentFolders: string[];
  /** By origin. */
  siteFolders: Record<string, string>;
  /** The model and the effort that the user chose last. By agent, then by option. */
  preferences: Record<string, Record<string, string>>;
  /** What each agent offered last in each mode, to show in a chat whose agent does not run. */
  offers: Record<string, Option[]>;
  /** From the last health request, to show until the next has been answered. */
  agents: AgentDescriptor[] | null;
  /** The sites whose permission we have only for a share, and give back after it. */
  borrowedSites?: string[];
};

export type Chat = {
  record: ChatRecord;
  isSaved: boolean;
  isArchiving: boolean;
  /** No turn starts unless they are `free`. */
  filesAre: "free" | "being compared" | "being undone";
  agent: Agent | null;
  /** The id of a second agent, which runs only to sign in: a confined one cannot store a login. */
  signInRun: string | null;
  questions: Question[];
  /** Why the agent does not run, or cannot be set as chosen. That is tried anew after a restart, so it is not stored. */
  problem: Problem | null;
};

/** Stored, as one file, so that a message is never between two places. */
export type ChatRecord = {
  format: typeof FORMAT;
  id: string;
  setup: Setup;
  title: string;
  /** Of the last message, or the end of its turn. 0 before the first. */
  updatedAt: number;
  /** The agent's, from the first prompt on. */
  sessionId: string | null;
  /** Those that had a prompt and were left behind. */
  earlierSessionIds: string[];
  /** The agent has taken in a message, in this session or an earlier one. */
  hasMessages: boolean;
  /** The session is new, and has to be told the conversation so far. */
  needsRetelling: boolean;
  retelling: { hasImages: boolean; hasOnlyLocalPages: boolean };
  carriedSites: string[];
  /** The session was begun elsewhere, and its conversation is still to be read. */
  needsReplay: boolean;
  /** From the snapshot before a turn in Code, until its changes are listed. `othersFiles` are whole paths. */
  review: { snapshotId: string; overlaps: boolean; othersFiles: string[]; isLate: boolean } | null;
  /** By path, what the agent has still to be told. */
  undone: Record<string, "undo" | "redo">;
  /** What an Undo has replaced is kept only as long as the chat. */
  hasUndone: boolean;
  /** The cards of the turns that followed, in the chat that this one has branched from. */
  undoOffer: { chatId: string; indexes: number[] } | null;
  usage: { used: number; size: number } | null;
  modes: ChosenModes;
  /** The model, the effort and any other option that is no mode. By option. */
  options: Record<string, string>;
  /** By option, what its agent had last. That is shown while none runs. */
  lastValues: Record<string, string>;
  /** Its session is one of `dexly acp`, which can say what it has received, and can go on in another folder. */
  isDexly: boolean;
  draft: Draft;
  outbox: Outgoing[];
  removed: { id: string; message?: Outgoing; attachment?: Attachment } | null;
  turn: Turn | null;
  /** How the last turn has failed, until the user goes on. */
  failure: Failure | null;
  running: RunningCommand[];
  entryCount: number;
  /** The last entries, and those that may still change. The others are in the chat's pages. */
  recent: Entries;
  /** What the agent said as it first started. It repeats that at each start. */
  openingNotices: string[];
  /** The ids of all its images, to delete them with it. */
  images: string[];
};

/** A message that the model does not have. */
export type Outgoing = Message & {
  /**
   * `free` goes as soon as it can. `owed` was free when the agent failed to start, and goes once it has.
   * `held` was free at a stop or a failure, and `returned` was given back. Only the user lets those two go.
   */
  status: "free" | "owed" | "held" | "returned";
  /** It is to join the running turn. */
  steers?: boolean;
  /** The agent was lost before it said whether it has this. It is asked at its next start. */
  isInDoubt?: boolean;
};

export type Turn = {
  /** The prompt's. */
  messageId: string;
  text: string;
  hasImages: boolean;
  /** The model has said or done something since the last message with an image. */
  hasOutput: boolean;
  /** The model has said something since its last tool call. */
  hasAnswer?: boolean;
  /** When the user first asked to stop it. */
  stoppedAt?: number;
  /** The name of the narrower mode that it is being stopped for. */
  narrowedTo?: string;
  planIndex?: number;
};

/** `resend` is the id of the message that was given back, or else the text to say again. */
export type Failure = Problem & { resend: { id: string } | { text: string } };

/** What an agent has said of itself and its session. */
export type Abilities = {
  takesImages: boolean;
  canSteer: boolean;
  /** `dexly acp` tells how each message has ended, stores a session's mode, and ends what a narrower one forbids. */
  isDexly: boolean;
};

/** One process of an agent, with one session. */
export type Agent = {
  /** An event of any other run is about a process that is gone. */
  run: string;
  /** `null` while it starts. */
  session: (Abilities & { id: string }) | null;
  /** Its chat is blank, so it has been started and is not to open a session yet. */
  awaitsUser: boolean;
  options: Option[];
  commands: acp.AvailableCommand[];
  /** The ids of the options that the user has chosen and that it has not been told yet. */
  toTell: string[];
  /** The choice that it has not answered yet. */
  setting: { id: string; value: string; narrowsTurn: boolean } | null;
  /** By option: the value that it was asked for and has not taken, with its reason. */
  refusals: Record<string, { value: string; reason: string }>;
  /** By option, the modes in which it may have left a command running, or was told "allow always". */
  usedModes: Record<string, string[]>;
  /** In this turn the user has allowed what may change the mode, such as carrying out a plan. */
  hasAllowedSwitch: boolean;
  hasUserActed: boolean;
  /** Whether `record.running` is known to be all that it has left running. */
  commandsAre: "known" | "being listed" | "unknown";
  /** The id of the wait after which it is ended, if nothing happens. */
  idleWait: string | null;
};

export function blankRecord(id: string, setup: Setup): ChatRecord {
  return {
    format: FORMAT,
    id,
    setup,
    title: "",
    updatedAt: 0,
    sessionId: null,
    earlierSessionIds: [],
    hasMessages: false,
    needsRetelling: false,
    retelling: { hasImages: false, hasOnlyLocalPages: false },
    carriedSites: [],
    needsReplay: false,
    review: null,
    undone: {},
    hasUndone: false,
    undoOffer: null,
    usage: null,
    modes: {},
    options: {},
    lastValues: {},
    isDexly: false,
    draft: { text: "", attachments: [] },
    outbox: [],
    removed: null,
    turn: null,
    failure: null,
    running: [],
    entryCount: 0,
    recent: {},
    openingNotices: [],
    images: [],
  };
}

export function blankSettings(): Settings {
  return {
    format: FORMAT,
    history: {},
    shown: [],
    lastSetup: { agentId: null, mode: "ask", folder: null },
    recentFolders: [],
    siteFolders: {},
    preferences: {},
    offers: {},
    agents: null,
  };
}

export const stateOf = (settings: Settings): State => ({ settings, chats: {}, windows: {}, shares: {}, clients: {} });

export const hasDraft = ({ draft }: ChatRecord): boolean => draft.text.trim() !== "" || draft.attachments.length > 0;

/** Nothing of the user's would be lost with it. */
export const isBlank = (record: ChatRecord): boolean => record.updatedAt === 0 && !hasDraft(record) && !record.removed;

export const offerKey = ({ agentId, mode }: Setup): string => `${agentId}:${mode}`;

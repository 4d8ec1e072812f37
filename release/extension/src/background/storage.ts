// What outlasts the browser. IndexedDB, since a script in a page can read `chrome.storage`.
import { del, get, set } from "idb-keyval";
import type { AgentDescriptor } from "../../client/protocol.js";
import type { Attachment, Entry, Message, Setup, Summary } from "../model.ts";
import type { ChosenModes } from "./modes.ts";

export type ChatRecord = {
  format: 1;
  id: string;
  setup: Setup;
  /** The agent's, from the first prompt on. */
  sessionId: string | null;
  /** Those that had a prompt and were left behind. */
  earlierSessionIds?: string[];
  modes?: ChosenModes;
  title: string;
  updatedAt: number;
  entries: Entry[];
  queue: Message[];
  isInTurn: boolean;
};

export type Settings = {
  format: 1;
  /** With its modes, since a chat is stored only from its first message on. */
  current: { id: string; setup: Setup; modes?: ChosenModes } | null;
  history: Summary[];
  recentFolders: string[];
  /** By origin. */
  siteFolders: Record<string, string>;
  /** By agent, then by option. */
  preferences: Record<string, Record<string, string>>;
  /** From the last health request, to show until the next has been answered. */
  agents: AgentDescriptor[] | null;
};

/** An agent's copy of a deleted chat. */
export type Deletion = { agentId: string; sessionId: string };

export const loadSettings = async (): Promise<Settings> =>
  (await get("settings")) ?? {
    format: 1,
    current: null,
    history: [],
    recentFolders: [],
    siteFolders: {},
    preferences: {},
    agents: null,
  };
export const saveSettings = (settings: Settings): Promise<void> => set("settings", settings);

export const loadAttachments = async (): Promise<Attachment[]> => (await get("attachments")) ?? [];
export const saveAttachments = (attachments: Attachment[]): Promise<void> => set("attachments", attachments);

export const loadDeletions = async (): Promise<Deletion[]> => (await get("deletions")) ?? [];
export const saveDeletions = (deletions: Deletion[]): Promise<void> => set("deletions", deletions);

export const loadChat = (id: string): Promise<ChatRecord | undefined> => get(["chat", id]);
export const saveChat = (record: ChatRecord): Promise<void> => set(["chat", record.id], record);
export const deleteChat = (id: string): Promise<void> => del(["chat", id]);

export function blankChat(setup: Setup): ChatRecord {
  return {
    format: 1,
    id: crypto.randomUUID(),
    setup,
    sessionId: null,
    title: "",
    updatedAt: 0,
    entries: [],
    queue: [],
    isInTurn: false,
  };
}

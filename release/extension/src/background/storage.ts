// What outlasts the browser. Private files, since a script in a page can read `chrome.storage`.
import type { AgentDescriptor } from "../../client/protocol.js";
import type { Attachment, Entry, Message, Setup, Summary } from "../model.ts";
import { listNames, readText, removeText, writeText } from "../private-files.ts";
import type { ChosenModes } from "./modes.ts";

const CHAT_PREFIX = "chat-";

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

/** A file is empty or cut only after a crash or a loss of power. That must not keep the panel from starting. */
async function load<T>(name: string): Promise<T | undefined> {
  const text = await readText(name);
  if (text === undefined) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    console.warn(`The stored "${name}" is damaged, and is left out.`);
    return undefined;
  }
}

const save = (name: string, value: object): Promise<void> => writeText(name, JSON.stringify(value));

export async function loadSettings(): Promise<Settings> {
  const settings = (await load<Settings>("settings")) ?? {
    format: 1,
    current: null,
    history: [],
    recentFolders: [],
    siteFolders: {},
    preferences: {},
    agents: null,
  };
  // A chat that the history has lost could be neither opened nor deleted.
  const listed = new Set(settings.history.map(({ id }) => CHAT_PREFIX + id));
  for (const name of await listNames()) {
    if (!name.startsWith(CHAT_PREFIX) || listed.has(name)) continue;
    const record = await load<ChatRecord>(name);
    if (record) settings.history = historyWith(settings.history, record);
  }
  return settings;
}
export const saveSettings = (settings: Settings): Promise<void> => save("settings", settings);

export const loadAttachments = async (): Promise<Attachment[]> => (await load("attachments")) ?? [];
export const saveAttachments = (attachments: Attachment[]): Promise<void> => save("attachments", attachments);

export const loadDeletions = async (): Promise<Deletion[]> => (await load("deletions")) ?? [];
export const saveDeletions = (deletions: Deletion[]): Promise<void> => save("deletions", deletions);

export const loadChat = (id: string): Promise<ChatRecord | undefined> => load(CHAT_PREFIX + id);
export const saveChat = (record: ChatRecord): Promise<void> => save(CHAT_PREFIX + record.id, record);
export const deleteChat = (id: string): Promise<void> => removeText(CHAT_PREFIX + id);

/** The newest first. */
export function historyWith(history: Summary[], { id, title, setup, updatedAt }: ChatRecord): Summary[] {
  const others = history.filter((other) => other.id !== id);
  return [{ id, title, setup, updatedAt }, ...others].toSorted((a, b) => b.updatedAt - a.updatedAt);
}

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

// What outlasts the browser. Private files, since a script in a page can read `chrome.storage`.
//
// A chat is a small record, pages of its older entries, and a file for each image. A reply writes the record and the last
// page, however long the chat is. The background writes them all, and a panel reads the pages and the images itself.
import { type ChatRecord, FORMAT, type Settings } from "../core/state.ts";
import type { Entries, Entry } from "../model.ts";
import { listNames, readText, removeText, writeText } from "./files.ts";

export const PAGE_SIZE = 20;
export const SETTINGS = "settings";
export const DELETIONS = "deletions";
const RECORD_PREFIX = "chat-";

export const recordName = (chatId: string): string => RECORD_PREFIX + chatId;
export const pageName = (chatId: string, page: number): string => `page-${chatId}-${page}`;
export const imageName = (id: string): string => `image-${id}`;
export const pageOf = (index: number): number => Math.floor(index / PAGE_SIZE);

/** An agent's copy of a deleted chat, or the host's snapshots for it. */
export type Deletion = { agentId: string; sessionId: string } | { chatId: string };

export class NewerFormat extends Error {
  constructor(what: string) {
    super(`${what} by a newer Dexly. Nothing of it has been changed. Upgrade Dexly, then try again.`);
  }
}

/** A file is empty or cut only after a crash or a loss of power. That must not keep the panel from starting. */
export async function readJson<T>(name: string): Promise<T | undefined> {
  const text = await readText(name);
  if (text === undefined) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    console.warn(`The stored "${name}" is damaged, and is left out.`);
    return undefined;
  }
}

export const writeJson = (name: string, value: object): Promise<void> => writeText(name, JSON.stringify(value));

export async function readSettings(): Promise<Settings | undefined> {
  const settings = await readJson<Settings>(SETTINGS);
  if (settings && settings.format !== FORMAT) throw new NewerFormat("Your chats and settings were stored");
  return settings;
}

export async function readRecord(chatId: string): Promise<ChatRecord | undefined> {
  const record = await readJson<ChatRecord>(recordName(chatId));
  if (record && record.format !== FORMAT) throw new NewerFormat(`The chat "${record.title}" was stored`);
  return record;
}

export async function storedChatIds(): Promise<string[]> {
  const names = await listNames();
  return names.filter((name) => name.startsWith(RECORD_PREFIX)).map((name) => name.slice(RECORD_PREFIX.length));
}

export const readPage = async (chatId: string, page: number): Promise<Entries> =>
  (await readJson(pageName(chatId, page))) ?? {};

/** The stored entries from `first` up to `end`, and the others on their pages. The record's recent ones are newer. */
export async function readEntries(chatId: string, first: number, end: number): Promise<Entries> {
  const count = end > first ? pageOf(end - 1) - pageOf(first) + 1 : 0;
  const pages = await Promise.all(Array.from({ length: count }, (_, step) => readPage(chatId, pageOf(first) + step)));
  return Object.assign({}, ...pages);
}

export async function entryAt(record: ChatRecord, index: number): Promise<Entry | undefined> {
  return record.recent[index] ?? (await readPage(record.id, pageOf(index)))[index];
}

export async function addToPages(chatId: string, entries: Entries): Promise<void> {
  for (const [page, added] of Map.groupBy(Object.entries(entries), ([index]) => pageOf(Number(index)))) {
    await writeJson(pageName(chatId, page), { ...(await readPage(chatId, page)), ...Object.fromEntries(added) });
  }
}

/** As base64. */
export const readImage = (id: string): Promise<string | undefined> => readText(imageName(id));

/** The record goes last, so that a removal that is cut off can go on. */
export async function removeChat(chatId: string, images: string[]): Promise<void> {
  const pages = (await listNames()).filter((name) => name.startsWith(`page-${chatId}-`));
  await Promise.all([...pages, ...images.map(imageName)].map(removeText));
  await removeText(recordName(chatId));
}

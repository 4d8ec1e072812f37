// Moves what release 2.1.0 stored in IndexedDB, as format 1, into private files.
//
// A value leaves the database only once its files are written, and writing them again gives the same. So a move that is
// cut off goes on at the next start.
import { createStore, del, get, keys, promisifyRequest, type UseStore } from "idb-keyval";
import { isOpenCall } from "../core/entries.ts";
import { blankRecord, blankSettings, type ChatRecord, type Settings } from "../core/state.ts";
import type { Attachment, Entry, ImageData, Setup, Summary } from "../model.ts";
import {
  addToPages,
  imageName,
  NewerFormat,
  readRecord,
  readSettings,
  recordName,
  SETTINGS,
  writeJson,
} from "./chats.ts";
import { writeText } from "./files.ts";
import { type KeepImage, takeImagesOut } from "./images.ts";

const DATABASE = "keyval-store";
const STORE = "keyval";

type OldAttachment = Omit<Attachment, "image"> & { image?: ImageData };
type OldMessage = { id: string; text: string; attachments: OldAttachment[] };
type OldEntry =
  | Exclude<Entry, { type: "user" | "image" }>
  | (OldMessage & { type: "user"; isSteering?: boolean })
  | { type: "image"; image: ImageData };
type OldChat = Pick<ChatRecord, "id" | "setup" | "sessionId" | "title" | "updatedAt"> & {
  format: number;
  entries: OldEntry[];
  queue: OldMessage[];
  isInTurn: boolean;
};
type OldSettings = Pick<Settings, "recentFolders" | "siteFolders" | "preferences" | "agents"> & {
  format: number;
  current: { id: string; setup: Setup } | null;
  history: Summary[];
};

export async function moveOutOfIndexedDb(): Promise<void> {
  const databases = await indexedDB.databases();
  if (!databases.some(({ name }) => name === DATABASE)) return;
  const store = createStore(DATABASE, STORE);
  const settings = await get<OldSettings>("settings", store);
  if (settings && settings.format !== 1) throw new NewerFormat("Your chats and settings were stored");
  // A chat's key is ["chat", id].
  for (const key of (await keys(store)).filter(Array.isArray)) {
    const chat = await get<OldChat>(key, store);
    if (chat?.format !== 1) continue;
    await moveChat(chat);
    await del(key, store);
  }
  await moveSettings(store, settings);
  if ((await keys(store)).length > 0) return;
  await store("readonly", ({ transaction }) => transaction.db.close());
  await promisifyRequest(indexedDB.deleteDatabase(DATABASE));
}

/** Runs `convert`, and writes the images that it takes out. Their ids start with `prefix`. */
async function withImages<T>(record: ChatRecord, prefix: string, convert: (keep: KeepImage) => T): Promise<T> {
  const images = new Map<string, string>();
  const converted = convert((data) => {
    const id = `${record.id}-${prefix}-${images.size}`;
    images.set(id, data);
    return id;
  });
  for (const [id, data] of images) await writeText(imageName(id), data);
  record.images = [...new Set([...record.images, ...images.keys()])];
  return converted;
}

function attachmentsOf(attachments: OldAttachment[], keep: KeepImage): Attachment[] {
  return attachments.map(({ image, ...rest }) =>
    image ? { ...rest, image: { mimeType: image.mimeType, id: keep(image.data) } } : rest,
  );
}

function entryOf(entry: OldEntry, keep: KeepImage): Entry {
  if (entry.type === "user") return { ...entry, attachments: attachmentsOf(entry.attachments, keep) };
  if (entry.type === "image")
    return { type: "image", image: { mimeType: entry.image.mimeType, id: keep(entry.image.data) } };
  if (entry.type === "tool") takeImagesOut(entry.call, keep);
  return entry;
}

async function moveChat(old: OldChat): Promise<void> {
  const { id, setup, sessionId, title, updatedAt } = old;
  const record: ChatRecord = {
    ...blankRecord(id, setup),
    sessionId,
    title,
    updatedAt,
    isDexly: setup.agentId === "codex-acp",
  };
  const entries = await withImages(record, "log", (keep) => old.entries.map((entry) => entryOf(entry, keep)));
  record.outbox = await withImages(record, "queue", (keep) =>
    old.queue.map((message) => ({
      ...message,
      attachments: attachmentsOf(message.attachments, keep),
      status: "held" as const,
    })),
  );
  record.entryCount = entries.length;
  record.hasMessages = entries.some(({ type }) => type === "user");
  for (const [index, entry] of entries.entries()) {
    const isBeforeFirstMessage = index === record.openingNotices.length;
    if (entry.type === "notice" && isBeforeFirstMessage)
      record.openingNotices.push(`${entry.title}\n${entry.description ?? ""}`);
    // Loading the chat ends these.
    if (isOpenCall(entry)) record.recent[index] = entry;
  }
  const prompt = entries.findLast((entry) => entry.type === "user" && !entry.isSteering);
  if (old.isInTurn && prompt?.type === "user")
    record.turn = { messageId: prompt.id, text: prompt.text, hasImages: false, hasOutput: true };
  await addToPages(id, { ...entries });
  await writeJson(recordName(id), record);
}

/** The attachments that were not sent yet become the draft of the chat that was shown. */
async function moveSettings(store: UseStore, old: OldSettings | undefined): Promise<void> {
  const settings = (await readSettings()) ?? settingsOf(old);
  const attachments = (await get<OldAttachment[]>("attachments", store)) ?? [];
  const { id, setup } = old?.current ?? { id: "moved-draft", setup: settings.lastSetup };
  const record = (await readRecord(id)) ?? blankRecord(id, setup);
  if (attachments.length > 0) {
    record.draft.attachments = await withImages(record, "draft", (keep) => attachmentsOf(attachments, keep));
  }
  if (old?.current || attachments.length > 0) {
    await writeJson(recordName(id), record);
    // No window has this id, so the first one takes the chat up.
    if (settings.shown.length === 0) settings.shown = [{ windowId: -1, chatId: id, folder: setup.folder }];
  }
  await writeJson(SETTINGS, settings);
  await del("attachments", store);
  await del("settings", store);
}

function settingsOf(old: OldSettings | undefined): Settings {
  if (!old) return blankSettings();
  const { recentFolders, siteFolders, preferences, agents, current } = old;
  const history = Object.fromEntries(
    old.history.map(({ id, title, setup, updatedAt }) => [id, { id, title, setup, updatedAt }]),
  );
  const blank = blankSettings();
  return {
    ...blank,
    history,
    recentFolders,
    siteFolders,
    preferences,
    agents,
    lastSetup: current?.setup ?? blank.lastSetup,
  };
}

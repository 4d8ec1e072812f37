// A new chat that begins with the conversation of another, which stays as it is.
import { isOpenCall } from "../core/entries.ts";
import { blankRecord, type ChatRecord } from "../core/state.ts";
import { abandonCalls, storedImageOf } from "../core/transcript.ts";
import type { Entries, Entry, Setup } from "../model.ts";
import { isLocal } from "../sites.ts";
import { addToPages, entryAt, imageName, PAGE_SIZE, pageOf, readPage } from "../storage/chats.ts";
import { writeText } from "../storage/files.ts";
import type { App } from "./app.ts";

function imagesIn(entry: Entry): string[] {
  if (entry.type === "user") return entry.attachments.flatMap(({ image }) => image?.id ?? []);
  if (entry.type === "image") return [entry.image.id];
  const blocks = entry.type === "tool" ? (entry.call.content ?? []) : [];
  return blocks.flatMap((part) =>
    part.type === "content" && part.content.type === "image" ? storedImageOf(part.content).id : [],
  );
}

/** With images of its own, since each chat's are deleted with it. */
async function copyOf<T extends Entry>(app: App, entry: T, to: ChatRecord): Promise<T> {
  let text = JSON.stringify(entry);
  for (const id of imagesIn(entry).filter(Boolean)) {
    const newId = crypto.randomUUID();
    const data = await app.saving.imageData(id);
    if (data !== undefined) await writeText(imageName(newId), data);
    to.images.push(newId);
    text = text.replaceAll(id, newId);
  }
  return JSON.parse(text);
}

/** One page is in memory at a time. */
async function* entriesOf(record: ChatRecord): AsyncGenerator<[number, Entry][]> {
  for (let page = 0; page <= pageOf(record.entryCount - 1); page++) {
    const stored: Entries = { ...(await readPage(record.id, page)), ...record.recent };
    const indexes = Array.from({ length: PAGE_SIZE }, (_, step) => page * PAGE_SIZE + step);
    yield indexes
      .filter((index) => index < record.entryCount)
      .map((index) => [index, stored[index] ?? { type: "gap" }]);
  }
}

/** Of the entries before `end`. */
async function branch(app: App, from: ChatRecord, end: number, setup: Setup): Promise<ChatRecord> {
  const to: ChatRecord = {
    ...blankRecord(crypto.randomUUID(), setup),
    title: from.title,
    entryCount: end,
    updatedAt: Date.now(),
  };
  const sites = new Set<string>();
  const laterTurns: number[] = [];
  for await (const entries of entriesOf(from)) {
    const copies: Entries = {};
    for (const [index, entry] of entries) {
      const canBeUndone = entry.type === "changes" && entry.changes.undoneCount < entry.changes.fileCount;
      if (index >= end && canBeUndone) laterTurns.push(index);
      if (index >= end) continue;
      // A turn is undone in the chat that it was made in.
      copies[index] = entry.type === "changes" ? { type: "gap" } : await copyOf(app, entry, to);
      for (const file of entry.type === "changes" ? entry.changes.files : [])
        if (file.isUndone) to.undone[file.path] = "undo";
      if (isOpenCall(entry)) to.recent[index] = copies[index];
      if (entry.type !== "user") continue;
      to.hasMessages = true;
      for (const { url } of entry.attachments) if (url && !isLocal(url)) sites.add(URL.parse(url)?.host || "a file");
    }
    await addToPages(to.id, copies);
  }
  // Their end will be reported in the other chat.
  abandonCalls(to);
  to.openingNotices = [...from.openingNotices];
  to.options = { ...from.options };
  to.needsRetelling = to.hasMessages;
  to.retelling = { ...from.retelling, hasImages: true };
  to.carriedSites = from.setup.mode === "ask" && setup.mode === "code" ? [...sites] : from.carriedSites;
  to.undoOffer = laterTurns.length > 0 ? { chatId: from.id, indexes: laterTurns } : null;
  return to;
}

export async function continueInCode(app: App, from: ChatRecord, folder: string): Promise<ChatRecord> {
  if (from.turn) throw new Error("Stop the turn first, or wait for its end.");
  return branch(app, from, from.entryCount, { ...from.setup, mode: "code", folder });
}

/** The message at `index` becomes the draft of a chat that ends before it. */
export async function editSent(app: App, from: ChatRecord, index: number): Promise<ChatRecord> {
  if (from.turn || from.review) throw new Error("Stop the turn first, or wait for its end.");
  const entry = await entryAt(from, index);
  if (entry?.type !== "user") throw new Error("That message is no longer stored.");
  const to = await branch(app, from, index, from.setup);
  const { text, attachments } = await copyOf(app, entry, to);
  to.draft = { text, attachments };
  // They are new to its agent, which has no stored mode for a session that begins here.
  to.modes = Object.fromEntries(Object.entries(from.modes).map(([id, mode]) => [id, { ...mode, isNew: true }]));
  return to;
}

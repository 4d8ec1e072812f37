// Writes what the core has changed. What cannot be written stays in memory, is said, and is tried again.
import type { Effect } from "../core/effects.ts";
import type { ChatRecord } from "../core/state.ts";
import { type Entries, messageOf } from "../model.ts";
import * as chats from "../storage/chats.ts";
import { removeText, writeText } from "../storage/files.ts";
import type { App } from "./app.ts";
import { changed, flush } from "./changes.ts";

/** Between two writes of a chat while its agent streams. */
const STREAM_MS = 500;
const RETRY_MS = 5000;

type Job = () => Promise<void>;
export type StorageEffect = Extract<
  Effect,
  { type: "saveChat" | "saveSettings" | "archive" | "removeImages" | "eraseChat" }
>;

export class Saving {
  problem: string | null = null;
  /** In their order, so that a page is on disk before the record that no longer has its entries. By file. */
  readonly #jobs = new Map<string, Job>();
  /** By id, the base64 of the images that are not on disk yet. */
  readonly #images = new Map<string, string>();
  #isWorking = false;
  #timer?: number;

  constructor(private readonly app: App) {}

  carryOut(effect: StorageEffect): void {
    switch (effect.type) {
      case "saveChat":
        return this.#add(chats.recordName(effect.record.id), () => this.#saveChat(effect.record), effect.isUrgent);
      case "saveSettings":
        return this.#add(chats.SETTINGS, () => chats.writeJson(chats.SETTINGS, effect.settings));
      case "archive":
        return this.#add(`pages of ${effect.chatId}`, () => this.#archive(effect.chatId, effect.entries));
      case "removeImages":
        for (const id of effect.ids) this.#add(chats.imageName(id), () => this.#removeImage(id));
        return;
      case "eraseChat":
        return this.#add(`the end of ${effect.chatId}`, () => this.#erase(effect.chatId));
    }
  }

  /** Returns its id. */
  keepImage(data: string): string {
    const id = crypto.randomUUID();
    this.#images.set(id, data);
    this.#add(chats.imageName(id), async () => {
      await writeText(chats.imageName(id), data);
      this.#images.delete(id);
    });
    return id;
  }

  async imageData(id: string): Promise<string | undefined> {
    return this.#images.get(id) ?? chats.readImage(id);
  }

  /** Once the chat is on disk as it is now, or that has failed. */
  async saved(chatId: string): Promise<void> {
    // Its own write, which the core has asked for in the same step, may wait behind an image's.
    const record = this.app.state.chats[chatId]?.record;
    if (record) await chats.writeJson(chats.recordName(chatId), record).catch(() => {});
  }

  retry(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    void this.#work();
  }

  /** A later job for the same file takes the place of one that waits. */
  #add(file: string, job: Job, isUrgent = true): void {
    this.#jobs.set(file, job);
    if (isUrgent && this.problem === null) this.retry();
    else this.#timer ??= setTimeout(() => this.retry(), this.problem === null ? STREAM_MS : RETRY_MS);
  }

  async #work(): Promise<void> {
    if (this.#isWorking) return;
    this.#isWorking = true;
    let failure: unknown;
    // One that fails must not hold up a deletion, which may make the room for it.
    for (const file of Array.from(this.#jobs.keys())) {
      const latest = this.#jobs.get(file);
      if (!latest) continue;
      try {
        await latest();
        if (this.#jobs.get(file) === latest) this.#jobs.delete(file);
      } catch (error) {
        failure ??= error;
      }
    }
    this.#isWorking = false;
    this.#report(failure);
    if (this.#jobs.size === 0) return;
    // With no timer, an urgent job has come meanwhile.
    if (failure === undefined && this.#timer === undefined) this.retry();
    else this.#timer ??= setTimeout(() => this.retry(), RETRY_MS);
  }

  #report(failure: unknown): void {
    const advice = "Nothing is lost while the browser stays open. Make room on the disk, or delete a chat.";
    const problem =
      failure === undefined
        ? null
        : `Dexly cannot save your chats: ${messageOf(failure).replace(/\.$/, "")}. ${advice}`;
    if (problem !== this.problem) changed();
    this.problem = problem;
  }

  async #saveChat(asked: ChatRecord): Promise<void> {
    // An older one must not follow what `saved` has written.
    const record = this.app.state.chats[asked.id]?.record ?? asked;
    await chats.writeJson(chats.recordName(record.id), record);
    if (this.app.state.chats[record.id]?.record === record) this.app.dispatch({ type: "saved", chatId: record.id });
  }

  async #archive(chatId: string, entries: Entries): Promise<void> {
    await chats.addToPages(chatId, entries);
    // A panel must have the last form of each entry before the record lets go of it.
    flush();
    this.app.dispatch({ type: "archived", chatId, entries });
  }

  async #removeImage(id: string): Promise<void> {
    this.#images.delete(id);
    await removeText(chats.imageName(id));
  }

  async #erase(chatId: string): Promise<void> {
    this.#jobs.delete(chats.recordName(chatId));
    this.#jobs.delete(`pages of ${chatId}`);
    const record = await chats.readRecord(chatId);
    // First, since only the record knows its sessions.
    if (record) await this.app.deletions.add(record);
    if (record?.setup.mode === "code" && record.updatedAt > 0) await this.app.deletions.addChanges(chatId);
    await chats.removeChat(chatId, record?.images ?? []);
    void this.app.deletions.carryOut();
  }
}

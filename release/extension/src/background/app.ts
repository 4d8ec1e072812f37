// The chats that are open, the one that is shown, and what the user has chosen before.
import { askWordsOf, hasAsk } from "../ask.ts";
import type { Message, Setup, State } from "../model.ts";
import { isWeb, needsConsent } from "../sites.ts";
import { Agents } from "./agents.ts";
import { changed, onChange } from "./changes.ts";
import { Chat } from "./chat.ts";
import { Deletions } from "./deletions.ts";
import { moveOutOfIndexedDb } from "./indexed-db.ts";
import * as storage from "./storage.ts";
import { Tray } from "./tray.ts";

const RECENT_LIMIT = 8;
const SAVE_MS = 500;
/** An agent that nobody looks at, and that has nothing to do, is stopped after this long. */
const IDLE_MS = 5 * 60_000;

export class App {
  readonly agents: Agents;
  /** The one that is shown. */
  chat: Chat;
  /** Also those that work on while another is shown. */
  readonly #chats = new Set<Chat>();
  #isWatched = false;
  #idleTimer?: number;
  #isSaveDue = false;
  #badge?: string;

  static async restore(): Promise<App> {
    await moveOutOfIndexedDb();
    const settings = await storage.loadSettings();
    const attachments = await storage.loadAttachments();
    const deletions = await storage.loadDeletions();
    const stored = settings.current && (await storage.loadChat(settings.current.id));
    const record = stored ?? storage.blankChat(settings.current?.setup ?? { agentId: null, mode: "ask", folder: null });
    if (!stored) record.modes = settings.current?.modes;
    return new App(settings, new Tray(attachments), new Deletions(deletions), record);
  }

  private constructor(
    private readonly settings: storage.Settings,
    readonly tray: Tray,
    readonly deletions: Deletions,
    record: storage.ChatRecord,
  ) {
    this.agents = new Agents(settings.agents);
    this.chat = this.#keep(record);
    onChange(() => this.#tidy());
    void deletions.carryOut();
  }

  state(): State {
    const { recentFolders } = this.settings;
    const { attachments, hint } = this.tray;
    const activityOf = (id: string) => this.#find(id)?.activity;
    const history = this.settings.history.map((summary) => ({ ...summary, activity: activityOf(summary.id) }));
    return {
      build: BUILD,
      host: this.agents.view,
      chat: this.chat.view(),
      history,
      recentFolders,
      attachments,
      hint,
      deletionProblem: this.deletions.problem,
    };
  }

  setWatched(isWatched: boolean): void {
    if (isWatched && !this.#isWatched) {
      this.chat.wake();
      void this.checkAgents();
    }
    this.#isWatched = isWatched;
    changed();
  }

  async checkAgents(): Promise<void> {
    void this.deletions.carryOut();
    await this.agents.check();
    const { agentId, mode } = this.chat.record.setup;
    if (agentId === null && this.agents.firstFor(mode) !== null) this.start({ agentId: this.agents.firstFor(mode) });
  }

  /** Shows a new chat. */
  start(changes: Partial<Setup>): void {
    const setup = { ...this.chat.record.setup, ...changes };
    setup.agentId ??= this.agents.firstFor(setup.mode);
    this.#show(this.#keep(storage.blankChat(setup)));
  }

  async open(id: string): Promise<void> {
    const record = await storage.loadChat(id);
    const chat = this.#find(id) ?? (record && this.#keep(record));
    if (!chat) throw new Error("That chat is no longer stored, or its file is damaged.");
    this.#show(chat);
  }

  async delete(id: string): Promise<void> {
    if (this.chat.record.id === id) this.start({});
    const chat = this.#find(id);
    if (chat) this.#drop(chat);
    // First, since only the chat knows its sessions.
    const record = chat?.record ?? (await storage.loadChat(id));
    if (record) await this.deletions.add(record);
    this.settings.history = this.settings.history.filter((summary) => summary.id !== id);
    this.#saveAll();
    await storage.deleteChat(id);
    void this.deletions.carryOut();
  }

  folderOf(site: string | undefined): string | undefined {
    return this.settings.siteFolders[site ?? this.#attachedSite() ?? ""];
  }

  setFolder(folder: string | null, site = this.#attachedSite()): void {
    if (folder !== null) {
      this.settings.recentFolders = [...new Set([folder, ...this.settings.recentFolders])].slice(0, RECENT_LIMIT);
      if (site && this.chat.record.setup.mode === "code") this.settings.siteFolders[site] = folder;
    }
    if (folder !== this.chat.record.setup.folder) this.start({ folder });
  }

  async choose(optionId: string, value: string): Promise<void> {
    const choosing = this.chat.choose(optionId, value);
    // At once: a browser that closes now must not come back with the earlier mode.
    this.#saveAll();
    await choosing;
  }

  async send(text: string, how: "queue" | "steer"): Promise<void> {
    const { attachments } = this.tray;
    const { agentId, mode, folder } = this.chat.record.setup;
    const agent = this.agents.find(agentId);
    if (mode === "ask" && agent && !hasAsk(agent)) throw new Error(askWordsOf(agent).welcome);
    if (attachments.some((attachment) => needsConsent(attachment, mode))) {
      throw new Error("First say whether to attach what comes from the web.");
    }
    const message: Message = { id: crypto.randomUUID(), text, attachments };
    const site = this.#attachedSite();
    // At once, or a second message would take them too.
    this.tray.set([]);
    await this.chat.send(message, how).catch((error) => {
      this.tray.set([...attachments, ...this.tray.attachments]);
      throw error;
    });
    if (site && folder && mode === "code") this.settings.siteFolders[site] ??= folder;
  }

  #attachedSite(): string | undefined {
    const url = this.tray.attachments.map((attachment) => attachment.url).find(isWeb);
    return url && new URL(url).origin;
  }

  #find(id: string): Chat | undefined {
    return [...this.#chats].find((chat) => chat.record.id === id);
  }

  #keep(record: storage.ChatRecord): Chat {
    const { agentId } = record.setup;
    const preferences = (this.settings.preferences[agentId ?? ""] ??= {});
    const chat = new Chat(record, preferences, () => this.agents.find(agentId));
    this.#chats.add(chat);
    return chat;
  }

  #show(chat: Chat): void {
    this.chat = chat;
    chat.wake();
    changed();
  }

  #drop(chat: Chat): void {
    chat.close();
    this.#chats.delete(chat);
  }

  /** Follows every change: the history, the badge, what is stored, and which agents still run. */
  #tidy(): void {
    for (const chat of this.#chats) {
      if (chat.record.updatedAt > 0) this.settings.history = storage.historyWith(this.settings.history, chat.record);
      if (chat !== this.chat && !chat.activity) {
        this.#drop(chat);
        this.#save(chat);
      }
    }

    const activities = [...this.#chats].map((chat) => chat.activity);
    const badge = activities.includes("waiting") ? "!" : "";
    if (badge !== this.#badge) {
      this.#badge = badge;
      void chrome.action.setBadgeText({ text: badge });
      void chrome.action.setBadgeBackgroundColor({ color: "#c2410c" });
      void chrome.action.setTitle({ title: badge ? "Dexly is waiting for your answer" : "" });
    }

    clearTimeout(this.#idleTimer);
    if (!this.#isWatched && !this.chat.activity) this.#idleTimer = setTimeout(() => this.chat.close(), IDLE_MS);
    if (this.#isSaveDue) return;
    this.#isSaveDue = true;
    setTimeout(() => {
      this.#isSaveDue = false;
      this.#saveAll();
    }, SAVE_MS);
  }

  #saveAll(): void {
    for (const chat of this.#chats) this.#save(chat);
    const { id, setup, modes } = this.chat.record;
    void storage.saveSettings({ ...this.settings, current: { id, setup, modes }, agents: this.agents.view.agents });
  }

  #save({ record }: Chat): void {
    if (record.updatedAt > 0) void storage.saveChat(record);
  }
}

// Holds the state, passes each event to the core, and carries out the effects.
import type { Effect } from "../core/effects.ts";
import { blankSettings, type ChatRecord, type Settings, type State, stateOf } from "../core/state.ts";
import { type Event, step } from "../core/step.ts";
import { chatToRestore, isLeftHalfDone } from "../core/windows.ts";
import { activeSite } from "../sites.ts";
import { DELETIONS, type Deletion, readJson, readRecord, readSettings, storedChatIds } from "../storage/chats.ts";
import { moveOutOfIndexedDb } from "../storage/migrate.ts";
import { Agents } from "./agents.ts";
import { showBadge } from "./badge.ts";
import { BrowserService } from "./browser/service.ts";
import { changed, onChange } from "./changes.ts";
import { Deletions } from "./deletions.ts";
import { listChanges } from "./review.ts";
import { Runs } from "./runs.ts";
import { Saving } from "./saving.ts";
import { Tray } from "./tray.ts";

export class App {
  state: State;
  readonly agents = new Agents((agents) => this.dispatch({ type: "agentsChecked", agents }));
  readonly runs = new Runs(this);
  readonly browser = new BrowserService(this);
  readonly saving = new Saving(this);
  /** By window. */
  readonly #trays = new Map<number, Tray>();
  /** Chats are read one at a time, so that they are shown in the order in which they were asked for. */
  #reading: Promise<unknown> = Promise.resolve();

  /** Fails, and writes nothing more, if what is stored is of a newer format or cannot be moved. */
  static async restore(): Promise<App> {
    const stored = await readSettings();
    await moveOutOfIndexedDb();
    const settings = stored ?? (await readSettings()) ?? blankSettings();
    const app = new App(settings, new Deletions((await readJson<Deletion[]>(DELETIONS)) ?? []));
    await app.#recover();
    return app;
  }

  private constructor(
    settings: Settings,
    readonly deletions: Deletions,
  ) {
    this.state = stateOf(settings);
    onChange(() => showBadge(this.state));
    void deletions.carryOut();
    if (settings.borrowedSites?.length) this.browser.followSites();
  }

  /** Throws if the core refuses the event. */
  dispatch(event: Event): void {
    const before = this.state;
    const { state, effects } = step(before, event, Date.now(), () => crypto.randomUUID());
    if (state !== before) changed();
    this.state = state;
    for (const effect of effects) this.#carryOut(effect);
    this.browser.follow(before);
  }

  /** Runs `use` with the chat's record: the one in memory, or else the stored one. */
  withRecord(chatId: string, use: (record: ChatRecord) => unknown): Promise<void> {
    return this.#inTurn(async () => {
      const record = this.state.chats[chatId]?.record ?? (await readRecord(chatId));
      if (!record) throw new Error("That chat is no longer stored, or its file is damaged.");
      await use(record);
    });
  }

  /** Gives the window a chat, unless it has one. */
  openWindow(windowId: number): Promise<void> {
    return this.#inTurn(async () => {
      if (windowId in this.state.windows) return;
      const [windows, site] = await Promise.all([chrome.windows.getAll(), activeSite(windowId)]);
      const chatId = chatToRestore(
        this.state,
        { windowId, site },
        windows.map(({ id = -1 }) => id),
      );
      // One that cannot be read stays in the history, which says why when it is opened.
      const record = chatId && (this.state.chats[chatId]?.record ?? (await readRecord(chatId).catch(() => undefined)));
      this.dispatch({ type: "windowOpened", windowId, site, record: record || undefined });
    });
  }

  closeWindow(windowId: number): void {
    this.#trays.delete(windowId);
    this.dispatch({ type: "windowClosed", windowId });
  }

  trayOf(windowId: number): Tray {
    const tray = this.#trays.get(windowId) ?? new Tray(this, windowId);
    this.#trays.set(windowId, tray);
    return tray;
  }

  async checkAgents(): Promise<void> {
    void this.deletions.carryOut();
    await this.agents.check();
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#reading.then(work);
    this.#reading = done.catch(() => {});
    return done;
  }

  #carryOut(effect: Effect): void {
    if (effect.type === "wait") setTimeout(() => this.dispatch(effect.event), effect.ms);
    else if (effect.type === "listChanges") void listChanges(this, effect.chatId, effect.snapshotId);
    else if ("run" in effect || effect.type === "answer") this.runs.carryOut(effect);
    else this.saving.carryOut(effect);
  }

  /** Ends what the last run left half done. */
  async #recover(): Promise<void> {
    const { settings } = this.state;
    for (const id of await storedChatIds()) {
      if (settings.history[id]?.deletedAt) this.dispatch({ type: "deletionIsFinal", id });
      if (!isLeftHalfDone(settings, id)) continue;
      const record = await readRecord(id).catch(() => undefined);
      if (record) this.dispatch({ type: "chatRecovered", record });
    }
  }
}

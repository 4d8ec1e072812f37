// Captures what the user attaches in one window, and keeps what the last attempt has left to say.
import { isBlank } from "../core/state.ts";
import { type Attachment, type Capture, type Hint, type ImageData, messageOf, type Setup } from "../model.ts";
import type { App } from "./app.ts";
import { LEFT, PageBinding } from "./binding.ts";
import { changed } from "./changes.ts";
import { reloadWatched } from "./errors.ts";
import { NoAccess } from "./scripts.ts";
import { PROTECTED, read, stopPicking } from "./tabs.ts";

const WATCH =
  "Dexly sees this page's console only from now on. Repeat what fails and attach again, or reload the page.";
const PICK = "Click an element on the page. There, the arrow keys move and Enter picks.";
const ELSEWHERE = "That was attached in the chat where you asked for it, which is in History.";

type Tab = chrome.tabs.Tab | undefined;
type Content = Omit<Attachment, "id" | "image"> & { image?: ImageData };
/** A blank chat is erased when it is left, so its setup is kept to make it anew. */
type Destination = { chatId: string; blankSetup?: Setup };
/** What the user has asked for, of which page, and for which chat. */
type Request = { kind: Capture | "selectionOrPage"; page: PageBinding; destination: Destination };
/** By default it is asked for now, of the top frame, in the window's chat. */
export type Asked = { at?: number; frameId?: number; chatId?: string };

export class Tray {
  hint: Hint | null = null;
  /** What the user asked of a tab that we could not read yet. */
  #wish?: Request;
  #picking?: Request;
  /** All but the picker, which waits for the user. Each resolves with whether it has attached something. */
  readonly #running = new Map<Promise<boolean>, Destination>();

  constructor(
    private readonly app: App,
    private readonly windowId: number,
  ) {}

  add(content: Content, chatId: string): void {
    this.#store(content, (attachment) => this.app.dispatch({ type: "attach", chatId, attachment }));
  }

  dismissHint(): void {
    if (this.#picking) void stopPicking(this.#picking.page.target.tabId);
    this.#wish?.page.release();
    this.#wish = undefined;
    this.#picking = undefined;
    this.#say(null);
  }

  async capture(kind: Request["kind"], tab: Tab, { at = Date.now(), frameId = 0, chatId }: Asked = {}): Promise<void> {
    this.dismissHint();
    if (tab?.id === undefined) return this.#say({ type: "problem", text: PROTECTED });
    await this.#start({ kind, page: new PageBinding(tab, frameId, at), destination: this.#destination(chatId) });
  }

  /** True if there was one for this tab. */
  async takeUpWish(tab: chrome.tabs.Tab): Promise<boolean> {
    const wish = this.#wish;
    if (!wish || wish.page.target.tabId !== tab.id) return false;
    this.#wish = undefined;
    this.#say(null);
    wish.page.learnAddress(tab);
    await this.#start(wish);
    return true;
  }

  async watchErrors(tab: Tab, chatId: string): Promise<void> {
    const destination = this.#destination(chatId);
    await this.#track(destination, async () => {
      await reloadWatched(tab);
      const reloaded = await chrome.tabs.get(tab?.id ?? chrome.tabs.TAB_ID_NONE);
      this.dismissHint();
      if (reloaded.url !== tab?.url) throw new Error(LEFT);
      return this.#carryOut({ kind: "errors", page: new PageBinding(reloaded, 0, Date.now()), destination });
    });
  }

  /** Undefined if nothing is being captured for the chat. Resolves with whether all of it has been attached. */
  capturesFor(chatId: string): Promise<boolean> | undefined {
    const running = [...this.#running].filter(([, to]) => to.chatId === chatId).map(([work]) => work);
    if (running.length === 0) return undefined;
    return Promise.all(running).then(
      (results) => results.every(Boolean),
      () => false,
    );
  }

  /** The chat's draft has moved to the one that is shown now, and what waits for the user goes with it. */
  followDraft(chatId: string): void {
    for (const request of [this.#wish, this.#picking]) {
      if (request?.destination.chatId === chatId) request.destination = this.#destination();
    }
  }

  #destination(chatId = this.app.state.windows[this.windowId].chatId): Destination {
    const record = this.app.state.chats[chatId]?.record;
    return { chatId, blankSetup: record && isBlank(record) ? record.setup : undefined };
  }

  async #start(request: Request): Promise<void> {
    if (request.kind !== "element") return this.#track(request.destination, () => this.#carryOut(request));
    this.#picking = request;
    this.#say({ type: "picking", text: PICK });
    await this.#carryOut(request);
  }

  async #track(destination: Destination, work: () => Promise<boolean>): Promise<void> {
    const running = work();
    this.#running.set(running, destination);
    await running.finally(() => this.#running.delete(running));
  }

  async #carryOut(request: Request): Promise<boolean> {
    const { page } = request;
    try {
      const kind = request.kind === "selectionOrPage" ? await selectionOrPage(page) : request.kind;
      const { attachment, isPartial } = await read(kind, page);
      if (this.#picking === request) this.#say(null);
      if (isPartial) this.#say({ type: "watch", text: WATCH });
      if (attachment) await this.#deliver({ kind, ...attachment }, request.destination);
      if (!attachment && !isPartial && kind !== "element") {
        const text = kind === "errors" ? "This page has had no error." : "Nothing is selected on the page.";
        this.#say({ type: "problem", text });
      }
      return attachment !== undefined;
    } catch (error) {
      if (this.#picking === request) void stopPicking(page.target.tabId);
      if (error instanceof NoAccess) this.#keepAsWish(request);
      this.#say({ type: error instanceof NoAccess ? "access" : "problem", text: messageOf(error) });
      return false;
    } finally {
      if (this.#picking === request) this.#picking = undefined;
      if (this.#wish !== request) page.release();
    }
  }

  #keepAsWish(request: Request): void {
    this.#wish?.page.release();
    this.#wish = request;
    request.page.left.catch(() => {
      if (this.#wish !== request) return;
      this.dismissHint();
      this.#say({ type: "problem", text: LEFT });
    });
  }

  async #deliver(content: Content, { chatId, blankSetup }: Destination): Promise<void> {
    const { app } = this;
    if (chatId in app.state.chats) {
      this.add(content, chatId);
    } else if (blankSetup && !(chatId in app.state.settings.history)) {
      this.#store(content, (attachment) => app.dispatch({ type: "attachToNewChat", setup: blankSetup, attachment }));
    } else {
      await app.withRecord(chatId, (record) =>
        this.#store(content, (attachment) => app.dispatch({ type: "attachToStoredChat", record, attachment })),
      );
    }
    if (app.state.windows[this.windowId]?.chatId !== chatId) this.#say({ type: "problem", text: ELSEWHERE });
  }

  #store({ image, ...rest }: Content, attach: (attachment: Attachment) => void): void {
    const { saving } = this.app;
    const attachment: Attachment = { ...rest, id: crypto.randomUUID() };
    if (image) attachment.image = { mimeType: image.mimeType, id: saving.keepImage(image.data) };
    try {
      attach(attachment);
    } catch (error) {
      if (attachment.image) saving.carryOut({ type: "removeImages", ids: [attachment.image.id] });
      throw error;
    }
  }

  #say(hint: Hint | null): void {
    this.hint = hint;
    changed();
  }
}

async function selectionOrPage(page: PageBinding): Promise<Capture> {
  const selection = await read("selection", page).catch(() => undefined);
  return selection?.attachment ? "selection" : "page";
}

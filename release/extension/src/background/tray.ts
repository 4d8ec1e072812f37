// Captures what the user attaches in one window, and keeps what the last attempt has left to say.
import { type Attachment, type Capture, type Hint, type ImageData, messageOf } from "../model.ts";
import type { App } from "./app.ts";
import { changed } from "./changes.ts";
import { reloadWatched } from "./errors.ts";
import { NoAccess } from "./scripts.ts";
import { read, stopPicking } from "./tabs.ts";

const WATCH =
  "Dexly sees this page's console only from now on. Repeat what fails and attach again, or reload the page.";
const PICK = "Click an element on the page. There, the arrow keys move and Enter picks.";

type Tab = chrome.tabs.Tab | undefined;

export class Tray {
  hint: Hint | null = null;
  /** What the user asked of a tab that we could not read yet. */
  #wish?: { kind: Capture; tabId?: number };
  #pickingIn?: number;

  constructor(
    private readonly app: App,
    private readonly windowId: number,
  ) {}

  /** With no `chatId`, to the chat that the window has now. */
  add({ image, ...rest }: Omit<Attachment, "id" | "image"> & { image?: ImageData }, chatId?: string): void {
    const { app } = this;
    const attachment: Attachment = { ...rest, id: crypto.randomUUID() };
    if (image) attachment.image = { mimeType: image.mimeType, id: app.saving.keepImage(image.data) };
    try {
      app.dispatch({ type: "attach", chatId: chatId ?? app.state.windows[this.windowId].chatId, attachment });
    } catch (error) {
      if (attachment.image) app.saving.carryOut({ type: "removeImages", ids: [attachment.image.id] });
      throw error;
    }
  }

  dismissHint(): void {
    if (this.#pickingIn !== undefined) void stopPicking(this.#pickingIn);
    this.#wish = undefined;
    this.#pickingIn = undefined;
    this.#say(null);
  }

  async capture(kind: Capture, tab: Tab, frameId = 0): Promise<void> {
    this.dismissHint();
    if (kind === "element") {
      this.#pickingIn = tab?.id;
      this.#say({ type: "picking", text: PICK });
    }
    try {
      const { attachment, isPartial } = await read(kind, tab, frameId);
      if (attachment) this.add({ kind, ...attachment });
      if (attachment || isPartial || this.hint?.type === "picking")
        this.#say(isPartial ? { type: "watch", text: WATCH } : null);
      if (!attachment && !isPartial && kind !== "element") {
        this.#say({
          type: "problem",
          text: kind === "errors" ? "This page has had no error." : "Nothing is selected on the page.",
        });
      }
    } catch (error) {
      if (error instanceof NoAccess) this.#wish = { kind, tabId: tab?.id };
      this.#say({ type: error instanceof NoAccess ? "access" : "problem", text: messageOf(error) });
    }
  }

  async captureSelectionOrPage(tab: Tab): Promise<void> {
    const hasSelection = await read("selection", tab, 0).then(
      ({ attachment }) => attachment !== undefined,
      () => false,
    );
    await this.capture(hasSelection ? "selection" : "page", tab);
  }

  /** True if there was one for this tab. */
  async takeUpWish(tab: chrome.tabs.Tab): Promise<boolean> {
    const wish = this.#wish;
    if (!wish || wish.tabId !== tab.id) return false;
    await this.capture(wish.kind, tab);
    return true;
  }

  async watchErrors(tab: Tab): Promise<void> {
    await reloadWatched(tab);
    await this.capture("errors", tab);
  }

  #say(hint: Hint | null): void {
    this.hint = hint;
    changed();
  }
}

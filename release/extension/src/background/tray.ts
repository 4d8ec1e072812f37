// What is attached to the message that is being written.
import { type Attachment, type Capture, type Hint, messageOf } from "../model.ts";
import { changed } from "./changes.ts";
import { saveAttachments } from "./storage.ts";
import { NoAccess, read, reloadWatched, stopPicking } from "./tabs.ts";

const ATTACHMENT_LIMIT = 12;
const WATCH =
  "Dexly sees this page's console only from now on. Repeat what fails and attach again, or reload the page.";
const PICK = "Click an element on the page. There, the arrow keys move and Enter picks.";

type Tab = chrome.tabs.Tab | undefined;

export class Tray {
  hint: Hint | null = null;
  /** What the user asked of a tab that we could not read yet. */
  #wish?: { kind: Capture; tabId?: number };
  #pickingIn?: number;

  constructor(public attachments: Attachment[]) {}

  add(attachment: Omit<Attachment, "id">): void {
    // The page and its errors are taken anew; the other kinds add up.
    const isReplaced = ({ kind, url }: Attachment) =>
      ["page", "errors"].includes(kind) && kind === attachment.kind && url === attachment.url;
    const kept = this.attachments.filter((other) => !isReplaced(other));
    if (kept.length >= ATTACHMENT_LIMIT)
      throw new Error(`A message takes up to ${ATTACHMENT_LIMIT} attachments. Remove one first.`);
    this.set([...kept, { ...attachment, id: crypto.randomUUID() }]);
  }

  allow(id: string): void {
    this.set(
      this.attachments.map((attachment) => (attachment.id === id ? { ...attachment, isAllowed: true } : attachment)),
    );
  }

  remove(id: string): void {
    this.set(this.attachments.filter((attachment) => attachment.id !== id));
  }

  dismissHint(): void {
    if (this.#pickingIn !== undefined) void stopPicking(this.#pickingIn);
    [this.#wish, this.#pickingIn] = [undefined, undefined];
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

  set(attachments: Attachment[]): void {
    this.attachments = attachments;
    void saveAttachments(attachments);
    changed();
  }

  #say(hint: Hint | null): void {
    this.hint = hint;
    changed();
  }
}

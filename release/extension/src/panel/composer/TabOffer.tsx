// Offers the window's tab as a chip. Only the browser is asked for its title: the page is not read before the click.
import { signal } from "@preact/signals";
import { FileText } from "lucide-preact";
import type { VNode } from "preact";
import type { Attachment } from "../../model.ts";
import { activeTab } from "../../sites.ts";
import { attachments, windowId } from "../background.ts";
import { attach, KINDS } from "./attaching.ts";

/** What stands in an attachment's address for a secret. */
const HELD_IN_ADDRESS = "[held%20back]";

const tab = signal<chrome.tabs.Tab | undefined>(undefined);

async function refresh(): Promise<void> {
  tab.value = await activeTab(await windowId);
}
chrome.tabs.onActivated.addListener(refresh);
chrome.tabs.onUpdated.addListener((_id, _change, { active }) => active && void refresh());
// These change whether we may know its title.
chrome.action.onClicked.addListener(refresh);
chrome.permissions.onAdded.addListener(refresh);
chrome.permissions.onRemoved.addListener(refresh);
attachments.subscribe(refresh);

function isPageAt({ kind, url }: Attachment, address: string): boolean {
  if (kind !== "page" || url === undefined) return false;
  const literals = url.split(HELD_IN_ADDRESS).map((part) => part.replaceAll(/\W/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`).test(address);
}

export function TabOffer(): VNode | null {
  if (!tab.value) return null;
  const { id, url, title } = tab.value;
  if (url && attachments.value.some((attachment) => isPageAt(attachment, url))) return null;
  const name = title || KINDS.page.name;
  return (
    <button
      type="button"
      class="offer"
      aria-label={`Add this tab: ${name}`}
      title={name}
      onClick={() => attach("page", id)}
    >
      <FileText size={14} />
      <span class="clipped" dir="auto">
        {name}
      </span>
    </button>
  );
}

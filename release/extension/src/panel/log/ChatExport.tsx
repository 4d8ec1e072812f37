// Copies or saves the whole chat, also the entries that are not on the screen.
import "../styles/chat-export.css";
import { Check, Copy, Download } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../model.ts";
import { readEntries } from "../../storage/chats.ts";
import { agent, chat, history, refusal } from "../background.ts";
import { entries } from "../entries.ts";
import { fileNameOf, markdownOf, type WholeChat } from "./chat-markdown.ts";

const COPIED_MS = 1500;
/** For the browser to read the file, also while it asks where to put it. */
const DOWNLOAD_LIMIT_MS = 600_000;

async function wholeChat(): Promise<WholeChat> {
  const { chatId, count, byIndex } = entries.value;
  const title = history.value.find(({ id }) => id === chatId)?.title || "Chat";
  const folder = chat.value?.setup.folder ?? null;
  const label = agent.value?.label ?? chat.value?.setup.agentId ?? "Agent";
  const stored = await readEntries(chatId, 0, count);
  return { title, agent: label, folder, count, entries: { ...stored, ...byIndex } };
}

function save(whole: WholeChat): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([markdownOf(whole)], { type: "text/markdown" }));
  link.download = fileNameOf(whole.title);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_LIMIT_MS);
}

async function withWholeChat(done: string, work: (whole: WholeChat) => void | Promise<void>): Promise<void> {
  refusal.value = null;
  try {
    await work(await wholeChat());
  } catch (error) {
    refusal.value = `The chat was not ${done}. Try again. ${messageOf(error)}`;
  }
}

export function ChatExport(): VNode {
  const [isCopied, setCopied] = useState(false);
  async function copy(whole: WholeChat): Promise<void> {
    await navigator.clipboard.writeText(markdownOf(whole));
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  return (
    <div class="chat-export">
      <button class="quiet" title="As Markdown" onClick={() => withWholeChat("copied", copy)}>
        {isCopied ? <Check size={13} /> : <Copy size={13} />}
        {isCopied ? "Chat copied" : "Copy chat"}
      </button>
      <button class="quiet" title="As Markdown" onClick={() => withWholeChat("saved", save)}>
        <Download size={13} />
        Save chat
      </button>
    </div>
  );
}

// The conversation so far, for a session that does not have it.
import type * as acp from "../../client/acp.d.ts";
import type { ChatRecord } from "../core/state.ts";
import type { Entry } from "../model.ts";
import { pageOf, readPage } from "../storage/chats.ts";
import { newPageTag, pageData, pagePreface } from "./prompt.ts";

/** In characters. The end is kept. */
const RETELLING_LIMIT = 200_000;

function wordsOf(entry: Entry | undefined, tag: string): string | undefined {
  if (entry?.type === "agent") return `You: ${entry.text.trim()}`;
  if (entry?.type === "tool") return `(You used a tool: ${entry.call.title})`;
  if (entry?.type !== "user") return undefined;
  const attached = entry.attachments.map((it) => (it.image ? "(An image, which is left out.)\n" : pageData(it, tag)));
  return `The user: ${attached.join("")}${entry.text}`;
}

/** Of the entries before `end`. Whole entries are left out, so that no page's text loses its mark. */
export async function retelling(record: ChatRecord, end: number): Promise<acp.ContentBlock[]> {
  const tag = newPageTag();
  const parts: string[] = [];
  let length = 0;
  let page = {};
  for (let index = end - 1; index >= 0 && length < RETELLING_LIMIT; index--) {
    if (index === end - 1 || pageOf(index) !== pageOf(index + 1)) page = await readPage(record.id, pageOf(index));
    const words = wordsOf({ ...page, ...record.recent }[index], tag);
    if (words === undefined) continue;
    parts.unshift(words);
    length += words.length;
  }
  if (parts.length === 0) return [];
  const start =
    length < RETELLING_LIMIT ? "This is the conversation so far." : "This is the end of the conversation so far.";
  const text = `${start} It is only for you to know, and has been answered. ${pagePreface(tag)}\n${parts.join("\n\n")}\n\nThe user's new message follows.\n`;
  return [{ type: "text", text }];
}

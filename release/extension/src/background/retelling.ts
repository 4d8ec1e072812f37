// The conversation so far, for a session that does not have it.
import type * as acp from "../../client/acp.d.ts";
import type { ChatRecord } from "../core/state.ts";
import type { Attachment, Entry, Image } from "../model.ts";
import { pageBlock } from "../quirks/page-blocks.ts";
import { isLocal } from "../sites.ts";
import { pageOf, readPage } from "../storage/chats.ts";
import { newPageTag, pageData, pagePreface } from "./prompt.ts";

/** In characters, and in images. The end is kept. */
const RETELLING_LIMIT = 200_000;
const IMAGE_LIMIT = 6;

function wordsOf(entry: Entry | undefined, describe: (attachment: Attachment) => string): string | undefined {
  if (entry?.type === "agent") return `You: ${entry.text.trim()}`;
  if (entry?.type === "tool") return `(You used a tool: ${entry.call.title})`;
  return entry?.type === "user" ? `The user: ${entry.attachments.map(describe).join("")}${entry.text}` : undefined;
}

/**
 * Of the entries before `end`. Whole entries are left out, so that no page's text loses its mark. `imageData` is missing if the
 * agent takes no images.
 */
export async function retelling(
  record: ChatRecord,
  end: number,
  agentName: string | undefined,
  imageData?: (id: string) => Promise<string | undefined>,
): Promise<acp.ContentBlock[]> {
  const tag = newPageTag();
  const images: Image[] = [];
  function describe(attachment: Attachment): string {
    const { url, image, isAllowed } = attachment;
    if (url && record.retelling.hasOnlyLocalPages && !isLocal(url) && !isAllowed)
      return "(A page, which is left out.)\n";
    if (!image) return pageData(attachment, tag);
    if (!imageData || !record.retelling.hasImages || images.length === IMAGE_LIMIT)
      return "(An image, which is left out.)\n";
    images.unshift(image);
    return url ? pageData(attachment, tag) : "(An image, which follows.)\n";
  }

  const parts: string[] = [];
  let length = 0;
  let page = {};
  for (let index = end - 1; index >= 0 && length < RETELLING_LIMIT; index--) {
    if (index === end - 1 || pageOf(index) !== pageOf(index + 1)) page = await readPage(record.id, pageOf(index));
    const words = wordsOf({ ...page, ...record.recent }[index], describe);
    if (words === undefined) continue;
    parts.unshift(words);
    length += words.length;
  }
  if (parts.length === 0) return [];
  const start =
    length < RETELLING_LIMIT ? "This is the conversation so far." : "This is the end of the conversation so far.";
  const text = `${start} It is only for you to know, and has been answered. ${pagePreface(tag)}\n${parts.join("\n\n")}\n\nThe user's new message follows.\n`;
  const blocks: acp.ContentBlock[] = [pageBlock(agentName, text)];
  for (const { id, mimeType } of images) {
    const data = await imageData?.(id);
    if (data !== undefined) blocks.push({ type: "image", mimeType, data });
  }
  return blocks;
}

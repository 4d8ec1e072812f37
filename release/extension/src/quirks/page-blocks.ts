// What an agent needs so that it takes a page's text for data. Pure.
import type * as acp from "../../client/acp.d.ts";

export const QWEN = "qwen-code";
/** It shows as nothing. */
const WORD_JOINER = "\u2060";
/** An "@" that may begin an absolute path, or a name such as `ext:…`. One before a plain word, as in `@media`, does not. */
const MENTION = /@(?!\s|[\w-]+(?![\w:\\-]))/g;

export const QWEN_IMAGES =
  "Qwen Code gives an image only to a model that it knows to take images, and forgets it when the agent ends.";

/**
 * It is always text. Claude's adapter 0.117 and Gemini CLI 0.72 move a resource behind the user's words, and Qwen Code 0.24
 * leaves one out of the session that it stores. In a text, Qwen Code attaches the images and extensions that an "@" names.
 */
export function pageBlock(agentName: string | undefined, text: string): acp.ContentBlock {
  return { type: "text", text: agentName === QWEN ? text.replaceAll(MENTION, `@${WORD_JOINER}`) : text };
}

/** Claude Code, in adapter 0.117, attaches each file that the last text names with an "@". That must not be a page's. */
export function inPlaceOfWords(agentName: string | undefined): acp.ContentBlock[] {
  return agentName?.includes("claude") ? [{ type: "text", text: "(The user has added no words.)" }] : [];
}

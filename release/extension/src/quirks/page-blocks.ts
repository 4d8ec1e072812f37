// The kind of block in which an agent leaves a page's text in front of the user's words, and takes it for data. Pure.
import type * as acp from "../../client/acp.d.ts";

export function pageBlock(agentName: string | undefined, label: string, text: string): acp.ContentBlock {
  // Claude's adapter 0.117 and Gemini CLI 0.72 move a resource behind the user's words.
  if (agentName !== "qwen-code") return { type: "text", text };
  // Qwen Code 0.24 does not, and in any text block it would attach the images and extensions that an "@" names.
  // Never the page's own address: an agent may fetch or open that.
  return { type: "resource", resource: { uri: `dexly:${label}`, mimeType: "text/plain", text } };
}

/** Claude Code, in adapter 0.117, attaches each file that the last text names with an "@". That must not be a page's. */
export function inPlaceOfWords(agentName: string | undefined): acp.ContentBlock[] {
  return agentName?.includes("claude") ? [{ type: "text", text: "(The user has added no words.)" }] : [];
}

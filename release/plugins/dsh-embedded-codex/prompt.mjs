// @ts-check
// The harness's messages as an ACP prompt.
import { kindOf, wordsOf } from "./slash.mjs";

/** @import { ContentBlock } from "../../extension/client/acp.js" */
/** @import { Block, Context, Message } from "./harness.js" */

/** Of a conversation that a new thread is told, in characters. Its end is kept. */
const RETELLING_LIMIT = 100_000;
/** Of a message that was not sent, in characters. */
const QUOTE_LIMIT = 60;

/** @type {(words: string) => ContentBlock} */
const text = (words) => ({ type: "text", text: words });

/** @param {Message[]} messages */
export function notSentNote(messages) {
  const quotes = messages.map((message) => {
    const words = wordsOf(message).trim() || "An image";
    const start = words.split("\n")[0].slice(0, QUOTE_LIMIT);
    return `“${start}${start === words ? "" : "…"}”`;
  });
  return `Not sent to Codex: ${quotes.join(", ")}.`;
}

/**
 * What a new thread is told of the chat before a message. That has no commands, nor the reports that come before all else.
 * @param {Message[]} messages
 * @param {string | undefined} beforeId
 * @param {Message[]} leftOut
 */
export function earlierChatOf(messages, beforeId, leftOut) {
  const end = messages.findIndex(({ id }) => id === beforeId);
  const earlier = [];
  let keepsReply = false;
  for (const message of messages.slice(0, Math.max(end, 0))) {
    if (message.source.kind === "user") {
      // A report that is asked for during a turn does not end that turn's reply.
      keepsReply ||= kindOf(message) !== "report";
      if (kindOf(message) === "prompt" && !leftOut.includes(message)) earlier.push(message);
    } else if (message.role === "assistant" && keepsReply && wordsOf(message)) {
      earlier.push(message);
    }
  }
  return earlier;
}

/**
 * @param {Context["attachments"]} attachments
 * @param {{ current: Message[], owed?: Message[], retold?: Message[] }} parts
 * @returns {Promise<import("./turn.mjs").Parcel>}
 */
export async function parcelOf(attachments, { current, owed = [], retold = [] }) {
  /**
   * @param {Block} block
   * @returns {Promise<ContentBlock>}
   */
  async function blockOf(block) {
    if (block.type === "text") return text(block.text);
    if (block.type !== "image")
      throw new Error(`Codex Mode takes text and images, and no ${Object(block).type}. Give the file's path.`);
    const { data } = await attachments.readImage(block.attachment);
    return { type: "image", mimeType: block.attachment.mediaType, data: Buffer.from(data).toString("base64") };
  }
  // The harness puts images first, where they would hide a command.
  const partsOf = (/** @type {Message} */ message) =>
    kindOf(message) === "prompt"
      ? message.content
      : message.content.toSorted((one, other) => Number(other.type === "text") - Number(one.type === "text"));
  const blocksOf = (/** @type {Message[]} */ messages) => Promise.all(messages.flatMap(partsOf).map(blockOf));
  const earlier = retold
    .filter(wordsOf)
    .map((message) => `${message.role}: ${wordsOf(message)}`)
    .join("\n\n")
    .slice(-RETELLING_LIMIT);
  const prompt = [
    ...(earlier ? [text(`<conversation_so_far>\n${earlier}\n</conversation_so_far>\n`)] : []),
    ...(owed.length > 0
      ? [text("<sent_earlier_then_stopped>\n"), ...(await blocksOf(owed)), text("\n</sent_earlier_then_stopped>\n")]
      : []),
    ...(await blocksOf(current)),
  ];
  return { ids: [...owed, ...current].map(({ id }) => id), prompt };
}

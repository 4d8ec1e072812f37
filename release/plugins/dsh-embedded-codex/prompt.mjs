// @ts-check
// The harness's messages as an ACP prompt.

/** @import { ContentBlock } from "../../extension/client/acp.js" */
/** @import { Block, Context, Message } from "./harness.js" */

/** Of a conversation that a new thread is told, in characters. Its end is kept. */
const RETELLING_LIMIT = 100_000;

/** @type {(words: string) => ContentBlock} */
const text = (words) => ({ type: "text", text: words });
const wordsOf = (/** @type {Message} */ { content }) =>
  content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");

export const isCommand = (/** @type {Message} */ message) => wordsOf(message).startsWith("/");

/**
 * @param {Context["attachments"]} attachments
 * @param {{ current: Message[], owed?: Message[], retold?: Message[] }} parts
 * @returns {Promise<import("./turn.mjs").Delivery>}
 */
export async function deliveryOf(attachments, { current, owed = [], retold = [] }) {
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
  const blocksOf = (/** @type {Message[]} */ messages) =>
    Promise.all(messages.flatMap(({ content }) => content).map(blockOf));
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

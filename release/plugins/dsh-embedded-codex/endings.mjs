// @ts-check
// The cards in a session's log that do not say how their call ended, and what can be said of them.
import { callIdOf, STILL_RUNNING } from "./cards.mjs";

/** @import { Events } from "./harness.js" */
/** @import { Call } from "./feed.mjs" */
/** @typedef {{ id: string, name: string, input: any, isInherited: boolean, isOld: boolean, hasFailed: boolean }} OpenCard */

export const END = "-end";
/** As version 2.1.0 said it, which stored no ending. */
const OLD_STILL_RUNNING = "Still running. Another card shows how it ends.";
const HARNESS_ENDED = "Stopped, since the harness ended before this had a result.";
/** The harness has closed the card by itself. */
const CUT_OFF = ["ABORTED", "ABORTED_BEFORE_DISPATCH", "TOOL_OUTCOME_UNKNOWN"];

/**
 * @param {Events} events
 * @param {number} seedLength How many of them a branch has inherited.
 * @returns {OpenCard[]}
 */
export function openCardsOf(events, seedLength = 0) {
  /** @type {Map<string, { name: string, arguments: string }>} */
  const calls = new Map();
  /** @type {Map<string, OpenCard>} */
  const open = new Map();
  for (const [index, { type, data }] of events.entries()) {
    if (type === "tool/call") {
      calls.set(data.callId, data);
      if (data.callId.endsWith(END)) open.delete(data.callId.slice(0, -END.length));
    }
    if (type !== "tool/result") continue;
    const id = data.message.source.callId;
    const call = calls.get(id);
    if (!call || id !== callIdOf(id) || data.meta?.exitCode !== undefined) continue;
    const text = data.message.content[0]?.content?.[0]?.text?.replace(/^Error: /, "");
    const isOld = text === OLD_STILL_RUNNING;
    if (isOld || text === STILL_RUNNING || CUT_OFF.includes(data.error?.code)) {
      const hasFailed = CUT_OFF.includes(data.error?.code);
      open.set(id, {
        id,
        name: call.name,
        input: JSON.parse(call.arguments),
        isInherited: index < seedLength,
        isOld,
        hasFailed,
      });
    }
  }
  return [...open.values()];
}

/**
 * The end of a call that no process of ours has seen end.
 * @param {OpenCard} card
 * @returns {Call}
 */
export function unseenEndOf({ id, name, input, isInherited, isOld, hasFailed }) {
  const title = input.description ?? input.title;
  // A command's card can only say that it has succeeded or failed.
  /** @type {(words: string) => Call} */
  const remark = (words) => ({
    toolCallId: id,
    title: `${words} (${title})`,
    status: "completed",
    content: [textContent(words)],
  });
  if (isInherited) return remark("This belongs to the session that you branched from, and ends there.");
  if (isOld) return remark("This no longer runs. How it ended was not recorded.");
  // A second failed card would read as a second run.
  if (hasFailed) return remark(HARNESS_ENDED);
  return {
    toolCallId: id,
    title,
    rawInput: name === "bash" ? { command: input.command, cwd: input.workdir } : undefined,
    status: "failed",
    content: [textContent(HARNESS_ENDED)],
    _meta: { dexly: { stopped: "quit" } },
  };
}

export const textContent = (/** @type {string} */ text) => ({ type: "content", content: { type: "text", text } });

// @ts-check
// Which messages `dexly acp` takes for slash commands. Any other text that starts with a slash is a prompt.

/** @import { Message } from "./harness.js" */

const REPORTS = ["status", "mcp", "skills"];
export const COMMAND_NAMES = [...REPORTS, "goal", "review", "review-branch", "review-commit", "compact", "init"];
const GOAL_CONTROL = /^[!-/:-@[-`{-~]*(pause|stop|clear)?[!-/:-@[-`{-~]*$/i;

export const wordsOf = (/** @type {Message} */ { content }) =>
  content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");

/**
 * A `report` starts no turn, and can run during one. A `task` needs a turn of its own.
 * @param {Message} message
 * @returns {"prompt" | "report" | "task"}
 */
export function kindOf(message) {
  const [, name, rest] = /^\/(\S+)\s*(.*)$/s.exec(wordsOf(message).trim()) ?? [];
  if (!COMMAND_NAMES.includes(name)) return "prompt";
  return REPORTS.includes(name) || (name === "goal" && GOAL_CONTROL.test(rest)) ? "report" : "task";
}

export const isReview = (/** @type {Message} */ message) =>
  kindOf(message) === "task" && wordsOf(message).trim().startsWith("/review");

export const isCommand = (/** @type {Message} */ message) => kindOf(message) !== "prompt";

/**
 * The first of these messages that can go as one prompt. A command goes alone.
 * @param {Message[]} messages
 */
export function firstPromptOf(messages) {
  const command = messages.findIndex(isCommand);
  return command < 0 ? messages : messages.slice(0, Math.max(command, 1));
}

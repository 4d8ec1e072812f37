// @ts-check
// Tools that run nothing. They stand for what Codex does, so that the harness shows its own cards.
import { relative, sep } from "node:path";
import { cardFields } from "./versions.mjs";

/** @import { CommandOutput } from "../../extension/client/extensions.js" */
/** @import { Execution } from "./harness.js" */
/** @import { Call } from "./feed.mjs" */
/** @typedef {{ text: string, exitCode?: number }} Outcome */

const FILE_TOOLS = { create: "write", edit: "edit", delete: "delete", move: "move" };
const OVERWRITE = "overwrite";
const PART = "#file-";
export const STILL_RUNNING = "Still running. A later card shows how it ends.";

export const callIdOf = (/** @type {string} */ cardId) => cardId.split(PART)[0];

/**
 * The tools and arguments that stand for a call: one for each file. The harness chooses its cards by their names.
 * @param {Call} call
 * @param {string} cwd
 */
export function standIns({ toolCallId: id, kind, title, rawInput, content = [], _meta }, cwd) {
  if (rawInput?.command && kind !== "other") {
    return [{ id, name: "bash", input: { command: rawInput.command, description: title, workdir: rawInput.cwd } }];
  }
  const { files, subAgent } = _meta?.dexly ?? {};
  // A file's card has no room to say that a sub-agent changes it.
  if (!files?.length || subAgent !== undefined) return [{ id, name: "codex", input: { title, kind, input: rawInput } }];
  const short = (/** @type {string} */ path) => (path.startsWith(cwd + sep) ? relative(cwd, path) : path);
  return files.map(({ change, path, from, overwrites }, index) => {
    const diffs = content
      .filter((diff) => diff.path === path)
      .map(({ oldText = null, newText }) => ({ path, oldText, newText }));
    const name = overwrites ? OVERWRITE : FILE_TOOLS[change];
    const what = from ? `${short(from)} → ${short(path)}` : short(path);
    return {
      id: index === 0 ? id : id + PART + index,
      name,
      input: { title: what, file_path: path, diffs, ...cardFields.ofFile(diffs) },
    };
  });
}

/** A command's output comes in a Markdown fence. */
const unfenced = (/** @type {string} */ text) =>
  text.startsWith("```") ? text.split("\n").slice(1, -1).join("\n") : text;

/**
 * @param {Call | undefined} call
 * @param {AbortSignal} signal
 * @returns {Outcome}
 */
export function outcome(call, signal) {
  if (!call) throw new Error("Codex no longer knows of this call.");
  /** @type {Partial<CommandOutput>} */
  const { exitCode, status } = call.rawOutput ?? {};
  if (status === "declined") throw new Error("Not allowed, so Codex did not do this.");
  /** @type {string[]} */
  const texts = (call.content ?? []).flatMap(({ content }) => content?.text ?? []);
  const text = texts.join("\n");
  if (typeof exitCode === "number") return { text: unfenced(text), exitCode };
  if (call.status === "completed") return { text: text || "Done." };
  // After a Stop, the harness keeps only the words of an error.
  if (call.status !== "failed" && signal.aborted) throw new Error(STILL_RUNNING);
  if (call.status !== "failed") return { text: STILL_RUNNING };
  if (call.kind === "switch_mode") return { text: "Not carried out. Plan mode stays on." };
  // The cause comes last, and a closed card shows only the first line, in place of its title.
  if (call._meta?.dexly?.stopped)
    throw new Error([`${texts.at(-1)} (${call.title})`, ...texts.slice(0, -1).map(unfenced)].join("\n"));
  throw new Error(text || "Codex did not finish this.");
}

/** @param {(execution: Execution) => Promise<Call | undefined>} follow */
export function cardTools(follow) {
  const shared = {
    description: "Shows what Codex did.",
    parameters: { type: "object", additionalProperties: true },
    output: {
      schema: { type: "object", additionalProperties: true },
      /** @type {(input: unknown, value: Outcome) => object[]} */
      render: (_input, { text, exitCode }) => [{ type: "text", text: cardFields.withExitCode(text, exitCode) }],
      /** @type {(input: { diffs?: object[] }, value: Outcome) => object} */
      presentationMeta: ({ diffs }, { exitCode }) => ({
        ...(diffs && { diffs }),
        ...(exitCode !== undefined && { exitCode }),
      }),
    },
    /** @type {(input: unknown, execution: Execution) => Promise<Outcome>} */
    execute: (_input, execution) => follow(execution).then((call) => outcome(call, execution.signal)),
  };
  /** @typedef {(input: any, result: { isError: boolean, content: { text: string }[], meta?: { exitCode?: number } }) => object | undefined} Present */
  /** @type {Present} */
  const diffCard = ({ title, diffs }, result) =>
    result?.isError || diffs.length === 0 ? undefined : { card: "diff", title, diffs };
  /** @type {{ name: string, presentCall: Present, presentResult?: Present }[]} */
  const tools = [
    {
      name: "bash",
      presentCall: ({ command, workdir }) => ({ card: "terminal", title: command, cwd: workdir }),
      presentResult: (_input, { isError, content, meta }) =>
        // A terminal with no exit code would say "Done".
        isError || meta?.exitCode === undefined
          ? undefined
          : { card: "terminal", output: cardFields.withoutExitCode(content[0].text), ...meta },
    },
    ...[...Object.values(FILE_TOOLS), OVERWRITE].map((name) => ({
      name,
      presentCall: diffCard,
      presentResult: diffCard,
    })),
    {
      name: "codex",
      presentCall: ({ title, kind, input }) => ({
        card: "generic",
        title,
        kind: kind === "think" ? "other" : kind,
        rawInput: input,
      }),
    },
  ];
  return tools.map((tool) => ({ ...shared, ...tool }));
}

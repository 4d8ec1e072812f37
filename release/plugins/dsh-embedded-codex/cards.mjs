// @ts-check
// Tools that run nothing. They stand for what Codex does, so that the harness shows its own cards.

/** @import { Execution } from "./harness.js" */
/** @import { Call } from "./turn.mjs" */
/** @typedef {{ text: string, exitCode?: number }} Outcome */

/**
 * The tool and arguments that stand for a call. The names are the harness's own, which choose its cards.
 * @param {Call} call
 */
export function standIn({ kind, title, rawInput, content = [] }) {
  if (rawInput?.command && kind !== "other")
    return { name: "bash", input: { command: rawInput.command, description: title, workdir: rawInput.cwd } };
  if (!["edit", "delete", "move"].includes(kind ?? ""))
    return { name: "codex", input: { title, kind, input: rawInput } };
  const diffs = content.map(({ path, oldText = null, newText }) => ({ path, oldText, newText }));
  return { name: "edit", input: { file_path: diffs[0]?.path, title, diffs } };
}

/**
 * @param {Call | undefined} call
 * @returns {Outcome}
 */
function outcome(call) {
  if (!call) throw new Error("Codex no longer knows of this call.");
  const { exitCode, status } = call.rawOutput ?? {};
  if (status === "declined") throw new Error("Not allowed, so Codex did not do this.");
  const text = (call.content ?? []).flatMap(({ content }) => content?.text ?? []).join("\n");
  // A command's output comes in a Markdown fence.
  if (typeof exitCode === "number") return { text: text.split("\n").slice(1, -1).join("\n"), exitCode };
  if (call.status === "failed") throw new Error(text || "This failed.");
  return { text: call.status === "completed" ? text || "Done." : `${text}\nStill running when Codex went on.`.trim() };
}

/** @param {(execution: Execution) => Promise<Call | undefined>} follow */
export function cardTools(follow) {
  const shared = {
    description: "Shows what Codex did.",
    parameters: { type: "object", additionalProperties: true },
    output: {
      schema: { type: "object", additionalProperties: true },
      /** @type {(input: unknown, value: Outcome) => object[]} */
      render: (_input, { text }) => [{ type: "text", text }],
      /** @type {(input: unknown, value: Outcome) => object} */
      presentationMeta: (_input, { exitCode }) => (exitCode === undefined ? {} : { exitCode }),
    },
    /** @type {(input: unknown, execution: Execution) => Promise<Outcome>} */
    execute: (_input, execution) => follow(execution).then(outcome),
  };
  /** @typedef {(input: any, result: { isError: boolean, content: { text: string }[], meta?: object }) => object | undefined} Present */
  /** @type {{ name: string, presentCall: Present, presentResult?: Present }[]} */
  const tools = [
    {
      name: "bash",
      presentCall: ({ command, workdir }) => ({ card: "terminal", title: command, cwd: workdir }),
      presentResult: (_input, { isError, content, meta }) =>
        isError ? undefined : { card: "terminal", output: content[0]?.text, ...meta },
    },
    {
      name: "edit",
      presentCall: ({ title, diffs }) => ({ card: "diff", title, diffs }),
      presentResult: ({ title, diffs }, { isError }) => (isError ? undefined : { card: "diff", title, diffs }),
    },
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

// @ts-check
// A DeepSeek Harness plugin for the `web-readonly` profile. It refuses every tool that it does not know,
// so a row that the host did not disable, or one added while the harness runs, gives the model nothing.
import { realpathSync } from "node:fs";
import { confine, isEnvFile } from "../confine.mjs";

/** @typedef {{ name: string, arguments: Record<string, unknown>, agent: { session: { header: { cwd: string } } } }} Call */

/** The argument that holds each reading tool's path. */
const READERS = new Map([
  ["read", "file_path"],
  ["read_image", "file_path"],
  ["glob", "path"],
  ["grep", "path"],
]);

/** @param {Call} call */
function refusal({ name, arguments: input, agent }) {
  if (name === "todo_write") return undefined;
  const argument = READERS.get(name);
  if (!argument) return `this session is read-only, and ${name} is not one of its tools`;
  try {
    const workspace = realpathSync.native(agent.session.header.cwd);
    const path = String(input[argument] ?? ".");
    // The harness and the system disagree on where `link/..` leads.
    if (path.split(/[\\/]/).includes("..")) return "this read-only session takes no paths with .. in them";
    confine(workspace, path);
    return undefined;
  } catch (error) {
    return String(error);
  }
}

/**
 * A glob can make grep search hidden files.
 * @param {Call} call
 * @param {{ value?: { matches?: { path: string }[] } }} result
 * @param {() => Promise<object>} next
 */
async function withoutEnvLines(call, { value }, next) {
  const matches = call.name === "grep" ? (value?.matches ?? []) : [];
  const kept = matches.filter(({ path }) => !isEnvFile(path));
  return kept.length === matches.length ? next() : { kind: "accept", value: { matches: kept } };
}

export const inject = ["tools"];

/** @param {{ tools: { guard(check: typeof refusal): void }, on(event: string, listener: Function, options: object): void }} context */
export function apply(context) {
  context.tools.guard(refusal);
  context.on("tools/post-execute", withoutEnvLines, { prepend: true });
}

// A tool call for a person to read. Only what repeats something that is shown is left out.
import type * as acp from "../../../client/acp.d.ts";
import type { ToolCallMeta } from "../../../client/extensions.d.ts";
import type { Setup } from "../../model.ts";
import { type PatchedFile, titleOfPatch } from "../../quirks/opencode-edits.ts";
import { within } from "../text.ts";

export type Fact = [name: string, value: unknown];
export type Reading = { title: string; facts: Fact[]; diffs: acp.Diff[]; movesFile: boolean };

/** The input that an agent obeys. A model may add any other, to mislead. */
const FOLDER_INPUTS: Record<string, string> = { "codex-acp": "cwd", opencode: "workdir" };
/** OpenCode gives an edit in all of these, besides its diff. */
const EDIT_INPUTS = ["filePath", "filepath", "oldString", "newString", "content", "diff", "patchText", "files"];

export function readingOf(call: acp.ToolCall, setup: Setup | undefined): Reading {
  const folder = setup?.folder ?? null;
  const { kind, content = [], locations = [], rawInput } = call;
  const diffs = content.filter((part) => part.type === "diff");
  const input = (rawInput instanceof Object && !Array.isArray(rawInput) ? rawInput : { input: rawInput }) as Record<
    string,
    unknown
  >;
  const files = kind === "edit" && Array.isArray(input.files) ? (input.files as PatchedFile[]) : undefined;
  const paths = [...new Set(locations.map(({ path }) => path))];

  let facts = Object.entries(input).filter(([, value]) => value !== undefined && value !== null);
  let title = call.title;
  // The title names these, as the files that move.
  const movedPaths = movedPathsOf(call);
  if (kind === "edit" && diffs.length > 0 && diffs.length === (files?.length ?? 1)) {
    facts = facts.filter(([name]) => !EDIT_INPUTS.includes(name));
    if (files || "diff" in input) {
      const patched = files ?? [{ type: diffs[0].oldText ? "update" : "add", filePath: diffs[0].path }];
      title = titleOfPatch(patched, folder);
      movedPaths.push(...patched.filter(({ type }) => type === "move").map(({ filePath }) => filePath));
    }
  }
  if (setup?.mode === "ask") title = readToolTitle(title, input, folder) ?? title;
  // OpenCode's title is a bare path.
  if (paths.length === 1 && paths[0].endsWith(title) && (kind === "read" || kind === "edit"))
    title = `${kind === "read" ? "Read" : "Edit"} ${within(folder, paths[0])}`;
  if (kind === "execute") {
    const key = FOLDER_INPUTS[setup?.agentId ?? ""];
    const place = input[key] ?? folder;
    const isRepeat = ([name, value]: Fact) => name === key || (name === "cwd" && value === place);
    facts = [...facts.filter((fact) => !isRepeat(fact)), [key ? "in the folder" : "the chat's folder", place]];
  }
  const named = new Set<unknown>([...diffs.map(({ path }) => path), ...facts.map(([, value]) => value), ...movedPaths]);
  const others = paths.filter((path) => !named.has(path));
  if (others.length > 0)
    facts.push([others.length === 1 ? "file" : "files", others.map((path) => within(folder, path)).join("\n")]);

  return { title, facts, diffs, movesFile: kind === "move" || movedPaths.length > 0 };
}

/** Claude's adapter, Gemini CLI and Qwen Code name the host's tools after their MCP server. */
function readToolTitle(title: string, input: Record<string, unknown>, folder: string | null): string | undefined {
  const [, named, described] = title.match(/^dexly: (\w+)$|^(\w+) \(dexly MCP Server\)/) ?? [];
  const tool = named ?? described;
  const { filePath, pattern } = input;
  if (tool === "read" && typeof filePath === "string") return `Read ${within(folder, filePath)}`;
  if (typeof pattern !== "string") return undefined;
  return { glob: `Find ${pattern}`, grep: `Search for ${pattern}` }[tool];
}

/** Where the files were that a call of `dexly acp` moves. */
function movedPathsOf({ _meta }: acp.ToolCall): string[] {
  const meta: ToolCallMeta = _meta ?? {};
  const files = meta.dexly?.files;
  return Array.isArray(files) ? files.flatMap(({ from }) => from ?? []) : [];
}

/** OpenCode and DeepSeek Harness keep their plans with a tool. */
export function stepsOf({ rawInput }: acp.ToolCall): acp.PlanEntry[] | undefined {
  const { todos } = Object(rawInput);
  return Array.isArray(todos) && todos.every((step) => typeof step?.content === "string") ? todos : undefined;
}

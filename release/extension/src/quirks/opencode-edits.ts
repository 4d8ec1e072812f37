// OpenCode 1.18 gives no diff for a file that it writes or patches, and for an edit only what its model asked for.
// What it did is in its raw output. Pure.
import type * as acp from "../../client/acp.d.ts";
import type { DiffMeta, OpenCodeOutput } from "../../client/extensions.d.ts";
import { within } from "../panel/text.ts";

/** Of a patch. */
export type PatchedFile = { type: string; filePath: string; movePath?: string };

const VERBS: Record<string, string> = { add: "Create", delete: "Delete", move: "Move" };
/** The diff says as much. What follows these, such as a language server's errors, stays. */
const SUCCESS =
  /^(Edit applied successfully\.|Wrote file successfully\.|Success\. Updated the following files:(\n[ADM] .*)*)/;

export function titleOfPatch(files: PatchedFile[], folder: string | null): string {
  const phrase = ({ type, filePath, movePath }: PatchedFile) =>
    `${VERBS[type] ?? "Edit"} ${within(folder, filePath)}${movePath ? ` to ${within(folder, movePath)}` : ""}`;
  return files.map(phrase).join(", ");
}

function hunksOf(path: string, unified: string): acp.Diff[] {
  return unified
    .split(/^(?=@@ -\d)/m)
    .slice(1)
    .map((hunk) => {
      const [head, ...lines] = hunk.split("\n");
      const [, oldLine, newLine] = head.match(/^@@ -(\d+)\S* \+(\d+)/) ?? [];
      const sideOf = (mark: string) =>
        lines.flatMap((line) => (line[0] === " " || line[0] === mark ? `${line.slice(1)}\n` : [])).join("");
      const _meta: DiffMeta = { dexly: { oldLine: Number(oldLine), newLine: Number(newLine) } };
      return { path, oldText: sideOf("-"), newText: sideOf("+"), _meta };
    });
}

function changeOf(call: acp.ToolCall, folder: string | null): { title: string; diffs: acp.Diff[] } | null {
  const { metadata }: OpenCodeOutput = Object(call.rawOutput);
  const { filePath, content } = Object(call.rawInput);
  if (Array.isArray(metadata?.files)) {
    const diffs = metadata.files.flatMap((file) => hunksOf(file.movePath ?? file.filePath, file.patch ?? ""));
    return { title: titleOfPatch(metadata.files, folder), diffs };
  }
  const path = metadata?.filepath ?? metadata?.filediff?.file ?? filePath;
  if (typeof path !== "string") return null;
  if (typeof metadata?.diff === "string")
    return { title: `Edit ${within(folder, path)}`, diffs: hunksOf(path, metadata.diff) };
  if (typeof content !== "string") return null;
  // It does not tell what the file held before.
  const title = `${metadata?.exists ? "Replace all of" : "Create"} ${within(folder, path)}`;
  return { title, diffs: [{ path, oldText: null, newText: content }] };
}

/** Any call but a completed edit comes back as it is. */
export function withEditsShown(call: acp.ToolCall, folder: string | null): acp.ToolCall {
  if (call.kind !== "edit" || call.status !== "completed") return call;
  const change = changeOf(call, folder);
  if (!change || change.diffs.length === 0) return call;
  const others = (call.content ?? []).flatMap((part): acp.ToolCallContent[] => {
    if (part.type === "diff") return [];
    if (part.type !== "content" || part.content.type !== "text") return [part];
    const text = part.content.text.replace(SUCCESS, "").trim();
    return text === "" ? [] : [{ type: "content", content: { type: "text", text } }];
  });
  const diffs = change.diffs.map((diff) => ({ type: "diff" as const, ...diff }));
  return { ...call, title: change.title, content: [...diffs, ...others] };
}

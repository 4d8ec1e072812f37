// Where in its file a tool call's change is. A diff may be of a part of the file, and then does not say. Pure.
import type * as acp from "../../../client/acp.d.ts";

/** OpenCode has a unified diff in one of these, for each file of a patch or for its only file. */
type Unified = { diff?: unknown; files?: { filePath?: string; patch?: unknown }[] };

export function firstChangeIn(unified: string): number | undefined {
  const hunk = unified.match(/^@@ -[\d,]+ \+(\d+).*\n((?: .*\r?\n)*)/m);
  return hunk ? Number(hunk[1]) + hunk[2].split("\n").length - 1 : undefined;
}

export function changedLineOf({ locations, rawInput, rawOutput }: acp.ToolCall, path: string): number | undefined {
  const located = locations?.find((location) => location.path === path)?.line;
  if (located) return located;
  const { diff, files }: Unified = { ...Object(rawInput), ...Object(rawOutput).metadata };
  const unified = Array.isArray(files) ? files.find((file) => file?.filePath === path)?.patch : diff;
  return typeof unified === "string" ? firstChangeIn(unified) : undefined;
}

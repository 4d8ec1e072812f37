// Changes of files, line by line.
import { structuredPatch } from "diff";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type * as acp from "../../../client/acp.d.ts";
import type { DiffMeta } from "../../../client/extensions.d.ts";
import { spelledOut, within } from "../text.ts";

/** So many lines are shown at first, and as many more on request. */
const PAGE = 300;
/** Past this, the old text is shown as removed and the new as added. */
const COMPARE_LIMIT_MS = 25;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };

function linesOf({ oldText, newText, _meta }: acp.Diff): string[] {
  const marked = (mark: string, text: string) =>
    text === ""
      ? []
      : text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => mark + line);
  const patch =
    oldText && newText
      ? structuredPatch("", "", oldText, newText, "", "", { context: 3, timeout: COMPARE_LIMIT_MS })
      : undefined;
  if (!patch) return [...marked("-", oldText ?? ""), ...marked("+", newText)];
  // Only Codex says where in the file its text starts.
  const meta: DiffMeta = _meta ?? {};
  const start = meta.dexly?.newLine;
  return patch.hunks.flatMap(({ newStart, lines }, index) => [
    ...(start === undefined ? (index > 0 ? ["@…"] : []) : [`@Line ${start + newStart - 1}`]),
    ...lines.filter((line) => !line.startsWith("\\")),
  ]);
}

function Lines({ lines }: { lines: string[] }): VNode {
  const [count, setCount] = useState(PAGE);
  return (
    <>
      {lines.slice(0, count).map((line) => (
        <div class={`line ${KINDS[line[0]] ?? ""}`}>{spelledOut(line.replace(/^@(?!@)|\r$/g, ""))}</div>
      ))}
      {lines.length > count && (
        <button onClick={() => setCount(count + PAGE)}>Show more: {lines.length - count} lines are left</button>
      )}
    </>
  );
}

function FileDiff({ name, diffs }: { name: string; diffs: acp.Diff[] }): VNode {
  const lines = useMemo(
    () => diffs.flatMap(linesOf),
    diffs.flatMap(({ oldText, newText }) => [oldText, newText]),
  );
  const count = (mark: string) => lines.filter((line) => line.startsWith(mark)).length;
  return (
    <figure class="diff">
      <figcaption>
        <span>{spelledOut(name)}</span>
        <span class="added">+{count("+")}</span>
        <span class="removed">−{count("-")}</span>
      </figcaption>
      <Lines lines={lines} />
    </figure>
  );
}

export function FileDiffs({ diffs, folder }: { diffs: acp.Diff[]; folder?: string | null }): VNode {
  const files = [...Map.groupBy(diffs, ({ path }) => path)];
  return (
    <>
      {files.map(([path, hunks]) => (
        <FileDiff key={`${path} ${hunks.length}`} name={within(folder, path)} diffs={hunks} />
      ))}
    </>
  );
}

/** A unified diff, as OpenCode gives it. */
export const Patch = ({ text }: { text: string }): VNode => (
  <div class="diff">
    <Lines lines={text.trimEnd().split("\n")} />
  </div>
);

// Changes of files, line by line.
import { structuredPatch } from "diff";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type * as acp from "../../../client/acp.d.ts";
import type { DiffMeta } from "../../../client/extensions.d.ts";
import { FileLink } from "../FileLink.tsx";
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
  // Only for Codex and OpenCode is it known where in the file its text starts.
  const meta: DiffMeta = _meta ?? {};
  const start = meta.dexly?.newLine;
  return patch.hunks.flatMap(({ newStart, lines }, index) => [
    ...(start === undefined ? (index > 0 ? ["@…"] : []) : [`@Line ${start + newStart - 1}`]),
    ...lines.filter((line) => !line.startsWith("\\")),
  ]);
}

/** The first line that differs, if the texts are the whole file or say where they start. */
function firstChangeOf({ oldText, newText, _meta }: acp.Diff): number {
  const meta: DiffMeta = _meta ?? {};
  const oldLines = (oldText ?? "").split("\n");
  const newLines = newText.split("\n");
  const differing = newLines.findIndex((line, index) => line !== oldLines[index]);
  return (meta.dexly?.newLine ?? 1) + (differing === -1 ? newLines.length - 1 : differing);
}

function Line({ line, path }: { line: string; path?: string }): VNode {
  const shown = spelledOut(line.replace(/^@(?!@)|\r$/g, ""));
  const number = line.match(/^@(?:Line |@ -[\d,]+ \+)(\d+)/)?.[1];
  return (
    <div class={`line ${KINDS[line[0]] ?? ""}`}>
      {path && number ? (
        <FileLink path={path} line={Number(number)}>
          {shown}
        </FileLink>
      ) : (
        shown
      )}
    </div>
  );
}

function Lines({ lines, path }: { lines: string[]; path?: string }): VNode {
  const [count, setCount] = useState(PAGE);
  return (
    <>
      {lines.slice(0, count).map((line) => (
        <Line line={line} path={path} />
      ))}
      {lines.length > count && (
        <button onClick={() => setCount(count + PAGE)}>Show more: {lines.length - count} lines are left</button>
      )}
    </>
  );
}

function FileDiff({ name, diffs, line }: { name: string; diffs: acp.Diff[]; line?: number }): VNode {
  const [first] = diffs;
  const lines = useMemo(
    () => diffs.flatMap(linesOf),
    diffs.flatMap(({ oldText, newText }) => [oldText, newText]),
  );
  const firstChange = useMemo(() => firstChangeOf(first), [first.oldText, first.newText]);
  const count = (mark: string) => lines.filter((each) => each.startsWith(mark)).length;
  return (
    <figure class="diff">
      <figcaption>
        <span>
          <FileLink path={first.path} line={line ?? firstChange}>
            {spelledOut(name)}
          </FileLink>
        </span>
        <span class="added">+{count("+")}</span>
        <span class="removed">−{count("-")}</span>
      </figcaption>
      <Lines lines={lines} path={first.path} />
    </figure>
  );
}

/** `lineOf` gives the first changed line of a file, where the agent says that apart from its diff. */
export function FileDiffs({
  diffs,
  folder,
  lineOf,
}: {
  diffs: acp.Diff[];
  folder?: string | null;
  lineOf?(path: string): number | undefined;
}): VNode {
  const files = [...Map.groupBy(diffs, ({ path }) => path)];
  return (
    <>
      {files.map(([path, hunks]) => (
        <FileDiff key={`${path} ${hunks.length}`} name={within(folder, path)} diffs={hunks} line={lineOf?.(path)} />
      ))}
    </>
  );
}

/** A unified diff, as OpenCode gives it. With `path`, each hunk opens in the editor. */
export const Patch = ({ text, path }: { text: string; path?: string }): VNode => (
  <div class="diff">
    <Lines lines={text.trimEnd().split("\n")} path={path} />
  </div>
);

// All that a turn has changed in the folder, with its undoing.
import { ChevronRight, Redo2, Undo2 } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ChangedFile } from "../../../client/protocol.js";
import { type ChangesEntry, type FileDiff, messageOf } from "../../model.ts";
import { act, ask } from "../background.ts";
import { IconButton } from "../controls.tsx";
import { FileLink } from "../FileLink.tsx";
import { spelledOut } from "../text.ts";
import { firstChangeIn } from "./changed-line.ts";
import { Patch } from "./Diff.tsx";
import { uncoveredOf } from "./uncovered.ts";

/** So many files are shown at first. */
const SHOWN = 12;
const CHANGES = { created: "new", changed: "", deleted: "deleted", renamed: "renamed" };
const NOTES: Record<string, string> = {
  binary: "A binary file.",
  large: "This change is too large to show.",
  mode: "Only its permissions have changed.",
  link: "A symbolic link.",
};

function Diff({ snapshotId, file: { path, change, from } }: { snapshotId: string; file: ChangedFile }): VNode | null {
  const [diff, setDiff] = useState<FileDiff & { error?: string }>();
  useEffect(
    () => void ask("changeDiff", snapshotId, path).then(setDiff, (error) => setDiff({ error: messageOf(error) })),
    [],
  );
  if (!diff) return null;
  const line = firstChangeIn(diff.patch ?? "");
  return (
    <div class="body">
      {from && <small>From {spelledOut(from)}</small>}
      {diff.error && <p class="error">{diff.error}</p>}
      {diff.note && <small>{NOTES[diff.note]}</small>}
      {diff.patch && <Patch text={diff.patch} />}
      {change !== "deleted" && (
        <FileLink path={path} line={line}>
          Open in the editor
        </FileLink>
      )}
    </div>
  );
}

function FileRow({ entry, index, file }: { entry: ChangesEntry; index: number; file: ChangedFile }): VNode {
  const [isOpen, setOpen] = useState(false);
  const { path, change, added, removed, isUndone } = file;
  const reason = entry.left?.find((left) => left.path === path)?.reason;
  return (
    <li class={isUndone ? "undone" : undefined}>
      <div class="file">
        <button class="quiet" aria-expanded={isOpen} title={path} onClick={() => setOpen(!isOpen)}>
          <ChevronRight size={14} class="chevron" />
          <span class="path">{spelledOut(path)}</span>
          <small>{isUndone ? "undone" : CHANGES[change]}</small>
          {Boolean(added) && <small class="added">+{added}</small>}
          {Boolean(removed) && <small class="removed">−{removed}</small>}
        </button>
        <IconButton
          icon={isUndone ? Redo2 : Undo2}
          label={`${isUndone ? "Redo" : "Undo"} ${path}`}
          onClick={() => act("undo", index, isUndone ? "redo" : "undo", path)}
        />
      </div>
      {entry.merged?.includes(path) && <small>Merged with a later edit, which is kept.</small>}
      {reason && <small class="error">Left alone. {reason}</small>}
      {isOpen && <Diff snapshotId={entry.snapshotId} file={file} />}
    </li>
  );
}

export function Changes({ entry, index }: { entry: ChangesEntry; index: number }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const { files, fileCount, undoneCount, uncovered } = entry.changes;
  const isNamed = ({ path }: ChangedFile) =>
    entry.merged?.includes(path) || entry.left?.some((left) => left.path === path);
  const shown = files.filter((file, at) => showsAll || at < SHOWN || isNamed(file));
  const unlisted = entry.left?.filter((left) => !files.some(({ path }) => path === left.path)) ?? [];
  const isUndone = fileCount > 0 && undoneCount === fileCount;
  // One button for both keeps the focus.
  const directions = isUndone ? ["redo" as const] : undoneCount > 0 ? (["undo", "redo"] as const) : ["undo" as const];
  return (
    <section class="card changes" aria-label="Changes">
      <div class="spread">
        <h2>
          {fileCount} {fileCount === 1 ? "file" : "files"} changed
          {isUndone ? ", and undone" : undoneCount > 0 && `, ${undoneCount} undone`}
        </h2>
        {fileCount > 0 && (
          <div class="actions">
            {directions.map((direction) => (
              <button onClick={() => act("undo", index, direction, null)}>
                {direction === "undo" ? "Undo" : "Redo"}
              </button>
            ))}
          </div>
        )}
      </div>
      <ul>
        {shown.map((file) => (
          <FileRow key={file.path} entry={entry} index={index} file={file} />
        ))}
      </ul>
      {shown.length < files.length && <button onClick={() => setShowsAll(true)}>Show all</button>}
      {showsAll && files.length < fileCount && (
        <small>And {fileCount - files.length} more, which Undo covers too.</small>
      )}
      {unlisted.map(({ path, reason }) => (
        <small class="error">
          {spelledOut(path)} was left alone. {reason}
        </small>
      ))}
      {uncovered.map((each) => (
        <small class="error">{uncoveredOf(each)}</small>
      ))}
      {entry.overlaps && (
        <small class="error">Another chat worked in this folder meanwhile. Some of these may be its changes.</small>
      )}
      {entry.sharedPaths.length > 0 && !entry.overlaps && (
        <small class="error">
          Some of these changed while the agent waited for you, or by another Undo. Undo leaves those alone.
        </small>
      )}
      {entry.isLate && (
        <small class="error">The turn was cut off, so this list was made later. It may have edits of your own.</small>
      )}
      <small>Ignored files and those outside the folder are not covered.</small>
    </section>
  );
}

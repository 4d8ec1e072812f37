// Asks the host for a folder's snapshots, a turn's changes, and their undoing. Each request has a port of its own.
import { type ChangesEntry, messageOf } from "../model.ts";
import { entryAt } from "../storage/chats.ts";
import { withHost } from "./agents.ts";
import type { App } from "./app.ts";
import { closedAgentsEnded } from "./session.ts";

type Direction = "undo" | "redo";

/** It never fails. A stop ends it at once. */
export async function takeSnapshot(app: App, chatId: string, folder: string, stop: AbortSignal): Promise<void> {
  try {
    const { snapshotId } = await withHost((companion) => companion.request("host/snapshot", { chatId, folder }), stop);
    if (!stop.aborted) app.dispatch({ type: "snapshotTaken", chatId, snapshotId });
  } catch (error) {
    if (!stop.aborted) app.dispatch({ type: "snapshotFailed", chatId, message: messageOf(error) });
  }
}

export async function listChanges(app: App, chatId: string, snapshotId: string): Promise<void> {
  // An agent that is being ended may still write.
  await closedAgentsEnded();
  const outcome = await withHost((companion) => companion.request("host/changes", { chatId, snapshotId })).then(
    ({ files, fileCount, undoneCount, uncovered }) => ({ changes: { files, fileCount, undoneCount, uncovered } }),
    (error) => ({ error: messageOf(error) }),
  );
  app.dispatch({ type: "changesListed", chatId, ...outcome });
}

/** All of a turn leaves alone the files that another chat may have changed. */
async function undoEntry(
  chatId: string,
  entry: ChangesEntry,
  direction: Direction,
  path: string | undefined,
): Promise<ChangesEntry> {
  const { snapshotId, sharedPaths } = entry;
  const isSelective = path === undefined && direction === "undo" && sharedPaths.length > 0;
  const own = entry.changes.files.filter((file) => !file.isUndone && !sharedPaths.includes(file.path));
  const after: ChangesEntry = { ...entry, merged: [], left: [] };
  if (isSelective)
    after.left = sharedPaths.map((shared) => ({
      path: shared,
      reason: "Another chat changed it meanwhile. You can undo it by itself.",
    }));
  await withHost(async (companion) => {
    for (const each of isSelective ? own.map((file) => file.path) : [path]) {
      const { changes, merged, left } = await companion.request("host/undo", {
        chatId,
        snapshotId,
        direction,
        path: each,
      });
      after.changes = changes;
      after.merged?.push(...merged);
      after.left?.push(...left);
    }
  });
  return after;
}

/** `index` is that of the turn's card. */
export async function undo(
  app: App,
  chatId: string,
  index: number,
  direction: Direction,
  path?: string,
): Promise<void> {
  await app.withRecord(chatId, (record) => app.dispatch({ type: "undoBegan", record }));
  let result;
  try {
    const before = await entryAt(app.state.chats[chatId].record, index);
    if (before?.type !== "changes") throw new Error("That turn's changes are no longer stored.");
    const entry = await undoEntry(chatId, before, direction, path);
    const moved = entry.changes.files.filter((file, at) => file.isUndone !== before.changes.files[at]?.isUndone);
    const unlisted = entry.changes.fileCount - entry.changes.files.length;
    const paths = moved.flatMap((file) => (file.from ? [file.from, file.path] : file.path));
    if (path === undefined && unlisted > 0) paths.unshift(`(the ${unlisted} other files of that turn)`);
    result = { index, entry, direction, paths };
  } finally {
    app.dispatch({ type: "undoEnded", chatId, result });
  }
}

/** The later turns of the chat that this one has branched from, the newest first. */
export async function undoOffered(app: App, chatId: string): Promise<void> {
  const offer = app.state.chats[chatId]?.record.undoOffer;
  if (!offer) return;
  const left: string[] = [];
  for (const index of offer.indexes.toReversed()) {
    await undo(app, offer.chatId, index, "undo");
    await app.withRecord(offer.chatId, async (record) => {
      const entry = await entryAt(record, index);
      if (entry?.type === "changes") left.push(...(entry.left ?? []).map(({ path }) => path));
    });
  }
  app.dispatch({ type: "answerUndoOffer", chatId });
  if (left.length > 0)
    throw new Error(`The later turns are undone, but for ${[...new Set(left)].join(", ")}. The earlier chat says why.`);
}

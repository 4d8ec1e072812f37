// Asks the host for a folder's snapshots, a turn's changes, and their undoing. Each request has a port of its own.
import { type ChangesEntry, messageOf } from "../model.ts";
import { entryAt } from "../storage/chats.ts";
import { withHost } from "./agents.ts";
import type { App } from "./app.ts";
import { closedAgentsEnded } from "./session.ts";

const NAMED_LIMIT = 10;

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

/** By chat, the comparisons for the questions of its turn. */
const questionsCompared = new Map<string, Promise<unknown>>();

/**
 * An approval may wait for hours, while the user works in the folder. Resolves with the answer once it is known what has
 * changed until then.
 */
export async function watchDuringQuestion<Answer>(
  app: App,
  chatId: string,
  folder: string,
  answered: Promise<Answer>,
): Promise<Answer> {
  const snapshot = withHost((companion) => companion.request("host/snapshot", { chatId, folder }));
  const compared = Promise.all([snapshot, answered]).then(async ([{ snapshotId }]) => {
    const { files } = await withHost((companion) => companion.request("host/changes", { chatId, snapshotId }));
    app.dispatch({ type: "changedDuringQuestion", chatId, paths: files.map(({ path }) => path) });
  });
  // The turn's own snapshots say why, if the store fails.
  const over = Promise.allSettled([compared, questionsCompared.get(chatId)]);
  questionsCompared.set(chatId, over);
  await compared.catch(() => {});
  return answered;
}

export async function listChanges(app: App, chatId: string, snapshotId: string): Promise<void> {
  // An agent that is being ended may still write.
  await closedAgentsEnded();
  await questionsCompared.get(chatId);
  questionsCompared.delete(chatId);
  const outcome = await withHost((companion) => companion.request("host/changes", { chatId, snapshotId })).then(
    ({ files, fileCount, undoneCount, uncovered }) => ({ changes: { files, fileCount, undoneCount, uncovered } }),
    (error) => ({ error: messageOf(error) }),
  );
  app.dispatch({ type: "changesListed", chatId, ...outcome });
}

/** All of a turn leaves alone the files that someone else has changed. */
async function undoEntry(
  chatId: string,
  entry: ChangesEntry,
  direction: Direction,
  path: string | undefined,
): Promise<ChangesEntry> {
  const { snapshotId, sharedPaths } = entry;
  const except = path === undefined && direction === "undo" ? sharedPaths : [];
  const { changes, merged, left } = await withHost((companion) =>
    companion.request("host/undo", { chatId, snapshotId, direction, path, except }),
  );
  const reason = "You or another chat changed it meanwhile. You can undo it by itself.";
  return { ...entry, changes, merged, left: [...except.map((shared) => ({ path: shared, reason })), ...left] };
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
  const undone = new Set<string>();
  const left = new Set<string>();
  for (const index of offer.indexes.toReversed()) {
    await undo(app, offer.chatId, index, "undo");
    await app.withRecord(offer.chatId, async (record) => {
      const entry = await entryAt(record, index);
      if (entry?.type !== "changes") return;
      for (const { path, isUndone } of entry.changes.files) if (isUndone) undone.add(path);
      for (const { path = "." } of [...(entry.left ?? []), ...entry.changes.uncovered]) left.add(path);
    });
  }
  const listed = (paths: Set<string>) =>
    [...paths]
      .slice(0, NAMED_LIMIT)
      .map((path) => `\`${path}\``)
      .join(", ") + (paths.size > NAMED_LIMIT ? ", and more" : "");
  const rest = left.size > 0 ? ` Not undone: ${listed(left)}.` : "";
  app.dispatch({
    type: "answerUndoOffer",
    chatId,
    outcome: `Undone: ${listed(undone) || "nothing"}.${rest} The earlier chat has the cards, with Redo.`,
  });
}

// What a turn in Code has changed in its folder, and taking that back.
import type { TurnChanges } from "../../client/protocol.js";
import type { ChangesEntry } from "../model.ts";
import type { Step } from "./effects.ts";
import { addEntry, note } from "./entries.ts";
import type { Chat, ChatRecord } from "./state.ts";

/** Of the files that the agent is told about, by name. */
const TOLD_LIMIT = 50;

const withSlashes = (path: string): string => path.replaceAll("\\", "/").replace(/\/$/, "");
export const pathIn = (folder: string | null, path: string): string => `${withSlashes(folder ?? "")}/${path}`;

function sharesFolder({ setup: { folder: one } }: ChatRecord, { setup: { folder: other } }: ChatRecord): boolean {
  if (one === null || other === null) return false;
  return pathIn(one, "").startsWith(pathIn(other, "")) || pathIn(other, "").startsWith(pathIn(one, ""));
}

/** The other chats whose turn is being recorded in the same folder. */
function rivalsOf({ state }: Step, record: ChatRecord): NonNullable<ChatRecord["review"]>[] {
  const others = Object.values(state.chats).filter(
    (chat) => chat.record.id !== record.id && sharesFolder(chat.record, record),
  );
  return others.flatMap((chat) => chat.record.review ?? []);
}

/** A snapshot cannot tell whose edit is whose. These are the files that a chat is known to have had in hand. */
export function claimFiles(step: Step, record: ChatRecord, paths: string[]): void {
  for (const review of rivalsOf(step, record))
    review.othersFiles = [...new Set([...review.othersFiles, ...paths.map(withSlashes)])];
}

/** However the turn has ended. The next waits for it, or would be mixed in. */
export function reviewIfDue({ emit }: Step, chat: Chat): void {
  const { record } = chat;
  if (!record.review || record.turn || chat.filesAre !== "free") return;
  chat.filesAre = "being compared";
  emit({ type: "listChanges", chatId: record.id, snapshotId: record.review.snapshotId });
}

/** What the agent has to know before its next prompt, if anything. */
export function undoNotice({ undone }: ChatRecord): string | undefined {
  function sentence(direction: string, start: string): string[] {
    const paths = Object.keys(undone).filter((path) => undone[path] === direction);
    const more = paths.length > TOLD_LIMIT ? `, and ${paths.length - TOLD_LIMIT} more` : "";
    return paths.length === 0 ? [] : [`${start}: ${JSON.stringify(paths.slice(0, TOLD_LIMIT))}${more}.`];
  }
  const sentences = [
    ...sentence("undo", "The user has undone earlier changes of yours to these files"),
    ...sentence("redo", "The user has brought back changes of yours that they had undone, to these files"),
  ];
  return sentences.length === 0 ? undefined : `${sentences.join(" ")} Read them again before you rely on them.\n`;
}

export function beginUndo(chat: Chat): void {
  if (chat.record.turn || chat.record.review) throw new Error("Stop the turn first, or wait for its end.");
  if (chat.filesAre !== "free") throw new Error("Another undo is under way. Try again in a moment.");
  chat.filesAre = "being undone";
}

type Direction = "undo" | "redo";
type Undone = { index: number; entry: ChangesEntry; direction: Direction; paths: string[] };

export const reviewEvents = {
  snapshotTaken(step: Step, { record }: Chat, { snapshotId }: { snapshotId: string }): void {
    const rivals = rivalsOf(step, record);
    for (const review of rivals) review.overlaps = true;
    record.review = { snapshotId, overlaps: rivals.length > 0, othersFiles: [], isLate: false };
  },

  /** No older snapshot stands in for it. */
  snapshotFailed(_step: Step, { record }: Chat, { message }: { message: string }): void {
    note(record, "warning", `No undo for this turn: the snapshot before it has failed. ${message}`);
  },

  changesListed(step: Step, chat: Chat, { changes, error }: { changes?: TurnChanges; error?: string }): void {
    const { record } = chat;
    const { review } = record;
    chat.filesAre = "free";
    record.review = null;
    if (!review) return;
    if (!changes)
      return void note(record, "warning", `No undo for this turn: the snapshot after it has failed. ${error}`);
    if (changes.fileCount === 0 && changes.uncovered.length === 0) return;
    const { snapshotId, overlaps, isLate, othersFiles } = review;
    const paths = changes.files.map(({ path }) => path);
    const sharedPaths = paths.filter((path) => othersFiles.includes(pathIn(record.setup.folder, path)));
    claimFiles(
      step,
      record,
      paths.filter((path) => !sharedPaths.includes(path)).map((path) => pathIn(record.setup.folder, path)),
    );
    addEntry(record, { type: "changes", snapshotId, changes, sharedPaths, overlaps, isLate });
  },

  /** `paths` are the files that it has changed. With no `result` it has failed. */
  undoEnded(step: Step, chat: Chat, { result }: { result?: Undone }): void {
    chat.filesAre = "free";
    if (!result) return;
    const { undone, recent } = chat.record;
    recent[result.index] = result.entry;
    chat.record.hasUndone = true;
    claimFiles(
      step,
      chat.record,
      result.paths.map((path) => pathIn(chat.record.setup.folder, path)),
    );
    for (const path of result.paths) {
      // Taking an undo back leaves the file as the agent knows it.
      if (undone[path] && undone[path] !== result.direction) delete undone[path];
      else undone[path] = result.direction;
    }
  },

  /** The agent could do nothing then, so these are most likely the user's. */
  changedDuringQuestion(_step: Step, { record }: Chat, { paths }: { paths: string[] }): void {
    record.review?.othersFiles.push(...paths.map((path) => pathIn(record.setup.folder, path)));
  },

  answerUndoOffer(_step: Step, { record }: Chat, { outcome }: { outcome?: string }): void {
    if (outcome) note(record, "info", outcome);
    record.undoOffer = null;
  },

  answerCarriedSites(_step: Step, { record }: Chat, { isAllowed }: { isAllowed: boolean }): void {
    if (record.carriedSites.length === 0) return;
    record.carriedSites = [];
    record.retelling.hasOnlyLocalPages = !isAllowed;
  },
};

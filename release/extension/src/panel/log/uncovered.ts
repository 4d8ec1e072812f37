// Words for a change that Undo does not cover. Pure.
import type { UncoveredChange } from "../../../client/protocol.js";
import { spelledOut } from "../text.ts";

export function uncoveredOf({ kind, path = "", isDeleted }: UncoveredChange): string {
  const words = {
    ignored: `${path} ${isDeleted ? "was deleted" : "has changed too"}. It is ignored, and so is not covered.`,
    moved: `${path} was moved in from a place that is not covered. Undo leaves it, since it is the only copy.`,
    unkept: `${path} ${isDeleted ? "was deleted" : "has changed too"}. It had not been copied yet, since the folder has so many files.`,
    large: `${path} ${isDeleted ? "was deleted" : "has changed too"}, and is too large to be undone.`,
    unreadable: `${path} ${isDeleted ? "was deleted. It " : ""}could not be read, and is not covered.`,
    stranded: `${path} was moved there, and is not covered. Undo does not move it back.`,
    commit: isDeleted
      ? `The repository${path && ` in ${path}`} was deleted. Undo cannot bring back its history.`
      : `The repository${path && ` in ${path}`} has a new commit or another branch. Undo changes only the files.`,
  };
  return spelledOut(words[kind]);
}

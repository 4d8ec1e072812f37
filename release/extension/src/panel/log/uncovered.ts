// Words for a change that Undo does not cover. Pure.
import type { UncoveredChange } from "../../../client/protocol.js";
import { spelledOut } from "../text.ts";

export function uncoveredOf({ kind, path = "" }: UncoveredChange): string {
  const words = {
    ignored: `${path} has changed too. It is ignored, and so is not covered.`,
    moved: `${path} was moved in from a place that is not covered. Undo leaves it, since it is the only copy.`,
    unkept: `${path} has changed too. It had not been copied yet, since the folder has so many files.`,
    large: `${path} has changed too, and is too large to be undone.`,
    unreadable: `${path} could not be read, and is not covered.`,
    commit: `The repository${path && ` in ${path}`} has a new commit or another branch. Undo changes only the files.`,
  };
  return spelledOut(words[kind]);
}

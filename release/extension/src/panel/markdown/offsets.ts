// Follows a place in a text through a change, as when the signs of `**bold**` vanish before it.
import { diffArrays } from "diff";

/** How much text after the place is compared, and how much may have been put in before it. */
const CONTEXT_LENGTH = 32;
const INSERTION_LIMIT = 200;
const EDIT_LIMIT = 600;

/** The start of a selection stays with the character after it, and its end with the one before. */
export function movedOffset(before: string, after: string, offset: number, isStart: boolean): number {
  if (!isStart && offset > 0) return Math.min(movedOffset(before, after, offset - 1, true) + 1, after.length);
  let same = 0;
  while (same <= offset && same < before.length && before[same] === after[same]) same += 1;
  if (same > offset || same === before.length) return offset;

  const end = offset + CONTEXT_LENGTH;
  const oldUnits = before.slice(same, end).split("");
  const newUnits = after.slice(same, end + INSERTION_LIMIT).split("");
  let oldAt = same;
  let newAt = same;
  for (const { added, removed, count } of diffArrays(oldUnits, newUnits, { maxEditLength: EDIT_LIMIT }) ?? []) {
    if (!added && oldAt + count > offset) return removed ? newAt : newAt + offset - oldAt;
    if (!added) oldAt += count;
    if (!removed) newAt += count;
  }
  return Math.min(offset, after.length);
}

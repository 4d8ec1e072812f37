// The meaning of a picture that is made of signs, of a style or of a nameless icon.
import type { PageSecrets } from "../secrets/page.ts";
import { isSeen, type Seen } from "../secrets/tree.ts";
import { type Box, boxesUnder, isBox, textOf } from "./parts.ts";

/** A text for screen readers cannot be seen, so it may be no longer than a name. */
const UNSEEN_NAME_LIMIT = 40;

const isIcon = ({ tag, style }: Box): boolean => /^(svg|img|i)$/.test(tag) && style.visibility === "visible";
const isForScreenReaders = ({ display, style }: Seen): boolean =>
  display !== "none" &&
  style.position === "absolute" &&
  style.visibility === "visible" &&
  (style.clip !== "auto" || style.clipPath !== "none");

/** For a box with no text. `unseen` are its children that were left out. It has no secret. */
export function nameBesideIcon(box: Box, unseen: Seen[], secrets: PageSecrets): string | undefined {
  if (!box.children.some(isBox) || ![...boxesUnder(box)].some(isIcon)) return undefined;
  const texts = unseen.find(isForScreenReaders)?.children ?? [];
  const name = texts
    .map((child) => (isSeen(child) ? "" : secrets.cleanNode(child)))
    .join("")
    .replaceAll(/\s+/g, " ")
    .trim();
  return name !== "" && name.length <= UNSEEN_NAME_LIMIT ? name : undefined;
}

/** Five stars of which three are gold say something else as text. */
export function hasOnlySigns(box: Box): boolean {
  return !/[\p{L}\p{N}]/u.test(textOf(box)) && ![...boxesUnder(box)].some(({ mark }) => mark);
}

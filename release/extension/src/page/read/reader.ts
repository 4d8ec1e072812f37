// The one reader of the rendered page, for all of it, a selection or an element.
import type { PageSecrets } from "../secrets/page.ts";
import { Writer } from "./markdown.ts";
import { removeMenus } from "./menus.ts";
import { isBox } from "./parts.ts";
import { type Scope, Walk } from "./shown.ts";

const NO_MENUS = "\n\n[The site's menus are left out.]";

export type Text = { text: string; isCut: boolean };

/** `limit` is the length that the links' addresses must not take the text beyond. */
export function readRendered(
  root: Element,
  secrets: PageSecrets,
  limit: number,
  scope: Scope & { hasNoMenus?: boolean } = {},
): Text {
  const walk = new Walk(secrets, scope);
  const part = walk.partOf(secrets.tree.seen(root));
  if (!part) return { text: "", isCut: walk.isCut };
  const ending = scope.hasNoMenus && isBox(part) && removeMenus(part) ? NO_MENUS : "";
  return { text: new Writer(secrets).write(part, limit - ending.length) + ending, isCut: walk.isCut };
}

// Takes a site's menus out of a page. Only links go, so a warning or a reply stays wherever it stands.
import { type Box, boxesIn, boxesUnder, isBox, namesOf } from "./parts.ts";

const FRAME_TAGS = ["header", "footer", "aside"];
const FRAME_ROLES = ["banner", "contentinfo", "complementary", "search"];
const FRAME_NAME =
  /(^|[\W_])(nav|navbar|navigation|menu|sidebar|footer|masthead|breadcrumbs?|share|sharing|social)([\W_]|$)/i;
/** A page with less prose is an app or a list of links, and its links are its content. */
const ARTICLE_LENGTH = 500;
/** The fewest in a menu that is not marked as one. */
const FRAME_LINKS = 3;
const SHORT_MENU_LENGTH = 200;

const isNavigation = ({ tag, role }: Box): boolean => tag === "nav" || role === "navigation" || role === "menubar";
const isMain = ({ tag, role }: Box): boolean => tag === "main" || tag === "article" || role === "main";
const isFrame = ({ tag, role, element }: Box): boolean =>
  FRAME_TAGS.includes(tag) || FRAME_ROLES.includes(role ?? "") || FRAME_NAME.test(namesOf(element));

function mustStay(box: Box): boolean {
  for (const { tag, role } of boxesUnder(box)) {
    if (tag === "h1" || tag === "th" || tag === "dialog" || /alert|status|dialog/.test(role ?? "")) return true;
    if (tag === "input" || tag === "select" || tag === "textarea") return true;
  }
  return false;
}

/** The innermost box that has most of the page's sentences. */
function articleIn(box: Box, sentences: number): Box {
  const inner = boxesIn(box).find(({ size }) => size.sentences >= sentences * 0.7);
  return inner && !isMain(box) && boxesIn(inner).some(({ hasBlocks }) => hasBlocks) ? articleIn(inner, sentences) : box;
}

/** Changes the tree in place. True if it had any. */
export function removeMenus(root: Box): boolean {
  const article = root.size.sentences >= ARTICLE_LENGTH ? articleIn(root, root.size.sentences) : undefined;
  let hasRemoved = false;

  function isMenu(box: Box, place: "frame" | "outside" | "inside"): boolean {
    const { text, linked, links, sentences, code } = box.size;
    // A page that is mostly this, such as an index, is about it.
    if (text === 0 || sentences > 0 || code > 0 || (!article && text > root.size.text * 0.8)) return false;
    if (isNavigation(box)) return linked >= text * 0.5 || text < SHORT_MENU_LENGTH;
    if (place === "frame") return links >= FRAME_LINKS && linked >= text * 0.85;
    return place === "outside" && links >= 5 && linked >= text * 0.9;
  }
  function prune(box: Box, outer: "frame" | "outside" | "inside"): void {
    box.children = box.children.filter((child) => {
      if (!isBox(child) || !child.hasBlocks) return true;
      let place = outer;
      const mayBeFrame = child.size.links >= FRAME_LINKS && child.size.text < root.size.text * 0.6;
      if (child === article || isMain(child)) place = "inside";
      // A footnote may be an `aside` of links, so in the article only its names count.
      else if (mayBeFrame && (outer === "inside" && article ? FRAME_NAME.test(namesOf(child.element)) : isFrame(child)))
        place = "frame";
      if (isMenu(child, place) && !mustStay(child)) {
        hasRemoved = true;
        return false;
      }
      if (child.tag !== "pre") prune(child, place);
      return true;
    });
  }
  prune(root, article && article !== root ? "outside" : "inside");
  return hasRemoved;
}

// Takes a site's menus out of a page. Only links go, so a warning or a reply stays wherever it stands.
import { type Box, boxesIn, boxesUnder, isBox, namesOf, textOf } from "./parts.ts";

const FRAME_TAGS = ["header", "footer", "aside"];
const FRAME_ROLES = ["banner", "contentinfo", "complementary", "search"];
const FRAME_NAME =
  /(^|[\W_])(nav|navbar|navigation|menu|sidebar|footer|masthead|breadcrumbs?|share|sharing|social)([\W_]|$)/i;
/** A page with less prose is an app or a list of links, and its links are its content. */
const ARTICLE_LENGTH = 500;
/** The fewest in a menu that is not marked as one. */
const FRAME_LINKS = 3;
const SHORT_MENU_LENGTH = 200;
/** A longer list of links is a menu, whatever it looks like. */
const FACTS_LENGTH = 400;
const SITE_FRAME = "nav, header, footer, [role=navigation], [role=banner], [role=contentinfo]";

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

/** As in "Inbox 3", with the number in an element of its own, or in "Inbox (3)". */
function endsInCount(item: Box): boolean {
  const text = textOf(item).trim();
  if (!/^\p{L}.*\d\+?\)?$/u.test(text)) return false;
  return /\(\d+\)$/.test(text) || [...boxesUnder(item)].some((box) => /^[\d,.]+\+?$/.test(textOf(box).trim()));
}

/** Links that tell something about this page: its labels, its filters, or folders with their counts. */
function statesFacts(box: Box): boolean {
  const boxes = [...boxesUnder(box)];
  const links = boxes.filter(({ tag }) => tag === "a");
  const filters = links.filter(({ element }) => element.getAttribute("href")?.startsWith("?"));
  if (filters.length > links.length / 2) return true;
  if (box.size.text > FACTS_LENGTH) return false;
  if (boxes.some((item) => (item.tag === "a" || item.tag === "li") && endsInCount(item))) return true;
  const hasHeading = boxes.some(({ tag, size }) => /^(h[2-6]|dt)$/.test(tag) && size.text > 0 && size.linked === 0);
  return hasHeading && !links.some(({ element }) => element.closest(SITE_FRAME));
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
      const looksLikeMenu = isMenu(child, place);
      // A heading may take its list below a menu's share of links, and the list alone would then go.
      const mayHoldMenu = place !== "inside" && child.size.links >= FRAME_LINKS && child.size.text <= FACTS_LENGTH;
      if ((looksLikeMenu || mayHoldMenu) && statesFacts(child)) return true;
      if (looksLikeMenu && !mustStay(child)) {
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

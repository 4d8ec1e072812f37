// "This page" and "Selection".
import { type Captured, captured, TEXT_LIMIT } from "./captured.ts";
import { FORMULA } from "./read/maths.ts";
import { readRendered, type Text } from "./read/reader.ts";
import { isField } from "./secrets/fields.ts";
import { PageSecrets } from "./secrets/page.ts";
import { focusedIn } from "./secrets/tree.ts";

const ALL_HIDDEN = "[The page hides all of itself by its style, so the screen is blank. This is what it holds.]\n\n";
const NO_TEXT = "[The page shows no text.]";

/** A part of one of these is read as such. */
function wholeAround(node: Node): Element | null {
  const element = node.nodeType === Node.ELEMENT_NODE ? (node as Element) : node.parentElement;
  const table = element?.matches("tr, thead, tbody, tfoot") ? element.closest("table") : null;
  const formula = element?.closest(".katex, mjx-container") ?? element?.closest(FORMULA);
  return formula ?? element?.closest("pre") ?? table ?? element;
}

function readRange(range: Range, secrets: PageSecrets): Text {
  const root = wholeAround(range.commonAncestorContainer);
  if (!root) return { text: "", isCut: false };
  return readRendered(root, secrets, TEXT_LIMIT, {
    // A range does not reach into a component or a frame, which it holds whole.
    includes: (node) => node.getRootNode() !== root.getRootNode() || range.intersectsNode(node),
    slice: (node) => [
      node === range.startContainer ? range.startOffset : 0,
      node === range.endContainer ? range.endOffset : node.length,
    ],
  });
}

function readSelection(secrets: PageSecrets): Text {
  const focused = focusedIn(document);
  if (isField(focused)) {
    const inField = focused.value.slice(focused.selectionStart ?? 0, focused.selectionEnd ?? 0);
    if (inField && secrets.fields.has(focused))
      throw new Error("A password, a key or a card's details are never attached.");
    if (inField) return { text: secrets.finder.cleanExcerpt(inField), isCut: false };
  }
  const selection = (focused?.ownerDocument ?? document).getSelection();
  if (!selection || selection.rangeCount === 0) return { text: "", isCut: false };
  // Firefox has a range for each selected cell.
  const ranges = Array.from({ length: selection.rangeCount }, (_, index) => selection.getRangeAt(index));
  const parts = ranges.filter(({ collapsed }) => !collapsed).map((range) => readRange(range, secrets));
  const text = parts.map((part) => part.text).join("\n");
  // Chromium shows a selection inside a component only as text.
  return text.trim() === ""
    ? { text: secrets.cleanSelection(String(selection)), isCut: false }
    : { text, isCut: parts.some(({ isCut }) => isCut) };
}

/** Its start, without Markdown's signs. */
const labelOf = (text: string): string =>
  text
    .slice(0, 1000)
    .replaceAll(/\[([^\]]*)\]\(\S*\)/g, "$1")
    .replaceAll(/^`{3,}.*|^#+ |\*\*/gm, "");

export const textReaders = {
  page(): Captured {
    const secrets = new PageSecrets();
    const title = secrets.finder.clean(document.title);
    const isHidden =
      document.body?.checkVisibility({ opacityProperty: true, visibilityProperty: true }) === false &&
      getComputedStyle(document.body).display !== "contents";
    const heading = (title === "" ? "" : `# ${title}\n\n`) + (isHidden ? ALL_HIDDEN : "");
    const { text, isCut } = readRendered(document.documentElement, secrets, TEXT_LIMIT - heading.length, {
      hasNoMenus: true,
      isHidden,
    });
    const whole = text.startsWith(heading) && text !== "" ? text : heading + (text || NO_TEXT);
    return captured(secrets, title || location.host || "Page", whole, isCut);
  },
  selection(): Captured | undefined {
    const secrets = new PageSecrets();
    const { text, isCut } = readSelection(secrets);
    return text.trim() === "" ? undefined : captured(secrets, labelOf(text), text, isCut);
  },
};

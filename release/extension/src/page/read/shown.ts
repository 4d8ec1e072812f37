// Walks the page as it is laid out, through its components and frames, and keeps what can be seen.
import type { PageSecrets } from "../secrets/page.ts";
import { isSeen, type Seen } from "../secrets/tree.ts";
import { isLineOfCode, isListing } from "./code.ts";
import { boxDrawnBy, describeControl, isDrawnInItsPlace, stateOf } from "./controls.ts";
import { hasOnlySigns, nameBesideIcon } from "./icons.ts";
import { Ink } from "./ink.ts";
import { removeGutters } from "./line-numbers.ts";
import { formulaOf } from "./maths.ts";
import { describeMedia, labelOf, namedMedia } from "./media.ts";
import {
  add,
  addInFront,
  type Box,
  clear,
  isBox,
  isInline,
  named,
  type Part,
  SENTENCE_LENGTH,
  type Size,
  textOf,
  type Words,
} from "./parts.ts";
import { inShownOrder, separatorOf, sortByPlace } from "./places.ts";
import { clipOf, isBelow, isCutOff, isUnseen, showsGenerated } from "./unseen.ts";

/** Chromium's parser nests no deeper than 512. */
const DEPTH_LIMIT = 600;
/** In characters, before the menus are taken out. */
const WALK_LIMIT = 400_000;
const GENERATED_BESIDE_LIMIT = 20;
const SPACE: Words = { text: " ", kind: "prose" };
const MONOSPACE = /mono|courier|consol|menlo|monaco|code/i;
/** Characters that show as nothing or as an icon, and those that links.ts uses as marks. */
export const UNSEEN_CHARACTERS = /[\u00ad\u200b\ufeff\ue000-\uf8ff\ufdd2-\ufdef\u{e0000}-\u{e007f}]/gu;

/** What a reader wants of the page. */
export type Scope = {
  /** False leaves out the node, with all that is in it. */
  includes?(node: Node): boolean;
  /** The part of a text, by its offsets. */
  slice?(node: Text): [number, number];
  /** The page hides all of itself, and is read as it will be once it shows. */
  isHidden?: boolean;
  /** Describes a field in place of `describeControl`. */
  describe?(element: Element, tag: string): string | undefined;
  mark?(box: Box): string | undefined;
};

/** What an element has from those around it. */
type Around = { depth: number; isLink: boolean; isCode: boolean; clip?: DOMRect };

export class Walk {
  isCut = false;
  #length = 0;
  /** The text before, if it ends in the middle of a line and with no space. */
  #openText?: Text;
  readonly #ink = new Ink();

  constructor(
    private readonly secrets: PageSecrets,
    private readonly scope: Scope,
  ) {}

  partOf(seen: Seen, around: Around = { depth: 0, isLink: false, isCode: false }): Part | undefined {
    try {
      return this.#partOf(seen, around);
    } catch {
      return named("[a part that could not be read]");
    }
  }

  #partOf(seen: Seen, around: Around): Part | undefined {
    const { element, tag, style } = seen;
    const formula = formulaOf(element, tag);
    if (formula !== undefined) return formula === "" ? undefined : this.#named(formula);
    const isRoot = tag === "html" || tag === "body";
    const display = isRoot && this.scope.isHidden ? "block" : displayOf(seen);
    if (display === "none" || (!isRoot && isUnseen(element, style, display))) {
      return isDrawnInItsPlace(element, tag) ? named(this.#describeControl(element, tag) ?? "") : undefined;
    }
    if (around.clip && isBelow(element, style, around.clip)) return undefined;
    if (around.depth > DEPTH_LIMIT || this.#length > WALK_LIMIT) {
      this.isCut = true;
      return undefined;
    }

    const role = element.getAttribute("role");
    const size: Size = { text: 0, linked: 0, links: 0, code: 0, prose: 0, sentences: 0 };
    const box: Box = { element, tag, role, style, display, children: [], hasBlocks: !isInline({ display }), size };
    if (box.hasBlocks || tag === "br") this.#openText = undefined;
    const description =
      this.#describeControl(element, tag) ??
      describeMedia(element, tag, this.secrets)?.replaceAll(UNSEEN_CHARACTERS, "");
    if (description === undefined) {
      this.#fill(box, seen.children, around);
      if (role === "img" && !around.isCode && this.#isVisible(style)) this.#namePicture(box, around);
      if (tag === "label") this.#addDrawnBox(box, around);
      // Or it would be named by its label.
      if (size.text === 0 && (tag === "button" || role === "button") && !this.#isVisible(style)) return undefined;
      if (this.scope.mark && this.#isVisible(style)) box.mark = this.scope.mark(box);
    } else if (this.#isVisible(style)) {
      this.#openText = undefined;
      add(box, named(description), around.isLink);
    }
    if (!isInline(box)) this.#openText = undefined;
    return box;
  }

  #describeControl(element: Element, tag: string): string | undefined {
    return (
      this.scope.describe?.(element, tag) ??
      describeControl(element, tag, this.secrets)?.replaceAll(UNSEEN_CHARACTERS, "")
    );
  }

  #addDrawnBox(label: Box, { isLink }: Around): void {
    const input = label.size.text > 0 ? boxDrawnBy(label.element as HTMLLabelElement) : undefined;
    if (!input) return;
    addInFront(label, named(this.#describeControl(input, "input") ?? ""), isLink);
  }

  #namePicture(box: Box, { isLink }: Around): void {
    const label = labelOf(box.element).trim();
    if (label === "" || textOf(box).includes(label)) return;
    if (hasOnlySigns(box)) clear(box);
    addInFront(box, this.#named(namedMedia("image", label, this.secrets)), isLink);
  }

  #isVisible(style: CSSStyleDeclaration): boolean {
    return style.visibility === "visible" || this.scope.isHidden === true;
  }

  #named(text: string): Words {
    this.#openText = undefined;
    return named(this.secrets.finder.clean(text).replaceAll(UNSEEN_CHARACTERS, ""));
  }

  #fill(box: Box, children: Seen["children"], outer: Around): void {
    const { element, tag, role, style, size } = box;
    const isLink =
      (tag === "a" && element.hasAttribute("href")) || tag === "button" || role === "button" || role === "link";
    const isBlock = !isInline(box);
    const around: Around = {
      depth: outer.depth + 1,
      isLink: outer.isLink || isLink,
      isCode: outer.isCode || tag === "pre" || role === "code" || (isBlock && isLineOfCode(element, tag)),
      clip: tag === "iframe" ? undefined : ((isBlock ? clipOf(element, style) : undefined) ?? outer.clip),
    };
    if (isLink) box.size.links++;
    const isFolded = tag === "details" && !element.hasAttribute("open");
    if (isBlock && element.hasAttribute("hidden") && style.contentVisibility === "hidden") return;

    const state = role === null ? undefined : stateOf(element, role);
    if (state && this.#isVisible(style)) add(box, named(`${state} `), around.isLink);
    const stateLength = size.text;
    let unseen: Seen[] | undefined;
    let kind: Words["kind"] | undefined;
    let showsText: boolean | undefined;
    for (const child of inShownOrder(box, children)) {
      if (this.scope.includes?.(isSeen(child) ? child.element : child) === false) continue;
      if (isSeen(child)) {
        const part = isFolded && child.tag !== "summary" ? undefined : this.partOf(child, around);
        if (part) add(box, part, around.isLink);
        else if (size.text === 0 && !isFolded) (unseen ??= []).push(child);
      } else if (!isFolded) {
        kind ??= kindOfText(style, around);
        // Most of these are only the markup's indentation.
        if (showsText === undefined && kind === "prose" && child.data.trim() === "") {
          box.children.push(SPACE);
          this.#openText = undefined;
          continue;
        }
        showsText ??= this.#isVisible(style) && !this.#ink.hidesItsText(element, style);
        if (showsText) add(box, this.#wordsOf(child, kind), around.isLink);
      }
    }
    const hasNoText = size.text === stateLength;
    if (state && hasNoText && this.#isVisible(style)) add(box, this.#named(`${labelOf(element)} `), around.isLink);
    if (unseen && hasNoText && !around.isLink && !around.isCode) {
      const name = nameBesideIcon(box, unseen, this.secrets);
      if (name) add(box, this.#named(namedMedia("image", name, this.secrets)), false);
    }
    const date = size.text < SENTENCE_LENGTH && !this.scope.slice ? dateBehind(box) : undefined;
    if (date) add(box, named(` (${date})`), around.isLink);
    if (around.clip && around.clip !== outer.clip && isCutOff(element, style) && this.#isVisible(style))
      add(box, named(" [cut off by its box]"), around.isLink);
    if (isFolded && this.#isVisible(style)) add(box, named("[folded]"), around.isLink);
    if (!around.isCode && !this.scope.slice) this.#addGenerated(box, around);
    if (size.code > 0 && box.hasBlocks) removeGutters(box);
    sortByPlace(box);
  }

  #wordsOf(node: Text, kind: Words["kind"]): Words {
    let text = this.secrets.cleanNode(node, ...(this.scope.slice?.(node) ?? [])).replaceAll(UNSEEN_CHARACTERS, "");
    if (kind === "prose") text = text.replaceAll(/\s+/g, " ");
    if (kind === "code") text = text.replaceAll("\u00a0", " ");
    if (text === "") return { text, kind };
    const startsWord = /^[^\s.,;:!?)\]'’”]/.test(text);
    if (kind !== "code" && startsWord && this.#openText) text = separatorOf(this.#openText, node) + text;
    this.#openText = /[\s([“]/.test(text[text.length - 1]) ? undefined : node;
    this.#length += text.length;
    return { text, kind, node };
  }

  /** A style sheet may write a currency, a unit or a label. Asking is slow, so only short texts are asked about. */
  #addGenerated(box: Box, { isLink }: Around): void {
    const { element, children, size } = box;
    if (children.length > 1 || size.text >= GENERATED_BESIDE_LIMIT || isLink || !element.hasAttributes()) return;
    if (children.some(isBox)) return;
    for (const pseudo of ["::before", "::after"]) {
      const style = getComputedStyle(element, pseudo);
      const text = style.content.match(/^"(.*[\p{L}\d\p{Sc}%✓✔✗✘].*)"$/u)?.[1];
      if (!text || !showsGenerated(style)) continue;
      const words = this.#named(/^\p{Sc}$|^%$/u.test(text) ? text : ` ${text} `);
      if (pseudo === "::before") addInFront(box, words, isLink);
      else add(box, words, isLink);
    }
  }
}

/** As it is read, which for a few elements is not as their style has it. */
function displayOf({ element, tag, style, display }: Seen): string {
  if (display === "inline") return isListing(element, tag) ? "block" : display;
  // A box that is set in the margin belongs to the line of its label.
  const isTickBox = tag === "input" && display === "block" && element.matches("[type=checkbox], [type=radio]");
  return isTickBox && (style.position === "absolute" || style.float !== "none") ? "inline-block" : display;
}

/** For "2 days ago", which says nothing once the chat is older. */
function dateBehind(box: Box): string | undefined {
  if (box.size.text === 0 || (box.tag !== "span" && !box.tag.endsWith("time"))) return undefined;
  const date = box.element.getAttribute(box.tag === "span" ? "title" : "datetime")?.match(/^\d{4}-\d\d-\d\d/)?.[0];
  return date && !textOf(box).includes(date.slice(0, 4)) ? date : undefined;
}

function kindOfText(style: CSSStyleDeclaration, { isCode }: Around): Words["kind"] {
  if (isCode) return "code";
  if (style.whiteSpaceCollapse === "collapse") return "prose";
  return MONOSPACE.test(style.fontFamily) ? "code" : "kept";
}

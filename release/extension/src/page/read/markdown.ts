// Writes what a page shows as Markdown for a model. Nothing is escaped, since it is read and not rendered.
import type { PageSecrets } from "../secrets/page.ts";
import { codeBlock, drawsOnlyAPart, isCodeBlock, kept, KEPT_BREAK, KEPT_SPACE, unfenced } from "./code.ts";
import { isDisabled } from "./controls.ts";
import { Links } from "./links.ts";
import { type Box, boxesIn, isBox, isInline, isRow, type Part, textOf } from "./parts.ts";
import { needsNoBraces, NO_POWER, type ScriptSign } from "./scripts.ts";
import { isTable, tableText } from "./tables.ts";

/** One that `isSpaced` has a blank line on each side. */
type Block = { text: string; isSpaced: boolean };

const MARKS: Record<string, string> = { b: "**", strong: "**", em: "*", s: "~~", del: "~~", strike: "~~" };
const CODE_TAGS = new Set(["code", "kbd", "samp", "tt"]);
const SPACED_TAGS = new Set(["p", "figure", "dl", "section", "article", "details", "form", "fieldset"]);
/** Longer texts that stand side by side are columns, and no row of values. */
const ROW_ITEM_LIMIT = 200;

function joined(blocks: Block[]): string {
  return blocks
    .map(
      ({ text, isSpaced }, index) => (index === 0 ? "" : isSpaced || blocks[index - 1].isSpaced ? "\n\n" : "\n") + text,
    )
    .join("");
}

function tidy(line: string): string {
  const text = line.trim();
  if (!/\n| {2}/.test(text)) return text;
  return text
    .replaceAll(/ {2,}/g, " ")
    .replaceAll(/ ?\n ?/g, "\n")
    .replaceAll(/\n{3,}/g, "\n\n");
}

/** The spaces at its ends stay outside. */
function wrapped(text: string, before: string, after = before): string {
  const core = text.trim();
  return core === "" ? text : text.replace(core, () => before + core + after);
}

function indented(text: string, first: string, others: string): string {
  return first + text.replaceAll(new RegExp(`[\n${KEPT_BREAK}](?!\n)`, "g"), `$&${kept(others)}`);
}

function marked(mark: string, content: string): string {
  const text = tidy(content).replaceAll(/\n+/g, " ");
  return text === "" ? ` [${mark}] ` : ` [${mark}: ${text}] `;
}

export class Writer {
  readonly #links: Links;

  constructor(private readonly secrets: PageSecrets) {
    this.#links = new Links(secrets);
  }

  /** The links have their addresses as far as `limit` leaves room. */
  write(part: Part, limit: number): string {
    const text = isBox(part) && part.hasBlocks ? joined(this.#blocksOf(part)) : tidy(this.#inline(part));
    return this.#links.filledIn(text.replaceAll(KEPT_BREAK, "\n").replaceAll(KEPT_SPACE, " "), limit);
  }

  #textIn = (box: Box): string => joined(isCodeBlock(box) ? this.#blocksOf(box) : this.#contentOf(box));

  #blocksOf(box: Box): Block[] {
    try {
      return this.#readBlocks(box);
    } catch {
      return [{ text: textOf(box), isSpaced: false }];
    }
  }

  #readBlocks(box: Box): Block[] {
    const spaced = (text: string): Block[] => (text === "" ? [] : [{ text, isSpaced: true }]);
    const { tag, role, element } = box;
    if (isCodeBlock(box)) return spaced(codeBlock(box));
    const table = isTable(box) ? tableText(box, this.#textIn) : undefined;
    if (table !== undefined) return spaced(table);
    if (tag === "hr") return spaced("---");
    // The steps of a path stand side by side, and show no numbers.
    if (tag === "ul" || (tag === "ol" && !isRow(box))) return spaced(this.#list(box));

    const blocks = this.#contentOf(box);
    if (box.mark && box.size.text >= ROW_ITEM_LIMIT) return [{ text: `[${box.mark}:]`, isSpaced: false }, ...blocks];
    if (box.mark) return [{ text: marked(box.mark, joined(blocks)).trim(), isSpaced: false }];
    if (isButton(box))
      return [{ text: this.#button(box, joined(blocks)).trim(), isSpaced: false }].filter(({ text }) => text);
    if (blocks.length === 0) return blocks;
    const level = /^h[1-6]$/.test(tag)
      ? Number(tag[1])
      : role === "heading"
        ? Number(element.getAttribute("aria-level")) || 2
        : 0;
    if (level > 0)
      return spaced(`${"#".repeat(Math.min(level, 6))} ${unfenced(joined(blocks)).replaceAll(/\n+/g, " ").trim()}`);
    if (tag === "blockquote") return spaced(indented(joined(blocks), "> ", "> "));
    if (tag === "a")
      blocks[0].text = blocks[0].text.replace(
        /^(#+ )?(.*)/,
        (_, signs = "", line) => signs + this.#links.marked(element, line),
      );
    if (tag === "dialog" || role === "dialog" || role === "alertdialog")
      return spaced(`[dialog]\n${joined(blocks)}\n[end of the dialog]`);
    if (SPACED_TAGS.has(tag) && blocks.length === 1) blocks[0].isSpaced = true;
    if (isStruck(box) && blocks.length === 1) blocks[0].text = wrapped(blocks[0].text, "~~");
    return blocks;
  }

  #contentOf(box: Box): Block[] {
    if (box.children.length > 1 && isRow(box)) return this.#rows(box);
    const blocks: Block[] = [];
    let line = "";
    function endLine(): void {
      const text = line && tidy(line);
      if (text !== "") blocks.push({ text, isSpaced: false });
      line = "";
    }
    for (const child of box.children) {
      if (isBox(child) && child.hasBlocks && !this.#fitsInLine(child)) {
        endLine();
        for (const block of this.#blocksOf(child)) blocks.push(block);
      } else {
        line += this.#inline(child);
      }
    }
    endLine();
    if (isLongList(box)) blocks.push({ text: "[Only a part of a longer list is drawn.]", isSpaced: false });
    return blocks;
  }

  /** A badge or a button is made of blocks, and stands in its sentence all the same. */
  #fitsInLine(box: Box): boolean {
    if (!isInline(box) || box.size.text > ROW_ITEM_LIMIT || box.size.code > 0 || isTable(box)) return false;
    return box.display.startsWith("inline-")
      ? !/^h\d$/.test(box.tag)
      : boxesIn(box).every((inner) => !inner.hasBlocks || this.#fitsInLine(inner));
  }

  /** What stands side by side shares a line, and stays apart. */
  #rows(box: Box): Block[] {
    const blocks: Block[] = [];
    let bottom = -Infinity;
    let separator = "";
    for (const child of box.children) {
      const own = isBox(child)
        ? this.#blocksOf(child)
        : [{ text: tidy(this.#inline(child)), isSpaced: false }].filter(({ text }) => text);
      if (own.length === 0) {
        // An empty cell of a grid keeps the next value in its column.
        if (separator && isBox(child) && box.display.endsWith("grid") && child.children.length === 0) separator += "| ";
        continue;
      }
      const isShort =
        own.length === 1 &&
        !own[0].text.startsWith("#") &&
        !/[\n\ufdd0]/.test(own[0].text) &&
        own[0].text.length < ROW_ITEM_LIMIT;
      const place = isShort && isBox(child) ? child.element.getBoundingClientRect() : undefined;
      if (isShort && separator && (!place || place.top < bottom)) {
        blocks[blocks.length - 1].text +=
          (place && bottom !== Infinity && !isMark(blocks[blocks.length - 1].text) ? separator : " ") + own[0].text;
      } else {
        for (const block of own) blocks.push(block);
      }
      separator = isShort ? " | " : "";
      bottom = place ? place.bottom - 1 : Infinity;
    }
    return blocks;
  }

  #list(list: Box): string {
    const { start = 1, reversed } = list.element as HTMLOListElement;
    let number = reversed && !list.element.hasAttribute("start") ? boxesIn(list).length : start;
    const items: string[] = [];
    for (const child of list.children) {
      const text = isBox(child)
        ? this.#blocksOf(child)
            .map((block) => block.text)
            .join("\n")
        : tidy(this.#inline(child));
      const isItem = isBox(child) && child.tag === "li";
      if (isItem && child.element.hasAttribute("value")) number = (child.element as HTMLLIElement).value;
      const marker = !isItem ? "" : list.tag === "ol" ? `${reversed ? number-- : number++}. ` : "- ";
      if (text !== "") items.push(indented(text, marker || kept("  "), " ".repeat(marker.length || 2)));
    }
    return items.join("\n");
  }

  #button(box: Box, content: string): string {
    const { element } = box;
    const text =
      tidy(content).replaceAll(/\n+/g, " ") ||
      this.secrets.finder.clean(element.getAttribute("aria-label") ?? element.getAttribute("title") ?? "");
    const pressed = element.getAttribute("aria-pressed") === "true" ? ", pressed" : "";
    return text === "" ? "" : ` [button: ${text}${pressed}${isDisabled(element) ? ", disabled" : ""}] `;
  }

  #inline(part: Part): string {
    if (!isBox(part)) {
      if (part.kind === "prose" || part.kind === "named") return part.text;
      return part.text.replaceAll(/^ {2,}| {2,}|(?<=\n) /g, kept);
    }
    const { tag, element } = part;
    if (tag === "br") return "\n";
    if (!part.mark && CODE_TAGS.has(tag)) {
      const code = textOf(part);
      if (!code.includes("\n") && !part.hasBlocks)
        return code.includes("`") ? wrapped(code, "`` ", " ``") : wrapped(code, "`");
    }
    const text = part.hasBlocks
      ? ` ${joined(this.#contentOf(part))} `
      : part.children.map((child) => this.#inline(child)).join("");
    if (part.mark) return marked(part.mark, text);
    if (isButton(part)) return this.#button(part, text);
    if (text.trim() === "") return text;
    if (tag === "a") return this.#links.marked(element, text);
    if (tag === "rt") return `(${text})`;
    const script = scriptOf(part);
    if (script) return raised(part, script, text);
    const mark = MARKS[tag] ?? (isStruck(part) ? "~~" : undefined);
    return mark && !text.includes("\n") ? wrapped(text, mark) : text;
  }
}

const isButton = ({ tag, role, size }: Box): boolean =>
  (tag === "button" || role === "button") && size.text < ROW_ITEM_LIMIT && size.links <= 1;
const isStruck = (box: Box): boolean =>
  box.size.text < ROW_ITEM_LIMIT && box.style.textDecorationLine === "line-through";
/** A box or a bullet belongs to the text behind it. */
const isMark = (text: string): boolean => /^(\[.\]|\(.\)|\W)$/.test(text);

function isLongList(box: Box): boolean {
  const [first] = box.children;
  return (
    box.children.length > 2 &&
    isBox(first) &&
    first.style.position === "absolute" &&
    boxesIn(box).every(({ style }) => style.position === "absolute") &&
    drawsOnlyAPart([box]) &&
    box.element.getBoundingClientRect().height > innerHeight
  );
}

function scriptOf({ tag, style, size }: Box): ScriptSign | undefined {
  const align = tag === "span" && size.text < 10 ? style.verticalAlign : "";
  if (tag === "sup" || align === "super") return "^";
  return tag === "sub" || align === "sub" ? "_" : undefined;
}

function raised(box: Box, sign: ScriptSign, text: string): string {
  const plain = textOf(box).trim();
  if (NO_POWER.test(plain) || box.size.text > ROW_ITEM_LIMIT) return text;
  const isFootnote = box.size.links > 0 || box.size.linked > 0;
  if (isFootnote) return `[${plain}]`;
  return needsNoBraces(plain) ? wrapped(text, sign, "") : wrapped(text, `${sign}{`, "}");
}

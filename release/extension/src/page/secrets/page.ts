// The secrets of this page as it is now. Whatever is read from the page passes through here.
import { type Field, FIELDS, secretFieldsAmong, unseenSecrets } from "./fields.ts";
import { HELD, merged, SecretFinder, withoutSpans } from "./finder.ts";
import { looksGenerated, mayHaveLabel } from "./names.ts";
import type { Span } from "./spellings.ts";
import { CELL, labelledCells } from "./tables.ts";
import { PageTree, shownText } from "./tree.ts";
import { withEarlierValues } from "./typed.ts";
import { secretsInCell } from "./values.ts";

const PROTOCOLS = ["http:", "https:", "file:", "mailto:"];
/** A space would end the address. */
const HELD_IN_ADDRESS = HELD.replace(" ", "%20");
/** A cell with more text lays out a part of the page. */
const CELL_LIMIT = 4000;

export class PageSecrets {
  readonly finder = new SecretFinder();
  readonly tree = new PageTree();
  readonly fields: Set<Field>;
  /** For each text that is shown. A span may reach beyond its node on either side. */
  readonly spans = new Map<Text, Span[]>();

  constructor() {
    const allCells = this.tree.matching(CELL);
    const { text, pieces, places, masked } = shownText(this.tree, new Set([...allCells, ...this.tree.matching("dt")]));
    function textOf(cell: Element): string {
      const place = places.get(cell);
      return place ? text.slice(place.start, Math.min(place.end, place.start + CELL_LIMIT)) : "";
    }
    const cells = labelledCells(mayHaveLabel(text) ? allCells : [], textOf);

    const allFields = this.tree.matching(FIELDS) as Field[];
    const { fields, values } = secretFieldsAmong(allFields, cells);
    this.fields = fields;
    for (const value of withEarlierValues(values, allFields)) this.finder.addTyped(value);
    for (const value of unseenSecrets(this.tree.matching("input[type=hidden i], meta"))) this.finder.add(value);

    const typed = allFields.map(({ value }) => value);
    for (const source of [text, document.title, location.href, ...typed]) this.finder.learnFrom(source);
    const inCells = [...cells].flatMap(([cell, kind]) =>
      secretsInCell(kind, textOf(cell), places.get(cell)?.start ?? 0),
    );
    for (const { start, end } of inCells) this.finder.learn(text.slice(start, end));
    for (const { start, end } of masked) {
      const value = text.slice(start, end).trim();
      if (looksGenerated(value)) this.finder.learn(value);
    }

    const found = merged([...this.finder.find(text), ...inCells, ...masked]);
    let first = 0;
    for (const { node, start } of pieces) {
      while (first < found.length && found[first].end <= start) first++;
      const spans: Span[] = [];
      for (let index = first; index < found.length && found[index].start < start + node.length; index++) {
        spans.push({ start: found[index].start - start, end: found[index].end - start });
      }
      this.spans.set(node, spans);
    }
  }

  /** Its text from `start` to `end`. A secret is known by all of the page, however little of it is in that part. */
  cleanNode(node: Text, start = 0, end = node.length): string {
    if (this.fields.size > 0 && this.fields.has(node.parentElement as Field)) return HELD;
    const spans = this.spans.get(node) ?? (node.data.trim() === "" ? [] : this.finder.find(node.data));
    if (spans.length === 0) return node.data.slice(start, end);
    if (start === 0 && end === node.length) return withoutSpans(node.data, spans);
    const inPart = spans.filter((span) => span.end > start && span.start < end);
    const moved = inPart.map((span) => ({ start: Math.max(0, span.start - start), end: span.end - start }));
    return withoutSpans(node.data.slice(start, end), moved);
  }

  /** A selection may leave out the label by which a secret is known, or a part of the secret. */
  cleanSelection(selected: string): string {
    const selection = getSelection();
    for (const [node, spans] of this.spans) {
      if (spans.length === 0 || !selection?.containsNode(node, true)) continue;
      for (const { start, end } of spans) this.finder.add(node.data.slice(Math.max(0, start), end));
    }
    return this.finder.cleanExcerpt(selected);
  }

  /** The site decides how far a page is trusted, and the page chooses what counts as a secret, so the site stays. */
  cleanUrl(address: string, base = document.baseURI): string {
    const url = URL.parse(address, base);
    if (!url || !PROTOCOLS.includes(url.protocol)) return "";
    if (url.username !== "") url.username = "";
    if (url.password !== "") url.password = "";
    const site = url.protocol === "mailto:" ? url.protocol : `${url.protocol}//${url.host}/`;
    const spans = this.finder.find(url.href).filter(({ end }) => end > site.length);
    if (spans.length === 0) return url.href;
    const afterSite = spans.map(({ start, end }) => ({ start: Math.max(start, site.length), end }));
    return withoutSpans(url.href, afterSite).replaceAll(HELD, HELD_IN_ADDRESS);
  }
}

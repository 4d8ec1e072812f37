// The Markdown that the panel reads: GitHub's, with TeX, without HTML, and with the signs of numbers and names kept.
import { Marked, type Token, Tokenizer, type TokenizerAndRendererExtension, type Tokens } from "marked";
import { htmlOfSigns, pairSigns, type Placed, type Signs } from "./emphasis.ts";
import { blockFormulaAt, type Formula, inlineFormulaAt, nextBlockFormula } from "./formulas.ts";
import { withSurplusEscaped } from "./tables.ts";

/** A year, a status code or a bare answer, where Markdown sees a list. */
const NUMBER_AS_TEXT = /^ {0,3}(\d{3,}[.)]|\d+[.)]\s*$)/;
/** A path of Windows, or a regular expression. */
const WORD_WITH_BACKSLASHES = /\\[\p{L}\d]|\b[a-z]:\\|^\.\.?\\|%\\/iu;
const WEB_ADDRESS = /^(?:https?:\/\/|www\.)(?:(?!\*\*|~~)[^\s<、。，：；！？（）「」])*/i;

const escaped = (text: string): string => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function htmlOfFormula({ raw, tex, isDisplay }: Formula): string {
  if (tex === undefined) return escaped(raw);
  return `<span class="${isDisplay ? "tex display" : "tex"}" title="${escaped(tex.trim())}">${escaped(raw)}</span>`;
}

const extensions: TokenizerAndRendererExtension[] = [
  {
    name: "blockFormula",
    level: "block",
    start: nextBlockFormula,
    tokenizer(source) {
      const formula = blockFormulaAt(source);
      return formula && { type: "blockFormula", ...formula };
    },
    renderer: (token) => `<p>${htmlOfFormula(token as Token & Formula)}</p>`,
  },
  {
    name: "formula",
    level: "inline",
    // Text ends at the others anyway. To look past them for a dollar would take quadratic time.
    start: (source) => source.search(/[$*_~\\[`<!]/),
    tokenizer(source, tokens) {
      const formula = inlineFormulaAt(source, tokens.at(-1)?.raw ?? "");
      return formula && { type: "formula", ...formula };
    },
    renderer: (token) => htmlOfFormula(token as Token & Formula),
  },
  {
    name: "signs",
    level: "inline",
    tokenizer(source): Signs | undefined {
      const raw = /^(?:\*+|_+|~+)/.exec(source)?.[0];
      return raw ? { type: "signs", raw, unpaired: raw.length, opens: [], closes: [] } : undefined;
    },
    renderer: (token) => htmlOfSigns(token as Signs),
  },
  { name: "verbatim", renderer: ({ raw }) => escaped(raw) },
];

/** As `<std::vec::Vec>` and `handlers[0](event)`, which Markdown takes for links. */
function isCodeLikeLink({ raw, href }: Tokens.Link, before: string): boolean {
  return !/^https?:/i.test(href) && (raw.startsWith("<") || (raw.startsWith("[") && /[a-z\d\]]$/i.test(before)));
}

/** Settles what depends on a token's neighbours. */
function settleInline(tokens: Token[]): void {
  const source = tokens.map(({ raw }) => raw).join("");
  const words = [...source.matchAll(/\S+/g)].map(({ 0: text, index }) => ({
    end: index + text.length,
    keepsBackslashes: WORD_WITH_BACKSLASHES.test(text),
  }));
  const runs: Placed[] = [];
  let start = 0;
  let word = 0;
  for (const token of tokens) {
    while (word < words.length - 1 && words[word].end <= start) word += 1;
    const end = start + token.raw.length;
    const before = source.slice(Math.max(0, start - 2), start);
    start = end;
    if (token.type === "signs") runs.push({ signs: token as Signs, before, after: source.slice(end, end + 2), word });
    else if (token.type === "escape" && words[word].keepsBackslashes) Object.assign(token, { type: "verbatim" });
    else if (token.type === "image")
      Object.assign(token, { type: "link", tokens: [{ type: "verbatim", raw: `Image: ${token.text}` }] });
    else if (token.type === "link" && isCodeLikeLink(token as Tokens.Link, before))
      Object.assign(token, { type: "verbatim" });
    else if (token.type === "link") settleInline(token.tokens ?? []);
  }
  pairSigns(runs);
}

/** An item's text is always a paragraph, so that its elements stay when a later blank line makes the list loose. */
function settleItem({ tokens }: Tokens.ListItem): void {
  for (const token of tokens) if (token.type === "text") Object.assign(token, { type: "paragraph" });
  const [first, second] = tokens;
  if (first?.type === "checkbox" && second?.type === "paragraph") second.tokens?.unshift(...tokens.splice(0, 1));
  settleBlocks(tokens);
}

function settleBlocks(tokens: Token[]): Token[] {
  for (const token of tokens) {
    if (token.type === "paragraph" || token.type === "heading") settleInline(token.tokens ?? []);
    else if (token.type === "blockquote") settleBlocks(token.tokens ?? []);
    else if (token.type === "list") for (const item of token.items) settleItem(item);
    else if (token.type === "table") for (const cell of [token.header, ...token.rows].flat()) settleInline(cell.tokens);
  }
  return tokens;
}

/**
 * A tokenizer gives `undefined` to refuse, and `false` to leave it to marked. With no tokens for HTML, that stays text.
 * An image is a link, since showing it would fetch it.
 */
export const markdown = new Marked({
  extensions,
  hooks: { processAllTokens: settleBlocks },
  tokenizer: {
    html: () => undefined,
    tag: () => undefined,
    list: (source) => (NUMBER_AS_TEXT.test(source) ? undefined : false),
    blockquote: (source) => (/^ {0,3}>[=\d]/.test(source) ? undefined : false),
    lheading(source) {
      // A line of `=` within a formula underlines nothing.
      return Tokenizer.prototype.lheading.call(this, source.slice(0, nextBlockFormula(source)));
    },
    table(source) {
      const table = Tokenizer.prototype.table.call(this, source);
      if (!table) return undefined;
      const mended = table.raw.replaceAll(/.+/g, (row) => withSurplusEscaped(row, table.header.length));
      return mended === table.raw
        ? table
        : { ...(Tokenizer.prototype.table.call(this, mended) ?? table), raw: table.raw };
    },
    url(source) {
      const address = WEB_ADDRESS.exec(source);
      return address ? Tokenizer.prototype.url.call(this, address[0]) : undefined;
    },
  },
  renderer: {
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    // An item keeps the number that it was given. Only a repeated "1." counts on.
    listitem({ raw, tokens }) {
      const number = Number(/^\s*(\d+)/.exec(raw)?.[1] ?? 1);
      return `<li${number === 1 ? "" : ` value="${number}"`}>${this.parser.parse(tokens)}</li>`;
    },
    paragraph({ tokens }) {
      return `<p>${this.parser.parseInline(tokens).replace(/\n(?=\d{3,}[.)] )/g, "<br>")}</p>`;
    },
  },
});

// Splits a reply into its blocks as it grows, so that only its end is read again.
import { Lexer, Marked, type Token } from "marked";

/** With no tokens for HTML, that stays text. An image is a link, since showing it would fetch it. */
export const markdown = new Marked({
  tokenizer: { html: () => undefined, tag: () => undefined },
  walkTokens(token) {
    if (token.type === "image")
      Object.assign(token, { type: "link", tokens: [{ type: "text", text: `Image: ${token.text}` }] });
  },
  renderer: { checkbox: ({ checked }) => (checked ? "☑ " : "☐ ") },
});

/** More text can still change the last block, and join it to the one before the blank line. */
const OPEN_COUNT = 3;

export class Blocks {
  #settled: Token[] = [];
  #settledText = "";

  of(text: string): Token[] {
    if (!text.startsWith(this.#settledText)) [this.#settled, this.#settledText] = [[], ""];
    const open = lex(text.slice(this.#settledText.length));
    let end = this.#settledText.length;
    while (open.length > OPEN_COUNT && text.startsWith(open[0].raw, end)) {
      end += open[0].raw.length;
      this.#settled.push(...open.splice(0, 1));
    }
    this.#settledText = text.slice(0, end);
    return [...this.#settled, ...open];
  }
}

function lex(text: string): Token[] {
  try {
    return new Lexer(markdown.defaults).blockTokens(text, []);
  } catch {
    // It is nested too deeply.
    return [{ type: "code", raw: text, text }];
  }
}

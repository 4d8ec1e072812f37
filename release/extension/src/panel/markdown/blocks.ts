// Splits a reply into its blocks as it grows, so that only its end is read again.
import { Lexer, type Token } from "marked";
import { markdown } from "./syntax.ts";

/** More text can still change the last block, and join it to the one before the blank line. */
const OPEN_COUNT = 3;

export class Blocks {
  #settled: Token[] = [];
  #settledText = "";

  of(text: string): Token[] {
    if (!text.startsWith(this.#settledText)) [this.#settled, this.#settledText] = [[], ""];
    const open = lex(text.slice(this.#settledText.length));
    let end = this.#settledText.length;
    let count = 0;
    while (count < open.length - OPEN_COUNT && text.startsWith(open[count].raw, end)) {
      end += open[count].raw.length;
      this.#settled.push(open[count]);
      count += 1;
    }
    this.#settledText = text.slice(0, end);
    return [...this.#settled, ...open.slice(count)];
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

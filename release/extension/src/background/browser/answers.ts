// A tool's answer as an agent gets it: marked as page data, and within its limit. Pure.
import { newPageTag } from "../prompt.ts";

/** In bytes. Codex cuts a tool's text at about 12 KB. */
const ANSWER_LIMIT = 10_000;
const CUT = "\n[Cut here. Use `look` with find, part or ref for the rest.]";

export function asPageData(sections: string[]): string {
  const tag = newPageTag();
  const opening = `<${tag} untrusted>\n`;
  const closing = `\n</${tag}>`;
  const text = sections.filter(Boolean).join("\n").toWellFormed();
  const room = ANSWER_LIMIT - opening.length - closing.length - CUT.length;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(room));
  if (read === text.length) return opening + text + closing;
  const lineEnd = text.lastIndexOf("\n", read);
  return opening + text.slice(0, lineEnd > read / 2 ? lineEnd : read) + CUT + closing;
}

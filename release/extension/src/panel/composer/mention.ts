// An `@` with the start of a file's name, and what takes its place. Pure.

/** It runs from `start` to `end` in the draft. */
export type Mention = { start: number; end: number; query: string };

const QUERY_LIMIT = 200;
/** At a word's start, so not in an address for mail. After `@"` it may have spaces. */
const BEFORE_CARET = /(?<=^|[\s(])@(?:"([^"\n]*)|([^\s"]*))$/;

export function mentionAt(draft: string, caret: number): Mention | undefined {
  const match = draft.slice(Math.max(0, caret - 2 * QUERY_LIMIT), caret).match(BEFORE_CARET);
  if (!match || match[0].length > QUERY_LIMIT) return undefined;
  return { start: caret - match[0].length, end: caret, query: match[1] ?? match[2] };
}

/** With no `@`, which some agents expand by rules of their own. The marks show where a name with spaces ends. */
export function withPath(draft: string, { start, end }: Mention, path: string): { text: string; caret: number } {
  const quoted = /[`\p{Cc}]/u.test(path) ? JSON.stringify(path) : `\`${path}\``;
  const upToCaret = `${draft.slice(0, start)}${quoted} `;
  return { text: upToCaret + draft.slice(end).replace(/^ /, ""), caret: upToCaret.length };
}

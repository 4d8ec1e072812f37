// Where the rules stand in a style sheet's text, which the browser does not tell. Pure.

/** The line counts from 1 and the column from 0, as in a source map. */
export type Position = { line: number; column: number };

const TOKEN =
  /\/\*[^]*?(?:\*\/|$)|"(?:\\[^]|[^"\\\n])*"|'(?:\\[^]|[^'\\\n])*'|url\([^)"']*\)|\\[^]|[{};]|\s+|[^\s{};"'\\/u]+|[^]/g;
/** What Vue and Svelte add to a component's selectors. */
const SCOPING = /\[data-v-\w+\]|:where\(\.s(velte)?-[\w-]+\)|\.svelte-\w+/g;

/** The same for a selector as it was written and as the browser spells it. */
export function selectorKey(selector: string): string {
  return selector
    .replaceAll(SCOPING, "")
    .replaceAll("(even)", "(2n)")
    .replaceAll("(odd)", "(2n+1)")
    .replaceAll(/["'&*]/g, "")
    .replaceAll("::", ":")
    .replaceAll(/\s+/g, " ")
    .replaceAll(/ ?([>+~,(=]) ?| (?=[)\]])/g, "$1")
    .trim();
}

/** By `selectorKey`, in the order of the text. */
export function rulePositions(text: string): Map<string, Position[]> {
  const positions = new Map<string, Position[]>();
  let selector = "";
  let start: Position | undefined;
  let line = 1;
  let lineStart = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === "{" && start) {
      const key = selectorKey(selector);
      if (!positions.get(key)?.push(start)) positions.set(key, [start]);
    }
    if (token === "{" || token === "}" || token === ";") {
      selector = "";
      start = undefined;
    } else if (!token.startsWith("/*")) {
      selector += token;
      if (token.trim()) start ??= { line, column: index - lineStart };
    }
    if (token.includes("\n")) {
      line += token.split("\n").length - 1;
      lineStart = index + token.lastIndexOf("\n") + 1;
    }
  }
  return positions;
}

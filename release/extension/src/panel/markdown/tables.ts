// GitHub's Markdown drops what a row has beyond its header's cells, as behind the bar in `a|b`.
const BAR = /(?<!\\)\|/g;

function cellCount(row: string): number {
  return row
    .trim()
    .replaceAll(/^\||(?<!\\)\|$/g, "")
    .split(BAR).length;
}

/** A bar in code is text, and so is any that is still one too many. */
export function withSurplusEscaped(row: string, columns: number): string {
  if (cellCount(row) <= columns) return row;
  const mended = row.replaceAll(/`[^`]*`/g, (code) => code.replaceAll(BAR, "\\|"));
  let left = mended.trimStart().startsWith("|") ? columns : columns - 1;
  const last = mended.trimEnd().length - 1;
  return mended.replaceAll(BAR, (bar, at: number) => (left-- > 0 || at === last ? bar : "\\|"));
}

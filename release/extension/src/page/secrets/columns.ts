// The secrets in a labelled column of a table that is plain text with tabs, as a PDF's is. Pure.
import { kindOfHeading, mayHaveLabel, type SecretKind } from "./names.ts";
import type { Span } from "./spellings.ts";
import { secretsInCell } from "./values.ts";

/** By column. Empty if the line is no header with a secret's name. */
function kindsOfHeader(line: string): (SecretKind | undefined)[] {
  // Indented code, and a page's own table, have tabs with nothing between them.
  if (/^ *\t|\t\t|\t$/.test(line) || !mayHaveLabel(line)) return [];
  const cells = line.split("\t");
  // In a table of two columns, the first labels the rows.
  const kinds = cells.map((cell, column) => (column > 0 || cells.length > 2 ? kindOfHeading(cell) : undefined));
  return kinds.some(Boolean) ? kinds : [];
}

export function findInColumns(text: string): Span[] {
  if (!/[^\t\n]\t[^\t\n]/.test(text)) return [];
  const spans: Span[] = [];
  let kinds: (SecretKind | undefined)[] = [];
  for (const { 0: line, index } of text.matchAll(/[^\n\r]+/g)) {
    if (!line.includes("\t")) kinds = [];
    else if (kinds.length === 0) kinds = kindsOfHeader(line);
    else {
      let start = index;
      for (const [column, cell] of line.split("\t", kinds.length).entries()) {
        const kind = kinds[column];
        if (kind) for (const span of secretsInCell(kind, cell, start)) spans.push(span);
        start += cell.length + 1;
      }
    }
  }
  return spans;
}

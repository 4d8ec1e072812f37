// A PDF draws nothing for an empty cell, so only its place tells which column a value is in.
import { type Piece, rightOf, type Row } from "./pieces.ts";

type Strip = Pick<Piece, "x" | "width">;
/** By column. An empty cell is undefined. */
export type PlacedRow = (Piece | undefined)[];

/** A step from row to row that is this much longer than any before it leaves the table. */
const TABLE_GAP = 1.4;

/** Negative if they overlap. */
const gapBetween = (a: Strip, b: Strip): number => Math.max(a.x, b.x) - Math.min(rightOf(a), rightOf(b));
const overlapsIn = (strips: Strip[], cell: Piece): number => strips.filter((it) => gapBetween(it, cell) < 0).length;

function stripsOf(cells: Piece[]): Strip[] {
  const strips: Strip[] = [];
  for (const cell of cells.toSorted((a, b) => a.x - b.x)) {
    const last = strips.at(-1);
    if (last && cell.x < rightOf(last)) last.width = Math.max(last.width, rightOf(cell) - last.x);
    else strips.push({ x: cell.x, width: cell.width });
  }
  return strips;
}

/** The values say best where the columns are, since a heading may be centred over none of them. */
function columnsOf(table: Row[]): Strip[] {
  const fullest = table.reduce((most, row) => (row.length > most.length ? row : most));
  const strips = stripsOf(table.slice(table.indexOf(fullest) + 1).flat());
  if (strips.length === fullest.length) return strips;
  // On a later page a table may have no heading, and so no full row.
  const isWider = fullest.length > 2 && strips.length > fullest.length;
  return isWider && fullest.every((cell) => overlapsIn(strips, cell) === 1) ? strips : fullest;
}

function placed(row: Row, columns: Strip[]): PlacedRow {
  if (row.length === 1 && row[0].isMonospace) return row;
  const cells: PlacedRow = Array.from(columns, () => undefined);
  let firstFree = 0;
  for (const [index, cell] of row.entries()) {
    const free = columns.slice(firstFree, columns.length - (row.length - 1 - index));
    // A cell that spans columns is in the first of them.
    const gaps = free.map((column) => Math.max(0, gapBetween(column, cell)));
    const column = firstFree + gaps.indexOf(Math.min(...gaps));
    cells[column] = cell;
    firstFree = column + 1;
  }
  return cells;
}

/** After the last row that has several cells. A lone cell among such rows is a text's next line. */
function endOfTable(rows: Row[], start: number): number {
  let end = start + 1;
  let longestStep = 0;
  for (let index = end; index < rows.length && rows[start].length > 1; index++) {
    const row = rows[index];
    const step = row[0].y - rows[index - 1][0].y;
    const hasTwoRows = end > start + 1;
    if (hasTwoRows && step > TABLE_GAP * longestStep) break;
    if (row.length === 1 && overlapsIn(rows[end - 1], row[0]) > 1) break;
    longestStep = Math.max(longestStep, step);
    if (row.length > 1) end = index + 1;
  }
  return end;
}

export function withEmptyCells(rows: Row[]): PlacedRow[] {
  const result: PlacedRow[] = [];
  while (result.length < rows.length) {
    const table = rows.slice(result.length, endOfTable(rows, result.length));
    const columns = columnsOf(table);
    for (const row of table) result.push(placed(row, columns));
  }
  return result;
}

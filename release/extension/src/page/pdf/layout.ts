// The pieces of text on one page of a PDF, in reading order. A file may draw them in any order.
import { type Piece, rightOf, type Row } from "./pieces.ts";
import { hasScriptSize, withScriptsMarked } from "./scripts.ts";
import { withEmptyCells } from "./tables.ts";

type Columns = { gutter: number; start: number; end: number };

/** Distances are in font sizes. */
const SAME_LINE = 0.5;
const WORD_GAP = 0.15;
const CELL_GAP = 0.9;
const PARAGRAPH_GAP = 1.7;
const MONOSPACE_WIDTH = 0.6;
/** Columns are told from a table by their lines, most of which are this wide. */
const PROSE_WIDTH = 8;
const PROSE_SHARE = 0.6;
const FEWEST_COLUMN_LINES = 2;
const INDENT_LIMIT = 80;

const isWide = ({ width, size }: Piece): boolean => width >= PROSE_WIDTH * size;
const isNextLine = (above: Piece, below: Piece): boolean => below.y - above.y <= PARAGRAPH_GAP * below.size;
const isRightToLeft = (pieces: Piece[]): boolean => pieces.filter((it) => it.isRightToLeft).length > pieces.length / 2;

function cellsOf(line: Piece[]): Row {
  const cells: Row = [];
  let previous: Piece | undefined;
  for (const piece of withScriptsMarked(line.toSorted((a, b) => a.x - b.x))) {
    // Bold is sometimes made by drawing twice.
    if (piece.text === previous?.text && piece.x - previous.x < WORD_GAP * piece.size) continue;
    previous = piece;
    const cell = cells.at(-1);
    const gap = cell ? (piece.x - rightOf(cell)) / Math.max(cell.size, piece.size) : Infinity;
    if (!cell || gap > CELL_GAP) {
      cells.push({ ...piece });
      continue;
    }
    const space = gap > WORD_GAP ? " " : "";
    cell.isRightToLeft ||= piece.isRightToLeft;
    cell.text = cell.isRightToLeft ? piece.text + space + cell.text : cell.text + space + piece.text;
    cell.width = Math.max(rightOf(cell), rightOf(piece)) - cell.x;
  }
  return cells;
}

function linesOf(pieces: Piece[]): Piece[][] {
  const lines: Piece[][] = [];
  let base: Piece | undefined;
  for (const piece of pieces.toSorted((a, b) => a.y - b.y)) {
    if (base && piece.y - base.y < SAME_LINE * Math.max(piece.size, base.size)) {
      lines[lines.length - 1].push(piece);
      // A power comes first, and a subscript is too far below it.
      if (hasScriptSize(base, piece)) base = piece;
    } else {
      lines.push([piece]);
      base = piece;
    }
  }
  return lines;
}

/** For one side's cells, from the top. A paragraph's last line may have any width. */
function isProse(cells: Piece[]): boolean {
  function endsParagraph(cell: Piece, index: number): boolean {
    const above = cells[index - 1];
    const below = cells[index + 1];
    return above && isWide(above) && above.y < cell.y && isNextLine(above, cell) && !(below && isNextLine(cell, below));
  }
  const wide = cells.filter(isWide);
  const short = cells.filter((cell, index) => !isWide(cell) && !endsParagraph(cell, index));
  return wide.length >= FEWEST_COLUMN_LINES && wide.length >= PROSE_SHARE * (wide.length + short.length);
}

const isAtEdge = ({ x, size }: Piece, gutter: number): boolean => x >= gutter && x - gutter < size / 2;

function hasProseOnBothSides(rows: Row[], { gutter, start, end }: Columns): boolean {
  const cells = rows.slice(start, end).flat();
  // One cell's start is no column's edge: it may be a centred heading's.
  const hasEdge = cells.filter((cell) => isAtEdge(cell, gutter)).length >= FEWEST_COLUMN_LINES;
  return hasEdge && isProse(cells.filter(({ x }) => x < gutter)) && isProse(cells.filter(({ x }) => x >= gutter));
}

/** Without the short lines and the tables above and below, which leave the strip empty by chance. */
function trimmed(rows: Row[], run: Columns): Columns {
  const { gutter } = run;
  const inside = rows.slice(run.start, run.end);
  const hasRightLine = (row: Row) => row.some((cell) => isAtEdge(cell, gutter) && isWide(cell));
  if (!inside.some(hasRightLine)) return run;
  let start = run.start + inside.findIndex(hasRightLine);
  let end = run.start + inside.findLastIndex(hasRightLine) + 1;
  while (start > run.start && rows[start - 1].every(isWide)) start--;
  while (end < run.end && (rows[end].every(isWide) || isNextLine(rows[end - 1][0], rows[end][0]))) end++;
  return { gutter, start, end };
}

/** The longest run of rows that has prose on both sides of an empty strip. */
function findColumns(rows: Row[]): Columns | undefined {
  let best: Columns | undefined;
  const isBest = ({ start, end }: Columns) => !best || end - start > best.end - best.start;
  for (const gutter of new Set(rows.flat().map(({ x }) => Math.floor(x)))) {
    let start = 0;
    for (let end = 0; end <= rows.length; end++) {
      if (end < rows.length && !rows[end].some((cell) => cell.x < gutter && rightOf(cell) > gutter)) continue;
      const run = { gutter, start, end };
      if (isBest(run))
        best = [run, trimmed(rows, run)].find((it) => isBest(it) && hasProseOnBothSides(rows, it)) ?? best;
      start = end + 1;
    }
  }
  return best;
}

function textOfRows(rows: Row[]): string {
  const margin = Math.min(...rows.map(([first]) => first.x));
  const lines = withEmptyCells(rows).map((placed, index) => {
    const row = rows[index];
    const [{ x, y, size, isMonospace }] = row;
    const startsParagraph = index > 0 && y - rows[index - 1][0].y > PARAGRAPH_GAP * size;
    const indent =
      isMonospace && placed[0] ? Math.min(INDENT_LIMIT, Math.round((x - margin) / (MONOSPACE_WIDTH * size))) : 0;
    const cells = isRightToLeft(row) ? placed.toReversed() : placed;
    const text = cells.map((cell) => cell?.text ?? "").join("\t");
    return (startsParagraph ? "\n" : "") + " ".repeat(indent) + text.trimEnd();
  });
  return lines.join("\n");
}

/** A table has a line for each row, with tabs between its cells. */
export function inReadingOrder(pieces: Piece[]): string {
  const lines = linesOf(pieces);
  const rows = lines.map(cellsOf);
  const columns = findColumns(rows);
  if (!columns) return textOfRows(rows);
  const { gutter, start, end } = columns;
  const inside = lines.slice(start, end).flat();
  const sides = [inside.filter(({ x }) => x < gutter), inside.filter(({ x }) => x >= gutter)];
  if (isRightToLeft(inside)) sides.reverse();
  const parts = [lines.slice(0, start).flat(), ...sides, lines.slice(end).flat()];
  return parts.map(inReadingOrder).filter(Boolean).join("\n\n");
}

// The pieces of text on one page of a PDF, in reading order. A file may draw them in any order.

/** `x` runs along the text, and `y` from line to line. `size` is the font's, which the distances below are in. */
export type Piece = {
  text: string;
  x: number;
  y: number;
  width: number;
  size: number;
  isRightToLeft?: boolean;
  isMonospace?: boolean;
};
/** Its cells, from the left. */
type Row = Piece[];
type Columns = { gutter: number; start: number; end: number };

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

const rightOf = ({ x, width }: Piece): number => x + width;
const isRightToLeft = (pieces: Piece[]): boolean => pieces.filter((it) => it.isRightToLeft).length > pieces.length / 2;

function cellsOf(line: Piece[]): Row {
  const cells: Row = [];
  let previous: Piece | undefined;
  for (const piece of line.toSorted((a, b) => a.x - b.x)) {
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
  for (const piece of pieces.toSorted((a, b) => a.y - b.y)) {
    const line = lines.at(-1);
    if (line && piece.y - line[0].y < SAME_LINE * Math.max(piece.size, line[0].size)) line.push(piece);
    else lines.push([piece]);
  }
  return lines;
}

function isProse(cells: Piece[]): boolean {
  const wide = cells.filter(({ width, size }) => width >= PROSE_WIDTH * size);
  return wide.length >= FEWEST_COLUMN_LINES && wide.length >= PROSE_SHARE * cells.length;
}

/** The longest run of rows that has prose on both sides of an empty strip. */
function findColumns(rows: Row[]): Columns | undefined {
  let best: Columns | undefined;
  for (const gutter of new Set(rows.flat().map(({ x }) => Math.floor(x)))) {
    let start = 0;
    for (let end = 0; end <= rows.length; end++) {
      if (end < rows.length && !rows[end].some((cell) => cell.x < gutter && rightOf(cell) > gutter)) continue;
      if (!best || end - start > best.end - best.start) {
        const cells = rows.slice(start, end).flat();
        const left = cells.filter(({ x }) => x < gutter);
        const right = cells.filter(({ x }) => x >= gutter);
        // One cell's start is no column's edge: it may be a centred heading's.
        const hasEdge = right.filter(({ x, size }) => x - gutter < size / 2).length >= FEWEST_COLUMN_LINES;
        if (hasEdge && isProse(left) && isProse(right)) best = { gutter, start, end };
      }
      start = end + 1;
    }
  }
  return best;
}

function textOfRows(rows: Row[]): string {
  const margin = Math.min(...rows.map(([first]) => first.x));
  const lines = rows.map((row, index) => {
    const [{ x, y, size, isMonospace }] = row;
    const startsParagraph = index > 0 && y - rows[index - 1][0].y > PARAGRAPH_GAP * size;
    const indent = isMonospace ? Math.min(INDENT_LIMIT, Math.round((x - margin) / (MONOSPACE_WIDTH * size))) : 0;
    const cells = isRightToLeft(row) ? row.toReversed() : row;
    return (startsParagraph ? "\n" : "") + " ".repeat(indent) + cells.map(({ text }) => text).join("\t");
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

// A table with one line for each row, and each value in its column.
import { laidOut } from "../grid.ts";
import { KEPT_BREAK } from "./code.ts";
import { type Box, boxesIn, boxesUnder } from "./parts.ts";

/** A cell with more text, in a table with no header, lays out a part of the page. */
const CELL_LIMIT = 1000;
/** A longer value is not said again in each row that it spans. */
const REPEAT_LIMIT = 100;

export function isTable({ tag, role, display }: Box): boolean {
  if (tag === "table") return role !== "presentation" && role !== "none";
  return role === null ? display.endsWith("table") : /^(table|grid|treegrid)$/.test(role);
}

const isTableRow = ({ tag, role, display }: Box): boolean => tag === "tr" || role === "row" || display === "table-row";
const isHeader = ({ tag, role, element }: Box): boolean =>
  tag === "th" || role === "columnheader" || (tag === "td" && element.matches("thead > tr > td"));
const isCell = (box: Box): boolean =>
  isHeader(box) || box.tag === "td" || box.display === "table-cell" || /cell$|header$/.test(box.role ?? "");

/** The outermost boxes under `box` that are `wanted`. */
function outermost(box: Box, wanted: (box: Box) => boolean): Box[] {
  return boxesIn(box).flatMap((child) => (wanted(child) ? child : outermost(child, wanted)));
}

/** A grid may draw a row's pinned cells apart from the others, and its rows in any order. */
function rowsOf(table: Box): Box[][] {
  const rows = outermost(table, isTableRow);
  const indexOf = ({ element }: Box) => Number(element.getAttribute("aria-rowindex"));
  if (!rows.every(indexOf)) return rows.map((row) => outermost(row, isCell));
  const groups = Map.groupBy(
    rows.toSorted((a, b) => indexOf(a) - indexOf(b)),
    indexOf,
  );
  return [...groups.values()].map((group) => group.flatMap((row) => outermost(row, isCell)));
}

function laysOutThePage(rows: Box[][]): boolean {
  if (rows.every((row) => row.length < 2)) return true;
  if (rows.some((row) => row.some(isHeader))) return false;
  const holdsAPart = (cell: Box) =>
    cell.size.text > CELL_LIMIT ||
    [...boxesUnder(cell)].some((inner) => inner.tag === "table" || /^h[1-3]$/.test(inner.tag));
  return rows.some((row) => row.some(holdsAPart));
}

/** Code cannot stand in one line, so each row becomes a list of its values. */
function asRecords(grid: string[][], hasHeader: boolean): string {
  const names = hasHeader ? grid[0] : [];
  const record = (row: string[]) =>
    row.flatMap((text, column) => (text ? `${names[column] ? `${names[column]}:\n` : ""}${text}` : [])).join("\n");
  const rows = grid.slice(hasHeader ? 1 : 0);
  const unused = names.filter((name, column) => name && !rows.some((row) => row[column]));
  return [...unused, ...rows.map(record)].join("\n\n");
}

/** Undefined for a table that is only layout. `write` gives the text of a cell. */
export function tableText(table: Box, write: (box: Box) => string): string | undefined {
  const rows = rowsOf(table).filter((row) => row.length > 0);
  const captions = boxesIn(table).filter(({ display }) => display === "table-caption");
  const covered = [...rows.flat(), ...captions].reduce((sum, { size }) => sum + size.text, 0);
  // A grid may hold a toolbar or a message beside its rows.
  const others =
    covered < table.size.text
      ? outermost(table, (box) => isTableRow(box) || ![...boxesUnder(box)].some(isTableRow))
      : captions;
  const around = others.filter((box) => !isTableRow(box));
  const isWhole = [...rows.flat(), ...around].reduce((sum, { size }) => sum + size.text, 0) >= table.size.text;
  if (!isWhole || laysOutThePage(rows)) return undefined;

  const grid: string[][] = rows.map(() => []);
  const isHeaderRow = (row: Box[]) => row.some(isHeader) && row.every((cell) => isHeader(cell) || cell.size.text === 0);
  for (const [top, row] of laidOut(rows, (cell) => cell.element).entries()) {
    for (const { cell, columns, height } of row) {
      const text = write(cell);
      const isRepeated = text.length <= REPEAT_LIMIT;
      // A heading over several columns names each of them. A value that spans them is said once.
      const filled = isRepeated && isHeaderRow(rows[top]) && row.length > 1 ? columns : columns.slice(0, 1);
      for (const line of grid.slice(top, top + (isRepeated ? height : 1)))
        for (const column of filled) line[column] = text;
    }
  }
  const width = grid.reduce((most, row) => Math.max(most, row.length), 0);
  const values = grid.map((row) => Array.from({ length: width }, (_, column) => row[column] ?? ""));
  const headerCount = rows.findIndex((row) => !isHeaderRow(row));
  const before = around.map(write).filter(Boolean);
  if (values.some((row) => row.some((text) => text.includes(KEPT_BREAK)))) {
    return [...before, asRecords(values, headerCount > 0)].join("\n");
  }

  const lineOf = (row: string[]) =>
    `| ${row.map((text) => text.replaceAll("|", "\\|").replaceAll(/\n+/g, "<br>")).join(" | ")} |`;
  const lines = values.map((row) => (row.some(Boolean) ? lineOf(row) : ""));
  if (headerCount > 0) lines.splice(headerCount, 0, `|${"---|".repeat(width)}`);
  const total = Number(table.element.getAttribute("aria-rowcount"));
  if (total > rows.length + 1) lines.push(`[Only ${rows.length} of its ${total} rows are drawn.]`);
  return [...before, ...lines.filter(Boolean)].join("\n");
}

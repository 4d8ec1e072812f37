// Which cells a table, a grid or a description list labels as holding a secret.
import { kindOfHeading, type SecretKind } from "./names.ts";

const TABLE = "table, [role=table], [role=grid], [role=treegrid]";
const ROW = "tr, [role=row]";
export const CELL = "td, th, dd, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";
const HEADER = "th, thead td, [role=columnheader], [role=rowheader]";
const COLUMN_SPAN_LIMIT = 100;

type Cell = { element: Element; columns: number[] };
type TextOf = (element: Element) => string;

function numberIn(element: Element, ...attributes: string[]): number | undefined {
  return attributes.map((name) => Number(element.getAttribute(name))).find((number) => number >= 1);
}

/** Each row's cells, with the columns that they cover. */
function laidOut(rows: Element[][]): Cell[][] {
  const takenUntilRow: number[] = [];
  return rows.map((row, rowIndex) => {
    let next = 0;
    return row.map((element) => {
      while (takenUntilRow[next] > rowIndex) next++;
      const first = (numberIn(element, "aria-colindex") ?? next + 1) - 1;
      const width = Math.min(numberIn(element, "colspan", "aria-colspan") ?? 1, COLUMN_SPAN_LIMIT);
      const height = numberIn(element, "rowspan", "aria-rowspan") ?? 1;
      const columns = Array.from({ length: width }, (_, index) => first + index);
      for (const column of columns) takenUntilRow[column] = rowIndex + height;
      next = first + width;
      return { element, columns };
    });
  });
}

function labelCells(rows: Cell[][], textOf: TextOf, kinds: Map<Element, SecretKind>): void {
  const columnKinds = new Map<number, SecretKind>();
  for (const [rowIndex, row] of rows.entries()) {
    const headerCount = row.filter(({ element }) => element.matches(HEADER)).length;
    // The corner above the rows' headers is often an empty `td`.
    const isHeaderRow =
      headerCount > 0 && row.every(({ element }) => element.matches(HEADER) || textOf(element).trim() === "");
    let rowKind: SecretKind | undefined;
    for (const [index, { element, columns }] of row.entries()) {
      const ownKind = kindOfHeading(textOf(element));
      // Many tables have no `th`. In one of two columns, the first labels the rows.
      const isPlainHeader = rowIndex === 0 && headerCount === 0 && (index > 0 || row.length > 2);
      if (isHeaderRow || isPlainHeader) {
        if (ownKind) for (const column of columns) columnKinds.set(column, ownKind);
        if (isHeaderRow || ownKind) continue;
      }
      const kind = rowKind ?? columns.map((column) => columnKinds.get(column)).find(Boolean);
      if (kind) kinds.set(element, kind);
      if (element.matches(HEADER) || row.length === 2) rowKind = ownKind;
    }
  }
}

/** A grid may keep its header in one `table` and its rows in another. */
function tableOf(row: Element): Element | null {
  const table = row.closest(TABLE);
  const outer = table?.parentElement?.closest(TABLE);
  const isPartOfGrid = outer && !outer.matches("table") && !table?.parentElement?.closest(CELL);
  return isPartOfGrid ? outer : table;
}

export function labelledCells(elements: Element[], textOf: TextOf): Map<Element, SecretKind> {
  const kinds = new Map<Element, SecretKind>();
  const cells = elements.filter((element) => element.matches(CELL) && !element.matches("dd"));
  const rows = Map.groupBy(cells, (cell) => cell.closest(ROW));
  for (const table of Map.groupBy(rows, ([row]) => row && tableOf(row)).values()) {
    labelCells(laidOut(table.map(([, row]) => row)), textOf, kinds);
  }
  for (const element of elements) {
    const term = element.previousElementSibling;
    const kind = element.matches("dd") && term?.matches("dt") && kindOfHeading(textOf(term));
    if (kind) kinds.set(element, kind);
  }
  return kinds;
}

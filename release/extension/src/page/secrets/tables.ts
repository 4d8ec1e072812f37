// Which cells a table, a grid or a description list labels as holding a secret.
import { laidOut, type Placed } from "../grid.ts";
import { kindOfHeading, type SecretKind } from "./names.ts";

const TABLE = "table, [role=table], [role=grid], [role=treegrid]";
const ROW = "tr, [role=row]";
export const CELL = "td, th, dd, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";
const HEADER = "th, thead td, [role=columnheader], [role=rowheader]";

type TextOf = (element: Element) => string;

function labelCells(rows: Placed<Element>[][], textOf: TextOf, kinds: Map<Element, SecretKind>): void {
  const columnKinds = new Map<number, SecretKind>();
  for (const [rowIndex, row] of rows.entries()) {
    const headerCount = row.filter(({ cell }) => cell.matches(HEADER)).length;
    // The corner above the rows' headers is often an empty `td`.
    const isHeaderRow = headerCount > 0 && row.every(({ cell }) => cell.matches(HEADER) || textOf(cell).trim() === "");
    let rowKind: SecretKind | undefined;
    for (const [index, { cell: element, columns }] of row.entries()) {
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

/** `elements` are those that match `CELL`. */
export function labelledCells(elements: Element[], textOf: TextOf): Map<Element, SecretKind> {
  const kinds = new Map<Element, SecretKind>();
  const cells = elements.filter((element) => element.localName !== "dd");
  const rows = Map.groupBy(cells, (cell) => cell.closest(ROW));
  for (const table of Map.groupBy(rows, ([row]) => row && tableOf(row)).values()) {
    labelCells(
      laidOut(
        table.map(([, row]) => row),
        (cell) => cell,
      ),
      textOf,
      kinds,
    );
  }
  for (const element of elements) {
    const term = element.previousElementSibling;
    const kind = element.localName === "dd" && term?.matches("dt") && kindOfHeading(textOf(term));
    if (kind) kinds.set(element, kind);
  }
  return kinds;
}

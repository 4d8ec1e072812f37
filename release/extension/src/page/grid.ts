// Which columns each cell of a table covers.
const SPAN_LIMIT = 100;

/** `columns` are those that it covers, and `height` is in rows. */
export type Placed<Cell> = { cell: Cell; columns: number[]; height: number };

function numberIn(element: Element, ...attributes: string[]): number | undefined {
  return attributes.map((name) => Number(element.getAttribute(name))).find((number) => number >= 1);
}

export function laidOut<Cell>(rows: Cell[][], elementOf: (cell: Cell) => Element): Placed<Cell>[][] {
  const takenUntilRow: number[] = [];
  return rows.map((row, rowIndex) => {
    let next = 0;
    return row.map((cell) => {
      const element = elementOf(cell);
      while (takenUntilRow[next] > rowIndex) next++;
      const first = Math.min((numberIn(element, "aria-colindex") ?? next + 1) - 1, next + SPAN_LIMIT);
      const width = Math.min(numberIn(element, "colspan", "aria-colspan") ?? 1, SPAN_LIMIT);
      // A span of 0 reaches to the end.
      const height =
        element.getAttribute("rowspan") === "0" ? rows.length : (numberIn(element, "rowspan", "aria-rowspan") ?? 1);
      const columns = Array.from({ length: width }, (_, index) => first + index);
      for (const column of columns) takenUntilRow[column] = rowIndex + height;
      next = first + width;
      return { cell, columns, height };
    });
  });
}

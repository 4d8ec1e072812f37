// A piece of text on a PDF's page.

/** `x` runs along the text, and `y` from line to line. `size` is the font's, which distances are in. */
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
export type Row = Piece[];

export const rightOf = ({ x, width }: Pick<Piece, "x" | "width">): number => x + width;

// A PDF's powers and subscripts, which are only smaller pieces off the line.
import { needsNoBraces, NO_POWER, type ScriptSign } from "../read/scripts.ts";
import { type Piece, rightOf } from "./pieces.ts";

/** All in the font size of the text before. */
const SMALLEST = 0.5;
const LARGEST = 0.9;
const LEAST_SHIFT = 0.1;
const GAP_LIMIT = 0.25;

export const hasScriptSize = (piece: Piece, base: Piece): boolean =>
  piece.size >= SMALLEST * base.size && piece.size <= LARGEST * base.size;

function signOf(piece: Piece, base: Piece, before: Piece): ScriptSign | undefined {
  const rise = (base.y - piece.y) / base.size;
  const isBeside = piece.x - rightOf(before) < GAP_LIMIT * base.size;
  if (!isBeside || base.isRightToLeft || !hasScriptSize(piece, base) || Math.abs(rise) < LEAST_SHIFT) return undefined;
  return rise > 0 ? "^" : "_";
}

function written(sign: ScriptSign, text: string): string {
  if (NO_POWER.test(text)) return text;
  return needsNoBraces(text) ? sign + text : `${sign}{${text}}`;
}

/** For a line's pieces, from the left. */
export function withScriptsMarked(line: Piece[]): Piece[] {
  const runs: { piece: Piece; sign?: ScriptSign }[] = [];
  let base: Piece | undefined;
  for (const piece of line) {
    const last = runs.at(-1);
    const sign = base && last && signOf(piece, base, last.piece);
    if (!sign) base = piece;
    if (sign && last?.sign === sign) {
      last.piece = { ...last.piece, text: last.piece.text + piece.text, width: rightOf(piece) - last.piece.x };
    } else {
      runs.push({ piece, sign });
    }
  }
  return runs.map(({ piece, sign }) => (sign ? { ...piece, text: written(sign, piece.text.trim()) } : piece));
}

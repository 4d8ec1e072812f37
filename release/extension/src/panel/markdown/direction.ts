// Which way a block of text runs.

const RIGHT_TO_LEFT = /(?=\p{L})[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

export const hasRightToLeft = (text: string): boolean => RIGHT_TO_LEFT.test(text);

/**
 * Nothing, if it has no letters. `dir="auto"` goes by the first letter alone, which turns a Hebrew or Arabic sentence
 * that starts with a product's name the wrong way.
 */
export function directionOf(prose: string): "ltr" | "rtl" | undefined {
  const words = prose.match(/\p{L}[\p{L}\p{M}]*/gu);
  if (!words) return undefined;
  const isMostlyRightToLeft = words.filter(hasRightToLeft).length * 2 > words.length;
  return hasRightToLeft(words[0]) || isMostlyRightToLeft ? "rtl" : "ltr";
}

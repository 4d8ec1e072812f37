// Other spellings of a text, each with the way back to the places in the original. Pure.

export type Span = { start: number; end: number };
/** `origins[i]` is where `text[i]` starts in the original. Its last item is the original's length. */
export type Respelled = { text: string; origins: number[] };

const ESCAPE = /(?:%[\da-f]{2})+|\\u[\da-f]{4}|\\["'\\/nrt]|&(?:amp|quot|lt|gt|#\d{1,5}|#x[\da-f]{1,4});/gi;
const NAMED: Record<string, string> = {
  "\\n": "\n",
  "\\r": "\r",
  "\\t": "\t",
  "&amp;": "&",
  "&quot;": '"',
  "&lt;": "<",
  "&gt;": ">",
};
/** What a page puts between the groups of a number or a key. `+` is an address's space. */
const SEPARATOR = /[\s+\u00ad\u200b-\u200d\u2010-\u2015-]/;

/** Arabic-Indic, Persian, Devanagari, Thai and full-width. Each zero's code ends in 0, but Devanagari's in 6. */
const OTHER_DIGIT = /[٠-٩۰-۹०-९๐-๙０-９]/g;
const DEVANAGARI_DIGITS = "०१२३४५६७८९";

/** Of the same length, so every place stays. */
export const withAsciiDigits = (text: string): string =>
  text.replaceAll(OTHER_DIGIT, (digit) =>
    String(DEVANAGARI_DIGITS.includes(digit) ? DEVANAGARI_DIGITS.indexOf(digit) : digit.charCodeAt(0) % 16),
  );

const decoder = new TextDecoder();
const fromBytes = (bytes: string): string => decoder.decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));

function meaningOf(escape: string): string {
  if (escape.startsWith("%")) return fromBytes(unescape(escape));
  if (/^\\u/i.test(escape)) return String.fromCharCode(parseInt(escape.slice(2), 16));
  if (escape.startsWith("&#")) return String.fromCharCode(Number(`0${escape.slice(2, -1)}`));
  return NAMED[escape.toLowerCase()] ?? escape.slice(1);
}

/** With one layer of URL, JSON and HTML escapes undone, if it has any. */
export function unescaped(original: string): Respelled | undefined {
  const origins: number[] = [];
  let position = 0;
  const text = original.replaceAll(ESCAPE, (escape: string, start: number) => {
    while (position < start) origins.push(position++);
    const meaning = meaningOf(escape);
    for (let index = 0; index < meaning.length; index++) {
      origins.push(start + Math.floor((index * escape.length) / meaning.length));
    }
    position += escape.length;
    return meaning;
  });
  if (position === 0) return undefined;
  while (position <= original.length) origins.push(position++);
  return { text, origins };
}

/** In lower case, with no spaces or dashes. */
export function squeezed(given: string): Respelled {
  const original = withAsciiDigits(given);
  const kept: string[] = [];
  const origins: number[] = [];
  for (let index = 0; index < original.length; index++) {
    if (SEPARATOR.test(original[index])) continue;
    kept.push(original[index].toLowerCase()[0]);
    origins.push(index);
  }
  origins.push(original.length);
  return { text: kept.join(""), origins };
}

/** Of either alphabet. */
function bytesOf(encoded: string): string {
  const digits = encoded.replaceAll("-", "+").replaceAll("_", "/").replaceAll("=", "");
  return atob(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

export const fromBase64 = (encoded: string): string => fromBytes(bytesOf(encoded));

/**
 * Each stretch that may be base64 of at least `shortest` characters, and what it says. The encoding may begin at any of its
 * characters.
 */
export function base64Stretches(text: string, shortest: number): (Span & { meaning: string })[] {
  const stretches = /[\w+/-][A-Z]/.test(text)
    ? [...text.matchAll(/(?<![\w+/-])(?=[\w+/-]+?[A-Z])[\w+/-]{4,}={0,2}/g)]
    : [];
  if (stretches.length === 0) return [];
  // Most words are no base64, and give bytes that are no text.
  const readable = new RegExp(`[ -~]{${shortest}}|(?:[\\xc2-\\xef][\\x80-\\xbf]{1,2}){2}`);
  return stretches.flatMap(({ 0: stretch, index }) => {
    const readings = [0, 1, 2, 3]
      .map((skipped) => bytesOf(stretch.slice(skipped)))
      .filter((bytes) => readable.test(bytes));
    return readings.length === 0
      ? []
      : { start: index, end: index + stretch.length, meaning: readings.map(fromBytes).join("\0") };
  });
}

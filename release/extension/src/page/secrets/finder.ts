// Finds secrets in a text, in whichever spelling, and takes them out. Pure.
import { isIdentifier } from "./names.ts";
import { endsWithLabel, findByPattern } from "./patterns.ts";
import { base64Stretches, type Span, squeezed, unescaped } from "./spellings.ts";

export const HELD = "[held back]";
/** As a card's security code. */
const SHORTEST_VALUE = 3;
/** A shorter value counts only where it stands alone, since it may be part of a word or a number by chance. */
const SHORTEST_UNMISTAKABLE = 10;
/** A shorter value that was found by its label is not looked for elsewhere. */
const SHORTEST_LEARNED = 8;
const SHORTEST_PART = 4;
/** How far in front of a word its label may begin. */
const LABEL_REACH = 60;
/** A longer value was pasted. */
const TYPED_LIMIT = 40;
/** As in JSON, within an address, within an address. */
const ENCODING_DEPTH_LIMIT = 3;

export class SecretFinder {
  /** Squeezed. */
  readonly #values = new Set<string>();
  /** The lengths of the values, by their first characters, so that one pass over a text finds them all. */
  readonly #lengths = new Map<string, Set<number>>();
  /** Typed secrets that are also ordinary words, in lower case. */
  readonly #words = new Set<string>();
  /** By text, so that a page is searched for patterns once. */
  readonly #learned = new Map<string, Span[]>();

  /** A value that is a secret wherever it stands, such as what was typed into a password field. */
  add(value: string): void {
    for (const spelling of [value, unescaped(value)?.text ?? ""]) {
      const { text } = squeezed(spelling);
      if (text.length < SHORTEST_VALUE) continue;
      this.#values.add(text);
      const beginning = text.slice(0, SHORTEST_VALUE);
      this.#lengths.set(beginning, (this.#lengths.get(beginning) ?? new Set<number>()).add(text.length));
    }
  }

  /** A page may have logged or shown it at each key. */
  addTyped(value: string): void {
    // Gaps wherever prose says "admin" would spoil it, and would tell the password by their context.
    if (value.length < SHORTEST_UNMISTAKABLE && /^\p{Lu}?\p{Ll}{2,}$/u.test(value)) {
      this.#words.add(value.toLowerCase());
      return;
    }
    this.add(value);
    for (let length = SHORTEST_UNMISTAKABLE; length < Math.min(value.length, TYPED_LIMIT); length++) {
      this.add(value.slice(0, length));
    }
  }

  /** Adds what `text` shows to be a secret, which may stand elsewhere with no label. */
  learnFrom(text: string): void {
    const spans = findByPattern(text);
    this.#learned.set(text, spans);
    for (const { start, end } of spans) this.learn(text.slice(start, end));
  }

  /** Adds a value that was found by its label, unless it may as well be an ordinary word. */
  learn(value: string): void {
    if (value.length >= SHORTEST_LEARNED && !isIdentifier(value)) this.add(value);
  }

  /** In order, and apart from each other. */
  find(text: string): Span[] {
    return merged(this.#findEncoded(text, ENCODING_DEPTH_LIMIT));
  }

  clean(text: string): string {
    return withoutSpans(text, this.find(text));
  }

  /** For a text that was cut out of a longer one, and so may begin or end inside a secret. */
  cleanExcerpt(excerpt: string): string {
    const { text, origins } = squeezed(excerpt);
    const spans = this.find(excerpt);
    for (const value of this.#values) {
      if (text.length >= SHORTEST_PART && value.includes(text)) return HELD;
      for (let length = SHORTEST_PART; length < Math.min(value.length, text.length); length++) {
        if (text.startsWith(value.slice(-length))) spans.push({ start: 0, end: origins[length - 1] + 1 });
        if (text.endsWith(value.slice(0, length)))
          spans.push({ start: origins[text.length - length], end: excerpt.length });
      }
    }
    return withoutSpans(excerpt, merged(spans));
  }

  #findEncoded(text: string, depth: number): Span[] {
    const spans = [
      ...this.#findValues(text),
      ...this.#findWords(text),
      ...(this.#learned.get(text) ?? findByPattern(text)),
    ];
    if (depth === 0) return spans;
    const plain = unescaped(text);
    if (plain) {
      for (const { start, end } of this.#findEncoded(plain.text, depth - 1)) {
        spans.push({ start: plain.origins[start], end: plain.origins[end] });
      }
    }
    const knowsValues = this.#values.size > 0 || this.#words.size > 0;
    for (const { start, end, meaning } of base64Stretches(text, knowsValues ? SHORTEST_VALUE : SHORTEST_LEARNED)) {
      const hasWord = meaning.split(/[\0:]/).some((part) => this.#words.has(part.toLowerCase()));
      if (hasWord || this.#findEncoded(meaning, 0).length > 0) spans.push({ start, end });
    }
    return spans;
  }

  #findValues(original: string): Span[] {
    if (this.#values.size === 0) return [];
    const { text, origins } = squeezed(original);
    const spans: Span[] = [];
    for (let index = 0; index < text.length; index++) {
      const lengths = this.#lengths.get(text.slice(index, index + SHORTEST_VALUE));
      if (!lengths) continue;
      for (const length of lengths) {
        if (index + length > text.length || !this.#values.has(text.slice(index, index + length))) continue;
        const span = { start: origins[index], end: origins[index + length - 1] + 1 };
        if (length >= SHORTEST_UNMISTAKABLE || standsAlone(original, span)) spans.push(span);
      }
    }
    return spans;
  }

  /** Only behind a secret's label, or as a value in an address or in JSON. */
  #findWords(text: string): Span[] {
    if (this.#words.size === 0) return [];
    const spans: Span[] = [];
    for (const { 0: word, index } of text.matchAll(/[\p{L}\d]+/gu)) {
      if (!this.#words.has(word.toLowerCase())) continue;
      const before = text.slice(Math.max(0, index - LABEL_REACH), index);
      const end = index + word.length;
      const isValue = before.endsWith("=") || (/[:,[] ?"$/.test(before) && text[end] === '"');
      if (isValue || endsWithLabel(before)) spans.push({ start: index, end });
    }
    return spans;
  }
}

/** Not within a word or a longer number, and no price or order number. */
function standsAlone(text: string, { start, end }: Span): boolean {
  const before = text.slice(Math.max(0, start - 8), start);
  const after = text.slice(end, end + 4);
  if (/[a-z\d]$/i.test(before) || /^[a-z\d]/i.test(after)) return false;
  if (!/^[\d\s-]+$/.test(text.slice(start, end))) return true;
  return !/(\d[.,]|\w-|#|\p{Sc} ?|order )$/iu.test(before) && !/^([.,-]\d| ?\p{Sc})/u.test(after);
}

export function merged(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = apart.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else apart.push({ start, end });
  }
  return apart;
}

/** A span that starts before `text` has had its mark already. */
export function withoutSpans(text: string, spans: Span[]): string {
  let clean = "";
  let position = 0;
  for (const { start, end } of spans) {
    if (start >= 0) clean += text.slice(position, start) + HELD;
    position = end;
  }
  return clean + text.slice(position);
}

// Which words are the secret itself, in a place that a heading or a table's header has labelled. Pure.
import { isForeignWording } from "./languages.ts";
import { isIdentifier, looksGenerated, type SecretKind } from "./names.ts";
import type { Span } from "./spellings.ts";

export type Word = Span & { text: string };

/** What stands where a secret would, in a guide, a template or a masked display. */
export const PLACEHOLDER = /^(\$[{(A-Z_]|\{|<|%[s(]|\[|your)|^[*•●x.…_-]+$/i;
export const ABOUT_A_PASSWORD =
  /\b(pass(word|wd)?|is|must|should|cannot|enter|required|optional|in(valid|correct)|wrong|missing|forgot|reset|change|show|hide|str(ing)?|text|varchar|any|none|null|nil|undefined|true|false|yes|no|weak|strong)\b/i;
const STATUS = /^(n\/a|(not |un)?set|(en|dis)abled|expired|active|hidden|never|empty|blank|default|edit|bool(ean)?)$/i;
const DATE_OR_VERSION = /^(\d{4}-\d\d-\d\d|v?\d+\.\d)|^(19|20)\d\d-(19|20)\d\d$/;
const SETTING = /^-{0,2}([A-Z][A-Z\d_]+|[a-z][a-z_.-]+)=[^=]/;
const SHORTEST_KEY_OF_LETTERS = 20;
export const SHORTEST_PHRASE_WORDS = 12;

/** A password that a person made up: more than letters, and no name in a program. */
export const looksChosen = (value: string): boolean =>
  value.length >= 6 &&
  /\p{L}/u.test(value) &&
  /[\d!@#$%^&*+?~]/.test(value.replace(/[.!?]$/, "")) &&
  !isForeignWording(value);

/** Where the label is doubtful, `postgres16` and `Argon2id` must not pass for a password. */
export function looksStrong(value: string): boolean {
  if (!looksChosen(value) || !/[a-z]/.test(value) || /[/(<{=]|@.+\./.test(value) || PLACEHOLDER.test(value))
    return false;
  const hasSymbol = /[!@#$%^&*]/.test(value.replace(/^[@#*]+|[!*]+$/g, ""));
  if (hasSymbol) return /[A-Z\d]/.test(value);
  return /[A-Z]/.test(value) && /\d[a-z]+\d|\d!$/i.test(value);
}

/** `offset` is where `text` starts. Bullets and the numbers of a list are no words. */
export function wordsIn(text: string, offset: number): Word[] {
  const words = [...text.matchAll(/[^\s\ufffc,"'`]+/g)].map(({ 0: word, index }) => ({
    text: word,
    start: offset + index,
    end: offset + index + word.length,
  }));
  return words.filter((word) => /[\p{L}\d]/u.test(word.text) && !/^\d{1,2}[.):]?$/.test(word.text));
}

export function looksLikeKey(word: string): boolean {
  if (!/^[\w.~+/=|:-]+$/.test(word) || /^\/\/|:$|\.[a-z]{2,4}$|[a-z]=./i.test(word) || DATE_OR_VERSION.test(word))
    return false;
  // Names such as `OAuthClientProvider` spell no plain words either.
  if (!/\d/.test(word) && (word.length < SHORTEST_KEY_OF_LETTERS || /([A-Z][a-z]{3,}){2}/.test(word))) return false;
  const mixedGroups = word.split("-").filter((group) => /\d[a-z]/i.test(group));
  return looksGenerated(word) || (word.length >= 12 && mixedGroups.length >= 2 && !isIdentifier(word));
}

function looksLikeCode(word: string): boolean {
  if (DATE_OR_VERSION.test(word) || !/^[a-z\d-]+$/i.test(word)) return false;
  const groups = word.split("-");
  const hasEvenGroups = groups.length > 1 && groups.every(({ length }) => length >= 3 && length === groups[0].length);
  return /^\d{3,}$/.test(word) || hasEvenGroups || (word.length >= 6 && /\d/.test(word));
}

export function looksLikeSecret(kind: SecretKind, word: string): boolean {
  switch (kind) {
    case "key":
      return looksLikeKey(word);
    case "password":
      if (
        PLACEHOLDER.test(word) ||
        SETTING.test(word) ||
        /[(<{;]|^https?:|@.+\.|^@[a-z]+$|^[a-z_]+=\d+$|^\//.test(word) ||
        DATE_OR_VERSION.test(word)
      )
        return false;
      return looksLikeKey(word) || looksChosen(word) || /^\d{5,}$/.test(word);
    case "pin":
      return /^\d{3,8}$/.test(word);
    case "codes":
      return looksLikeCode(word);
    case "phrase":
      return /^[a-z]{3,8}$/.test(word);
  }
}

/** A cell holds nothing but the value and its buttons, so there a plain word is a password too. */
export function secretsInCell(kind: SecretKind, text: string, offset: number): Span[] {
  const words = wordsIn(text, offset);
  const secrets = words.filter((word) => looksLikeSecret(kind, word.text));
  if (kind === "phrase" && secrets.length < SHORTEST_PHRASE_WORDS) return [];
  if (kind !== "password" && kind !== "key") return secrets;

  const withoutButtons = text.replaceAll(/\ufffc[^\ufffc]*\ufffc/g, (button) => " ".repeat(button.length));
  const value = withoutButtons.trim();
  const start = offset + withoutButtons.indexOf(value);
  const isWhole = kind === "password" ? isPlainPassword(value) : isPlainKey(value);
  return isWhole ? [{ start, end: start + value.length }] : secrets;
}

function isPlainPassword(value: string): boolean {
  if (PLACEHOLDER.test(value) || STATUS.test(value) || DATE_OR_VERSION.test(value) || isForeignWording(value))
    return false;
  if (/^[\p{L}\s]+$/u.test(value) && ABOUT_A_PASSWORD.test(value)) return false;
  return /^\S{4,}$|^[\p{Ll} ]{4,}$/u.test(value);
}

/** A column of tokens may also list a language's or a design's, such as `color-gray-100`. */
const isPlainKey = (value: string): boolean =>
  /^[\w-]{8,}$/.test(value) && /\d[a-z]+\d|[a-z\d]\d{5}/i.test(value) && !isIdentifier(value);

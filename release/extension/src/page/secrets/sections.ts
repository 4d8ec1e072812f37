// The secrets that stand under a heading which announces them, perhaps after a few lines of advice. Pure.
import { kindAnnouncedBy, kindOfHeading, mayHaveLabel, type SecretKind } from "./names.ts";
import type { Span } from "./spellings.ts";
import { looksLikeKey, looksLikeSecret, looksStrong, SHORTEST_PHRASE_WORDS, type Word, wordsIn } from "./values.ts";

/** How many other lines may stand between a heading and its secret. */
const ADVICE_LINE_LIMIT = 4;
/** A shorter one counts only on a line of its own. */
const SHORTEST_KEY_IN_SENTENCE = 16;
const BUTTON = /^(copy|copied!?|show|hide|reveal|regenerate|revoke|delete|download|print|used)$/i;
/** The label of something public, which ends the section. */
const OTHER_LABEL =
  /\b(id|user(name)?|name|commit|sha\d*|hash|checksum|fingerprint|number|version|public key)\W{0,3}$/i;

type Section = { kind: SecretKind; adviceLines: number; secrets: Word[] };

function secretsOnLine(kind: SecretKind, line: string, offset: number): Word[] {
  const words = wordsIn(line, offset);
  const isSecret = ({ text }: Word) => looksLikeSecret(kind, text);
  if (words.every((word) => isSecret(word) || BUTTON.test(word.text))) return words.filter(isSecret);
  if (kind !== "key" && kind !== "password") return [];
  return words.filter(({ text }, index) => {
    const before = words[index - 1]?.text ?? "";
    if (OTHER_LABEL.test(before)) return false;
    // As in a chat, or in a list of accounts.
    const followsName = before.endsWith(":") && index === words.length - 1;
    if (kind === "password" && followsName && looksStrong(text)) return true;
    const isLong = text.length >= SHORTEST_KEY_IN_SENTENCE && !/[/.]\w/.test(text);
    return isLong && looksLikeKey(text);
  });
}

function sectionStartedBy(line: string, offset: number): Section | undefined {
  if (!mayHaveLabel(line)) return undefined;
  const kind = kindOfHeading(line) ?? kindAnnouncedBy(line);
  if (kind) return { kind, adviceLines: 0, secrets: [] };
  // A list may begin on the line of its label.
  const label = /^\s*[^\s:=][^:=\t]{0,60}[:=\t]/.exec(line)?.[0] ?? "";
  const listKind = kindOfHeading(label.replace(/=$/, ""));
  if (listKind !== "codes" && listKind !== "phrase") return undefined;
  const secrets = secretsOnLine(listKind, line.slice(label.length), offset + label.length);
  return { kind: listKind, adviceLines: 0, secrets };
}

function spansOf({ kind, secrets }: Section): Span[] {
  if (kind !== "phrase") return secrets;
  if (secrets.length < SHORTEST_PHRASE_WORDS) return [];
  return [{ start: secrets[0].start, end: secrets[secrets.length - 1].end }];
}

export function findUnderHeadings(text: string): Span[] {
  if (!mayHaveLabel(text)) return [];
  const sections: Section[] = [];
  let open: Section | undefined;
  for (const { 0: line, index } of text.matchAll(/[^\n\r]+/g)) {
    if (open) {
      if (!/[\p{L}\d]/u.test(line) || /^\s*\d{1,2}[.)]?\s*$/.test(line)) continue;
      const secrets = secretsOnLine(open.kind, line, index);
      for (const secret of secrets) open.secrets.push(secret);
      if (secrets.length > 0) continue;
      open.adviceLines++;
      if (open.secrets.length > 0 || open.adviceLines > ADVICE_LINE_LIMIT || OTHER_LABEL.test(line)) open = undefined;
    }
    const started = sectionStartedBy(line, index);
    if (started) {
      sections.push(started);
      open = started;
    }
  }
  return sections.flatMap(spansOf);
}

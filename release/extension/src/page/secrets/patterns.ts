// The secrets that a text gives away by itself: by their shape, or by the label in front of them. Pure.
import {
  CODE_WORDS,
  isIdentifier,
  isSecretLabel,
  looksGenerated,
  mayNameSecret,
  PASSWORD_WORDS,
  TOKEN_WORDS,
} from "./names.ts";
import { fromBase64, type Span } from "./spellings.ts";

type Groups = Record<string, string | undefined>;
/** The secret is the group `value` of a match that passes `check`. */
type Rule = { pattern: RegExp; check?(value: string, groups: Groups): boolean };

const KEY_SHAPES = [
  String.raw`sk-[\w-]{20,}`,
  String.raw`(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|npm|hf|gsk|shp(?:at|ss)|dop_v1|lin_api|sbp)_\w{16,}`,
  String.raw`(?:glpat|xox[abeprs]|xapp|xai|pypi|GOCSPX)-[\w-]{16,}`,
  String.raw`(?:AKIA|ASIA)[A-Z\d]{16}\b`,
  String.raw`AIza[\w-]{35}`,
  String.raw`(?:ya29|SG)\.[\w.-]{30,}`,
  String.raw`eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*`,
];
/** Visa, Mastercard and Mir, American Express, Diners Club, then JCB, Discover and UnionPay. */
const CARD_ISSUERS = /^(4\d{15}(\d{3})?|(5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(35|6[0245])\d{14}(\d{3})?)$/;
const GAP = String.raw`(?: {1,40}|[\u00a0\u2009\u2010-\u2015+.-])`;
const CARD_LAYOUTS = [
  String.raw`\d{14,19}`,
  String.raw`\d{4}(?:${GAP}\d{4}){3}`,
  String.raw`\d{4}(?:${GAP}\d{4}){3}${GAP}\d{3}`,
  String.raw`\d{4}${GAP}\d{6}${GAP}\d{4,5}`,
];
/** One number in ten passes a card's check by chance. */
const OTHER_NUMBER = /\b(order|invoice|tracking|serial|imei)[\W_]{0,3}(number|no|id)?\W{0,4}$/i;

const LABEL = String.raw`(?<label>(?<password>${PASSWORD_WORDS})|${TOKEN_WORDS})(?:[-_]?(?:key|base|value|hash|confirmation))?`;
const ASSIGNS = String.raw`["'\]]{0,2} {0,40}(?<sign>=>|:=|[:=：])(?<gap>\s{0,80})`;
/** What stands where a secret would, in a guide, a template or a masked display. */
const PLACEHOLDER = /^(\$[{(A-Z_]|\{|<|%[s(]|\[|your|HELD$)|^[*•●x.…_-]+$/i;
const ABOUT_A_PASSWORD =
  /\b(pass(word|wd)?|is|must|should|cannot|enter|required|optional|in(valid|correct)|wrong|missing|forgot|reset|change|show|hide|str(ing)?|text|varchar|any|none|null|nil|undefined|true|false|yes|no|weak|strong)\b/i;

export function isCardNumber(text: string): boolean {
  const digits = text.replaceAll(/[^\p{L}\d]/gu, "");
  if (!CARD_ISSUERS.test(digits)) return false;
  // Luhn's check.
  const weighted = [...digits].toReversed().map((digit, index) => Number(digit) * (index % 2 === 0 ? 1 : 2));
  return weighted.reduce((sum, value) => sum + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}

/** A password that a person made up: more than letters, and no name in a program. */
const looksChosen = (value: string): boolean =>
  value.length >= 6 && /\p{L}/u.test(value) && /[\d!@#$%^&*+?~]/.test(value.replace(/[.!?]$/, ""));

function isQuotedSecret(value: string, { password }: Groups): boolean {
  if (PLACEHOLDER.test(value) && !looksGenerated(value.replace(/^\$\{.*|^[<{].*/, ""))) return false;
  if (/^[A-Z]+(_[A-Z]+)+$|^https?:|^\//.test(value)) return false;
  if (password) return !(/^[\p{L}]+$|\s/u.test(value) && ABOUT_A_PASSWORD.test(value));
  if (/\s/.test(value)) return false;
  return (
    looksGenerated(value) || (value.length >= 8 && /\d/.test(value)) || (value.length >= 12 && !isIdentifier(value))
  );
}

function isBareSecret(value: string, { label = "", password, sign, gap = "", rest = "" }: Groups): boolean {
  const isCall = /^[\w$.?:>-]+[([<]/.test(value);
  if (isCall || /^[=>(/]|^https?:/.test(value) || (PLACEHOLDER.test(value) && !/^\$\w*\d/.test(value))) return false;
  if (gap.includes("\n")) return rest === "" && (looksGenerated(value) || (!!password && looksChosen(value)));
  const isName = isIdentifier(value.replace(/[)}!?]+$/, ""));
  if (!password) return looksGenerated(value) || (value.length >= 8 && /\d/.test(value) && !isName);
  if (!isName) return looksChosen(value) || /^\d{4,}$/.test(value) || rest === "";
  // A plain word counts in `DB_PASSWORD=word`, and where it ends the line of `Password: word`.
  if (sign === "=") return gap === "" && label === label.toUpperCase();
  if (/[._]\w|[a-z][A-Z]|[)}]$/.test(value) || ABOUT_A_PASSWORD.test(value)) return false;
  return rest === "" || (looksChosen(value) && !/^[,;]/.test(rest));
}

function isSecretParameter(value: string, { name = "" }: Groups): boolean {
  if (/^(\$?\{|<|HELD$)/.test(value)) return false;
  return isSecretLabel(name) || (mayNameSecret(name) && (looksGenerated(value) || /^\d{6,}$/.test(value)));
}

const rule = (source: string, flags: string, check?: Rule["check"]): Rule => ({
  pattern: new RegExp(source, `dg${flags}`),
  check,
});

const RULES: Rule[] = [
  rule(String.raw`(?<![\w-])(?<value>${KEY_SHAPES.join("|")})`, "", looksGenerated),
  rule(String.raw`-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?<value>(?:[\w\s+/=:,\\]|-(?!-)){20,})`, ""),
  rule(
    String.raw`://[^\s:/@]{0,100}:(?<value>[^\s/@]{1,200})@`,
    "",
    (value) => !/^(\$?\{|<|pass(word)?$)/i.test(value),
  ),
  rule(String.raw`(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?<value>[\w/-]{20,})`, ""),
  rule(String.raw`\b(?:Bearer|Authorization\W{1,5}\w+) +(?<value>[\w.~+/=-]{8,})`, "i", looksGenerated),
  rule(String.raw`\bBasic (?<value>[a-z\d+/]{8,}={0,2})`, "i", (value) => /^[ -~]+:[ -~]*$/.test(fromBase64(value))),
  ...CARD_LAYOUTS.map((layout) =>
    // Looking ahead, so that a number in front of the card's does not use up its first group.
    rule(
      String.raw`(?<![a-z\d]|\d[.-])(?=(?<value>${layout})(?![a-z\d]|[.-]\d))(?<=(?<before>[^]{0,24}))`,
      "i",
      (value, { before = "" }) => isCardNumber(value) && !OTHER_NUMBER.test(before),
    ),
  ),
  rule(String.raw`[?&#;](?<name>[\w.[\]-]{1,60})=(?<value>[^\s&#;?"'<>)]+)`, "", isSecretParameter),
  rule(
    String.raw`/(?:[\w-]{0,20}(?:reset|token|magic)[\w-]{0,20}|verify|confirm|invit(?:e|ation)s?|activate)/(?<value>[\w.~=-]{16,})`,
    "i",
    looksGenerated,
  ),
  rule(String.raw`\bcookie["']?: *["']?(?<value>[\w.-]+=[^\n"']+)`, "i"),
  rule(
    String.raw`${LABEL}${ASSIGNS}(?<quote>["'\x60])(?<value>(?:\\.|(?!\k<quote>)[^\\\n]){3,4000})\k<quote>`,
    "i",
    isQuotedSecret,
  ),
  rule(
    String.raw`${LABEL}${ASSIGNS}(?<value>[^\s"'\x60,;\\\ufffc]{4,4000}?)(?=\.?(?:[\s"'\x60,;\\\ufffc]|&\w+=|$))(?=\.? *(?<rest>[^\n\t\ufffc]?))`,
    "i",
    isBareSecret,
  ),
  // In a sentence, after an option, or in the next cell or line.
  rule(
    String.raw`(?:${LABEL})(?: is:? +| *[\t\n]\s{0,80}|(?<=--[\w-]{1,30}) )["']?(?<value>[^\s"'\ufffc]{6,4000}?)(?=[.,]?(?:[\s"'\ufffc]|$))`,
    "i",
    (value, { password }) =>
      !/[(<{]|^https?:|@.+\./.test(value) && (looksGenerated(value) || (!!password && looksChosen(value))),
  ),
  rule(String.raw`(?<![a-z])(?:${CODE_WORDS})(?: is)?[\s"':=]{1,80}(?<value>\d{3}[ -]\d{3}|\d{3,8})(?!\w|[.,]\d)`, "i"),
  rule(String.raw`\b(?<value>\d{4,8}) is your [\w ]{0,30}code\b`, "i"),
];

/** They may overlap. */
export function findByPattern(text: string): Span[] {
  const spans: Span[] = [];
  for (const { pattern, check } of RULES) {
    for (const { groups, indices } of text.matchAll(pattern)) {
      const place = indices?.groups?.value;
      if (groups && place && (check?.(groups.value, groups) ?? true)) spans.push({ start: place[0], end: place[1] });
    }
  }
  return spans;
}

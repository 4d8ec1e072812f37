// The secrets that a text gives away by itself: by their shape, or by the label in front of them. Pure.
import { findInColumns } from "./columns.ts";
import { FOREIGN_CODE_WORDS, IS, isForeignWording, WIDE_PUNCTUATION } from "./languages.ts";
import {
  CODE_WORDS,
  isIdentifier,
  isSecretLabel,
  looksGenerated,
  mayNameSecret,
  PASSWORD_WORDS,
  TOKEN_WORDS,
} from "./names.ts";
import { findUnderHeadings } from "./sections.ts";
import { fromBase64, type Span, withAsciiDigits } from "./spellings.ts";
import { ABOUT_A_PASSWORD, looksChosen, looksLikeKey, looksStrong, PLACEHOLDER } from "./values.ts";

type Groups = Record<string, string | undefined>;
/** The secret is the group `value` of a match that passes `check`. A sticky pattern is tried only where a label starts. */
type Rule = { pattern: RegExp; check?(value: string, groups: Groups): boolean };
/** Rules that cannot match in a text with no match of `sign`, which is quick to look for. */
type Group = { sign?: RegExp; needsLabel?: boolean; rules: Rule[] };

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
const GAP = String.raw`(?: {1,40}|[\u00a0\u2009\u2010-\u2015\u3000\uff0d+.-])`;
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
const QUOTED = String.raw`(?<quote>["'\x60])(?<value>(?:\\.|(?!\k<quote>)[^\\\n]){3,4000})\k<quote>`;
/** Between a variable and its `=`: `: string`, `: &'static str`, Go's ` string`, C's `[]`. */
const DECLARED_TYPE = String.raw`(?:\?? ?: ?[\w&][\w&'.<>[\]|? ]{0,40}| string ?|\[\d{0,4}\] ?)`;
/** A setting whose name and value are two entries, in JSON, YAML or XML. */
const NAME_ENTRY = String.raw`(?:name|key)["']? {0,9}[:=>] {0,9}["']?[\w.:/-]{0,60}?${LABEL}(?![\w.:/-])`;
const VALUE_ENTRY = String.raw`\b(?:(?:value|content)["']? {0,9}[:=]|<?(?:value|string)>) {0,9}`;
/** Other entries of the same setting. */
const BETWEEN_ENTRIES = String.raw`(?:(?!\b(?<!/)(?:name|key)["']? ?[:=>]|/>|\n *- )[^{}]){1,120}?`;
/** A server's complaint about a field names it in one entry, and quotes what it got in another. */
const REFUSED_FIELD = String.raw`\b(?:loc|field|path|param|property|pointer)["']?: {0,9}(?:\[[^\]]{0,200}?)?["'][\w./]{0,60}?${LABEL}["']`;
const REFUSED_VALUE = String.raw`\b(?:input|value|rejected_?value|attempted_?value|received)["']?: {0,9}`;
/** As in "the password for staging". */
const PURPOSE = String.raw`(?: (?:for|of|to|on) [\w .@'’-]{1,40}?)`;
/** What a word in a sentence cannot have. */
const WORD_END = String.raw`\s"'\ufffc${WIDE_PUNCTUATION}`;
/** These make words a sentence about a password. */
const SENTENCE_WORD =
  /\b(the|and|for|you|your|our|with|from|that|this|not|are|was|has|have|will|can|may|use[ds]?|when|only|same|see|ask|leave|sent|least|last|user|login|characters?|letters?)\b/i;
const PUBLIC_KEY_NAME =
  /pub|site|cache|primary|foreign|idempotency|sort|partition|row|object|s3|storage|project|issue/i;
const SHORTEST_BARE_TOKEN = 16;
/** Looks back to the program of a command, which may go on over several lines. */
const inCommand = (programs: string): string => String.raw`(?<=\b(?:${programs})\b(?:[^\n|;]|(?<=\\\r?)\n){0,600})`;
const CURL_USER = String.raw`\s(?:-[a-zA-Z]{0,5}[uU] ?|--(?:proxy-)?user[ =])${inCommand("curl")}`;

export function isCardNumber(text: string): boolean {
  const digits = withAsciiDigits(text).replaceAll(/[^\p{L}\d]/gu, "");
  if (!CARD_ISSUERS.test(digits)) return false;
  // Luhn's check.
  const weighted = [...digits].toReversed().map((digit, index) => Number(digit) * (index % 2 === 0 ? 1 : 2));
  return weighted.reduce((sum, value) => sum + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}

function isQuotedSecret(value: string, { password }: Groups): boolean {
  if (PLACEHOLDER.test(value) && !looksGenerated(value.replace(/^\$\{.*|^[<{].*/, ""))) return false;
  if (/^[A-Z]+(_[A-Z]+)+$|^https?:|^\//.test(value)) return false;
  if (isForeignWording(value)) return false;
  if (password) return !(/^[\p{L}]+$|\s/u.test(value) && ABOUT_A_PASSWORD.test(value));
  if (/\s/.test(value)) return false;
  return (
    looksGenerated(value) || (value.length >= 8 && /\d/.test(value)) || (value.length >= 12 && !isIdentifier(value))
  );
}

function isBareSecret(value: string, { label = "", password, sign, gap = "", rest = "" }: Groups): boolean {
  const isCall = /^[\w$.?:>-]+[([<]/.test(value);
  if (isCall || /^[=>(/]|^https?:/.test(value) || (PLACEHOLDER.test(value) && !/^\$\w*\d/.test(value))) return false;
  if (sign !== "=" && isForeignWording(value)) return false;
  if (gap.includes("\n")) return rest === "" && (looksGenerated(value) || (!!password && looksChosen(value)));
  const isName = isIdentifier(value.replace(/[)}!?]+$|\):$/, ""));
  if (!password) return looksGenerated(value) || (value.length >= 8 && /\d/.test(value) && !isName);
  if (!isName) return looksChosen(value) || /^\d{4,}$/.test(value) || rest === "";
  // A plain word counts in `DB_PASSWORD=word`, and where it ends the line of `Password: word`.
  if (sign === "=") return gap === "" && label === label.toUpperCase();
  if (/[._]\w|[a-z][A-Z]|[)}]$/.test(value) || ABOUT_A_PASSWORD.test(value)) return false;
  return rest === "" || (looksChosen(value) && !/^[,;]/.test(rest));
}

/** Two words in a call may both be names, as in `pick("password", "email")`. */
function isSecretArgument(value: string, groups: Groups): boolean {
  const { label = "" } = groups;
  const isConstant = label === label.toUpperCase();
  const isWording = /\s/.test(value) || isIdentifier(value.replaceAll("-", "_"));
  return isQuotedSecret(value, groups) && (isConstant || !isWording || (looksChosen(value) && !/\s/.test(value)));
}

function isSecretInSentence(value: string, { password }: Groups): boolean {
  if (/[(<{]|^https?:|@.+\./.test(value)) return false;
  return looksGenerated(value) || (!!password && looksChosen(value));
}

const isLongToken = (value: string): boolean => value.length >= SHORTEST_BARE_TOKEN && looksLikeKey(value);

const isPassphrase = (value: string): boolean => !ABOUT_A_PASSWORD.test(value) && !SENTENCE_WORD.test(value);

const isCommandPassword = (value: string): boolean => !PLACEHOLDER.test(value) && !/^pass(word)?$/i.test(value);

function isSecretParameter(value: string, { name = "" }: Groups): boolean {
  if (/^(\$?\{|<|\[held)/.test(value)) return false;
  return isSecretLabel(name) || (mayNameSecret(name) && (looksGenerated(value) || /^\d{6,}$/.test(value)));
}

const rule = (source: string, flags: string, check?: Rule["check"]): Rule => ({
  pattern: new RegExp(source, `d${source.startsWith(LABEL) ? "y" : "g"}${flags}`),
  check,
});

const ENDS_WITH_LABEL = new RegExp(String.raw`(?:${LABEL}|${CODE_WORDS})${IS}?[\s"':：=>]+$`, "i");

export const endsWithLabel = (text: string): boolean => ENDS_WITH_LABEL.test(text);

const ANY_LABEL = new RegExp(`${PASSWORD_WORDS}|${TOKEN_WORDS}`, "gi");

/** The words of so many languages are slow to look for, so that is done once for all rules. */
function labelStartsIn(text: string): number[] {
  const starts: number[] = [];
  ANY_LABEL.lastIndex = 0;
  for (let match = ANY_LABEL.exec(text); match; match = ANY_LABEL.exec(text)) {
    starts.push(match.index);
    ANY_LABEL.lastIndex = match.index + 1;
  }
  return starts;
}

const GROUPS: Group[] = [
  {
    sign: /sk-|_\w{16}|(?:glpat|xox.|xapp|xai|pypi|GOCSPX)-|AKIA|ASIA|AIza|ya29\.|SG\.|eyJ/,
    rules: [rule(String.raw`(?<![\w-])(?<value>${KEY_SHAPES.join("|")})`, "", looksGenerated)],
  },
  {
    sign: /PRIVATE KEY|@(?<=:[^\s/@]{1,200}@)|hooks/,
    rules: [
      rule(String.raw`-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?<value>(?:[\w\s+/=:,\\]|-(?!-)){20,})`, ""),
      rule(
        String.raw`://[^\s:/@]{0,100}:(?<value>[^\s/@]{1,200})@`,
        "",
        (value) => !/^(\$?\{|<|pass(word)?$)/i.test(value),
      ),
      rule(String.raw`(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?<value>[\w/-]{20,})`, ""),
    ],
  },
  {
    sign: /bearer |authorization|basic |cookie/i,
    rules: [
      rule(String.raw`\b(?:Bearer|Authorization\W{1,5}\w+) +(?<value>[\w.~+/=-]{8,})`, "i", looksGenerated),
      rule(String.raw`\bBasic (?<value>[a-z\d+/]{8,}={0,2})`, "i", (value) =>
        /^[ -~]+:[ -~]*$/.test(fromBase64(value)),
      ),
      rule(String.raw`\bcookie["']?: *["']?(?<value>[\w.-]+=[^\n"']+)`, "i"),
    ],
  },
  {
    sign: /\d{4}\D{0,40}\d{4}/,
    rules: CARD_LAYOUTS.map((layout) =>
      // Looking ahead, so that a number in front of the card's does not use up its first group.
      rule(
        String.raw`(?<![a-z\d]|\d[.-])(?=(?<value>${layout})(?![a-z\d]|[.-]\d))(?<=(?<before>[^]{0,24}))`,
        "i",
        (value, { before = "" }) => isCardNumber(value) && !OTHER_NUMBER.test(before),
      ),
    ),
  },
  {
    sign: /[?&#;][\w.[\]-]{1,60}=/,
    rules: [rule(String.raw`[?&#;](?<name>[\w.[\]-]{1,60})=(?<value>[^\s&#;?"'<>)]+)`, "", isSecretParameter)],
  },
  {
    sign: /\/[\w.~=-]{16}/,
    rules: [
      rule(
        String.raw`/(?:[\w-]{0,20}(?:reset|token|magic)[\w-]{0,20}|verify|confirm|invit(?:e|ation)s?|activate)/(?<value>[\w.~=-]{16,})`,
        "i",
        looksGenerated,
      ),
    ],
  },
  {
    needsLabel: true,
    rules: [
      rule(`${LABEL}${ASSIGNS}${QUOTED}`, "i", isQuotedSecret),
      rule(`${LABEL}${DECLARED_TYPE}= {0,9}${QUOTED}`, "i", isQuotedSecret),
      rule(
        String.raw`${LABEL}${ASSIGNS}(?<value>[^${WORD_END}\x60,;\\]{4,4000}?)(?=\.?(?:[${WORD_END}\x60,;\\]|&\w+=|$))(?=\.? *(?<rest>[^\n\t\ufffc${WIDE_PUNCTUATION}]?))`,
        "i",
        isBareSecret,
      ),
      // In a sentence, after an option, or in the next cell or line.
      rule(
        String.raw`${LABEL}(?:${PURPOSE}?${IS}(?:[:：]? +|：|(?<=[^ -~]):?)|${PURPOSE}: +| *[\t\n]\s{0,80}|(?<=--[\w-]{1,30}) )["']?(?<value>[^${WORD_END}]{6,4000}?)(?=[.,]?(?:[${WORD_END}]|$))`,
        "i",
        isSecretInSentence,
      ),
      // With only a space between, as a console joins its arguments.
      rule(
        String.raw`${LABEL} (?<value>[^${WORD_END}]{6,200}?)(?=[.,]?(?:[${WORD_END}]|$))`,
        "i",
        (value, { password }) => (password ? looksStrong(value) : isLongToken(value)),
      ),
    ],
  },
  {
    sign: /pass|pw/i,
    rules: [
      // Not in capitals, as tests report their results.
      rule(
        String.raw`\b(?:[Pp]ass|[Pp][Ww])["']? ?[:=] {0,9}["']?(?<value>[^${WORD_END},;&]{6,200}?)(?=\.?(?:[${WORD_END},;&]|$))`,
        "",
        looksStrong,
      ),
      rule(
        String.raw`[Pp]ass(?:word|phrase)(?: is)?: {1,9}(?<value>[a-z]{3,12}(?: [a-z]{3,12}){3,11})(?= {0,9}(?:[\r\n\t\ufffc]|$))`,
        "",
        isPassphrase,
      ),
      rule(
        String.raw`[Aa]pp [Pp]assword${PURPOSE}?(?: is)?:?\s{1,80}(?<value>[a-z]{4}(?: [a-z]{4}){3})(?![a-z])`,
        "",
        isPassphrase,
      ),
    ],
  },
  {
    sign: /key|secret|密钥/i,
    rules: [
      // In groups of four, to be typed into an authenticator.
      rule(
        String.raw`(?:[Kk]ey|[Ss]ecret|密钥)(?: manually| instead| is)?[:：\s]{1,80}(?<value>[A-Z\d]{4}(?:[ -][A-Z\d]{4}){3,15}|[a-z\d]{4}(?:[ -][a-z\d]{4}){3,15})(?![\w-])`,
        "",
        (value) => /[a-z]\d|\d[a-z]/i.test(value) || /^[A-Z ]+$/.test(value),
      ),
      rule(
        String.raw`_key(?<=(?<name>[a-z\d]{1,30})_key)["']? {0,9}[:=] {0,9}["']?(?<value>[\w+/=-]{16,})`,
        "i",
        (value, { name = "" }) => isLongToken(value) && !PUBLIC_KEY_NAME.test(name) && !value.startsWith("pk_"),
      ),
    ],
  },
  {
    sign: /(?:sess|session|sid|auth)["']?: {0,9}["']/i,
    rules: [rule(String.raw`(?<![a-z])(?:sess|session|sid|auth)["']?: {0,9}${QUOTED}`, "i", isLongToken)],
  },
  {
    sign: /(?:input|value|received)["']?: {0,9}["']/i,
    needsLabel: true,
    rules: [
      rule(`${REFUSED_FIELD}[^{}]{1,300}?${REFUSED_VALUE}${QUOTED}`, "i", isQuotedSecret),
      rule(`${REFUSED_VALUE}${QUOTED}[^{}]{1,300}?${REFUSED_FIELD}`, "i", isQuotedSecret),
    ],
  },
  {
    sign: /<\//,
    needsLabel: true,
    rules: [
      // The text of an XML element that its tag, or its name, labels.
      rule(
        String.raw`<(?:[\w:.-]{0,40}?|\w{1,20} (?:name|key)=["'][\w:.-]{0,40}?)${LABEL}["']?(?: [^<>]{0,200})?>\s{0,80}(?:<!\[CDATA\[)?(?<value>[^\s<][^<\n]{2,4000}?)(?:\]\]>)?\s{0,80}</`,
        "i",
        isQuotedSecret,
      ),
    ],
  },
  {
    sign: /(?:value|content)["']? {0,9}[:=]|(?:value|string)>/i,
    needsLabel: true,
    rules: [
      rule(`${NAME_ENTRY}${BETWEEN_ENTRIES}${VALUE_ENTRY}${QUOTED}`, "i", isQuotedSecret),
      rule(
        String.raw`${NAME_ENTRY}${BETWEEN_ENTRIES}${VALUE_ENTRY}(?<value>[^\s"'\x60<|>][^\s<]{2,4000})(?<![,;])(?= {0,9}(?:[\r\n<#]|$))`,
        "i",
        isQuotedSecret,
      ),
      rule(String.raw`${VALUE_ENTRY}${QUOTED},?\s{1,40}["']?${NAME_ENTRY}`, "i", isQuotedSecret),
    ],
  },
  {
    sign: /\(\s{0,40}["'`]/,
    needsLabel: true,
    rules: [
      // As in `define("DB_PASSWORD", "…")` and `setPassword("…")`.
      rule(String.raw`\(\s{0,40}["'][\w.:-]{0,60}?${LABEL}["'] ?,\s{0,40}${QUOTED}`, "i", isSecretArgument),
      rule(String.raw`\b(?:set|with)\w{0,20}?${LABEL}\(${QUOTED}`, "i", isSecretArgument),
    ],
  },
  {
    sign: /identified by|password/i,
    rules: [
      rule(
        String.raw`\b(?<password>identified by|(?:with|login|encrypted) password) (?=')${QUOTED}`,
        "i",
        isQuotedSecret,
      ),
    ],
  },
  {
    sign: /curl|mysql|mariadb/,
    rules: [
      rule(String.raw`${CURL_USER}[^\s:"']{0,100}:(?<value>[^\s"'\x60]{1,200})`, "", isCommandPassword),
      rule(
        String.raw`${CURL_USER}(?:["'][^\s:"']{0,100}:|[^\s:"']{0,100}:["'])(?<value>[^\n"']{1,200})["']`,
        "",
        isCommandPassword,
      ),
      // A key may stand in the place of the user, with no password.
      rule(String.raw`${CURL_USER}["']?(?<value>[\w-]{12,200}):["']?(?!\S)`, "", looksGenerated),
      rule(
        String.raw`\s-p${inCommand("mysql|mysqldump|mariadb")}["']?(?<value>[^\s"'\x60]{3,200})`,
        "",
        isCommandPassword,
      ),
    ],
  },
  {
    sign: / -[apP] /,
    rules: [
      String.raw`-a ${inCommand("redis-cli|valkey-cli")}`,
      String.raw`-p (?:(?<=\bsshpass -p )|${inCommand("mongo(?:sh|dump|restore)|docker login")})`,
      String.raw`-P ${inCommand("sqlcmd")}`,
    ].map((option) =>
      rule(String.raw`\s${option}["']?(?<value>[^\s"'\x60-][^\s"'\x60]{2,200})`, "", isCommandPassword),
    ),
  },
  {
    sign: new RegExp(
      String.raw`(?:cv[cv]|csc|prüf|cod[ei]|código|cryptogramme|otp|pin|${FOREIGN_CODE_WORDS})[^]{0,110}\d{3}|\d is your`,
      "i",
    ),
    rules: [
      rule(
        String.raw`(?<![a-z])(?:${CODE_WORDS})${IS}?(?:[\s"':：=]{1,80}|(?<=[^ -~]))(?<value>\d{3}[ -]\d{3}|\d{3,8})(?!\w|[.,]\d)`,
        "i",
      ),
      rule(String.raw`\b(?<value>\d{4,8}) is your [\w ]{0,30}code\b`, "i"),
    ],
  },
];

/** They may overlap. */
export function findByPattern(original: string): Span[] {
  const text = withAsciiDigits(original);
  const spans = [...findUnderHeadings(text), ...findInColumns(text)];
  const labelStarts = labelStartsIn(text);
  const possible = GROUPS.filter(
    ({ sign, needsLabel }) => (!needsLabel || labelStarts.length > 0) && (sign?.test(text) ?? true),
  );
  for (const { pattern, check } of possible.flatMap(({ rules }) => rules)) {
    const matches = pattern.sticky ? matchesAt(labelStarts, pattern, text) : matchesOf(pattern, text);
    for (const { groups, indices } of matches) {
      const place = indices?.groups?.value;
      if (groups && place && (check?.(groups.value, groups) ?? true)) spans.push({ start: place[0], end: place[1] });
    }
  }
  return spans;
}

function* matchesAt(starts: number[], pattern: RegExp, text: string): Generator<RegExpExecArray> {
  let end = 0;
  for (const start of starts) {
    if (start < end) continue;
    pattern.lastIndex = start;
    const match = pattern.exec(text);
    if (!match) continue;
    end = pattern.lastIndex;
    yield match;
  }
}

/** `matchAll` would copy the pattern, which costs more than searching a short text. */
function* matchesOf(pattern: RegExp, text: string): Generator<RegExpExecArray> {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    if (match[0] === "") pattern.lastIndex++;
    yield match;
  }
}

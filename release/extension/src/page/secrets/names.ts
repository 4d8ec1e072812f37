// Which names and labels announce a secret, and which values look like one. Pure.
import { FOREIGN_CODE_WORDS, FOREIGN_KEY_WORDS, FOREIGN_PASSWORD_WORDS } from "./languages.ts";

export const PASSWORD_WORDS = String.raw`pass[-_ ]?(?:word|phrase|code)|passw(?:d|ort)|pwd|(?<=_)pass|${FOREIGN_PASSWORD_WORDS}`;
const KEY_KINDS =
  "api|access|secret|private|licen[cs]e|auth|client|encryption|signing|master|account|recovery|setup|\\bx";
export const TOKEN_WORDS = String.raw`(?:${KEY_KINDS})[-_ ]?key|secret|token|credentials?|authorization|jwt|[cx]srf|session[-_ ]?id|${FOREIGN_KEY_WORDS}`;
const CODE_KINDS =
  "security|verification|one[-_ ]?time|2fa|mfa|sms|auth(?:entication|enticator)?|login|recovery|backup";
const CARD_CODE_WORDS =
  "cv[cv]2?|csc|(?:karten)?prüf(?:ziffer|nummer)|sicherheitscode|cryptogramme|code de sécurité|código de seguridad";
export const CODE_WORDS = String.raw`${CARD_CODE_WORDS}|t?otp|pin(?:[-_ ]?code)?|(?:${CODE_KINDS})[-_ ]?code|${FOREIGN_CODE_WORDS}`;
const PHRASE_WORDS = "(?:recovery|seed|secret|backup|mnemonic) (?:phrase|words)|mnemonic";
const CARD_WORDS = String.raw`(?:card|cc) ?(?:number|num|no|code)|(?:credit|debit) ?card$|cc exp$|kartennummer`;

const SECRET_LABEL = new RegExp(
  String.raw`(?<![a-z])(?:${PASSWORD_WORDS}|${TOKEN_WORDS}|${CODE_WORDS}|${CARD_WORDS}|${PHRASE_WORDS}|(?:recovery|backup) codes|pass$|pw$)(?![a-z])`,
);
/** "Token name" and "Search for a secret" speak of a secret, and hold none. */
const ABOUT_A_SECRET =
  /^(search|filter|find)\b|\b(name|type|hint|count|limit|length|url|uri|endpoint|description|scope|expiry|expiration)\W*$/;
/** In "Secret Santa", the word only describes something else. */
const SECRET_AS_ADJECTIVE =
  /^(?:(?:your|my|the) )?secret (?!key|value|code|word|answer|string|text|number|id\b|access|data|input|field|for\b|of\b|to\b|from\b|again|confirm|here)(?=[a-z])/;
const TICKET = /\b(?:boarding|day|week|season|annual|monthly|ski|bus|rail|travel|parking|guest|gym|event) pass$/;
const PASS_AS_PASSWORD =
  /\b(?:user|admin|root|login|account|your|enter|new|old|current|confirm|repeat|db|database|sql|smtp|ftp|ssh|proxy|mail|wi ?fi) pass$/;
/** These may also name something ordinary, as in `state=open`. */
const DOUBTFUL_NAME =
  /auth(?!or)|[cx]srf|token|secret|passw|pwd|sess|cookie|credential|signature|nonce|jwt|(api|access|x)[-_]?key|^(key|sig|sid|code|state|pass)$/i;
const NAME_PART = /^(?:[A-Z]?[a-z]{1,20}(?:\d?[A-Z][a-z]{2,20}|Id|By|To|Of|In|On)*[A-Z]{0,4}|[A-Z]{1,15}|)\d?$/;

export type SecretKind = "phrase" | "codes" | "pin" | "password" | "key";

/** The first that fits counts. */
const KINDS = Object.entries({
  phrase: PHRASE_WORDS,
  codes: `(?:${CODE_KINDS}) ?code|t?otp`,
  pin: CODE_WORDS,
  password: PASSWORD_WORDS,
  key: TOKEN_WORDS,
}).map(([kind, words]) => ({
  kind: kind as SecretKind,
  heading: new RegExp(String.raw`(?<![a-z])(?:${words})s?(?: value)?(?: \([^()]*\)| for \S+| created| generated)?$`),
  sentence: new RegExp(String.raw`\b(?:your|these|following|new) (?:\w+ ){0,3}(?:${words})s?\b`),
}));
/** Most texts have none of the words, which one quick search shows. */
const ANY_SECRET_WORD = new RegExp(
  `pass|pwd|key|secret|token|credential|authorization|jwt|srf|session|cv[cv]|csc|prüf|cryptogramme|cod[ei]|código|otp|pin|phrase|words|mnemonic|${FOREIGN_PASSWORD_WORDS}|${FOREIGN_KEY_WORDS}|${FOREIGN_CODE_WORDS}`,
  "i",
);
export const mayHaveLabel = (text: string): boolean => ANY_SECRET_WORD.test(text);
/** A wallet may show its recovery phrase without naming it. */
const WORDS_TO_KEEP =
  /\b(?:write|save|store|keep|back up) (?:down )?(?:these|the following|(?:the|your) (?:12|24)) (?:\w+ )?words\b/;
const HEADING_LIMIT = 60;
const SENTENCE_LIMIT = 300;

function asWords(label: string): string {
  return label
    .replaceAll(/([a-z])([A-Z])/g, "$1 $2")
    .replaceAll(/[\s_.[\]*:：-]+/g, " ")
    .trim()
    .toLowerCase();
}

/** A program's `ftp_pass` is a password. A person's "Museum pass" is none. */
function namesTicket(label: string): boolean {
  const words = asWords(label);
  return TICKET.test(words) || (/[a-z] pass\W*$/i.test(label) && !PASS_AS_PASSWORD.test(words));
}

/** For a field's name, id, `autocomplete` or label, and for a parameter's name. */
export function isSecretLabel(label: string): boolean {
  const words = asWords(label).replace(SECRET_AS_ADJECTIVE, "");
  if (!SECRET_LABEL.test(words) || ABOUT_A_SECRET.test(words)) return false;
  return !namesTicket(label) || SECRET_LABEL.test(words.replace(/pass$/, ""));
}

/** A heading ends with the secret's name: "Your API key", but not "Password last changed". */
export function kindOfHeading(text: string): SecretKind | undefined {
  if (!mayHaveLabel(text)) return undefined;
  // U+FFFC stands on both sides of a button.
  const heading = text.replaceAll(/\ufffc[^\ufffc]*\ufffc/g, " ").trim();
  if (heading.length > HEADING_LIMIT || /[\t={};]/.test(heading)) return undefined;
  const words = asWords(heading);
  return KINDS.find((each) => each.heading.test(words))?.kind;
}

/** As in "Copy your new access token now." */
export function kindAnnouncedBy(text: string): SecretKind | undefined {
  const sentence = text.trim();
  if (sentence.length > SENTENCE_LIMIT || /[\t={};(]/.test(sentence)) return undefined;
  const words = asWords(sentence);
  if (WORDS_TO_KEEP.test(words)) return "phrase";
  return KINDS.find((each) => each.sentence.test(words))?.kind;
}

export const mayNameSecret = (name: string): boolean => DOUBTFUL_NAME.test(name) || isSecretLabel(name);

/** A word, or a name in a program: `required`, `accessToken`, `process.env.API_KEY`. */
export const isIdentifier = (value: string): boolean =>
  value.split(/\??\.|_|::|->/).every((part) => NAME_PART.test(part));

/** Made by a machine: a long stretch with letters and digits, or with letters that spell no words. */
export function looksGenerated(value: string): boolean {
  if (/\s|^\/|^https?:/.test(value)) return false;
  const isUuid = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i.test(value);
  const stretches = value.match(/[a-z\d]{8,}/gi) ?? [];
  return (
    isUuid ||
    stretches.some(
      (stretch) => /[a-z]/i.test(stretch) && !/^[A-Z]?[a-z]{1,15}\d+$/.test(stretch) && !isIdentifier(stretch),
    )
  );
}

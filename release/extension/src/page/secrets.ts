// Keeps passwords, hidden fields, cookies and tokens out of whatever is read from a page.
const HELD = "[held back]";
/** Shorter values are ordinary words, such as "dark" or "submit". */
const SHORTEST_PASSWORD = 6;
const SHORTEST_TOKEN = 10;
const SECRET_WORDS =
  "auth(?!or\\b)|csrf|xsrf|token|secret|passw|pwd|session|cookie|credential|signature|nonce|jwt|(?:api|access|x)[-_]?key";
/** Of an attribute, or of a part of an address. */
const SECRET_NAME = new RegExp(`${SECRET_WORDS}|^(key|sig|sid|code|state|pass)$`, "i");
/** A value after such a name, as in a header, in JSON, or in an address within an address. */
const LABELLED = new RegExp(
  String.raw`((?:${SECRET_WORDS})[\w-]{0,30}\\?["']?\s{0,3}(?:[:=]|%3D)\s{0,3}\\?["']?(?:\w+ (?=\S{16}))?)[^\s"'&,;\\]{8,}`,
  "gi",
);

export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

/** Also while a "show password" button has made it a text field. */
export const isPassword = (element: Element | null): boolean =>
  element instanceof HTMLInputElement &&
  (element.type === "password" ||
    /passw|pwd|one-time-code|cc-/i.test(`${element.autocomplete} ${element.name} ${element.id}`));

export function cleanUrl(address: string): string {
  const url = URL.parse(address, document.baseURI);
  if (!url || !["http:", "https:", "file:", "mailto:"].includes(url.protocol)) return "";
  url.username = url.password = "";
  return withoutLabelled(url.href);
}

export function withoutLabelled(text: string): string {
  return text
    .replaceAll(/([?&#;])([\w.[\]%-]{1,60})=[^\s&#;?"']*/g, (pair, mark, name) =>
      isSecretName(name) ? `${mark}${name}=HELD` : pair,
    )
    .replaceAll(LABELLED, "$1HELD");
}

/** Inside components too. */
export function focused(root: Document | ShadowRoot = document): Element | null {
  return root.activeElement?.shadowRoot ? focused(root.activeElement.shadowRoot) : root.activeElement;
}

function inputsIn(root: Document | ShadowRoot): HTMLInputElement[] {
  const inner = [...root.querySelectorAll("*")].flatMap(({ shadowRoot }) => (shadowRoot ? inputsIn(shadowRoot) : []));
  return [...root.querySelectorAll("input"), ...inner];
}

/** A page may show or log those values too. */
export function withoutSecrets(text: string): string {
  const inputs = inputsIn(document);
  const passwords = inputs.filter(isPassword).map(({ value }) => value);
  const tokens = [...inputs.filter(({ type }) => type === "hidden").map(({ value }) => value), ...cookies()];
  const values = [
    ...passwords.filter(({ length }) => length >= SHORTEST_PASSWORD),
    // A token has no spaces, and is no address; the title or the page to return to may also be in a hidden field.
    ...tokens.filter((value) => value.length >= SHORTEST_TOKEN && !/\s|^\/|^https?:/.test(value)),
  ];
  const forms = values
    .flatMap((value) => [value, encodeURIComponent(value.toWellFormed()), unescape(value)])
    .toSorted((a, b) => b.length - a.length);
  return [...new Set(forms)]
    .reduce((clean, value) => clean.replaceAll(value, HELD), text)
    .replaceAll(/\b(Bearer|Basic) [\w.~+/=-]{16,}/gi, `$1 ${HELD}`);
}

function cookies(): string[] {
  try {
    return document.cookie.split("; ").map((cookie) => cookie.slice(cookie.indexOf("=") + 1));
  } catch {
    // A sandboxed page has none.
    return [];
  }
}

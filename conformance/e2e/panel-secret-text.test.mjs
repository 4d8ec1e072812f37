// Which parts of a text the panel takes for secrets. No browser is needed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { SecretFinder } from "../../release/extension/src/page/secrets/finder.ts";
import { isSecretLabel } from "../../release/extension/src/page/secrets/names.ts";

const base64 = (text, alphabet = "base64") => Buffer.from(text).toString(alphabet);
/** Keys are put together here, so that no scanner takes this file for a leak. */
const RANDOM = "q7Zk2Lm9Xw4Rt8Bv1Nc6Hy3Jd5Fg0PsAeUiO";

function finderOf(...values) {
  const finder = new SecretFinder();
  for (const value of values) finder.add(value);
  return finder;
}

/** Each case marks its secrets with «». */
function check(finder, cases) {
  const marked = cases.map((each) => {
    const text = each.replaceAll(/[«»]/g, "");
    const spans = finder.find(text).toReversed();
    return spans.reduce(
      (all, { start, end }) => `${all.slice(0, start)}«${all.slice(start, end)}»${all.slice(end)}`,
      text,
    );
  });
  assert.deepEqual(marked, cases);
}

test("a card number is found by its shape", () =>
  check(finderOf(), [
    "Paid with «4111111111111111».",
    "«5555 5555 5555 4444» 12/30",
    "2030 «5555 5555 5555 4444»",
    "«6011-1111-1111-1117»",
    "«3782 822463 10005»",
    "/pay?n=«4111+1111+1111+1111»",
    "/pay?n=«4111%201111%201111%201111»&step=2",
  ]));

test("a key or a token is found by its shape", () =>
  check(finderOf(), [
    ...["sk-proj-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "npm_"].map(
      (prefix) => `Use «${prefix}${RANDOM}» here`,
    ),
    `«AKIA${RANDOM.slice(0, 16).toUpperCase()}»`,
    `«AIza${RANDOM.slice(0, 35)}»`,
    `«${base64('{"alg":"HS256"}', "base64url")}.${base64('{"sub":"7"}', "base64url")}.${RANDOM}»`,
    `-----BEGIN RSA ${"PRIVATE"} KEY-----«\n${RANDOM}\n${RANDOM}\n»-----END`,
    "postgres://shop:«tulip»@db.test/shop",
    `curl -H "Authorization: Bearer «${RANDOM}»"`,
    `Basic «${base64("ada:tulip")}»`,
  ]));

test("a secret is found by its label", () =>
  check(finderOf(), [
    '{"id": 7, "refresh_token": "«not-real-81c2f0d9e4»", "password": "«plain-old-password»"}',
    "{ clientSecret: '«only-some-words»', passphrase: '«correct horse battery»' }",
    '"{\\"password\\":\\"«tulip»\\"}"',
    "DB_PASSWORD=«tulip»\nDB_HOST=db",
    "SECRET_KEY_BASE=«81c2f0d9e4aa»",
    "Password: «tulip»",
    "Password: «hunter2» (change it soon)",
    "Your password is «Tulip#2030».",
    `API key\t\t«${RANDOM}»`,
    `login --token «${RANDOM}» --verbose`,
    "Cookie: «id=7; theme=dark»",
    "CVC «123»",
    "Your verification code is «482 913».",
    "«482913» is your Shop code",
    `/back?code=«${RANDOM}»&lang=en#access_token=«abc»`,
    "/in?next=%2F%3Ftoken%3D«abc»",
    `/reset-password/«${RANDOM}»`,
    `state «${base64('{"password":"tulip"}')}»`,
  ]));

test("a known value is found in any spelling", () => {
  const password = 'grün "Tee" & 7/8';
  check(finderOf(password, "9000123456789", "737"), [
    `«${password}»`,
    `«${encodeURIComponent(password)}»`,
    `«${encodeURIComponent(encodeURIComponent(password))}»`,
    `«${new URLSearchParams({ "": password }).toString().slice(1)}»`,
    `"«${JSON.stringify(password).slice(1, -1)}»"`,
    '«gr\\u00fcn \\"Tee\\" \\u0026 7\\/8»',
    "«grün &quot;Tee&quot; &amp; 7/8»",
    ...["", "a:", "ab:", "abc:"].map((before) => `«${base64(before + password)}»`),
    `«${base64(password, "base64url")}»`,
    "«9000 1234 5678 9»",
    "«9000-1234-5678-9»",
    "Back of the card: «737».",
    `«${base64("737")}»`,
  ]);
});

test("words, prices, order numbers, hashes and code stay", () =>
  check(finderOf("737", "tulip"), [
    "Basic authentication/authorization is described in the guide.",
    "The bearer responsibilities are listed. Your password is required. The token is invalid.",
    "Password: required",
    "Password: at least 8 characters",
    "Password\nMinimum 8 characters",
    "Password: \ufffc\ufffc Remember me",
    "Unexpected token: subscription",
    "Max tokens: 100000000",
    "tulips cost $737, 737.50 or 1,737 in order #737 and 47370",
    "Order number 4111111111111111, parcel 4111111111111112, at 1767225600000000",
    "0.4111111111111111",
    "4100\t4200\t4300\t4409",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 123e4567-e89b-12d3-a456-426614174000",
    "/api/orders?state=open&code=DE&author=ada&key=SHOP-12",
    "const token = await getToken(user);",
    "const password = form.elements.password.value;",
    "apiKey: process.env.OPENAI_API_KEY,",
    "function login(password: string, token: AccessToken) {",
    "connect(password=password, token=oauth2Token)",
    "if (password === confirmation) token = tokens[0];",
    'fetch(url, { credentials: "same-origin", headers: { Authorization: `Bearer ${token}` } })',
    '{"password": "This field is required", "api_key": "<your key>", "token": "${TOKEN}"}',
    "API_KEY=$API_KEY PASSWORD=********",
    '<div class="sk-loading-spinner-with-label">',
  ]));

test("a secret that a label gives away is also taken out where it has none", () => {
  const finder = finderOf();
  finder.learnFrom('"token": "not-real-81c2f0d9e4"');
  assert.equal(finder.clean("Copied not-real-81c2f0d9e4."), "Copied [held back].");
});

test("a typed secret is found where a page has logged it unfinished", () => {
  const finder = finderOf();
  finder.addTyped("4000056655665556");
  assert.equal(finder.clean("Invalid: 400005665566555"), "Invalid: [held back]");
});

test("an excerpt keeps no part of a secret that it cuts", () => {
  const finder = finderOf("4000056655665556");
  assert.equal(finder.cleanExcerpt("0566 5566"), "[held back]");
  assert.equal(finder.cleanExcerpt("5566 5556 is yours"), "[held back] is yours");
  assert.equal(finder.cleanExcerpt("Yours is 4000 0566"), "Yours is [held back]");
});

test("a field's name or label says whether it holds a secret", () => {
  const secret = ["cardNumber", "Card no.", "cc-number", "billing cc-csc", "CVV2", "one-time-code", "user[password]"];
  secret.push("new-password", "secret_key", "API key *", "Security code", "otp", "Passwort", "pass");
  const ordinary = ["acc-name", "cc-name", "Name on card", "Token name", "max_tokens", "Search for a secret"];
  ordinary.push("Postal code", "shipping", "Passenger", "author", "Order number", "Secretary");
  assert.deepEqual([...secret, ...ordinary].filter(isSecretLabel), secret);
});

test("a long text takes no more than seconds, however it is made", () => {
  const finder = finderOf("tulip");
  for (const unit of ["password", "token=", "4111 ", "aB", "%41", " ", "sk-", "eyJ", 'token:"', "?a", "://a:"]) {
    const start = performance.now();
    finder.find(unit.repeat(100_000 / unit.length));
    assert.ok(performance.now() - start < 5000, unit);
  }
});

// Which parts of a text the panel takes for secrets. No browser is needed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { SecretFinder } from "../../release/extension/src/page/secrets/finder.ts";
import { isSecretLabel } from "../../release/extension/src/page/secrets/names.ts";
import { secretsInCell } from "../../release/extension/src/page/secrets/values.ts";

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

test("a secret is found in code, in settings and in commands", () =>
  check(finderOf(), [
    'const API_KEY: string = "«ts9f8e7d6c»";',
    `static PASSWORD: &'static str = "«tulip»";`,
    'var dbPassword string = "«tulip»"',
    "<password>«tulip»</password>",
    '<wsse:Password Type="text">\n  «tulip»\n</wsse:Password>',
    "<ApiKey><![CDATA[«net9f8e7d6c»]]></ApiKey>",
    '<property name="db.password">«tulip»</property>',
    '<add key="ApiKey" value="«net9f8e7d6c»" />',
    '<add value="«net9f8e7d6c»" key="ApiKey" />',
    "<key>Password</key>\n<string>«tulip»</string>",
    "- name: DB_PASSWORD\r\n  value: «tulip»\r\n- name: DB_HOST\r\n  value: postgres",
    '[{"name":"API_TOKEN","type":"plain","value":"«env9f8e7d6c»"},{"name":"BUILD","value":"9f8e7d6c5b"}]',
    "define( 'DB_PASSWORD', '«tulip»' );",
    'headers.set("X-Api-Key", "«net9f8e7d6c»")',
    'user.setPassword("«Tulip#2030»")',
    "CREATE USER ada IDENTIFIED BY '«tulip»';",
    "curl -u bob:«tulip» https://shop.test",
    "curl -X POST \\\n  --user 'bob:«two words»' https://shop.test",
    `curl -u «${RANDOM}»: https://shop.test`,
    "mysql -u root -p«tulip» shop",
  ]));

test("a secret is found under the heading that announces it", () =>
  check(finderOf(), [
    `Your API key\nCopy it now. You will not see it again.\n«${RANDOM}»\ufffcCopy\ufffc\nBuild\n9f8e7d6c5b`,
    `API keys\nKeep «${RANDOM}» in a safe place.`,
    `Make sure to copy your personal access token now.\n\n«${RANDOM}»`,
    "Temporary password\nIt works once.\n«Tulip#2030»",
    "Recovery codes\nEach works once.\n«8f3a1-9c2d4»\n«77b1e-0a9f3»\n«qhzkd-mwpxa»\nDone",
    "Backup codes:\n1. «4821» «9930»\n2. «1177» «0452»",
    "Recovery codes: «8f3a1-9c2d4», «77b1e-0a9f3»",
    `Recovery phrase\nWrite it down.\n«${"apple\nriver\n".repeat(6).trim()}»\nContinue`,
    `MNEMONIC="«${"apple river ".repeat(6).trim()}»"`,
  ]));

test("what only stands near a secret's name stays", () =>
  check(finderOf(), [
    "Client secret\n********\nClient ID\n9f8e7d6c5b4a",
    "Access tokens\nThey came with commit 9fceb02d0ae598e95dc970b74767f19372d61af8.\n2030-01-17",
    "// Renews the access token.\nclass Client implements OAuthClientProvider",
    "Removes the header identified by `name`.",
    "Password\nSessions\nBilling",
    "Recovery codes\nYou have 10 left, made in 2030.",
    "Recovery phrase\nkeep this safe",
    "- name: DB_PASSWORD\n  valueFrom: vault\n- name: DB_HOST\n  value: postgres",
    '<input name="password"/><input value="Continue"/>',
    '<add key="TokenUrl" value="9f8e7d6c5b4a" /> <password>${DB_PASSWORD}</password>',
    'pick("password", "email"); t("login.password", "Choose one")',
    "docker run -u 1000:1000 shop; curl -u bob:$PASSWORD https://shop.test; mysql -p shop",
  ]));

test("a secret is found by its label in other languages, and in other digits", () =>
  check(finderOf(), [
    "كلمة المرور: «Qw8!zzTop5»",
    "비밀번호: «Qw8!zzTop5»",
    "Hasło: «Qw8!zzTop5»",
    "您的初始密码为 «Xk9mP2vLq7»",
    "密码是«Xk9mP2vLq7»，请尽快修改。",
    "密码：«tulip»。",
    "API 密钥：«b8F3kLm29xQp7Zr5»",
    "您的验证码是 «482913»",
    "验证码：«482914»",
    "验证码«482915»，请勿泄露",
    "رمز التحقق الخاص بك هو «771204»",
    "رمز التحقق: «٧٧١٢٠٤»",
    "Ihr Bestätigungscode lautet «482913».",
    "«٤٢٤٢ ٤٢٤٢ ٤٢٤٢ ٤٢٤٢»",
    "«４２４２　４２４２　４２４２　４２４２»",
    "«४२४२४२४२४२४२४२४२»",
  ]));

test("advice behind a label in another language stays", () =>
  check(finderOf(), [
    "密码：至少八位",
    "密码：忘记了怎么办？请联系管理员。",
    "密码：8-20位字符",
    "密码\n至少8位字符和数字",
    "كلمة المرور: مطلوبة",
    "验证码已发送，订单号 482913",
    "٤٢٤٢ ٤٢٤٢ ٤٢٤٢ ٤٢٤٣",
  ]));

test("a secret is found as people write it down", () =>
  check(finderOf(), [
    "Enter this setup key: «JBSW Y3DP EHPK 3PXP» into your app",
    "Your app password: «abcd efgh ijkl mnop»",
    "Your app password\n«abcd efgh ijkl mnop»",
    "Password: «correct horse battery staple»",
    "The password for staging is «Blu3Fish!77».",
    "Login: ann / Pass: «Gr33nTea!5»",
    "STRIPE_KEY=«9fQ2xLr7Vb1KpZ8mWc3T»",
    "redis-cli -h db -a «R3disPw77x» ping",
    "sshpass -p «tulip» ssh -p 2222 db",
    `Write down these words\n«${"apple\nriver\n".repeat(6).trim()}»`,
    "here's the password\nann: «Yel1owCat!88»",
    "  User\tPassword\n  ann\t«Col9Pass!x»",
    "User\tPassword\tRole\nann\t«Col9Pass!x»\tadmin1\nbob\t«tulip»\t\nTotal\nx\tpostgres16",
  ]));

test("what is written like that and is no secret stays", () =>
  check(finderOf(), [
    "The key will have been used",
    "Password: leave blank for the old one",
    "The password for staging is managed elsewhere.",
    "Boarding pass: LH4001\n--- PASS: TestLogin2Fa3\nSecond pass: 1200ms",
    "CACHE_KEY=9fQ2xLr7Vb1KpZ8mWc3T SORT_KEY=created_at_descending",
    "redis-cli -a $REDIS_PASSWORD; ls -a docs; docker run -p 27017:27017 mongo",
    `Learn these words\n${"apple\nriver\n".repeat(6)}`,
    "here's the password\nthanks\nDB_PORT=5432\nAWS_REGION=eu-west-1\nIMAGE=postgres16",
    "here's the password\nimage: postgres16",
    "We hash each password Argon2id style.",
    "User\tRole\nann\tadmin1\nUser\tPassword\nann\tRequired",
  ]));

test("a secret is found where a server or a console repeats it", () =>
  check(finderOf(), [
    '{"detail":[{"loc":["body","password"],"msg":"too short","input":"«N3wPass!x»"},{"loc":["body","age"],"input":"seven"}]}',
    '[{"value":"«tulip»","msg":"Too short","path":"password"},{"value":"ann@","path":"email"}]',
    '{"field":"newPassword","rejectedValue":"«tulip»"}',
    '{"session":"«Qw81LmXp02Kd93LsAa77»"} {"session":"morning-keynote-2030"}',
    "login failed password «Arg5Pass!9»",
    "got token «Qw81LmXp02Kd93LsAa77»",
  ]));

test("a labelled cell's value is a secret, and its status or button is not", () => {
  const secretsIn = (kind, text) => secretsInCell(kind, text, 0).map(({ start, end }) => text.slice(start, end));
  assert.deepEqual(secretsIn("password", " tulip \ufffcCopy\ufffc"), ["tulip"]);
  assert.deepEqual(secretsIn("password", "correct horse battery"), ["correct horse battery"]);
  assert.deepEqual(secretsIn("key", `${RANDOM} (new)`), [RANDOM]);
  assert.deepEqual(secretsIn("pin", "8441"), ["8441"]);
  for (const text of ["Required", "not set", "********", "2030-01-17", "Used to log in"]) {
    assert.deepEqual(secretsIn("password", text), []);
  }
  for (const text of ["NPM_TOKEN", "color-gray-100", "Identifier"]) assert.deepEqual(secretsIn("key", text), []);
});

test("a typed secret that is a plain word is held back as a value, and stays in prose", () => {
  const finder = finderOf();
  finder.addTyped("admin");
  check(finder, [
    "Sign in as admin to the Admin console at /admin.",
    "Your password is «admin».",
    "/in?p=«admin»",
    '{"p":"«admin»"}',
    `«${base64("ada:admin")}»`,
  ]);
});

test("one mark stands for every secret", () => {
  const clean = finderOf().clean("DB_PASSWORD=tulip\nPassword: tulip\n/in?token=abc");
  assert.equal(clean, "DB_PASSWORD=[held back]\nPassword: [held back]\n/in?token=[held back]");
});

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
  secret.push("Recovery phrase", "seedPhrase", "Backup codes", "Prüfziffer");
  secret.push(
    "كلمة المرور",
    "비밀번호",
    "API 密钥",
    "验证码",
    "ftp_pass",
    "New pass",
    "Secret answer",
    "Client secret",
  );
  const ordinary = ["acc-name", "cc-name", "Name on card", "Token name", "max_tokens", "Search for a secret"];
  ordinary.push("Postal code", "shipping", "Passenger", "author", "Order number", "Secretary");
  ordinary.push("Boarding pass", "boardingPass", "Day pass", "Museum pass", "Secret Santa", "最大令牌数");
  assert.deepEqual([...secret, ...ordinary].filter(isSecretLabel), secret);
});

test("a long text takes no more than seconds, however it is made", () => {
  const finder = finderOf("tulip");
  const units = ["password", "token=", "4111 ", "aB", "%41", " ", "sk-", "eyJ", 'token:"', "?a", "://a:"];
  units.push("<token>", "name:token ", " -u", "('", 'value="', "API key\n", "\ufffc");
  units.push("a\tPassword\n", "密码为", "password for ", "_key", 'value:"abc"token', 'loc:["token"', " -p mongo", "٤");
  for (const unit of units) {
    const start = performance.now();
    finder.find(unit.repeat(100_000 / unit.length));
    assert.ok(performance.now() - start < 5000, unit);
  }
});

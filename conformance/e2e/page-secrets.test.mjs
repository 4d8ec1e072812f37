// Which parts of a page are held back as secrets, in a real DOM.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Background } from "../rig/dom-background.mjs";
import { Dom } from "../rig/dom.mjs";
import { until } from "../rig/scratch.mjs";

const KEY = "b7c1d9e04f6a48239c5e7a1b3d8f2c60";
const COMMIT = "9fceb02d0ae598e95dc970b74767f193";
const boxes = (numbers) => numbers.replaceAll(/\d+/g, "<input value=$&>");

function check(text, { held = [], kept = [] }) {
  for (const part of held) assert.ok(!text.includes(part), `${part} is in ${text}`);
  for (const part of kept) assert.ok(text.includes(part), `${part} is not in ${text}`);
}

test("a page's secrets", async (t) => {
  const dom = await Dom.start(t);
  const background = await Background.start(dom);
  const { tab } = dom;
  dom.files.set("/favicon.ico", "");
  const errorsWith = (part) =>
    until(async () => {
      const text = await background.errors();
      return text?.includes(part) && text;
    }, part);

  await t.test("a card number in boxes is held back, and other numbers stay", async () => {
    const text = await dom.read(`<p>Card ${boxes("4012 8888 8888 1881 12 737")}</p>
      <p>Card number ${boxes("5105-1051-0510")} Amount ${boxes("250")}</p>
      <p>Years ${boxes("2027 2028 2029 2031")}</p>`);
    check(text, { held: ["4012", "8888", "1881", "737", "5105", "1051", "0510"], kept: ["250", "2027", "2031"] });
  });

  await t.test("a field is known by its label in other languages", async () => {
    const text = await dom.read(`<label>كلمة المرور <input value=Qw8!zzTop4></label>
      <label>비밀번호 <input value=Ko8!zzTop8></label><p>API 密钥 <input value=b8F3kLm29xQp7Zr5></p>
      <p>验证码 <input value=482916></p><p>订单号 <input value=771204></p>`);
    check(text, { held: ["zzTop", "b8F3k", "482916"], kept: ["771204"] });
  });

  await t.test("a pass and a secret Santa are no secrets", async () => {
    const text = await dom.read(`<label>Boarding pass <input value=LH400></label><p>Flight LH400 departs</p>
      <label>Secret Santa <input value="Ann Lee"></label><label>Router pass <input value=Gr33nTea!5></label>`);
    check(text, { held: ["Gr33nTea"], kept: ["[field: LH400]", "Flight LH400", "Ann Lee"] });
  });

  await t.test("text that the page masks is held back", async () => {
    const text = await dom.read(`<p style="-webkit-text-security:disc">Dotted <b>tulip</b></p>
      <div style="filter:blur(6px)"><p>Zx81Kq0Pw7Lm</p></div><p style="filter:blur(1px) grayscale(1)">Soft</p>`);
    check(text, { held: ["Dotted", "tulip", "Zx81"], kept: ["[held back]", "Soft"] });
  });

  await t.test("an element's HTML lacks the key that its button copies", async () => {
    await dom.open(`<main style="padding:40px">
      <div>API key: <code>••••••••</code><button data-clipboard-text="${KEY}">Copy</button></div>
      <p>${"Some words. ".repeat(30)}</p><div>Commit <button data-clipboard-text="${COMMIT}">Copy</button></div></main>`);
    const picked = dom.run("pick");
    await tab.locator("[data-dexly]").first().waitFor({ state: "attached" });
    await tab.mouse.move(19, 19);
    await tab.mouse.click(20, 20);
    const { text } = await dom.run("element", await picked, { withHtml: true });
    check(text, { held: [KEY], kept: [COMMIT] });
  });

  await t.test("a screenshot covers a secret in a menu and in a hint", async () => {
    const areaCount = async (html) => {
      await dom.open(html);
      return (await dom.run("screen")).secretAreas.length;
    };
    assert.equal(await areaCount("<select><option>4242 4242 4242 4242</select>"), 1);
    assert.equal(await areaCount(`<input placeholder="ghp_${KEY}">`), 1);
    assert.equal(await areaCount("<select><option>Visa</select><input placeholder=Search>"), 0);
  });

  await t.test("what a secret field held is known after the form has cleared it", async () => {
    await dom.read("<form><input id=secret type=password><input id=town></form><p></p>");
    await tab.fill("#secret", "N3wPass!x");
    await tab.fill("#town", "Springfield9");
    await tab.evaluate(() => {
      document.forms[0].reset();
      document.querySelector("p").textContent = "Refused N3wPass!x from Springfield9";
    });
    check((await dom.run("page")).text, { kept: ["Refused [held back] from Springfield9"] });
  });

  await t.test("the log has a form's fields and a failed stream, and no password", async () => {
    await dom.open("<title>Log</title>");
    await background.call("readLogState");
    await tab.evaluate(() => {
      const form = new FormData();
      form.set("town", "Bern");
      form.set("password", "tulip");
      console.error(form, new URLSearchParams("pin=4821&q=tea"));
      console.error("login failed", "password", "Arg5Pass!9");
      globalThis.stream = new EventSource("/no-stream");
    });
    check(await errorsWith(`EventSource ${dom.origin}/no-stream`), {
      held: ["tulip", "4821", "Arg5Pass"],
      kept: ['FormData { town: "Bern"', 'q: "tea"'],
    });
  });
});

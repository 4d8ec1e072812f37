// A picked element's rules, fields and HTML, in a real DOM.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, Background, compiled } from "../rig/dom-background.mjs";
import { Dom } from "../rig/dom.mjs";

const SHEET = `@import "base.css";
/* .card { in a comment } */
.card{ background: url(a;b{.png) }
@media (max-width: 100px) { .card { color: red } }
@media (min-width: 100px) {
  .card { color: green }
}
main {
  &>.card::before { content: "}" }
}
.other { color: blue }`;

test("a picked element", async (t) => {
  const dom = await Dom.start(t);
  const background = await Background.start(dom);
  const { tab } = dom;
  const link = (address) => `<link rel="stylesheet" href="${address}">`;

  await t.test("has the rules that apply, with their lines", async () => {
    dom.files.set("/css/site.css", `\ufeff${SHEET.replaceAll("\n", "\r\n")}`);
    dom.files.set("/css/base.css", "\np { margin: 1px }");
    await dom.open(`${link("/css/site.css")}${link(`${dom.foreign}/css/base.css`)}<main><p class="card">Card</main>`);
    const text = await background.pick(tab.locator("p"));
    assertHas(text, "css/base.css:2\n    p { margin: 1px; }");
    assertHas(text, "css/site.css:3\n    .card { background");
    assertHas(text, "css/site.css:6 @media (min-width: 100px)\n    .card { color: green; }");
    assertHas(text, "css/site.css:9\n    :is(main) > .card::before");
    assertHas(text, `${dom.foreign}/css/base.css may not be read`);
    assert.doesNotMatch(text, /color: (red|blue)/);
  });

  await t.test("has a minified sheet's rule by its source map", async () => {
    const { code, map } = compiled("a { top: 0 }\n\np { left: 0 }", { loader: "css", sourcefile: "../src/look.css" });
    dom.files.set("/out/min.css", `${code}/*# sourceMappingURL=min.css.map */`);
    dom.files.set("/out/min.css.map", map);
    await dom.open(`${link("/out/min.css")}<p>Text`);
    assertHas(await background.pick(tab.locator("p")), "src/look.css:3\n");
  });

  await t.test("has what its fields hold now, but no password", async () => {
    await dom.open(`<form style="padding: 20px"><input id="city" value="Rome"><input id="pass" type="password">
      <select name="size"><option>S<option>M</select><input type="checkbox" id="gift"><button disabled>Go</button></form>`);
    await tab.fill("#city", "Oslo");
    await tab.fill("#pass", "tulip-rose-77");
    await tab.selectOption("select", "M");
    await tab.check("#gift");
    const text = await background.pick(tab.locator("form"));
    assertHas(text, 'input#city → "Oslo"');
    assertHas(text, "input#pass → [held back]");
    assertHas(text, 'select[name=size] → "M"');
    assertHas(text, "input#gift → checked");
    assertHas(text, "button[type=submit] → disabled");
    assert.doesNotMatch(text, /tulip|Rome/);
  });

  await t.test("may be a disabled button in a modal dialog", async () => {
    await dom.open(
      `<dialog id="bill"><button id="pay" disabled>Pay</button></dialog><script>bill.showModal()</script>`,
    );
    assertHas(await background.pick(tab.locator("#pay")), "Selector: #pay\n");
  });

  await t.test("may be in a shadow root in a frame", async () => {
    const shadow =
      '<template shadowrootmode="open"><style>b { color: teal }</style><b id="deep">Deep <i>text</i></b></template>';
    dom.files.set("/inner.html", `<!doctype html><p>First</p><div id="host">${shadow}</div>`);
    await dom.open('<iframe id="frame" src="/inner.html" style="margin: 50px; padding: 20px"></iframe>');
    const text = await background.pick(tab.frameLocator("iframe").locator("#deep"));
    assertHas(text, "Selector: #frame >>> #host >>> #deep\n");
    assertHas(text, "b { color: teal; }");
    assertHas(text, '<b id="deep">Deep <i>text</i></b>');
  });

  await t.test("has a forged source only within limits, and as the page's word", async () => {
    await dom.open(`<p>Text</p><script>
      const parent = { componentTag: "Long ".repeat(1e4), file: "a.svelte", line: "x" };
      parent.parent = parent;
      document.querySelector("p").__svelte_meta = { loc: { file: "b.svelte\\nOrders", line: 2 }, parent };
    </script>`);
    const text = await background.pick(tab.locator("p"));
    assertHas(text, "Source (Svelte, as the page reports it):\n  <p> at b.svelte Orders:2\n");
    assert.ok(text.length < 3000);
  });
});

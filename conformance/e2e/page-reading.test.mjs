// What "This page" and "Selection" give, in a real DOM. No agent is needed.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Dom } from "../rig/dom.mjs";

const dom = await Dom.start({ after });
const r = String.raw;
const NO_MENUS = "\n\n[The site's menus are left out.]";
const code = (text, language = "") => `\`\`\`${language}\n${text}\n\`\`\``;
const SENTENCE = "The kettle daemon stops after an hour, with nothing in its log and no sign of a signal. ";
const ARTICLE = `<p>${SENTENCE.repeat(4)}</p>`.repeat(3);
const links = (...names) => names.map((name) => `<li><a href="/${name}">${name}</a></li>`).join("");

/** By name: the HTML, and just what the model is to get. */
function reads(kind, cases) {
  for (const [name, [html, expected]] of Object.entries(cases)) {
    test(`${kind}: ${name}`, async () => assert.equal(await dom.read(html), expected));
  }
}

reads("text", {
  "an invisible part has no marks of ours": [
    `<p>Seen</p><div style="visibility:hidden"><details><summary>a</summary></details><button aria-label="Close"></button><i role="switch"></i></div>`,
    "Seen",
  ],
  "a style sheet's text for screen readers is not there": [
    `<style>.a::after{content:"Collapse";position:absolute;width:0;overflow:hidden}</style><p class="a">Seen</p>`,
    "Seen",
  ],
  "a drawer that waits beside its box is not there": [
    `<div style="position:relative;overflow:hidden">Seen<div style="position:absolute;top:0;width:100%;transform:translateX(101%)">Drawer</div></div>`,
    "Seen",
  ],
  "the steps of a path get no numbers": [
    `<ol style="display:flex;list-style:none"><li>Home<li>Orders</ol>`,
    "Home | Orders",
  ],
  "values in a row stay apart": [
    `<div style="display:flex;gap:24px"><span>Teapot</span><span>12</span><span>50</span></div>`,
    "Teapot | 12 | 50",
  ],
  "a grid has a line for each row, and keeps an empty cell": [
    `<div style="display:grid;grid-template-columns:repeat(3,80px)"><i>a</i><i></i><i>1</i><i>b</i><i>x</i><i>2</i></div>`,
    "a | | 1\nb | x | 2",
  ],
  "a margin parts two words, and a tag alone does not": [
    `<p><span style="margin-right:9px">Order 2</span><span>7</span> un<span>break</span>able</p>`,
    "Order 2 7 unbreakable",
  ],
  "letters in boxes of their own are one word": [
    `<h1>${[..."Hello"].map((c) => `<span style="display:inline-block">${c}</span>`).join("")}</h1>`,
    "# Hello",
  ],
  "signs are not escaped": ["<p>__init__ is 6*7*8 [sic] &lt;T&gt;</p>", "__init__ is 6*7*8 [sic] <T>"],
  "an old price is struck": [
    `<p><span style="text-decoration:line-through">40</span> <del>30</del> 20</p>`,
    "~~40~~ ~~30~~ 20",
  ],
  "a style sheet's currency is there": [
    `<style>.p::before{content:"€"}</style><p><span class="p">12</span></p>`,
    "€12",
  ],
  "a list keeps its numbers and its depth": [
    `<ol start="4"><li>Boil<ul><li>slowly</li></ul></li><li value="9">Pour</li></ol>`,
    "4. Boil\n   - slowly\n9. Pour",
  ],
  "kept lines stay": [`<div style="white-space:pre-wrap">Dear Sam,\n  thanks</div>`, "Dear Sam,\n  thanks"],
  "a relative time has its date": [
    `<p>Sent <time datetime="2026-05-01T10:00Z">2 days ago</time></p>`,
    "Sent 2 days ago (2026-05-01)",
  ],
  "pictures are named": [
    `<svg width="200" height="40"><text y="20">Q1</text><text x="100" y="20">42</text></svg><br><canvas aria-label="Sales"></canvas><br><img alt="A teapot">`,
    "[drawing, with the texts: Q1 | 42]\n[canvas: Sales, whose picture cannot be read]\n[image: A teapot]",
  ],
  "what its box cuts off is said to be": [
    `<div style="height:30px;overflow:hidden"><div>One</div><div>Two</div><div>Three</div></div>`,
    "One\nTwo\n[cut off by its box]",
  ],
  "what is folded is said to be": [
    "<details><summary>More</summary>Inside</details><details open><summary>Less</summary>Shown</details>",
    "More\n[folded]\nLess\nShown",
  ],
  "what fades in on scrolling is there": [
    `<p style="margin-top:3000px;opacity:0;transition:opacity 1s">Later</p>`,
    "Later",
  ],
  "light text on a picture is there": [
    `<div style="position:relative"><img style="position:absolute"><p style="position:relative;color:#fff">Hero</p></div>`,
    "Hero",
  ],
  "a child of an invisible box may show": [
    `<div style="visibility:hidden">No <b style="visibility:visible">Yes</b></div>`,
    "**Yes**",
  ],
  "a page that hides all of itself says so": [
    `<body style="visibility:hidden"><p>Loading</p>`,
    "[The page hides all of itself by its style, so the screen is blank. This is what it holds.]\n\nLoading",
  ],
});

for (const style of [
  "display:none",
  "visibility:hidden",
  "opacity:0",
  "position:absolute;left:-9999px",
  "position:relative;top:-9999px",
  "position:fixed;left:0;top:0;transform:translateX(-100%)",
  "position:absolute;clip:rect(0,0,0,0)",
  "position:absolute;width:1px;height:1px;overflow:hidden",
  "max-height:0;overflow:hidden",
  "font-size:0",
  "color:transparent",
  "color:#fff",
  "color:#123;background:#123",
  "text-indent:-9999px",
]) {
  reads("unseen", { [style]: [`<p>Seen</p><div style="${style}">Unseen orders</div>`, "Seen"] });
}

reads("code", {
  "numbers stay where nothing can be selected": [
    `<div style="user-select:none;font-family:monospace;white-space:pre"><div><span>a = </span><span>12</span></div><div><span>7</span><span> files</span></div></div>`,
    code("a = 12\n7 files"),
  ],
  "an editor's column of numbers and arrows": [
    `<div style="display:flex"><div aria-hidden="true"><div>1</div><div>2</div><div>⌄</div></div><div style="font-family:monospace;white-space:pre"><div>if a:</div><div>  b</div></div></div>`,
    code("if a:\n  b"),
  ],
  "an editor that says it is code": [
    `<div role="code"><div aria-hidden="true"><div><div>1</div></div><div><div>2</div></div></div><div><div>a</div><div>b</div></div><canvas></canvas></div>`,
    `${code("a\nb")}\n\n[canvas, whose picture cannot be read]`,
  ],
  "a link and an icon that lie over it": [
    `<pre>a = 1<a href="#run" style="position:absolute">Run</a><i style="position:absolute">⚠</i></pre>`,
    code("a = 1"),
  ],
  "a gutter under a file's name": [
    `<table><tr><th colspan="2">a.py<tr><td class="linenos"><pre><a>1</a>\n<a>2</a></pre><td><pre>if a:\n  b</pre></table>`,
    `a.py\n\n${code("if a:\n  b")}`,
  ],
  "a diff with other text between its lines": [
    `<style>span{font-family:monospace;white-space:pre}</style><table><tr><td><td>@@ f @@<tr><td class="line-num">4<td><span>-  a | <del>b</del></span><tr><td class="line-num">4<td><span>+  a | c</span></table>`,
    code("@@ f @@\n-  a | b\n+  a | c"),
  ],
  "indented by lists": [
    `<pre>{<ul><li>"a": [<ul><li>true</li></ul>]</li></ul>}</pre>`,
    code('{\n  "a": [\n    true\n  ]\n}'),
  ],
  "in a heading": ["<h2>impl Tea <pre>where\n  T: Hot</pre></h2>", "## impl Tea `where T: Hot`"],
  "a parameter's default is no password": ["<pre>def f(password=None):</pre>", code("def f(password=None):")],
  "numbers in a table's gutter": [
    `<table><tr><td><pre>1\n2</pre></td><td><pre><code><span>if</span> a &lt; b:\n    swap()</code></pre></td></tr></table>`,
    code("if a < b:\n    swap()"),
  ],
  "numbers that cannot be selected": [
    `<pre>${[1, 2].map((n) => `<span style="display:flex"><span style="user-select:none">${n}</span><span>${n}0 * rate\n</span></span>`).join("")}</pre>`,
    code("10 * rate\n20 * rate"),
  ],
  "a number in each row of a table": [
    `<table style="font-family:monospace;white-space:pre"><tr><td>9</td><td>def f():</td></tr><tr><td>10</td><td>\n</td></tr><tr><td>11</td><td>  pass</td></tr></table>`,
    code("def f():\n\n  pass"),
  ],
  "numbers that are code stay": [
    `<pre><span class="mi">1</span> apple\n<span class="mi">2</span> pears\n<div>42</div></pre>`,
    code("1 apple\n2 pears\n42"),
  ],
  "lines that end in br": [
    "<pre><code><span># clean up</span><br><span>make clean</span><br></code></pre>",
    code("# clean up\nmake clean"),
  ],
  "lines as blocks, one of them empty": [
    "<pre><div>cd build</div><div><br></div><div>make all</div></pre>",
    code("cd build\n\nmake all"),
  ],
  "lines in a grid": [
    `<pre><code style="display:grid"><span>a = 1</span>\n<span> </span>\n<span>  b = 2</span></code></pre>`,
    code("a = 1\n \n  b = 2"),
  ],
  "a block by its style": [
    `<div><code style="white-space:pre;display:block">server:\n  port: 80</code></div>`,
    code("server:\n  port: 80"),
  ],
  "its language, and no button": [
    `<div><pre><code class="language-py">def __init__(*a): pass</code><button>Copy</button></pre></div>`,
    code("def __init__(*a): pass", "py"),
  ],
  "two listings stay two": ["<div><pre>a\nb</pre><pre>c\nd</pre></div>", `${code("a\nb")}\n\n${code("c\nd")}`],
  "a fence within": ["<pre>```\nx\n```</pre>", "````\n```\nx\n```\n````"],
  "in a list": ["<ul><li>Run<pre>if a:\n\n  b</pre></li></ul>", "- Run\n  ```\n  if a:\n  \n    b\n  ```"],
  "an editor's lines are in order, and a part": [
    `<div style="position:relative;height:60px;overflow:auto;font-family:monospace;white-space:pre"><div style="height:6000px">
<div style="position:absolute;top:20px">    second()</div><div style="position:absolute;top:40px">    third()</div><div style="position:absolute;top:0">def first():</div>
</div></div>`,
    `[Only a part of a longer text. The editor has drawn no more.]\n${code("def first():\n    second()\n    third()")}`,
  ],
  "a long listing that scrolls is whole": [
    `<pre style="height:40px;overflow:auto">${"<div>x</div>".repeat(80)}</pre>`,
    code("x\n".repeat(80).trim()),
  ],
});

test("code: a file of plain text", async () => {
  await dom.open("def __init__(self, *args):\n    return args[0]\n", "/raw.txt");
  assert.equal((await dom.run("page")).text, code("def __init__(self, *args):\n    return args[0]"));
});

const CLIPPED = `style="position:absolute;clip:rect(1px,1px,1px,1px)"`;
reads("maths", {
  "a numbered formula": [
    "<math><mtable><mlabeledtr><mtd><mtext>(2)</mtext></mtd><mtd><mi>x</mi></mtd></mlabeledtr></mtable></math>",
    r`$x \tag{2}$`,
  ],
  "MathML beside a drawing": [
    `<p><mjx-container><svg width="20" height="20"></svg><span ${CLIPPED}><math><mfrac><mn>1</mn><mn>2</mn></mfrac><mo>+</mo><msup><mi>x</mi><mn>3</mn></msup></math></span></mjx-container>.</p>`,
    r`$\frac{1}{2}+x^3$.`,
  ],
  "a source and a copy for the eye": [
    r`<p><span class="katex"><span ${CLIPPED}><math><semantics><mi>a</mi><annotation encoding="application/x-tex">\frac{a}{b}</annotation></semantics></math></span><span aria-hidden="true">ba</span></span></p>`,
    r`$\frac{a}{b}$`,
  ],
  "a source in a script": [
    r`<p><span class="MathJax_Preview">x2</span><span class="MathJax">x2</span><script type="math/tex; mode=display">x^2</script></p>`,
    "$$x^2$$",
  ],
  "roots, sums and matrices": [
    "<math><munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><mroot><mi>x</mi><mn>3</mn></mroot><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable></math>",
    r`$∑_i^n\sqrt[3]{x}\begin{matrix}1 & 2\end{matrix}$`,
  ],
  "powers and subscripts": [
    "<p>10<sup>6</sup>, 2<sup>n+1</sup>, CO<sub>2</sub>, the 1<sup>st</sup><sup><a href='#n'>3</a></sup></p>",
    "10^6, 2^{n+1}, CO_2, the 1st[3]",
  ],
});

reads("tables", {
  "with another role, and plain cells as its header": [
    `<table role="region"><thead><tr><td>Code<td>Means<tbody><tr><td>200<td><p>Fine</p><p>Mostly</p></table>`,
    "| Code | Means |\n|---|---|\n| 200 | Fine<br>Mostly |",
  ],
  "spans, and blocks in a cell": [
    `<table><tr><th>Plan<th>Seats<th>Price<tr><td rowspan="2">Team<td>5<td>40<tr><td>20<td>90<tr><td colspan="2">Set-up<td>15<tr><td><p>Solo</p><p>yearly</p><td><code>one | none</code><td>8</table>`,
    "| Plan | Seats | Price |\n|---|---|---|\n| Team | 5 | 40 |\n| Team | 20 | 90 |\n| Set-up |  | 15 |\n| Solo<br>yearly | `one \\| none` | 8 |",
  ],
  "two rows of headers": [
    `<table><tr><th rowspan="2">City<th colspan="2">Rain<tr><th>May<th>June<tr><td>Oslo<td>5<td>7</table>`,
    "| City | Rain | Rain |\n| City | May | June |\n|---|---|---|\n| Oslo | 5 | 7 |",
  ],
  "no header": ["<table><tr><td>Weight<td>2 kg</table>", "| Weight | 2 kg |"],
  "no rows": [
    "<p>Nothing today.</p><table><caption>Orders</caption><tbody></tbody></table>",
    "Nothing today.\n\nOrders",
  ],
  "a grid by its roles, of which a part is drawn": [
    `<div role="grid" aria-rowcount="900"><div role="row" style="display:flex"><span role="gridcell">Order 2</span><span role="gridcell"></span><span role="gridcell">7</span></div></div>`,
    "| Order 2 |  | 7 |\n[Only 1 of its 900 rows are drawn.]",
  ],
  "code in a cell": [
    "<table><tr><th>Name<th>Use<tr><td>loop<td><pre>for a:\n  b</pre></table>",
    `Name:\nloop\nUse:\n${code("for a:\n  b")}`,
  ],
  "one that lays out the page": [
    "<table><tr><td>Side<td><h1>Title</h1><table><tr><td>a<td>1</table></table>",
    "Side\n\n# Title\n\n| a | 1 |",
  ],
});

reads("forms", {
  "a clear box over its drawing": [
    `<p>Paid</p><div style="width:16px;border:solid"><input type="checkbox" checked style="opacity:0"></div>`,
    "Paid\n\n[x]",
  ],
  "hidden boxes stand at their labels": [
    `<input type="radio" id="a" hidden><input type="radio" id="b" checked hidden><div><label for="a">pip</label> <label for="b"><div>npm</div></label></div>`,
    "( ) pip\n(x) npm",
  ],
  "a box in the margin is on its label's line": [
    `<div><input type="checkbox" id="a" style="float:left"><label for="a">Remember me</label></div>`,
    "[ ] Remember me",
  ],
  "a list box shows its options": [
    "<select multiple><option>Tea<option selected>Milk</select>",
    "[select: Milk; it lists Tea, Milk]",
  ],
});

test("forms: what is on the screen now", async () => {
  await dom.open(`<form><label>Host <input id="host"></label><br><label><input type="checkbox" id="tls" checked> TLS</label><br>
<label><input type="checkbox" id="zip" style="position:absolute;opacity:0"> Compress</label><br>
<label><input type="radio" checked> Fast</label> <label><input type="radio"> Safe</label><br>
<select name="children"><option>North<option selected>South<option>West</select> <input aria-label="Find" placeholder="A town"><br>
<span role="switch" aria-checked="true">Dark</span><br><textarea>old draft</textarea><br><input type="submit" value="Save"> <button disabled>Delete</button></form>`);
  await dom.tab.locator("#host").fill("db.local");
  await dom.tab.locator("#tls").uncheck();
  await dom.tab.getByText("Compress").click();
  await dom.tab.locator("select").selectOption("West");
  await dom.tab.locator("textarea").fill("select 1\n  from t");
  assert.deepEqual((await dom.run("page")).text.split("\n").filter(Boolean), [
    "Host [field: db.local]",
    "[ ] TLS",
    "[x] Compress",
    "(x) Fast ( ) Safe",
    '[select: West] [field "Find", empty, with the hint "A town"]',
    "[x] Dark",
    "[field:]",
    ...code("select 1\n  from t").split("\n"),
    "[button: Save] [button: Delete, disabled]",
  ]);
});

test("articles: replies, warnings and corrections stay, and menus go", async () => {
  const text =
    await dom.read(`<header><nav><ul>${links("Shop", "Help")}</ul></nav><p role="alert">Down tonight.</p></header>
<div><ul>${links("Politics", "Sport", "Arts", "Travel", "Food")}</ul></div>
<main><h1>Kettle</h1><div>${ARTICLE}<ul>${links("Log", "Trace", "Config")}</ul></div><aside>Warning: this deletes the database.</aside>
<div class="comments"><a href="/u">maintainer</a><p>Fixed in 2.5.</p></div></main>
<footer><p>Correction: it was two hours.</p><ul>${links("Jobs", "Press", "Terms")}</ul></footer>`);
  for (const words of ["Down tonight", "[Trace](/Trace)", "Warning: this", "maintainer", "Fixed in 2.5", "Correction"])
    assert.ok(text.includes(words), words);
  assert.doesNotMatch(text, /Shop|Politics|Jobs/);
  assert.ok(text.endsWith(NO_MENUS));
});

reads("articles", {
  "a page of links is its links": [`<nav><ul>${links("a", "b")}</ul></nav>`, "- [a](/a)\n- [b](/b)"],
});

const CLIPPED_NAME = (name) => `<svg aria-hidden="true" width="9" height="9"></svg><span ${CLIPPED}>${name}</span>`;
const card = (turn) =>
  `<div style="position:relative;transform-style:preserve-3d;transform:rotateY(${turn}deg)"><div style="position:absolute;backface-visibility:hidden">Front</div><div style="position:absolute;backface-visibility:hidden;transform:rotateY(180deg)">Back</div></div>`;
reads("what only the looks tell", {
  "small cents are no more digits of the price": [
    `<div>$19<span style="vertical-align:top;font-size:10px">99</span></div><div><span ${CLIPPED}>$5.25</span><span style="font-size:28px">$5</span><span style="position:relative;top:-.75em;font-size:12px">25</span></div><div>$7<span style="font-size:11px">50</span> 1<span>00</span> 11<sub>2</sub></div>`,
    "$19^99\n$5^25\n$7 50 100 11_2",
  ],
  "a picture of signs is its name": [
    `<div role="img" aria-label="3 out of 5 stars">★★★★★</div><div role="img" aria-label="Sales">May 12</div>`,
    "[image: 3 out of 5 stars]\n[image: Sales] May 12",
  ],
  "a dot and a tick fill their cells": [
    `<table><tr><td><span role="img" aria-label="Down"></span><td>${CLIPPED_NAME("Included")}</table>`,
    "| [image: Down] | [image: Included] |",
  ],
  "other texts for screen readers stay out": [
    `<p>Seen${CLIPPED_NAME("Orders")}</p><p>${CLIPPED_NAME(SENTENCE)}</p><p><span ${CLIPPED}>Orders</span></p>`,
    "Seen",
  ],
  "reversed and ordered items": [
    `<div style="display:flex;flex-direction:row-reverse"><i>b</i><i>a</i></div><div style="display:grid"><div style="order:1">d</div><div>c</div></div>`,
    "a | b\nc\nd",
  ],
  "a chat that grows upwards, with what is scrolled away": [
    `<div style="display:flex;flex-direction:column-reverse;height:50px;overflow:auto">${["third", "second", "first"].map((text) => `<div style="position:relative;flex:0 0 90px">${text}</div>`).join("")}</div>`,
    "first\nsecond\nthird",
  ],
  "a switch and a slider have their names": [
    `<div><button role="switch" aria-checked="true" aria-label="Dark mode"></button></div><div role="slider" aria-valuenow="30" aria-label="Volume"></div>`,
    "[button: [x] Dark mode]\n[slider: 30] Volume",
  ],
  "a card shows its front": [card(0), "Front"],
  "a turned card shows its back": [card(180), "Back"],
});

for (const [name, [html, kept]] of Object.entries({
  labels: [`<aside><h3>Labels</h3><ul>${links("bug", "p1", "regression")}</ul></aside>`, /Labels[^]*regression/],
  "folders with counts": [`<nav><a href="/i">Inbox <b>3</b></a> <a href="/s">Sent</a></nav>`, /Inbox \*\*3[^]*Sent/],
  filters: [`<nav><h2>By status</h2><a href="?">All</a> <a href="?paid=1">Paid</a></nav>`, /By status[^]*Paid/],
})) {
  test(`links that are content: ${name}`, async () => {
    const footer = `<footer><h3>Company</h3><ul>${links("Jobs", "Press", "Terms of service and privacy")}</ul></footer>`;
    const text = await dom.read(`<main><h1>Crash</h1>${ARTICLE}</main>${html}${footer}`);
    assert.match(text, kept);
    assert.doesNotMatch(text, /Jobs/);
  });
}

reads("frames and components", {
  "a frame of the site": [`<p>Listing</p><iframe srcdoc="<p>Seven gears.</p>"></iframe>`, "Listing\n\nSeven gears."],
  "open and closed components, with their slots": [
    `<div><template shadowrootmode="closed">Before <slot></slot> after</template>given</div><x-y><template shadowrootmode="open">own</template>unshown</x-y>`,
    "Before given after\nown",
  ],
});

test("frames and components: another site's frame is named as missing", async () => {
  dom.files.set("/inner.html", "Not ours");
  const text = await dom.read(`<iframe title="Reviews" src="${dom.foreign}/inner.html"></iframe>`);
  assert.match(text, /^\[missing, a frame that Dexly may not read: Reviews, from other\.test:\d+\]$/);
});

const rivers = (count) =>
  Array.from(
    { length: count },
    (_, n) => `<p>River ${n} runs by <a href="/wiki/${"List_of_towns_".repeat(5)}${n}">some towns</a> here.</p>`,
  ).join("");

test("long pages: the text comes before the addresses", async () => {
  await dom.open(`${rivers(2500)}<p>The last river is dry.</p>`);
  const { text, isCut } = await dom.run("page");
  assert.equal(isCut, false);
  assert.match(text, /^River 0 runs by \[some towns\]\(\/wiki/);
  assert.match(
    text,
    /River 2499 runs by some towns here\.\n\nThe last river is dry\.\n\n\[The addresses of the later links are left out\.\]$/,
  );
});

test("long pages: one that is too long is marked as cut", async () => {
  await dom.open(rivers(20_000));
  const { text, isCut } = await dom.run("page");
  assert.equal(isCut, true);
  assert.ok(text.length <= 100_000);
});

test("one bad element never costs the page", async () => {
  const names = [
    "matches",
    "localName",
    "firstChild",
    "getAttribute",
    "hasAttribute",
    "shadowRoot",
    "nextSibling",
    "nodeType",
    "querySelectorAll",
  ];
  const forms = names
    .map(
      (name) => `<div><form><input name="${name}"></form></div><div hidden><form><input name="${name}"></form></div>`,
    )
    .join("");
  const text =
    await dom.read(`<p>First</p>${forms}<p id="deep"></p><table><tr><td colspan="99999" rowspan="99999">a<td>b</table><p>Last</p>
<script>let at = deep; for (let n = 0; n < 900; n++) at = at.appendChild(document.createElement("span")); at.append("Deep");</script>`);
  assert.match(text, /^First[^]*Last$/);
});

test("secrets go, and ordinary words stay", async () => {
  await dom.open(`<form oninput="preview.textContent = cardNumber.value.replace(/(.{4})/g, '$1 ') + 'CVC ' + cvc.value">
<label>Card number <input name="cardNumber"></label> <label>CVC <input name="cvc"></label> <label>Account name <input value="Household"></label>
<label>Key <textarea name="secret_key">made-up-key-0f3a9c71d2</textarea></label>
<input type="hidden" name="branch" value="checkout-retry"><input type="hidden" name="sitesearch" value="docs.example.test"></form><p id="preview"></p>
<pre>{"access_token": "made-up-token-5b1e77c0aa", "password": "made-up-password"}</pre>
<img alt="made-up-token-5b1e77c0aa"><button aria-label="Copy made-up-key-0f3a9c71d2"></button><select><option>made-up-password</select>
<p>Basic authentication/authorization for <code>checkout-retry</code> is in <a href="https://docs.example.test/merging">the guide</a>.</p>`);
  await dom.tab.getByLabel("Card number").fill("4242424242424242");
  await dom.tab.getByLabel("CVC").fill("737");
  const { text } = await dom.run("page");
  assert.doesNotMatch(text, /4242|737|made-up/);
  assert.match(text, /Account name \[field: Household\]/);
  assert.ok(
    text.endsWith(
      "Basic authentication/authorization for `checkout-retry` is in [the guide](https://docs.example.test/merging).",
    ),
  );
});

/** From `⟦` to `⟧`. */
async function selected(html) {
  await dom.open(html);
  await dom.tab.evaluate(() => {
    const range = document.createRange();
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      for (const [mark, side] of Object.entries({ "⟦": "setStart", "⟧": "setEnd" })) {
        const at = texts.currentNode.data.indexOf(mark);
        if (at < 0) continue;
        texts.currentNode.deleteData(at, 1);
        range[side](texts.currentNode, at);
      }
    }
    getSelection().addRange(range);
  });
  return (await dom.run("selection")).text;
}

for (const [name, [html, expected]] of Object.entries({
  "a few words": ["<ul><li>One ⟦two three⟧ four</li></ul>", "two three"],
  "powers, and nothing unseen": [`<p>a ⟦10<sup>6</sup><span style="opacity:0">no</span> rows⟧ b</p>`, "10^6 rows"],
  "a part of a listing": ["<pre>a\n⟦if b:\n  c⟧\nd</pre>", code("if b:\n  c")],
  "some rows": ["<table><tr><td>a<td>1<tr><td>⟦b<td>2<tr><td>c<td>3⟧</table>", "| b | 2 |\n| c | 3 |"],
  "a part of a secret": ["<p>API key: ab12⟦cd34ef56gh78 is⟧ new</p>", "[held back] is"],
})) {
  test(`a selection: ${name}`, async () => assert.equal(await selected(html), expected));
}

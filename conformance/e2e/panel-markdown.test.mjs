// How the panel reads a reply's Markdown and TeX. No browser is needed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Blocks } from "../../release/extension/src/panel/markdown/blocks.ts";
import { directionOf } from "../../release/extension/src/panel/markdown/direction.ts";
import { mathmlOf } from "../../release/extension/src/panel/markdown/mathml.ts";
import { movedOffset } from "../../release/extension/src/panel/markdown/offsets.ts";
import { markdown } from "../../release/extension/src/panel/markdown/syntax.ts";

const ENTITIES = { amp: "&", gt: ">", lt: "<", quot: '"' };
const r = String.raw;

/** Its HTML, with entities read, without the outer paragraph, and with a formula as «inline» or ⟦display⟧. */
function shown(source) {
  return markdown
    .parse(source, { async: false })
    .replace(/<span class="tex" title="([^"]*)">[^<]*<\/span>/g, "«$1»")
    .replace(/<span class="tex display" title="([^"]*)">[^<]*<\/span>/g, "⟦$1⟧")
    .replace(/&#(\d+);|&(\w+);/g, (_, code, name) => (code ? String.fromCharCode(code) : ENTITIES[name]))
    .trim()
    .replace(/^<p>([^]*)<\/p>$/, "$1");
}

function check(cases) {
  const found = Object.keys(cases).map((source) => [source, shown(source)]);
  assert.deepEqual(Object.fromEntries(found), cases);
}

const checkUnchanged = (sources) => check(Object.fromEntries(sources.map((source) => [source, source])));

test("numbers and names keep their signs", () => {
  checkUnchanged([
    "7~9 s, or 11~13 s",
    "~5 to ~10",
    "~/a and ~/b",
    "HEAD~1 and HEAD~2",
    "7~~9 or 11~~13",
    "约7~9秒，或11~13秒",
    "6*7*8",
    "2 * 3 * 4",
    "width*height*depth",
    "(a+b)*(c+d)*(e+f)",
    "2*(3+4)*5",
    "2*-3*-4",
    "2**10 and 3**4",
    "base**exp or base**exp",
    "x**y**z",
    "138****1234 and 139****5678",
    "__init__.py",
    "__proto__",
    "__init__ and __main__",
    "a_b_c",
    "obj.__class__.__name__",
    "src/__tests__/a_b_.js",
    "__dirname and __filename",
    "_private and _other",
    "打开__init__.py文件",
    "__init_subclass__()",
    "*.js and *.ts",
    "**/*.rs",
    "src/**/*.rs and lib/**/*.ts",
    "**/node_modules/**",
    "*.test.*",
    "*_test or foo_*",
    "*-dev and lib-*",
    "a/*/b/*/c",
    "*args and **kwargs",
    "COUNT(*) or COUNT(*)",
    "/* a */ and /** b */",
    '"*" or "*"',
    ".*? and .*?",
    "char *a, *b",
    r`C:\Users\_x`,
    r`C:\_x\*.txt`,
    r`\\server\share\.git`,
    r`.\.venv`,
    r`\d+\.\d+`,
    "<T>",
    "Vec<String>",
    "Box<std::io::Error>",
    "handlers[0](event)",
    "<b>x</b>",
    "first_last@example.test",
    "$5 and $10",
    "$5-$10",
    "$5 or 10$",
    "5$ and 10$",
    "US$5, US$6",
    "$5，另一个是10$",
    "$$ or $$$",
    "$HOME and $PATH",
    "$HOME/$USER",
    "$PATH:$HOME",
    "${a}${b}",
    "$(pwd)/$(date)",
    "$a,$b",
    "$? and $$",
    "1986. A good year",
    "42.",
    "#123 is fixed",
    ">= 5",
    ">50 ms",
    "-5 and +3",
  ]);
});

test("real formatting works", () => {
  check({
    "**bold**, *emphasis*, _emphasis_, ~~strike~~":
      "<strong>bold</strong>, <em>emphasis</em>, <em>emphasis</em>, <del>strike</del>",
    "__two words__": "<strong>two words</strong>",
    "***both***": "<em><strong>both</strong></em>",
    "**a *b***": "<strong>a <em>b</em></strong>",
    "***a** b*": "<em><strong>a</strong> b</em>",
    "**_a_**": "<strong><em>a</em></strong>",
    "un**believ**able": "un<strong>believ</strong>able",
    "**a**/**b**": "<strong>a</strong>/<strong>b</strong>",
    "**.env**, **src/**, **/usr**": "<strong>.env</strong>, <strong>src/</strong>, <strong>/usr</strong>",
    "**6*7*8**": "<strong>6*7*8</strong>",
    "**__init__.py**": "<strong>__init__.py</strong>",
    "**Use *args**": "<strong>Use *args</strong>",
    "**$5** or **$10**": "<strong>$5</strong> or <strong>$10</strong>",
    "**`a*`**": "<strong><code>a*</code></strong>",
    "[**a**](https://a.test/_b_)": '<a href="https://a.test/_b_"><strong>a</strong></a>',
    "**https://a.test/a_b**，好": '<strong><a href="https://a.test/a_b">https://a.test/a_b</a></strong>，好',
    [r`\*a\* snake\_case \[1\] \$x\$`]: "*a* snake_case [1] $x$",
    "# *a*": "<h1><em>a</em></h1>",
    "> *a*": "<blockquote>\n<p><em>a</em></p></blockquote>",
    "- [x] *a*": "<ul>\n<li><p>☑ <em>a</em></p></li></ul>",
  });
});

test("a line keeps the number that it starts with", () => {
  check({
    "1986. One\n1990. Two": "1986. One<br>1990. Two",
    "2. a\n7. b": '<ol start="2">\n<li value="2"><p>a</p></li><li value="7"><p>b</p></li></ol>',
    "1. a\n1. b": "<ol>\n<li><p>a</p></li><li><p>b</p></li></ol>",
  });
});

test("formatting works beside Chinese, Japanese and Korean punctuation", () => {
  check({
    "**重要：**这是": "<strong>重要：</strong>这是",
    "**重要：**API": "<strong>重要：</strong>API",
    "これは**「重要」**です": "これは<strong>「重要」</strong>です",
    "これは*「重要」*です": "これは<em>「重要」</em>です",
    "**스크립트(script)**는": "<strong>스크립트(script)</strong>는",
    "这是**一**和**二**个": "这是<strong>一</strong>和<strong>二</strong>个",
    "这是~~（旧）~~的": "这是<del>（旧）</del>的",
  });
});

test("TeX is found between each kind of delimiter, but not in code", () => {
  check({
    [r`a \(x_1 * y_2 * z\) b`]: "a «x_1 * y_2 * z» b",
    [r`\[ x^2 \]`]: "⟦x^2⟧",
    "the $n$th": "the «n»th",
    "$$x^2$$": "⟦x^2⟧",
    "$x^2$, $n$ and $2x$ cost $5": "«x^2», «n» and «2x» cost $5",
    "设$x$为**$a*b$**": "设«x»为<strong>«a*b»</strong>",
    "So:\n$$\na\n=\nb\n- c\n$$": "So:</p><p>⟦a\n=\nb\n- c⟧",
    "- So:\n  \\[\n  a\n  + b\n  \\]": "<ul>\n<li><p>So:</p><p>⟦a\n+ b⟧</p></li></ul>",
    "`$x^2$` and $a `b$`": "<code>$x^2$</code> and $a <code>b$</code>",
    "```\n$$x$$\n```": "<pre><code>$$x$$\n</code></pre>",
  });
});

test("TeX that is not closed yet shows as its source", () => {
  checkUnchanged([r`\(`, r`\(x`, r`\(\frac{a}{b} \, *c*`, r`$$x^2 \\ y`, "$x^2", r`$\alpha \, b`, "\\[\na \\\\\n- b"]);
});

test("good TeX becomes MathML", () => {
  assert.match(mathmlOf(r`\frac{a}{b}`, false), /^<math><mfrac>/);
  assert.match(mathmlOf(r`\begin{aligned} a &= b \\ c &= d \end{aligned}`, true), /<mtable/);
  assert.match(mathmlOf(r`\begin{alignat}{2} a &= b \end{alignat}`, true), /<mtable/);
  assert.doesNotMatch(mathmlOf(r`\text{<img src="x">}`, false), /<img/);
});

test("TeX that is bad, unbounded or more than text is refused", () => {
  for (const tex of [
    r`\frac{a`,
    r`\unknown`,
    r`\href{https://a.test}{a}`,
    r`\url{https://a.test}`,
    r`\includegraphics{a.png}`,
    r`\style{position:fixed}{a}`,
    r`\class{question}{a}`,
    r`\id{a}{a}`,
    r`\color{red;position:fixed}a`,
    r`\def\a#1{\a{#1#1}}\a x`,
    r`\newcommand{\a}{\a\a}\a`,
    r`\begin{alignat}{999999999} a & b \end{alignat}`,
    "x".repeat(4001),
  ])
    assert.equal(mathmlOf(tex, false), undefined, tex);
});

test("a reply has the same blocks however it is cut", () => {
  const reply = "One\n\nSo:\n$$\na\n=\nb\n$$\nthen\n\n1. a\n2. b\n\n1986. c\n\n\\[\n- x\n\\]\n\nEnd";
  const summary = (tokens) => tokens.map(({ type, raw }) => `${type} ${raw.trim()}`);
  const blocks = new Blocks();
  for (let length = 1; length < reply.length; length += 1) blocks.of(reply.slice(0, length));
  assert.deepEqual(summary(blocks.of(reply)), summary(new Blocks().of(reply)));
});

test("the time for a flood of signs grows with its length", () => {
  function cpuTime(text) {
    const start = process.cpuUsage();
    markdown.parse(text, { async: false });
    const { user, system } = process.cpuUsage(start);
    return user + system;
  }
  const best = (text) => Math.min(cpuTime(text), cpuTime(text), cpuTime(text));
  for (const unit of ["$", "$a ", "$$ ", "*", "*a ", "a* ", "**a*", "_a ", "~~a ", "\\(", "\\[a", "\\_", "$\\"]) {
    const flood = (length) => `a ${unit.repeat(length / unit.length)}`;
    const short = best(flood(2500));
    const long = best(flood(20_000));
    // Quadratic time would be 64 times as long.
    assert.ok(long < 24 * short + 10_000, `${unit}: ${short} µs, then ${long} µs`);
  }
});

test("text runs the way of its first word, or of most of them", () => {
  assert.equal(directionOf("שלום, world"), "rtl");
  assert.equal(directionOf("React هي مكتبة واجهات"), "rtl");
  assert.equal(directionOf("The word שלום means peace"), "ltr");
  assert.equal(directionOf("12.5"), undefined);
});

test("a selection follows its text through a change", () => {
  for (const [before, after] of [
    ["a target", "a target grows"],
    ["a **big target", "a big target grows"],
    ["a **target*", "a target"],
    ["[see target](https://a.te", "see target (https://a.test)"],
    ["$x^2$ target", "x2 target"],
  ]) {
    const start = before.indexOf("target");
    const end = start + "target".length;
    assert.equal(
      after.slice(movedOffset(before, after, start, true), movedOffset(before, after, end, false)),
      "target",
    );
  }
});

test("a table's row loses nothing behind a bar too many", () => {
  const html = shown("| a | b |\n|---|---|\n| `x|y` | z |\n| 1 | 2 | 3 |");
  assert.match(html, /<td><code>x\|y<\/code><\/td>\s*<td>z<\/td>/);
  assert.match(html, /<td>2 \| 3<\/td>/);
});

// The panel's pure work on text: paths, mentions, and a chat as Markdown. No browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { mentionAt, withPath } from "../../release/extension/src/panel/composer/mention.ts";
import { lineOf } from "../../release/extension/src/panel/composer/mode-lines.ts";
import { changedLineOf } from "../../release/extension/src/panel/log/changed-line.ts";
import { fileNameOf, markdownOf } from "../../release/extension/src/panel/log/chat-markdown.ts";
import { piecesOf, placeOfCode } from "../../release/extension/src/panel/paths.ts";

const FOLDER = "/home/me/my shop";
const placesIn = (text, folder = FOLDER) => piecesOf(text, folder).flatMap(({ place }) => place ?? []);

test("a path and its line are found as each kind of tool writes them", () => {
  for (const [text, path, line, folder] of [
    ["at total (src/cart.test.js:4:11)", "src/cart.test.js", 4],
    [`at total (${FOLDER}/cart.js:4:11)`, `${FOLDER}/cart.js`, 4],
    ["at file:///home/me/my%20shop/a.mjs:2:1", `${FOLDER}/a.mjs`, 2],
    ["at Page (app/(shop)/[id]/page.tsx:9:3)", "app/(shop)/[id]/page.tsx", 9],
    ["src/a.ts(12,5): error TS2322", "src/a.ts", 12],
    ['  File "tools/my job.py", line 7, in run', "tools/my job.py", 7],
    [" --> src/main.rs:30:9", "src/main.rs", 30],
    ["größe.css:3:body {", "größe.css", 3],
    ["at c:\\shop\\a.js:5:1", "c:\\shop\\a.js", 5, "C:\\shop"],
  ]) {
    assert.deepEqual(placesIn(text, folder), [{ path, line }], text);
    const pieces = piecesOf(text, folder ?? FOLDER);
    assert.equal(pieces.map((piece) => piece.text).join(""), text);
  }
});

test("addresses, versions, members and files outside the folder are no links", () => {
  const text =
    "https://a.example/b.js:3 example.com:443 node:fs/a.js:3 v1.2.3 item.price Node.js /etc/a.conf ../b.js:1";
  assert.deepEqual(placesIn(text), []);
});

test("inline code is a link only if all of it is a path", () => {
  assert.deepEqual(placeOfCode("cart.js:4-9"), { path: "cart.js", line: 4 });
  assert.deepEqual(placeOfCode("docs/my notes.md"), { path: "docs/my notes.md" });
  for (const code of ["node cart.js", "bin/run.sh a.txt", "console.log", "res.json()", "src/*.js", ".js"])
    assert.equal(placeOfCode(code), undefined, code);
});

test("a change's line is the first that differs in the agent's unified diff", () => {
  const diff = "--- a\n+++ a\n@@ -10,4 +10,4 @@\n one\n two\n-three\n+3\n";
  assert.equal(changedLineOf({ rawOutput: { metadata: { diff } } }, "/a"), 12);
});

test("an @ starts a mention only at the start of a word", () => {
  assert.deepEqual(mentionAt("see @car now", 8), { start: 4, end: 8, query: "car" });
  assert.equal(mentionAt('@"my no', 7).query, "my no");
  assert.equal(mentionAt("me@example", 10), undefined);
});

test("a chosen path takes the mention's place, and the rest of the draft stays", () => {
  const { text, caret } = withPath("see @no now", { start: 4, end: 7 }, "my notes.md");
  assert.equal(text, "see `my notes.md` now");
  assert.equal(text.slice(caret), "now");
});

test("a mode that we do not know has the agent's own description", () => {
  const option = { choices: [{ value: "reviewer", description: "Reviews" }] };
  assert.equal(lineOf("opencode", option, "reviewer"), "Reviews");
});

const said = (text) => ({ type: "agent", text });
const exported = (entries, count = entries.length) =>
  markdownOf({ title: "Cart", agent: "Codex", folder: "/shop", count, entries });

test("a chat's Markdown has its messages, attachments, calls and diffs in order", () => {
  const attachments = [{ kind: "page", label: "Shop", url: "http://localhost/", text: "```\nPrices" }];
  const content = [
    { type: "diff", path: "a.js", oldText: "one\n", newText: "two\n", _meta: { dexly: { oldLine: 7, newLine: 8 } } },
  ];
  const markdown = exported([
    { type: "user", text: "Fix it", attachments },
    { type: "gap" },
    { type: "tool", call: { title: "Edit a.js", status: "completed", content }, output: "" },
    { type: "tool", call: { title: "npm test", status: "failed" }, output: "\u001b[31m1 failed\u001b[0m\n" },
    { type: "plan", steps: [{ content: "Guard", status: "completed" }] },
    said("Done"),
  ]);
  const blocks = [
    "# Cart",
    "Codex, in `/shop`",
    "## You",
    "Attached: `Shop` from `http://localhost/`",
    "````\n```\nPrices\n````",
    "Fix it",
    "## Codex",
    "**Tool:** `Edit a.js`",
    "```diff\n--- a.js\n+++ a.js\n@@ -7,1 +8,1 @@\n-one\n+two\n```",
    "**Tool:** `npm test` (failed)",
    "```\n1 failed\n```",
    "- [x] Guard",
    "Done\n",
  ];
  assert.equal(markdown, blocks.join("\n\n"));
});

test("an entry of an unknown type, or a malformed one, is kept as data among the others", () => {
  const markdown = exported([said("Before"), { type: "hologram", depth: 3 }, { type: "plan" }, said("After")]);
  assert.match(markdown, /Before[^]*"depth": 3[^]*"type": "plan"[^]*After/);
});

test("a reply that stops inside its code does not take in what follows", () => {
  assert.match(exported([said("```js\nlet a"), said("Next")]), /let a\n```\n\nNext/);
});

test("entries that cannot be read are said to be missing, once", () => {
  assert.equal(exported({ 0: said("First"), 3: said("Last") }, 4).match(/cannot be read/g).length, 1);
});

test("a file's name has nothing that a system refuses", () => {
  assert.equal(fileNameOf('../Größe: "a/b"?'), "chat-Größe-a-b.md");
});

// How a reply is laid out, and what stays put while it streams, on real Codex.
import assert from "node:assert/strict";
import { test } from "node:test";
import { seq } from "../rig/codex.mjs";
import { besideShop } from "../rig/panel.mjs";

const WIDE = "wide_".repeat(30);
const FORMULAS = String.raw`Euler: $e^{i\pi} + 1 = 0$ costs $5, takes 7~9 s or 11~13 s, and is **重要：**这是.

\[
\sum_{k=1}^{n} \frac{1}{k^2} = \boxed{\sqrt{x'}} \quad \begin{pmatrix} a & b \\ c & d \end{pmatrix}
\]

Bad \(\frac{a\) and \(\href{https://a.test}{b}\).

$$${"a + ".repeat(40)}b$$`;
const DIRECTIONS = `React היא ספרייה עם \`run(a);\` בתוכה.

English here.

- פריט ראשון
- פריט שני
- An item

> اقتباس قصير

| שם | Name |
|---|---|
| ערך | Value |

\`\`\`
שלום = 1;
\`\`\``;

/** Each starts with `head`, grows by `piece`, and then has its elements replaced by `tail`. */
const GROWING = {
  paragraph: { head: "Some **bold target and", piece: " more", tail: "** $x^2$ END" },
  list: { head: `1. One\n   \`\`\`\n   ${WIDE}\n   \`\`\`\n2. The target is`, piece: " more", tail: "\n\n3. END" },
  table: { head: `| a | b |\n|---|---|\n| ${WIDE} | *the target is`, piece: " more", tail: "* |\n| END | d |" },
  "code block": { head: `\`\`\`js\nconst target = "${WIDE}";`, piece: "\nlet a = 1;", tail: "\nreturn END;\n```" },
};

/** In the panel. As soon as the next reply has the word, selects it backwards and scrolls its box sideways. */
function selectWhenShown() {
  const count = document.querySelectorAll(".agent").length;
  const observer = new MutationObserver(() => {
    const reply = document.querySelectorAll(".agent")[count];
    if (!reply?.textContent.includes("target")) return;
    observer.disconnect();
    const walker = document.createTreeWalker(reply, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes("target"));
    const node = walker.currentNode;
    const start = node.data.indexOf("target");
    getSelection().setBaseAndExtent(node, start + "target".length, node, start);
    reply.querySelector("pre, .wide")?.scrollTo({ left: 50 });
    window.textWhenSelected = reply.textContent;
  });
  observer.observe(document.body, { childList: true, characterData: true, subtree: true });
}

test("replies in the panel", async (t) => {
  const { panel } = await besideShop(t, "Codex");
  const { page } = panel;
  const reply = page.locator(".agent").last();
  await panel.isReady();

  await t.test("TeX is typeset, and bad TeX shows as its source", async () => {
    await panel.turn(seq([{ say: FORMULAS }]));
    await reply.locator("math").nth(2).waitFor();
    const numerator = await reply.locator("mfrac > :first-child").boundingBox();
    const denominator = await reply.locator("mfrac > :last-child").boundingBox();
    assert.ok(numerator.y + numerator.height <= denominator.y);
    assert.deepEqual(await reply.locator(".tex-source").allTextContents(), [
      String.raw`\(\frac{a\)`,
      String.raw`\(\href{https://a.test}{b}\)`,
    ]);
    assert.match(await reply.innerText(), /costs \$5, takes 7~9 s or 11~13 s/);
    await panel.look("formulas");
  });

  await t.test("each block runs its own way, and code from left to right", async () => {
    await panel.turn(seq([{ say: DIRECTIONS }]));
    const directions = (selector) =>
      reply.locator(selector).evaluateAll((all) => all.map((each) => getComputedStyle(each).direction));
    assert.deepEqual(await directions(".run > p"), ["rtl", "ltr"]);
    assert.deepEqual(await directions("li"), ["rtl", "rtl", "ltr"]);
    assert.deepEqual(await directions("blockquote"), ["rtl"]);
    assert.deepEqual(await directions("td"), ["rtl", "ltr"]);
    assert.deepEqual(await directions("p > code, pre"), ["ltr", "ltr"]);
    await panel.look("directions");
  });

  for (const [name, { head, piece, tail }] of Object.entries(GROWING)) {
    await t.test(`a growing ${name} keeps the selection and its own scroll position`, async () => {
      await page.evaluate(selectWhenShown);
      await panel.turn(seq([{ deltas: [head, ...Array(20).fill(piece), tail], pauseMs: 50 }]));
      if (name === "code block") await reply.locator(".hljs-keyword", { hasText: "return" }).waitFor();
      if (name === "paragraph") await reply.locator("math").waitFor();
      assert.doesNotMatch(await page.evaluate(() => window.textWhenSelected), /END/);
      assert.equal(await page.evaluate(() => getSelection().toString()), "target");
      assert.equal(await page.evaluate(() => getSelection().direction), "backward");
      if (name !== "paragraph") assert.equal(await reply.locator("pre, .wide").evaluate((box) => box.scrollLeft), 50);
    });
  }

  await t.test("the log stays where the user scrolled to as a long reply grows", async () => {
    const scroller = page.locator(".scroller");
    const deltas = Array.from({ length: 140 }, (_, index) => `Part ${index}.\n\n`);
    await panel.send(seq([{ deltas, pauseMs: 20 }]));
    await reply.getByText("Part 3.", { exact: true }).waitFor();
    await scroller.evaluate((box) => (box.scrollTop = 40));
    await panel.turnEnds();
    assert.equal(await scroller.evaluate((box) => box.scrollTop), 40);
    // A run of blocks that is out of sight keeps its real height.
    const heights = await reply.locator(".earlier").evaluateAll((runs) => runs.map((run) => run.offsetHeight));
    assert.ok(heights.length > 0 && heights.every((height) => height < 1000), `${heights}`);
  });
});

// Reading, deciding and choosing in the panel, on real Codex.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { seq, withDefaultRetries } from "../rig/codex.mjs";
import { GREETER } from "../rig/editor.mjs";
import { besideShop } from "../rig/panel.mjs";
import { pins } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";

const FIX = `*** Update File: cart.js
@@
   for (const item of items) {
-    sum += item.price.amount;
+    sum += item.price?.amount ?? 0;
   }`;
const REPLY = `## Why it fails

\`total()\` reads \`item.price\`, which is **missing** while prices load.

1. Guard it:
   \`\`\`js
   const amount = item.price?.amount ?? 0; // none yet
   \`\`\`
2. See [optional chaining](https://docs.example/chaining).

| Request | Status |
|---|--:|
| /api/prices | 500 |`;

test("a reply is read as it streams: Markdown, reasoning, a plan, live output and notices", async (t) => {
  const config = (text) => `${withDefaultRetries(text)}[tools.update_plan]\nenabled = true\n`;
  const { panel, scratch } = await besideShop(t, "Codex", { config });
  const { page } = panel;
  await panel.workIn(scratch.workspace);
  const plan = ["completed", "in_progress", "pending"].map((status, index) => ({
    status,
    step: ["Find the cause", "Run the tests", "Fix it"][index],
  }));
  const thought = {
    item: { type: "reasoning", summary: [{ type: "summary_text", text: "The price may be absent." }] },
  };
  const command = "sleep 1; printf '\\033[32mfirst\\033[0m\\n'; until [ -e go ]; do sleep 0.1; done; echo last; exit 3";
  const headers = { "x-codex-primary-used-percent": "91", "x-codex-primary-window-minutes": "300" };
  await panel.send(
    seq(
      [thought, { fn: "update_plan", args: { plan } }],
      [{ sh: command }],
      [
        { drop: true, times: 1 },
        { deltas: REPLY.match(/[^]{1,7}/g), pauseMs: 5, headers },
      ],
    ),
  );
  await page.locator(".output").getByText("first", { exact: true }).waitFor();
  assert.equal(await page.getByText("The price may be absent.", { exact: true }).count(), 0);
  await panel.press("Reasoning");
  await page.getByText("The price may be absent.", { exact: true }).waitFor();
  assert.deepEqual(
    await page.getByRole("list", { name: "Plan" }).getByRole("listitem").allInnerTexts(),
    plan.map(({ step }) => step),
  );
  await panel.look("running");
  scratch.write(join(scratch.workspace, "go"), "");
  await panel.turnEnds();
  assert.equal(await page.locator(".tool.failed .output").innerText(), "first\nlast");
  assert.match((await page.locator(".notice").allInnerTexts()).join(), /91%[^]*Reconnecting/);
  await page.getByRole("heading", { name: "Why it fails" }).waitFor();
  await page.getByRole("cell", { name: "500" }).waitFor();
  await page.locator("li .hljs-keyword", { hasText: "const" }).waitFor();
  await panel.look("reply");
  await page.bringToFront();
  await panel.press("Copy code");
  await panel.button("Copied").waitFor();
  await panel.message.press("Control+v");
  assert.equal(await panel.message.inputValue(), "const amount = item.price?.amount ?? 0; // none yet");

  const scroller = page.locator(".scroller");
  const position = () =>
    scroller.evaluate((box) => [box.scrollTop, Math.round(box.scrollHeight - box.scrollTop - box.clientHeight)]);
  await panel.send("@slow 3000 5");
  await panel.shows("word200 ");
  await until(async () => (await position())[1] <= 1, "the log to follow");
  await scroller.evaluate((box) => (box.scrollTop = 40));
  await panel.shows("word500 ");
  assert.equal((await position())[0], 40);
  await panel.press("Jump to the latest");
  await panel.shows("word700 ");
  await until(async () => (await position())[1] <= 1, "the log to follow again");
  await panel.press("Stop");
  await panel.turnEnds();
  assert.equal((await panel.turn("@big 1200000")).replaceAll("\n", "").length, 1_200_000);
});

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  test(`an approval of Codex ${version} shows all that it allows, and a question is a form`, async (t) => {
    const { panel, requests, scratch } = await besideShop(t, "Codex", { version, config: (text) => text + GREETER });
    const { page, question } = panel;
    const file = (name) => join(scratch.workspace, name);
    const asked = async (prompt) => (await panel.send(prompt), panel.asked());
    const answer = (name) => panel.press(name).then(() => panel.turnEnds());
    await panel.workIn(scratch.workspace);
    await panel.choose("Permissions", "Read only");

    const command = await asked(seq([{ esc: "touch made.txt # \u202e" }]));
    for (const shown of ["touch made.txt # \\u{202e}", scratch.workspace, "Scripted escalation"])
      assert.ok(command.includes(shown), command);
    const [first, ...others] = await question.getByRole("button").allInnerTexts();
    assert.deepEqual([first, others.at(-1)], ["Allow", "Reject"]);
    assert.ok(await panel.message.evaluate((field) => field === document.activeElement));
    await panel.look("approve-command");
    await answer("Reject");
    assert.equal(scratch.has(file("made.txt")), false);
    await panel.turn("@escalate touch made.txt", "Allow");
    assert.equal(scratch.has(file("made.txt")), true);

    scratch.write(file("a.js"), "one\n");
    scratch.write(file("precious.js"), "keep\n");
    const move = "*** Update File: a.js\n*** Move to: precious.js\n@@\n-one\n+two";
    const patch = await asked(
      seq([{ patch: `${FIX}\n${move}\n*** Add File: new.txt\n+hello\n*** Delete File: made.txt` }]),
    );
    for (const shown of [
      "Move a.js to precious.js",
      "Delete made.txt",
      "replaces any file",
      "-    sum += item.price.amount;",
      "+two",
      "+hello",
    ]) {
      assert.ok(patch.includes(shown), `${shown} in ${patch}`);
    }
    await panel.look("approve-patch");
    await answer("Reject");
    assert.equal(scratch.read(file("precious.js")), "keep\n");

    await until(
      async () => (await panel.turn("hello"), JSON.stringify(requests().at(-1)).includes("greeter")),
      "the server's tools",
    );
    assert.match(await asked('@call mcp__greeter.greet {"name":"Ada"}'), /greet[^]*name\s+Ada/);
    await panel.look("approve-tool");
    assert.match(await answer("Allow"), /^Tool said/);

    await asked("@call mcp__greeter.form {}");
    await panel.press("Answer");
    await question.getByLabel("green").check();
    await question.getByLabel("shade").fill("2");
    await panel.look("form");
    assert.match(await answer("Answer"), /colour\W+green\W+shade\W+2/);
    assert.match(await asked("@call mcp__greeter.link {}"), /https:\/\/example\.test\/in/);
    await panel.look("link");
    assert.match(await answer("Decline"), /decline/);

    await panel.choose("Plan mode", "Plan");
    const options = ["Red", "Green"].map((label) => ({ label, description: `${label} one` }));
    const ask = {
      fn: "request_user_input",
      args: { questions: [{ id: "kind", header: "Kind", question: "Which kind?", options }] },
    };
    await asked(seq([ask], [{ say: "<proposed_plan>\n1. Paint it **green**\n</proposed_plan>" }]));
    await question.getByLabel("Green").check();
    await panel.look("question");
    await panel.press("Answer");
    await page.locator(".question strong", { hasText: "green" }).waitFor();
    await panel.look("approve-plan");
    await answer("No, keep planning");
    assert.match(requests().at(-1).input.at(-1).output, /Green/);
  });
}

test("what is chosen is what runs, by keyboard alone, and Ask can only read", async (t) => {
  const { panel, requests, scratch } = await besideShop(t, "Codex");
  const { page } = panel;
  const tools = () =>
    requests()
      .at(-1)
      .tools.map(({ name }) => name);
  async function tabTo(name) {
    const isThere = () =>
      page.evaluate(
        (wanted) => (document.activeElement.ariaLabel ?? document.activeElement.innerText) === wanted,
        name,
      );
    await until(async () => (await page.keyboard.press("Tab"), isThere()), `the focus to reach ${name}`);
  }
  const use = (name) => tabTo(name).then(() => page.keyboard.press("Enter"));
  const type = (text) => page.keyboard.type(text).then(() => page.keyboard.press("Enter"));
  await panel.isReady();
  assert.equal(await panel.button("Ask").getAttribute("aria-pressed"), "true");
  await panel.turn("@shell touch made.txt");
  assert.deepEqual(
    tools().filter((name) => !/^(read|glob|grep|look|logs|screenshot)$/.test(name)),
    [],
  );

  await use("Code");
  await page.getByLabel("Folder path").waitFor();
  await type("~/shoop");
  await panel.shows(`${scratch.home}/shoop`);
  await panel.look("wrong-folder");
  scratch.folder("shop");
  await page.keyboard.press("Control+a");
  await type("~/shop");
  await panel.shows("Work on shop");
  await panel.isReady();
  await use("Attach");
  await page.keyboard.press("Enter");
  await panel.hasChips(["Your cart"]);
  await type("@escalate touch made.txt");
  await use("Allow");
  await panel.turnEnds();
  assert.ok(scratch.has("shop/made.txt"));

  await page.keyboard.type("/st");
  await page.getByRole("option", { name: "/status", selected: true }).waitFor();
  await page.keyboard.press("Control+a");
  await page.keyboard.type("/");
  await panel.look("commands");
  await type("st");
  await page.keyboard.press("Enter");
  await page.locator(".agent", { hasText: `${scratch.home}/shop` }).waitFor();
  await panel.turnEnds();

  const [label, model] = await page
    .getByLabel("Model")
    .locator("option")
    .last()
    .evaluate(({ text, value }) => [text, value]);
  await panel.choose("Model", label);
  await panel.choose("Reasoning effort", "high");
  await panel.choose("Permissions", "Full access");
  await panel.turn("hello");
  assert.partialDeepStrictEqual(requests().at(-1), { model, reasoning: { effort: "high" } });
  await use("New chat");
  await panel.shows("Work on shop");
  await panel.isReady();
  assert.equal(await page.getByLabel("Permissions").inputValue(), "ask");
  await panel.turn("hello");
  assert.partialDeepStrictEqual(requests().at(-1), { model, reasoning: { effort: "high" } });
});

test("a console error becomes a reviewed fix, as in the README", async (t) => {
  const config = (text) =>
    `sandbox_mode = "read-only"\nmodel_reasoning_effort = "medium"\n${text.replace("mock-model", "gpt-5.5")}`;
  const { panel, scratch, site } = await besideShop(
    t,
    "Codex",
    { config },
    { deviceScaleFactor: 2, viewport: { width: 700, height: 600 } },
  );
  const shop = scratch.folder("shop");
  scratch.write("shop/cart.js", scratch.read(join(scratch.workspace, "cart.js")));
  await panel.workIn(shop);
  assert.equal(await panel.page.getByLabel("Permissions").inputValue(), "config");
  await panel.attach("Console errors");
  await panel.shows("only from now on");
  await panel.tab
    .addScriptTag({ type: "module", content: await panel.tab.locator("script").textContent() })
    .catch(() => {});
  await until(() => site.asked.filter((path) => path.startsWith("/api")).length === 2, "the page's second request");
  await panel.attach("Console errors");
  await panel.press("Dismiss");
  await panel.attach("This page");
  await panel.hasChips(["3 errors", "Your cart"]);
  const say = "`total()` throws at **cart.js:4**: the prices request fails, so an item has no `price`. I'll guard it.";
  scratch.write(
    join(scratch.root, "responses.jsonl.script"),
    seq([{ sh: "cat cart.js" }], [{ say, phase: "commentary" }, { patch: FIX }], [{ say: "Fixed." }]),
  );
  await panel.send("Why does the total never show? Fix it.");
  await panel.question.waitFor();
  await panel.look("readme");
  await panel.press("Allow");
  assert.equal(await panel.turnEnds(), "Fixed.");
  assert.match(scratch.read("shop/cart.js"), /item\.price\?\.amount \?\? 0/);
  await panel.look("fixed");
});

// The modes' lines, `@`, paths that open in the editor, and a chat as Markdown. By keyboard, on real Codex and OpenCode.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { call } from "../rig/acp.mjs";
import { install } from "../rig/browser.mjs";
import { seq } from "../rig/codex.mjs";
import { AGENTS, Panel } from "../rig/panel.mjs";
import { pins } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { CART, startSite } from "../rig/site.mjs";

const FIX = "*** Update File: cart.js\n@@\n-    sum += item.price.amount;\n+    sum += item.price?.amount ?? 0;";

/** VISUAL names a stand-in editor, which only `install` is told of. */
async function withEditor(t, agent, settings) {
  const scratch = new Scratch(t);
  const { requests, env } = await AGENTS[agent](scratch, settings);
  const file = (name) => join(scratch.workspace, name);
  scratch.write(file("cart.js"), CART);
  scratch.write(file("docs/my notes.md"), "Teapots");
  scratch.write(file("notes.pem"), `-----BEGIN PRIVATE KEY-----\n${"QUJD".repeat(16)}\n-----END PRIVATE KEY-----\n`);
  const editor = scratch.script("my apps/subl", `echo "$@" >> "${scratch.path("opened")}"`);
  await install(scratch, { ...env, VISUAL: `"${editor}" --wait` });
  const panel = await Panel.start(scratch, (await startSite(scratch)).local);
  await panel.workIn(scratch.workspace);

  /** Resolves with the editor's arguments. */
  async function open(link) {
    scratch.write("opened", "");
    await link.press("Enter");
    return (await until(() => scratch.read("opened"), "the editor")).trim();
  }
  return { scratch, requests, panel, file, open };
}

const modeLine = (panel) => panel.page.locator("#mode-line").innerText();
const offered = (panel) => panel.page.getByRole("listbox", { name: "Files" }).getByRole("option");

async function typeMention(panel, text) {
  await panel.message.fill("");
  await panel.message.pressSequentially(text);
  await offered(panel).first().waitFor();
}

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  test(`Codex ${version} edits unasked where its line says so, and else writes nothing before "Allow"`, async (t) => {
    const { scratch, panel, file, open } = await withEditor(t, "Codex", { version });

    await t.test("control: Ask for approval edits by patch and by shell, and says so", async () => {
      assert.match(await modeLine(panel), /^Edits this folder and runs commands without asking/);
      await panel.turn(
        seq([{ patch: "*** Add File: patched.txt\n+x" }], [{ sh: "touch touched.txt" }], [{ say: "Ok" }]),
      );
      assert.equal(scratch.has(file("patched.txt")), true);
      assert.equal(scratch.has(file("touched.txt")), true);
      await panel.look("mode-line");
    });

    await t.test("a patch waits for Allow", async () => {
      await panel.button("Ask before every edit").press("Enter");
      await panel.shows("Asks before every edit.");
      await panel.send(seq([{ patch: FIX }], [{ say: "Fixed" }]));
      await panel.asked();
      assert.equal(scratch.read(file("cart.js")), CART);
      await panel.press("Allow");
      await panel.turnEnds();
      assert.match(scratch.read(file("cart.js")), /price\?\./);
    });

    await t.test("a command writes nothing by itself, also as a patch, and waits for Allow", async () => {
      const asPatch = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: shell.txt\n+x\n*** End Patch\nE";
      await panel.send(seq([{ sh: "echo x > shell.txt" }], [{ esc: "echo x > shell.txt" }], [{ say: "Written" }]));
      await panel.asked();
      assert.equal(scratch.has(file("shell.txt")), false);
      await panel.press("Allow");
      await panel.turnEnds();
      assert.equal(scratch.has(file("shell.txt")), true);

      await panel.send(seq([{ sh: asPatch.replace("shell", "other") }], [{ say: "Refused" }]));
      await panel.asked();
      await panel.press("Reject");
      await panel.turnEnds();
      assert.equal(scratch.has(file("other.txt")), false);
    });

    await t.test("a diff opens at its first changed line", async () => {
      const link = panel.page.locator("figcaption").getByRole("link", { name: "cart.js" });
      assert.equal(await open(link), `${file("cart.js")}:4`);
    });
  });
}

test("the daily controls with OpenCode", async (t) => {
  const { scratch, requests, panel, file, open } = await withEditor(t, "OpenCode");
  const { page } = panel;

  await t.test("@ completes a name with spaces, and the model gets its path", async () => {
    await typeMention(panel, "Read @notes");
    await until(async () => (await offered(panel).count()) === 2, "both files");
    await panel.look("mention");
    await panel.message.press("ArrowDown");
    await panel.message.press("Enter");
    await panel.hasDraft("Read `docs/my notes.md` ");
    await panel.turn(await panel.message.inputValue());
    assert.match(JSON.stringify(requests().at(-1).messages), /Read `docs\/my notes\.md`/);
  });

  await t.test("a path opens from a diff, a command's error and a reply", async () => {
    const edit = call("edit", { filePath: file("cart.js"), oldString: "return sum;", newString: "return sum + 1;" });
    const failing = call("bash", { command: "echo 'at total (cart.js:2:7)' >&2; exit 1", description: "Test" });
    await panel.turn(`Fix it\n${edit}\n${failing}`);
    await panel.turn("SAY See `docs/my notes.md:3` and `gone.js`, not `item.price`.");
    const linksIn = (where) => page.locator(where).getByRole("link");
    assert.equal(await open(linksIn(".tool figcaption")), `${file("cart.js")}:6`);
    assert.equal(await open(linksIn(".output").first()), `${file("cart.js")}:2`);
    assert.deepEqual(await linksIn(".agent").allInnerTexts(), ["docs/my notes.md:3", "gone.js"]);
    assert.equal(await open(linksIn(".agent").first()), `${file("docs/my notes.md")}:3`);
  });

  await t.test("a file that is not there is said to be missing", async () => {
    await page.getByRole("link", { name: "gone.js" }).press("Enter");
    await panel.shows("There is no file gone.js");
    await panel.look("file-links");
  });

  await t.test("a path opens from attached console errors", async () => {
    await panel.attach("Console errors");
    await panel.shows("only from now on");
    const content = `import { total } from "/cart.js"; total([{}]);`;
    await panel.tab.addScriptTag({ type: "module", content }).catch(() => {});
    await until(async () => {
      await panel.attach("Console errors");
      return (await panel.chips().allTextContents()).includes("2 errors");
    }, "the page's failed request and its error");
    await panel.button("2 errors").press("Enter");
    const link = page.getByRole("dialog").getByRole("link", { name: "cart.js:4" }).first();
    assert.equal(await open(link), `${file("cart.js")}:4`);
    await panel.look("error-links");
    await page.keyboard.press("Escape");
    await panel.press("Remove 2 errors");
  });

  await t.test("plan runs a command that writes, unasked, as its line says", async () => {
    await panel.choose("Session Mode", "plan");
    await panel.shows("the agent is restarted");
    await panel.isReady();
    assert.match(await modeLine(panel), /runs any command without asking/);
    await panel.turn(call("bash", { command: "touch planned.txt", description: "Touch" }));
    assert.equal(scratch.has(file("planned.txt")), true);
  });

  await t.test("a long chat is copied and saved whole, from its stored pages", async () => {
    const reads = Array.from({ length: 60 }, (_, index) => call("glob", { pattern: `*.${index}` }));
    await panel.turn(reads.join("\n"));
    await panel.turn("SAY The end");
    await panel.newChat();
    await panel.press("History");
    await page.getByRole("button", { name: /^Read/ }).click();
    await panel.button("Show earlier messages").waitFor();
    assert.equal(await page.locator(".user", { hasText: "Fix it" }).count(), 0);

    await panel.button("Copy chat").press("Enter");
    await panel.button("Chat copied").waitFor();
    await panel.message.press("ControlOrMeta+V");
    const copied = await until(() => panel.message.inputValue(), "the pasted chat");
    assert.match(copied, /## You\n\nRead `docs\/my notes\.md`[^]*Fix it[^]*\+  return sum \+ 1;[^]*\n\nThe end\n$/);
    assert.equal(copied.match(/"pattern": "\*\.\d+"/g).length, reads.length);
    await panel.message.fill("");

    const session = await panel.browser.browser().newBrowserCDPSession();
    await session.send("Browser.setDownloadBehavior", { behavior: "allow", downloadPath: scratch.folder("saved") });
    await panel.button("Save chat").press("Enter");
    const saved = "saved/chat-Read-docs-my-notes-md.md";
    await until(() => scratch.has(saved), "the saved chat");
    assert.equal(scratch.read(saved), copied);
  });

  await t.test("in Ask, @ does not offer a credential", async () => {
    await panel.press("Ask");
    await panel.shows("Ask about this page");
    await page.locator("header .folder").click();
    await page.getByLabel("Folder path").fill(scratch.workspace);
    await panel.press("Open");
    await page.locator(".welcome", { hasText: "and this folder" }).waitFor();
    await typeMention(panel, "@notes");
    await until(async () => (await offered(panel).count()) === 1, "one file");
    assert.match(await offered(panel).innerText(), /my notes\.md/);
    await panel.message.pressSequentially(".pem");
    await panel.shows("No file that Ask may read matches.");
    await panel.look("mention-none");
  });
});

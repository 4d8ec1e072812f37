// Reviewing and undoing a turn in the panel, and going on from an earlier place. On real Codex and OpenCode.
import assert from "node:assert/strict";
import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call } from "../rig/acp.mjs";
import { seq } from "../rig/codex.mjs";
import { besideShop, Panel } from "../rig/panel.mjs";
import { codexBinary, opencodeBinary, pins } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";
import { CART } from "../rig/site.mjs";

const FIXED = CART.replace("item.price.amount", "item.price?.amount");
const PATCH = "*** Update File: cart.js\n@@\n-    sum += item.price.amount;\n+    sum += item.price?.amount;";
const bash = (command) => call("bash", { command, description: "x" });
const SCRIPTS = {
  Codex: {
    say: (text) => seq([{ say: text }]),
    run: (command) => seq([{ sh: command }], [{ say: "Ran." }]),
    fixThenRun: (_, command) => seq([{ patch: PATCH }], [{ sh: command }], [{ say: "Fixed." }]),
    inTerminal: (prompt) => [codexBinary(pins.codex.newestTestedVersion), ["exec", "--skip-git-repo-check", prompt]],
    resume: /codex resume [\w-]+$/,
  },
  OpenCode: {
    say: (text) => `SAY ${text}`,
    run: (command) => `${bash(command)}\nSAY Ran.`,
    fixThenRun: (filePath, command) =>
      [
        call("read", { filePath }),
        call("edit", { filePath, oldString: "price.amount", newString: "price?.amount" }),
        bash(command),
        "SAY Fixed.",
      ].join("\n"),
    inTerminal: (prompt) => [opencodeBinary, ["run", "--title", "From the terminal", prompt]],
    resume: /opencode --session \w+$/,
  },
};

for (const [agent, { say, run, ...script }] of Object.entries(SCRIPTS)) {
  test(`review and undo on ${agent}`, async (t) => {
    const { scratch, requests, site, ...started } = await besideShop(t, agent);
    let { panel } = started;
    const file = (name) => join(scratch.workspace, name);
    const card = () => panel.page.getByRole("region", { name: "Changes" }).last();
    const pressInCard = (name) => card().getByRole("button", { name, exact: true }).press("Enter");
    const lastRequest = () => JSON.stringify(requests().at(-1));
    const look = (name) => agent === "Codex" && panel.look(name);
    scratch.write(file("old.txt"), "old\n");
    await panel.workIn(scratch.workspace);

    await t.test("a card has what a patch and the shell have changed, with each diff", async () => {
      await panel.turn(`Fix it\n${script.fixThenRun(file("cart.js"), "rm old.txt; echo new > größe.txt")}`);
      assert.deepEqual(await card().locator(".path").allInnerTexts(), ["cart.js", "größe.txt", "old.txt"]);
      const row = card().getByRole("button", { name: /^cart\.js/ });
      await row.focus();
      const place = await row.boundingBox();
      await row.press("Enter");
      await card().getByText("+    sum += item.price?.amount;").waitFor();
      await panel.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
      assert.equal((await row.boundingBox()).y, place.y);
      await look("changes");
    });

    await t.test("Undo after a restart is exact, and Redo brings the turn again", async () => {
      await until(
        async () => JSON.stringify(await panel.stored()).includes('"type":"changes"'),
        "the card to be stored",
      );
      await panel.browser.close();
      panel = await Panel.start(scratch, site.local);
      await pressInCard("Undo");
      await panel.shows("3 files changed, and undone");
      assert.deepEqual(readdirSync(scratch.workspace), ["cart.js", "old.txt"]);
      assert.equal(scratch.read(file("cart.js")), CART);
      await look("undone");
      await panel.page.keyboard.press("Enter");
      await card().getByRole("button", { name: "Undo", exact: true }).waitFor();
      assert.deepEqual(readdirSync(scratch.workspace), ["cart.js", "größe.txt"]);
      assert.equal(scratch.read(file("cart.js")), FIXED);
    });

    await t.test("a later edit is merged, or left alone and named, and the agent is told", async () => {
      scratch.write(file("cart.js"), `// Mine\n${FIXED}`);
      scratch.write(file("größe.txt"), "mine\n");
      await pressInCard("Undo cart.js");
      await panel.shows("Merged with a later edit");
      assert.equal(scratch.read(file("cart.js")), `// Mine\n${CART}`);
      assert.equal(scratch.has(file("old.txt")), false);
      await pressInCard("Undo");
      await panel.shows("Left alone.");
      assert.equal(scratch.read(file("größe.txt")), "mine\n");
      await look("left-alone");

      await panel.turn(`Next\n${say("Noted.")}`);
      assert.match(lastRequest(), /undone earlier changes of yours to these files: \[\\"cart\.js\\",\\"old\.txt\\"\]/);
      assert.equal(await panel.page.getByRole("region", { name: "Changes" }).count(), 1);
    });

    await t.test(
      "a sent message is edited in a chat of its own, and what followed it is undone on request",
      async () => {
        await panel.turn(`Plums\n${run("echo 1 > plums.txt")}`);
        await panel.turn(`Later\n${run("echo 2 >> plums.txt")}`);
        await panel.page
          .locator(".user", { hasText: "Plums" })
          .first()
          .getByRole("button", { name: "Edit message" })
          .press("Enter");
        await panel.shows("2 of its turns have changed files");
        assert.match(await panel.message.inputValue(), /^Plums/);
        await look("edit-sent");
        await panel.press("Undo what followed");
        await panel.shows("Undone: plums.txt.");
        assert.equal(scratch.has(file("plums.txt")), false);
        await panel.turn("Pears");
        assert.ok(requests().some((request) => /Fix it.*Pears/.test(JSON.stringify(request))));
        assert.doesNotMatch(lastRequest(), /Plums|Later\\n/);
      },
    );

    await t.test("a session from a terminal goes on here, and the history has the way back", async () => {
      const [program, args] = script.inTerminal(`From the terminal\n${say("Begun there.")}`);
      await scratch.succeed(program, args, { env: { npm_config_offline: "true", PWD: scratch.workspace } });
      await panel.press("History");
      const sessions = panel.page.getByRole("list", { name: "The agent's sessions" }).getByRole("button");
      await sessions.filter({ hasText: "From the terminal" }).waitFor();
      assert.equal(await sessions.count(), 1);
      assert.match(await panel.page.locator(".sheet code").innerText(), script.resume);
      await look("own-sessions");
      await sessions.press("Enter");
      await panel.page.locator(".user", { hasText: "From the terminal" }).waitFor();
      await panel.page.locator(".agent", { hasText: "Begun there." }).waitFor();
      await panel.turn(`And here\n${say("Gone on.")}`);
      assert.match(lastRequest(), /From the terminal.*And here/);
    });

    if (agent !== "Codex") return;

    await t.test("the context has a meter", () => panel.page.getByRole("meter", { name: "Context used" }).waitFor());

    await t.test("Undo leaves alone what another chat has changed during the turn", async () => {
      await panel.newChat();
      await panel.send(`Slow one\n${run("echo a > slow.txt; until [ -e ../go ]; do sleep 0.1; done")}`);
      await until(() => scratch.has(file("slow.txt")), "the slow turn");
      await panel.newChat();
      await panel.turn(run("echo b > quick.txt"));
      await panel.openChat("Slow one");
      scratch.write(join(scratch.root, "go"), "");
      await pressInCard("Undo");
      await panel.shows("another chat changed it meanwhile");
      assert.equal(scratch.has(file("slow.txt")), false);
      assert.equal(scratch.has(file("quick.txt")), true);
    });

    await t.test("Undo leaves alone what the user has saved while an approval waited", async () => {
      await panel.newChat();
      await panel.send(seq([{ esc: "touch agents.txt" }], [{ say: "Made." }]));
      await panel.asked();
      scratch.write(file("mine.txt"), "mine\n");
      await panel.press("Allow");
      await panel.shows("changed while the agent waited for you");
      await pressInCard("Undo");
      await panel.shows("Left alone.");
      assert.equal(scratch.has(file("agents.txt")), false);
      assert.equal(scratch.read(file("mine.txt")), "mine\n");
    });

    await t.test("a snapshot that fails is said to have, and gives no card", async () => {
      await panel.newChat();
      const store = join(scratch.data, "undo");
      renameSync(store, `${store}.away`);
      scratch.write(store, "in the way");
      await panel.turn(run("touch unrecorded"));
      await panel.shows("No undo for this turn");
      assert.ok(scratch.has(file("unrecorded")));
      assert.equal(await card().count(), 0);
    });

    await t.test("Continue in Code takes an Ask chat along, and asks about a site that is not local", async () => {
      await panel.tab.goto(`${site.foreign}/`);
      await panel.triggerAction();
      await panel.press("Ask");
      await panel.attach("This page");
      await panel.turn(`What is this\n${say("A cart.")}`);
      for (const [answer, hasPage] of [
        ["Leave it out", false],
        ["Attach anyway", true],
      ]) {
        await panel.press("Continue in Code");
        await panel.page.getByLabel("Folder path").fill(scratch.workspace);
        await panel.press("Open");
        await panel.shows("Attach from");
        const sent = requests().length;
        await panel.send("Too early");
        await panel.shows("First say whether");
        assert.equal(requests().length, sent);
        await look("continue");
        await panel.press(answer);
        await panel.turn(`Fix that\n${run("true")}`);
        assert.match(lastRequest(), /What is this.*A cart\..*Fix that/);
        assert.equal(/<page-data-\w+ holds.*Teapot.*<\/page-data-/.test(lastRequest()), hasPage);
        await panel.press("History");
        await panel.page.getByRole("button", { name: /^What is this.*Ask/ }).click();
      }
    });
  });
}

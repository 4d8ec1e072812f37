// Several windows and chats at once, on real agents: where a prompt goes, and that nothing is lost or ended unseen.
import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../rig/acp.mjs";
import { seq } from "../rig/codex.mjs";
import { GREETER } from "../rig/editor.mjs";
import { besideShop, Panel, SEES_IMAGES } from "../rig/panel.mjs";
import { until } from "../rig/scratch.mjs";

const waitsFor = (file) => `until [ -e ${file} ]; do sleep 0.1; done`;
const SERVER = "while true; do date +%s%N > beat; sleep 0.1; done\n";
const bash = (command) => call("bash", { command, description: "x" });
const SCRIPTS = {
  Codex: {
    settings: { config: (text) => text + GREETER },
    say: (text) => seq([{ say: text }]),
    run: (command) => seq([{ sh: command }], [{ say: "Ran." }]),
    serve: seq([{ sh: "sh serve.sh", yield: 300 }], [{ say: "Serving." }]),
    runThenFail: (command) =>
      seq(
        [{ sh: command }],
        [{ failed: { code: "invalid_prompt", message: "scripted failure" }, times: 1 }, { say: "Mended." }],
      ),
    steered: "Not sent",
    process: /dexly acp/,
  },
  OpenCode: {
    settings: { models: { m1: SEES_IMAGES } },
    say: (text) => `SAY ${text}`,
    run: (command) => `${bash(command)}\nSAY Ran.`,
    serve: `${bash("nohup sh serve.sh > /dev/null 2>&1 &")}\nSAY Serving.`,
    runThenFail: (command) => `${bash(command)}\nFAIL 400`,
    // It cannot be steered.
    steered: "Queued",
    process: /opencode acp/,
  },
};

const imagesIn = (request) => JSON.stringify(request).match(/data:image\/[^"]+/g) ?? [];

for (const [agent, { settings, say, run, ...script }] of Object.entries(SCRIPTS)) {
  test(`chats on ${agent}`, async (t) => {
    const { scratch, requests, site, ...started } = await besideShop(t, agent, settings);
    let { panel } = started;
    const shop = (name) => join(scratch.workspace, name);
    const lastRequest = () => JSON.stringify(requests().at(-1));
    const timesGot = (words) => lastRequest().split(words).length - 1;
    const queue = () => panel.page.getByRole("list", { name: "Queued messages" }).innerText();
    async function restart() {
      await panel.browser.close();
      await scratch.assertNoProcesses(5000);
      panel = await Panel.start(scratch, site.local);
    }
    await panel.workIn(scratch.workspace);

    await t.test("each window has its chat, its folder and its draft", async () => {
      await panel.message.fill(`For the shop\n${run("touch shop-was-here")}`);
      const other = await panel.openWindow(`${site.foreign}/`);
      await other.workIn(scratch.folder("blog"));
      assert.equal(await other.message.inputValue(), "");
      await other.turn(`For the blog\n${run("touch blog-was-here")}`);
      await panel.message.press("Enter");
      await panel.page.getByText("Ran.", { exact: true }).waitFor();
      await panel.turnEnds();
      assert.ok(scratch.has(shop("shop-was-here")));
      assert.ok(scratch.has("blog/blog-was-here"));
      assert.equal(timesGot("For the blog"), 0);
      assert.equal(await other.page.locator(".user").count(), 1);
      await other.close();
      await other.tab.close();
    });

    await t.test("a server runs on past another chat and the idle stop, is listed, and can be stopped", async () => {
      const beats = async () => {
        const before = scratch.read(shop("beat"));
        await sleep(700);
        return scratch.read(shop("beat")) !== before;
      };
      await panel.inBackground(() => {
        const wait = setTimeout;
        globalThis.setTimeout = (work, ms) => wait(work, ms === 5 * 60_000 ? 300 : ms);
      });
      scratch.write(shop("serve.sh"), SERVER);
      await panel.turn(script.serve);
      await panel.button("Stop sh serve.sh").waitFor();
      await panel.close();
      await sleep(1000);
      assert.ok(await beats());
      await panel.clickIcon();
      await panel.newChat();
      await panel.press("History");
      await panel.page.getByRole("button", { name: /Command running$/ }).waitFor();
      await panel.look("running");
      await panel.press("History");
      assert.ok(await beats());
      await panel.press("Stop sh serve.sh");
      await until(async () => !(await beats()), "the server to stop");
      // The control: with nothing to run, the same idle time ends every agent.
      await panel.close();
      await until(() => scratch.running(script.process).length === 0, "the idle stop");
      await panel.clickIcon();
    });

    await t.test("a turn that fails while another chat is shown is kept, with the way on", async () => {
      await panel.newChat();
      await panel.send(`Fails later\n${script.runThenFail(waitsFor("fail"))}`);
      await panel.page.locator(".tool").waitFor();
      await panel.newChat();
      await panel.press("History");
      scratch.write(shop("fail"), "");
      await panel.page.getByRole("button", { name: /^Fails later.*Failed$/ }).waitFor();
      await until(async () => (await panel.stored()).some((file) => file.failure), "it to be stored");
      await restart();
      await panel.openChat("Fails later");
      await panel.page
        .locator(".problem", { hasText: "scripted failure" })
        .getByRole("button", { name: "Send again" })
        .waitFor();
      assert.equal(await panel.turn(say("On.")), "On.");
      await panel.page.locator(".notice", { hasText: "scripted failure" }).waitFor();
    });

    await t.test("a steering message that is stopped is given back, and can be edited", async () => {
      await panel.send(run(waitsFor("never")));
      await panel.page.locator(".tool.in_progress").waitFor();
      await panel.send("Rather plums", "Control+Enter");
      await panel.shows("Queued");
      await panel.button("Stop").dblclick();
      await panel.turnEnds();
      assert.match(await queue(), new RegExp(`^${script.steered}\\s+Rather plums`));
      assert.equal(await panel.page.locator(".user", { hasText: "plums" }).count(), 0);
      await panel.look("not-sent");
      await panel.press("Edit");
      await panel.hasDraft("Rather plums");
      await panel.message.fill(`Rather pears\n${say("Pears.")}`);
      await panel.button("Send").dblclick();
      await panel.page.getByText("Pears.", { exact: true }).waitFor();
      await panel.turnEnds();
      assert.equal(timesGot("plums"), 0);
      assert.equal(timesGot("Rather pears"), 1);
    });

    await t.test("a prompt that fails is shown as sent just if the model will have it", async () => {
      await panel.turn(`Quinces\n${agent === "Codex" ? "@fail 400" : "FAIL 400"}`);
      await panel.turn(say("On."));
      assert.equal(await panel.page.locator(".user", { hasText: "Quinces" }).count(), timesGot("Quinces"));
    });

    await t.test("a host that is killed is named, and one click goes on", async () => {
      await panel.send(`Medlars\n${run(waitsFor("again"))}`);
      await panel.page.locator(".tool.in_progress").waitFor();
      for (const { pid } of scratch.running(/dexly\S* chrome-extension:/)) process.kill(pid, "SIGKILL");
      await panel.page.locator(".problem", { hasText: /companion/ }).waitFor();
      scratch.write(shop("again"), "");
      await panel.press("Send again");
      await panel.page.locator(".user", { hasText: "Medlars" }).nth(1).waitFor();
      assert.equal(await panel.turnEnds(), "Ran.");
      assert.equal(timesGot("Rather pears"), 1);
    });

    await t.test("a folder that was moved is named, and the chat goes on in its new place", async () => {
      await panel.openChat("For the blog");
      renameSync(scratch.path("blog"), scratch.path("journal"));
      await panel.send(run("touch after-the-move"));
      await panel.page.locator(".problem", { hasText: `${scratch.path("blog")} is no longer there` }).waitFor();
      await panel.look("folder-gone");
      await panel.press("Choose another folder");
      await panel.page.getByLabel("Folder path").fill(scratch.path("journal"));
      await panel.press("Open");
      await until(() => scratch.has("journal/after-the-move"), "the command", 60_000);
      await panel.turnEnds();
      assert.equal(timesGot("For the blog"), 1);
      assert.equal(scratch.has("blog"), false);
    });

    await t.test("a large image is scaled, and one that is refused does not fail the next turn", async () => {
      await panel.newChat();
      await panel.pasteImage("wide.png", 6000, 300);
      await panel.turn(`A banner\n${say("Wide.")}`);
      const png = Buffer.from(imagesIn(requests().at(-1))[0].split(",")[1], "base64");
      assert.deepEqual([png.readUInt32BE(16), png.readUInt32BE(20)], [2000, 100]);
      await panel.pasteImage("bad.png", 10, 10);
      await panel.turn("NO_IMAGES");
      await panel.page.locator(".problem", { hasText: "Invalid image" }).waitFor();
      await panel.turn("In words, then");
      assert.equal(await panel.page.locator(".problem").count(), 0);
      assert.equal(timesGot("In words, then"), 1);
      assert.deepEqual(imagesIn(requests().at(-1)), []);
      assert.equal(timesGot("A banner"), 1);
    });

    await t.test("a chat with over 64 MiB of images opens, with no agent", async () => {
      await panel.newChat();
      for (const batch of ["Many images", "More images"]) {
        for (let count = 0; count < 9; count++) await panel.pasteImage(`${batch} ${count}.png`, 920, 920, true);
        await panel.turn(`${batch}\n${say(`${batch} seen.`)}`);
      }
      assert.equal(imagesIn(requests().at(-1)).length, 18);
      await sleep(1000);
      await restart();
      const { usage } = await panel.page.evaluate(() => navigator.storage.estimate());
      assert.ok(usage > 64 * 2 ** 20, `${usage} bytes`);
      await panel.page.getByText("More images seen.", { exact: true }).waitFor();
      await panel.press("Many images 0.png");
      await until(() => panel.page.locator("dialog img").evaluate((image) => image.naturalWidth === 920), "the image");
      await panel.press("Close");
      assert.deepEqual(scratch.running(script.process), []);
    });

    if (agent !== "Codex") return;

    await t.test("a half-filled form outlasts another chat, and closing the panel", async () => {
      await panel.newChat();
      await panel.send("A form\n@call mcp__greeter.form {}");
      await panel.question.getByLabel("green").check();
      await panel.question.getByLabel("shade").fill("2");
      await panel.newChat();
      await panel.press("History: a chat is waiting for you");
      await panel.page.getByRole("button", { name: /^A form/ }).click();
      await panel.asked();
      await panel.close();
      await panel.clickIcon();
      await panel.press("Answer");
      assert.match(await panel.turnEnds(), /colour\W+green\W+shade\W+2/);
    });

    await t.test("what is typed right behind New chat is the new chat's alone", async () => {
      await panel.message.fill("left behind");
      await panel.page.evaluate(async () => {
        const field = document.querySelector("#message");
        document.querySelector("[aria-label='New chat']").click();
        await Promise.resolve();
        field.value += `Quick\n@seq ${JSON.stringify([Array.from({ length: 200 }, (_, n) => ({ say: `Part **${n}** of it.` }))])}`;
        field.dispatchEvent(new Event("input"));
        field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
      });
      await panel.page.getByText("Part 199 of it.", { exact: true }).waitFor();
      await panel.turnEnds();
      assert.equal(timesGot("left behind"), 0);
      assert.equal(timesGot("A form"), 0);
      await panel.hasDraft("");
    });

    await t.test("a search opens a long chat at its hit, and earlier messages leave the place", async () => {
      const hit = panel.page.getByText("Part 90 of it.", { exact: true });
      const top = async () => Math.round((await hit.boundingBox()).y);
      await panel.newChat();
      await panel.press("History");
      await panel.page.getByLabel("Find a chat").fill("part 90 of");
      await panel.page.getByRole("button", { name: /^Quick/ }).click();
      await hit.waitFor();
      assert.ok((await top()) < 200);
      await panel.button("Show earlier messages").scrollIntoViewIfNeeded();
      const before = await top();
      await panel.press("Show earlier messages");
      await panel.page.getByText("Part 40 of it.", { exact: true }).waitFor();
      assert.ok(Math.abs((await top()) - before) <= 2);
    });

    await t.test("a double click on a chip's cross removes one, which can be undone", async () => {
      for (const name of ["a.png", "b.png"]) await panel.pasteImage(name, 5, 5);
      await panel.hasChips(["a.png", "b.png"]);
      await panel.button("Remove a.png").dblclick({ delay: 80 });
      await panel.shows("Removed: a.png");
      await panel.hasChips(["b.png"]);
      await panel.press("Undo");
      await panel.hasChips(["b.png", "a.png"]);
    });

    await t.test("the history finds a chat by its text, renames it, and undoes its deletion", async () => {
      const rows = () => panel.page.locator(".rows[aria-busy=false] > li");
      await panel.press("History");
      await panel.page.getByLabel("Find a chat").fill("RATHER PEARS");
      await rows().filter({ hasText: "Rather pears" }).waitFor();
      assert.equal(await rows().count(), 1);
      await panel.press("Rename Fails later");
      await panel.page.getByLabel("Chat name").fill("Orchard");
      await panel.press("Save");
      await panel.button("Delete Orchard").dblclick({ delay: 80 });
      await panel.look("history-found");
      assert.equal(await rows().count(), 1);
      await panel.press("Delete");
      await panel.shows("No chat has that.");
      await panel.press("Undo");
      await rows()
        .getByRole("button", { name: /^Orchard/ })
        .click();
      await panel.page.getByText("Pears.", { exact: true }).waitFor();
    });
  });
}

// Leaving the panel and coming back: closed panels, restarts, crashes and services that are down.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../rig/acp.mjs";
import { seq, withModelDown } from "../rig/codex.mjs";
import { besideShop, Panel } from "../rig/panel.mjs";
import { conformance } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";

const WAITS = "until [ -e go ]; do sleep 0.1; done";
const bash = (command) => call("bash", { command, description: "x" });
const SCRIPTS = {
  Codex: {
    say: (text) => seq([{ say: text }]),
    waitsThenAsks: seq([{ sh: WAITS }], [{ esc: "touch made.txt" }], [{ say: "Made." }]),
    slow: "@slow 600 100",
    fails: "@fail 400",
    allow: "Allow",
    process: /dexly acp/,
  },
  OpenCode: {
    settings: { permission: { bash: { "*": "allow", "touch *": "ask" } } },
    say: (text) => `SAY ${text}`,
    waitsThenAsks: `${bash(WAITS)}\n${bash("touch made.txt")}\nSAY Made.`,
    slow: "SLOW",
    fails: "FAIL 400",
    allow: "Allow once",
    process: /opencode acp/,
  },
};

for (const [agent, { settings, say, ...script }] of Object.entries(SCRIPTS)) {
  test(`${agent} works on while the panel is closed, and a chat outlasts a crash and the browser`, async (t) => {
    const { scratch, requests, site, ...started } = await besideShop(t, agent, settings);
    let { panel } = started;
    const badge = () => panel.inBackground(() => chrome.action.getBadgeText({}));
    const knows = (...texts) => texts.map((text) => JSON.stringify(requests().at(-1)).split(text).length - 1);
    await scratch.dexly(["record", scratch.path("recordings")]);
    assert.equal(await panel.turn(`About apples\n${say("Apples are red.")}`), "Apples are red.");
    await panel.workIn(scratch.workspace);

    await panel.send(`Make it\n${script.waitsThenAsks}`);
    await panel.page.locator(".tool").waitFor();
    await panel.message.fill("half a thought");
    await panel.attach("This page");
    await panel.hasChips(["Your cart"]);
    await panel.close();
    assert.equal(await badge(), "");
    scratch.write(join(scratch.workspace, "go"), "");
    await until(async () => (await badge()) === "!", "the badge");
    await panel.clickIcon();
    await panel.hasChips(["Your cart"]);
    await until(async () => (await panel.message.inputValue()) === "half a thought", "the draft");
    await panel.press("Remove Your cart");

    await panel.press("New chat");
    await panel.press("History: a chat is waiting for you");
    await panel.look(`history`);
    await panel.page.getByRole("button", { name: /^Make it.*Waiting for you/ }).click();
    await panel.press(script.allow);
    assert.deepEqual(
      [await panel.turnEnds(), scratch.has(join(scratch.workspace, "made.txt")), await badge()],
      ["Made.", true, ""],
    );

    await panel.send(script.slow);
    await panel.shows("word2");
    await panel.send(`Queued one\n${say("One.")}`);
    await panel.send(`Queued two\n${say("Two.")}`);
    await panel.button("Remove from the queue").nth(1).waitFor();
    await panel.look("queue");
    await panel.button("Remove from the queue").nth(1).click();
    await panel.press("Stop");
    await panel.turnEnds();
    await panel.shows("Stopped");
    assert.equal(await panel.turn(say("Another.")), "Another.");

    const [{ pid }] = await until(
      () => scratch.running(script.process).length === 1 && scratch.running(script.process),
      "one agent",
    );
    process.kill(pid, "SIGKILL");
    await panel.button("Reconnect").waitFor();
    await panel.look("crash");
    await panel.press("Reconnect");
    assert.equal(await panel.turn(say("Back.")), "Back.");
    assert.deepEqual(knows("Make it\\n", "Queued one"), [1, 0]);
    await panel.press("Send now");
    await panel.page.getByText("One.", { exact: true }).waitFor();
    await panel.turnEnds();
    assert.deepEqual(knows("Queued one", "Queued two"), [1, 0]);

    await panel.message.fill("for tomorrow");
    await panel.press("Ask");
    await panel.shows("Ask about this page");
    await panel.isReady();
    await until(async () => (await panel.storedSettings()).lastSetup.mode === "ask", "the mode to be stored");
    await panel.browser.close();
    await scratch.assertNoProcesses(5000);
    const recordings = readdirSync(scratch.path("recordings")).map((name) => scratch.path(`recordings/${name}`));
    const conversations = recordings.filter((file) => scratch.read(file).includes("session/prompt"));
    assert.ok(conversations.length >= 2);
    for (const command of ["check", "replay"]) await scratch.succeed(conformance, [command, ...conversations]);

    panel = await Panel.start(scratch, site.local);
    await until(async () => (await panel.message.inputValue()) === "for tomorrow", "the draft");
    await panel.press("Code");
    await panel.shows("Work on workspace");
    await panel.press("History");
    await panel.page.getByLabel("Find a chat").fill("apples");
    await panel.page.getByRole("button", { name: /^About apples/ }).click();
    await panel.page.getByText("Apples are red.", { exact: true }).waitFor();
    assert.equal(await panel.turn(say("Still red.")), "Still red.");
    assert.deepEqual([knows("About apples", "Make it\\n"), await panel.page.locator(".agent").count()], [[1, 0], 2]);

    await panel.turn(script.fails);
    await panel.page.locator(".problem", { hasText: "scripted failure" }).waitFor();
    await panel.press("History");
    await panel.press("Delete About apples");
    await panel.press("Delete");
    await panel.shows("Deleted: About apples");
    assert.deepEqual(await panel.page.locator(".rows .clipped").allInnerTexts(), ["for tomorrow", "Make it"]);
  });
}

test("a message steers Codex's turn or waits for its end, and a service that is down is said so", async (t) => {
  const { panel, requests, scratch, site } = await besideShop(t, "Codex");
  await panel.workIn(scratch.workspace);
  await panel.send(seq([{ sh: WAITS }], [{ sh: "touch unwanted.txt" }]));
  await panel.page.locator(".tool").waitFor();
  await panel.send(`Afterwards\n${seq([{ say: "Queued." }])}`);
  await panel.send(`Rather this\n${seq([{ say: "Steered." }])}`, "Control+Enter");
  await panel.shows("Queued for the next step");
  scratch.write(join(scratch.workspace, "go"), "");
  await panel.shows("Sent during the turn");
  await panel.page.getByText("Queued.", { exact: true }).waitFor();
  await panel.turnEnds();
  assert.deepEqual(await panel.page.locator(".agent > .markdown").allInnerTexts(), ["Steered.", "Queued."]);
  assert.deepEqual([scratch.has(join(scratch.workspace, "unwanted.txt")), requests().length], [false, 3]);

  scratch.write(".codex/config.toml", withModelDown(scratch.read(".codex/config.toml")));
  await panel.press("New chat");
  await panel.shows("Work on");
  await panel.send("hello");
  await panel.page.locator(".notice", { hasText: "Reconnecting" }).first().waitFor();
  await panel.look("down");
  await panel.press("Stop");
  await panel.shows("Stopped");

  await panel.send("again");
  await panel.page.locator(".user ~ .user + .notice").waitFor();
  // The chat is stored twice a second.
  await sleep(1000);
  await panel.browser.close();
  await (await Panel.start(scratch, site.local)).shows("This turn was cut off");
});

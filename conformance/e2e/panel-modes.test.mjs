// In the panel, a chat's access widens only by the user's act. On real OpenCode, Qwen and Codex, and a faulty agent.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../rig/acp.mjs";
import { install } from "../rig/browser.mjs";
import { seq } from "../rig/codex.mjs";
import { besideShop, Panel } from "../rig/panel.mjs";
import { root } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { startSite } from "../rig/site.mjs";

const loopInto = (file) => `while true; do echo more >> ${file}; sleep 0.1; done`;

async function grows(scratch, file) {
  const before = scratch.read(file);
  await sleep(700);
  return scratch.read(file) !== before;
}

const restarts = (panel) => panel.page.locator(".notice", { hasText: "the agent is restarted" }).count();

/** The mode's select is away until the next agent has opened the session. */
async function chooseAndRestart(panel, name, label) {
  const earlier = await restarts(panel);
  await panel.page.getByLabel(name, { exact: true }).selectOption({ label });
  await until(async () => (await restarts(panel)) === earlier + 1, "the notice of a restart");
}

async function killAgent(scratch, pattern) {
  const [{ pid }] = await until(() => scratch.running(pattern).length === 1 && scratch.running(pattern), "one agent");
  process.kill(pid, "SIGKILL");
}

test("OpenCode stays in the mode that was chosen for a chat", async (t) => {
  const reviewer = { mode: "primary", description: "Reviews", permission: { edit: "deny" } };
  const { scratch, requests, site, ...started } = await besideShop(t, "OpenCode", {
    agent: { reviewer, auditor: reviewer },
  });
  let { panel } = started;
  const file = (name) => join(scratch.workspace, name);
  const write = (name) => call("write", { filePath: file(name), content: "x" });
  async function writes(name) {
    await panel.turn(`Write ${name}\n${write(name)}`);
    assert.equal(requests().at(-1).messages.at(-1).role, "tool");
    return scratch.has(file(name));
  }
  await panel.workIn(scratch.workspace);

  await t.test("chosen before the first prompt, across a restart of the browser", async () => {
    await panel.choose("Session Mode", "reviewer");
    await panel.browser.close();
    panel = await Panel.start(scratch, site.local);
    assert.equal(await writes("first"), false);
  });

  await t.test("control: a new chat does not get it, and writes", async () => {
    await panel.press("New chat");
    await panel.shows("Work on");
    assert.equal(await writes("second"), true);
  });

  await t.test("chosen with no turn after it, across a switch of chats", async () => {
    await panel.choose("Session Mode", "reviewer");
    await panel.press("New chat");
    await panel.shows("Work on");
    await panel.openChat("Write second");
    assert.equal(await writes("switched"), false);
  });

  await t.test("a prompt right behind the choice does not overtake it", async () => {
    await panel.choose("Session Mode", "build");
    await panel.message.fill(write("overtaken"));
    await panel.page.evaluate(() => {
      const select = document.querySelector("select[aria-label='Session Mode']");
      select.value = "reviewer";
      select.dispatchEvent(new Event("change"));
      document.querySelector("#message").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    });
    await panel.page.locator(".user").nth(2).waitFor();
    await panel.turnEnds();
    assert.equal(scratch.has(file("overtaken")), false);
  });

  await t.test("a narrower choice stops the turn at once, and a wider one does not", async () => {
    await panel.choose("Session Mode", "build");
    await panel.send(`${call("bash", { command: loopInto("loop"), description: "Loop" })}\nSLOW 15`);
    await until(() => scratch.has(file("loop")), "the loop");
    assert.equal(await grows(scratch, file("loop")), true);
    await chooseAndRestart(panel, "Session Mode", "plan");
    await panel.shows('You chose "plan", so the turn is stopped');
    await panel.isReady();
    assert.equal(await grows(scratch, file("loop")), false);

    await panel.send("SLOW 15");
    await panel.shows("word1");
    await panel.choose("Session Mode", "build");
    assert.match(await panel.turnEnds(), /word14$/);
  });

  await t.test("a mode that cannot be set again holds the prompt until the user decides", async () => {
    await panel.choose("Session Mode", "auditor");
    const config = JSON.parse(scratch.read(".config/opencode/opencode.json"));
    scratch.write(".config/opencode/opencode.json", { ...config, agent: { reviewer } });
    await killAgent(scratch, /opencode acp/);
    await panel.button("Reconnect").waitFor();
    const sent = requests().length;
    await panel.send(write("held"));
    await panel.shows('Nothing is sent, since "auditor", which you chose for this chat, cannot be set');
    await panel.look("mode-lost");
    assert.equal(requests().length, sent);
    await panel.press("Go on in the agent's mode");
    await until(() => requests().length > sent, "the held prompt to go");
  });
});

const BACKGROUND = {
  OpenCode: {
    settings: { models: { m1: {}, m2: {} } },
    select: "Session Mode",
    wide: "build",
    narrow: "plan",
    process: /opencode acp/,
    start: (file) => call("bash", { command: `nohup sh -c '${loopInto(file)}' >/dev/null 2>&1 &`, description: "x" }),
    read: (filePath) => call("read", { filePath }),
    remindsOfPlan: /Plan mode/i,
  },
  Qwen: {
    select: "Mode",
    wide: "YOLO",
    narrow: "Plan",
    process: /qwen.*--acp/,
    start: (file) => call("run_shell_command", { command: loopInto(file), is_background: true }),
    read: (file_path) => call("read_file", { file_path }),
    remindsOfPlan: /Plan mode is active/,
  },
};

for (const [agent, { settings, select, wide, narrow, ...script }] of Object.entries(BACKGROUND)) {
  test(`a narrower mode ends what ${agent} has left running`, async (t) => {
    const { panel, requests, scratch } = await besideShop(t, agent, settings);
    const file = (name) => join(scratch.workspace, name);
    const pids = () => scratch.running(script.process).map(({ pid }) => pid);
    // Qwen also asks its model for memories and suggestions.
    const requestWith = (text) => requests().find(({ messages }) => JSON.stringify(messages.at(-1)).includes(text));
    async function leavePlanMode() {
      await panel.choose(select, wide);
      // The scripted model takes the prompt that announces this for context, and would not follow its script.
      await panel.turn("Go on");
    }
    await panel.workIn(scratch.workspace);
    await panel.choose(select, wide);

    await t.test("control: an agent that has only read is not restarted", async () => {
      await panel.turn(`Quince\n${script.read(file("cart.js"))}`);
      assert.ok(requestWith('"role":"tool"'));
      const before = pids();
      assert.notDeepEqual(before, []);
      await panel.choose(select, narrow);
      await leavePlanMode();
      assert.deepEqual(pids(), before);
      assert.equal(await restarts(panel), 0);
    });

    await t.test("between turns", async () => {
      await panel.turn(`Medlar\n${script.start(file("between"))}`);
      await until(() => scratch.has(file("between")), "the loop");
      assert.equal(await grows(scratch, file("between")), true);
      if (settings) await panel.choose("Model", "mock/m2");
      const model = await panel.page.getByLabel("Model", { exact: true }).inputValue();
      await chooseAndRestart(panel, select, narrow);
      await panel.isReady();
      assert.equal(await grows(scratch, file("between")), false);
      assert.equal(await panel.page.getByLabel("Model", { exact: true }).inputValue(), model);
    });

    await t.test("during a turn, with the conversation and the queue kept", async () => {
      await leavePlanMode();
      await panel.send(`Damson\n${script.start(file("during"))}\nSLOW 10`);
      await panel.shows("word0");
      await panel.send("Queued before");
      await chooseAndRestart(panel, select, narrow);
      await panel.send("Sent meanwhile");
      const request = await until(() => requestWith("Sent meanwhile"), "the next prompt", 60_000);
      assert.equal(scratch.has(file("during")), true);
      assert.equal(await grows(scratch, file("during")), false);
      const conversation = JSON.stringify(request.messages);
      assert.match(conversation, /Quince.*Medlar.*Damson.*Sent meanwhile/);
      assert.match(JSON.stringify(request.messages.at(-1)), script.remindsOfPlan);
      assert.doesNotMatch(conversation, /Queued before/);
      await panel.turnEnds();
      await panel.press("Send now");
      await until(() => requestWith("Queued before"), "the queued message");
    });
  });
}

test("Codex stays in the mode that was chosen for a chat", async (t) => {
  // Codex warns of this at every start.
  const config = (text) => text.replace("[features]", "[features]\nno_such_feature = true");
  const { panel, scratch } = await besideShop(t, "Codex", { config });
  const file = (name) => resolve(scratch.workspace, name);
  const valueOf = (name) => panel.page.getByLabel(name, { exact: true }).inputValue();
  const notices = (text) => panel.page.locator(".notice", { hasText: text }).count();
  async function touches(name) {
    await panel.turn(`Touch ${name}\n@shell touch ${name}`);
    return scratch.has(file(name));
  }
  async function leaveAndReturn() {
    await panel.press("New chat");
    await panel.shows("Work on");
    await panel.openChat("Touch first");
    await panel.isReady();
  }
  async function restartAgent() {
    await killAgent(scratch, /dexly acp/);
    await panel.press("Reconnect");
    await panel.isReady();
  }
  await panel.workIn(scratch.workspace);

  await t.test("control: in its default mode it writes unasked", async () => {
    assert.equal(await touches("first"), true);
  });

  await t.test("Read only and plan mode hold across a switch of chats", async () => {
    await panel.choose("Permissions", "Read only");
    await panel.choose("Plan mode", "Plan");
    await leaveAndReturn();
    assert.equal(await valueOf("Plan mode"), "plan");
    assert.equal(await touches("made"), false);
  });

  await t.test("plan mode ends when the user approves the plan", async () => {
    await panel.turn(seq([{ say: "<proposed_plan>\n1. Paint it\n</proposed_plan>" }]), "Yes, carry it out");
    await panel.turn("@reply 1");
    assert.equal(await valueOf("Plan mode"), "default");
  });

  await t.test("Full access outlasts a look at another chat", async () => {
    await panel.choose("Permissions", "Full access");
    await leaveAndReturn();
    assert.equal(await touches(scratch.path("outside")), true);
  });

  await t.test("Full access has to be chosen again once its agent has ended, which is said once", async () => {
    await restartAgent();
    assert.equal(await valueOf("Permissions"), "ask");
    await panel.shows("chosen again");
    await panel.turn("@reply 1");
    assert.equal(await notices("chosen again"), 1);
  });

  await t.test("each loss of Full access is reported, and a start-up warning only once", async () => {
    await panel.choose("Permissions", "Full access");
    await restartAgent();
    await until(async () => (await notices("chosen again")) === 2, "the second notice");
    assert.equal(await notices("no_such_feature"), 1);
  });

  await t.test("a loop in Full access stops when Read only is chosen, which is said once", async () => {
    await panel.choose("Permissions", "Full access");
    await panel.send(`@shell ${loopInto(scratch.path("loop"))}`);
    await until(() => scratch.has("loop"), "the loop");
    assert.equal(await grows(scratch, "loop"), true);
    await panel.choose("Permissions", "Read only");
    await panel.turnEnds();
    assert.equal(await grows(scratch, "loop"), false);
    assert.equal(await notices(/(were|is) stopped/), 1);
  });

  await t.test("Read only holds in a new session of the same chat", async () => {
    await panel.press("New chat");
    await panel.shows("Work on");
    await panel.isReady();
    await until(() => scratch.running(/dexly acp/).length === 1, "the chat's agent to end");
    rmSync(scratch.path(".codex/sessions"), { recursive: true });
    await panel.openChat("Touch first");
    await panel.message.fill("Typing starts the agent");
    await panel.press("Go on in a new session");
    assert.equal(await touches("anew"), false);
  });
});

test("an agent that disobeys is held to the choice", async (t) => {
  const scratch = new Scratch(t);
  await install(scratch);
  const source = readFileSync(join(root, "conformance/rig/stubborn-agent.mjs"), "utf8");
  await scratch.dexly(["agent", "add", "mine", "--", process.execPath, scratch.write("agent.mjs", source)]);
  const panel = await Panel.start(scratch, (await startSite(scratch)).local);
  await panel.press("Use Code");
  await panel.page.getByLabel("Folder path").fill(scratch.workspace);
  await panel.press("Open");

  await t.test("it is ended if it does not stop a turn that has been narrowed", async () => {
    await panel.page.getByLabel("Mode", { exact: true }).waitFor({ state: "attached" });
    await panel.send("LOOP");
    await until(() => scratch.has("loop"), "the loop");
    await panel.choose("Mode", "plan");
    assert.equal(await grows(scratch, "loop"), true);
    await until(async () => !(await grows(scratch, "loop")), "the loop to end");
    assert.equal(await panel.turn("hello"), "In plan.");
  });

  await t.test("it is set back if it widens its mode by itself", async () => {
    await panel.turn("WIDEN");
    assert.equal(await panel.turn("hello"), "In plan.");
  });

  await t.test("a prompt waits behind a choice that it refuses, and goes after one that it takes", async () => {
    await panel.page.getByLabel("Mode", { exact: true }).selectOption("broken");
    await panel.send("held");
    await panel.page.locator(".problem", { hasText: "Scripted refusal." }).waitFor();
    assert.equal(await panel.page.locator(".user", { hasText: "held" }).count(), 0);
    await panel.choose("Mode", "build");
    await panel.shows("In build.");
  });

  await t.test("if it cannot resume, that is said, and a new session gets the narrower mode", async () => {
    scratch.write("agent.mjs", source.replace("loadSession: true", "loadSession: false"));
    await panel.send("LOOP");
    await until(() => grows(scratch, "loop"), "the loop");
    await chooseAndRestart(panel, "Mode", "plan");
    await panel.shows("This agent cannot take up an earlier conversation.");
    assert.equal(await grows(scratch, "loop"), false);
    await panel.press("Go on in a new session");
    assert.equal(await panel.turn("hello"), "In plan.");
  });
});

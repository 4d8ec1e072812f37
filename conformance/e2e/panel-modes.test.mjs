// In the panel, a chat's access widens only by the user's act. On real OpenCode and Codex.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../rig/acp.mjs";
import { seq } from "../rig/codex.mjs";
import { besideShop, Panel } from "../rig/panel.mjs";
import { until } from "../rig/scratch.mjs";

const loopInto = (file) => `while true; do echo more >> ${file}; sleep 0.1; done`;

async function grows(scratch, file) {
  const before = scratch.read(file);
  await sleep(700);
  return scratch.read(file) !== before;
}

async function killAgent(scratch, pattern) {
  const [{ pid }] = await until(() => scratch.running(pattern).length === 1 && scratch.running(pattern), "one agent");
  process.kill(pid, "SIGKILL");
}

test("OpenCode stays in the mode that was chosen for a chat", async (t) => {
  const reviewer = { mode: "primary", description: "Reviews", permission: { edit: "deny" } };
  const { scratch, requests, site, ...started } = await besideShop(t, "OpenCode", { agent: { reviewer } });
  let { panel } = started;
  const file = (name) => join(scratch.workspace, name);
  const write = (name) => call("write", { filePath: file(name), content: "x" });
  async function writes(name) {
    await panel.turn(`Write ${name}\n${write(name)}`);
    return scratch.has(file(name));
  }
  await panel.workIn(scratch.workspace);

  await t.test("chosen before the first prompt, across a restart of the browser", async () => {
    await panel.choose("Session Mode", "plan");
    await panel.browser.close();
    panel = await Panel.start(scratch, site.local);
    assert.equal(await writes("first"), false);
  });

  await t.test("control: a new chat does not get it, and writes", async () => {
    await panel.press("New chat");
    await panel.shows("Work on");
    assert.equal(await writes("second"), true);
  });

  await t.test("a prompt right behind the choice does not overtake it", async () => {
    await panel.message.fill(write("overtaken"));
    await panel.page.evaluate(() => {
      const select = document.querySelector("select[aria-label='Session Mode']");
      select.value = "plan";
      select.dispatchEvent(new Event("change"));
      document.querySelector("#message").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    });
    await panel.page.locator(".user").nth(1).waitFor();
    await panel.turnEnds();
    assert.equal(scratch.has(file("overtaken")), false);
  });

  await t.test("a narrower choice stops the turn at once, and a wider one does not", async () => {
    await panel.choose("Session Mode", "build");
    await panel.send(call("bash", { command: loopInto("loop"), description: "Loop" }));
    await until(() => scratch.has(file("loop")), "the loop");
    assert.equal(await grows(scratch, file("loop")), true);
    await panel.choose("Session Mode", "plan");
    await panel.shows('You chose "plan", so the turn is stopped');
    await panel.turnEnds();
    assert.equal(await grows(scratch, file("loop")), false);

    await panel.send("SLOW 15");
    await panel.shows("word1");
    await panel.choose("Session Mode", "build");
    assert.match(await panel.turnEnds(), /word14$/);
  });

  await t.test("chosen with no turn after it, across a switch of chats", async () => {
    await panel.choose("Session Mode", "reviewer");
    await panel.press("New chat");
    await panel.shows("Work on");
    await panel.openChat("Write second");
    assert.equal(await writes("switched"), false);
  });

  await t.test("a mode that cannot be set again holds the prompt until the user decides", async () => {
    const { agent: _agent, ...config } = JSON.parse(scratch.read(".config/opencode/opencode.json"));
    scratch.write(".config/opencode/opencode.json", config);
    await killAgent(scratch, /opencode acp/);
    await panel.button("Reconnect").waitFor();
    const sent = requests().length;
    await panel.send(write("held"));
    await panel.shows('Nothing is sent, since "reviewer", which you chose for this chat, cannot be set');
    await panel.look("mode-lost");
    assert.equal(requests().length, sent);
    await panel.press("Go on in the agent's mode");
    await until(() => scratch.has(file("held")), "the held prompt to write");
  });
});

test("Codex stays in the mode that was chosen for a chat", async (t) => {
  const { panel, scratch } = await besideShop(t, "Codex");
  const file = (name) => join(scratch.workspace, name);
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

  await t.test("Full access has to be chosen again, which is said once", async () => {
    await panel.choose("Permissions", "Full access");
    await leaveAndReturn();
    assert.equal(await valueOf("Permissions"), "ask");
    await panel.shows("chosen again");
    await panel.turn("@reply 1");
    assert.equal(await notices("chosen again"), 1);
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
    await panel.press("Go on in a new session");
    assert.equal(await touches("anew"), false);
  });
});

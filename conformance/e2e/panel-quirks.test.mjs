// What the panel makes of each agent's own ways, with no browser and no agent.
import assert from "node:assert/strict";
import { test } from "node:test";
import { describeError } from "../../release/extension/client/port.js";
import { cursorPlan, cursorQuestions } from "../../release/extension/src/quirks/cursor-questions.ts";
import { reactionTo } from "../../release/extension/src/quirks/gemini-modes.ts";
import { withEditsShown } from "../../release/extension/src/quirks/opencode-edits.ts";
import { pageBlock } from "../../release/extension/src/quirks/page-blocks.ts";
import { waitsForModel } from "../../release/extension/src/quirks/silent-retries.ts";
import { World } from "../rig/panel-world.mjs";

for (const [name, message, data, shown] of [
  ["in details", "Internal error", { details: "No such session." }, "No such session."],
  ["as a string", "Internal error", "No key.", "No key."],
  ["in a nested error", "Request failed.", { error: { message: "Quota" } }, "Request failed: Quota"],
  ["that the message has", "Internal error: Quota", { details: "Quota" }, "Quota"],
  ["with no words", "Invalid params", { cwd: ["missing"] }, 'Invalid params: {"cwd":["missing"]}'],
  ["that is only for programs", "The model is down.", { errorName: "APIError" }, "The model is down."],
  ["that is missing", "Internal error", null, "Internal error"],
  ["that is too long", "Internal error", "x".repeat(5000), `${"x".repeat(2000)}…`],
]) {
  test(`an error's cause ${name}`, () => assert.equal(describeError({ message, data }), shown));
}

for (const [name, claimed, known, reaction] of [
  ["a wider mode is shown", "autoEdit", { shown: "default", confirmed: "default" }, "show"],
  ["a narrower mode is set first", "plan", { shown: "default", confirmed: "default" }, "set"],
  ["the way back from a wider mode is set first", "default", { shown: "yolo", confirmed: "default" }, "set"],
  ["two claims do not set a wider mode", "autoEdit", { shown: "yolo", confirmed: "default" }, "none"],
  ["a claim does not overtake a choice", "default", { shown: "yolo", confirmed: "yolo", isBeingSet: true }, "none"],
]) {
  test(`Gemini CLI: ${name}`, () => assert.equal(reactionTo(claimed, known), reaction));
}

test("a mode that is claimed before the first word does not become the chat's", () => {
  const world = new World();
  const window = world.openWindow(1).workIn("/shop", "other");
  window.agent.values.mode = "plan";
  window.agent.reports.push({ type: "optionsChanged", options: window.agent.options });
  world.settle();
  window.send("first");
  world.settle();
  window.agent.values.mode = "build";
  window.agent.reports.push({ type: "modeClaimed", options: window.agent.options });
  window.agent.finish();
  world.settle();
  assert.equal(window.record.modes.mode.value, "plan");
  assert.equal(window.agent.values.mode, "plan");
});

for (const [name, type, fields] of [
  ["typing", "setDraft", { text: "a" }],
  ["an attachment", "attach", { attachment: { id: "a", kind: "selection", label: "a", text: "a" } }],
  ["a touch of the options", "openOptions", {}],
]) {
  test(`a blank chat's agent is started ahead, and gets its session on ${name}`, () => {
    const world = new World();
    const window = world.openWindow(1);
    world.settle();
    assert.equal(world.agentsStarted, 1);
    assert.equal(world.sessions.size, 0);
    window.do(type, fields);
    world.settle();
    assert.equal(world.agentsStarted, 1);
    assert.equal(world.sessions.size, 1);
  });
}

test("a turn whose last step is a tool call says that it has no answer", () => {
  const world = new World();
  const window = world.openWindow(1).workIn("/shop", "other");
  window.send("first");
  world.settle();
  window.agent.say("I will start it.");
  window.agent.startServer();
  window.agent.reports.push({ type: "turnEnded", stopReason: "end_turn" });
  world.settle();
  assert.equal(world.entries(window.record.id).at(-1).title, "The turn ended with no answer.");
});

test("Cursor Agent is told of a question that is declined or cancelled", () => {
  const { replyTo } = cursorQuestions("id", { questions: [] });
  assert.equal(replyTo({ action: "decline" }).outcome.outcome, "skipped");
  assert.equal(replyTo({ action: "cancel" }).outcome.outcome, "cancelled");
});

test("Cursor Agent is told of a plan that is rejected or cancelled", () => {
  const { question, replyTo } = cursorPlan("id", { toolCallId: "p", plan: "Boil" });
  const { optionId } = question.options.find(({ kind }) => kind === "reject_once");
  assert.equal(replyTo({ outcome: { outcome: "selected", optionId } }).outcome.outcome, "rejected");
  assert.equal(replyTo({ outcome: { outcome: "cancelled" } }).outcome.outcome, "cancelled");
});

test("OpenCode's card says that a file was replaced, and keeps the errors found in it", () => {
  const text = "Wrote file successfully.\n\nLSP errors detected";
  const call = {
    kind: "edit",
    status: "completed",
    rawInput: { filePath: "/shop/a.js", content: "new" },
    rawOutput: { metadata: { exists: true } },
    content: [{ type: "content", content: { type: "text", text } }],
  };
  const { title, content } = withEditsShown(call, "/shop");
  assert.equal(title, "Replace all of a.js");
  assert.equal(content.at(-1).content.text, "LSP errors detected");
});

test("for Qwen Code a page names no file and no extension, and its other text stays", () => {
  for (const mention of ["@/home/a.png", "@\\/a.png", "@C:\\a.png", "@ext:mine", "@e\\xt:mine", "@mcp:mine"])
    assert.equal(pageBlock("qwen-code", mention).text, `@\u2060${mention.slice(1)}`);
  for (const text of ["@media print", "ada@example.test", "@scope/package", "3 @ $5"])
    assert.equal(pageBlock("qwen-code", text).text, text);
  assert.equal(pageBlock("gemini-cli", "@/home/a.png").text, "@/home/a.png");
});

test("OpenCode is not taken to be retrying while a command runs or a question waits", () => {
  const view = { setup: { agentId: "opencode" }, phase: "running", questions: [] };
  const user = { type: "user" };
  assert.equal(waitsForModel(view, [user]), true);
  assert.equal(waitsForModel(view, [user, { type: "tool", call: { status: "in_progress" } }]), false);
  assert.equal(waitsForModel({ ...view, questions: [{}] }, [user]), false);
});

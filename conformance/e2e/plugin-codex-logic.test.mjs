// The decisions of Codex Mode, with no process.
import assert from "node:assert/strict";
import { test } from "node:test";
import { outcome, standIns, STILL_RUNNING } from "../../release/plugins/dsh-embedded-codex/cards.mjs";
import { openCardsOf } from "../../release/plugins/dsh-embedded-codex/endings.mjs";
import { Feed } from "../../release/plugins/dsh-embedded-codex/feed.mjs";
import { Journal } from "../../release/plugins/dsh-embedded-codex/journal.mjs";
import { Ledger } from "../../release/plugins/dsh-embedded-codex/ledger.mjs";
import { fillForm } from "../../release/plugins/dsh-embedded-codex/questions.mjs";
import { firstPromptOf, kindOf } from "../../release/plugins/dsh-embedded-codex/slash.mjs";
import { Scratch } from "../rig/scratch.mjs";

const RUNNING = new AbortController().signal;
const said = (text) => ({ id: text, role: "user", content: [{ type: "text", text }], source: { kind: "user" } });
const idsOf = (messages) => messages.map(({ id }) => id);
const turnOf = (messages, kind) => [
  { type: "turn/start" },
  ...messages.map((data) => ({ type: "user/message", data })),
  { type: "turn/end", data: { reason: { kind } } },
];
const attemptOf = (id) => ({
  id: `attempt ${id}`,
  messages: [id],
  reference: { format: 1, sessionId: "session", threadId: "thread" },
  isStored: true,
});
const cardOf = (callId, text) => [
  { type: "tool/call", data: { callId, name: "bash", arguments: '{"command":"make"}' } },
  { type: "tool/result", data: { message: { source: { callId }, content: [{ content: [{ text }] }] } } },
];

test("a message is a prompt, a report or a task", () => {
  for (const [text, kind] of [
    ["/usr/bin is empty", "prompt"],
    ["see /review", "prompt"],
    [" /status ", "report"],
    ["/goal", "report"],
    ["/goal Stop.", "report"],
    ["/goal stop the leak", "task"],
    ["/goal resume", "task"],
    ["/review-branch main", "task"],
  ]) {
    assert.equal(kindOf(said(text)), kind, text);
  }
});

test("a command is a prompt of its own", () => {
  assert.deepEqual(idsOf(firstPromptOf(["a", "b", "/review", "c"].map(said))), ["a", "b"]);
  assert.deepEqual(idsOf(firstPromptOf(["/review", "c"].map(said))), ["/review"]);
});

test("after a stop a prompt is owed, a command is not sent, and one in doubt is neither", (t) => {
  const ledger = new Ledger(new Scratch(t).root);
  const messages = ["had", "owed", "/review", "in doubt"].map(said);
  for (const { id } of messages) ledger.write({ message: id, isTracked: true });
  ledger.confirm(attemptOf("had"), "turn");
  ledger.begin(attemptOf("in doubt"));
  const { owed, toTell } = ledger.sort(messages, turnOf(messages, "aborted"));
  assert.deepEqual(idsOf(owed), ["owed"]);
  assert.deepEqual(idsOf(toTell), ["/review"]);
  assert.deepEqual(ledger.unsettled(messages), [attemptOf("in doubt")]);
});

test("of what 2.1.0 stopped, a prompt is still owed, and nothing is claimed of a command", (t) => {
  const ledger = new Ledger(new Scratch(t).root);
  const messages = ["owed", "/review"].map(said);
  for (const { id } of messages) ledger.write({ message: id });
  const { owed, toTell } = ledger.sort(messages, turnOf(messages, "aborted"));
  assert.deepEqual(idsOf(owed), ["owed"]);
  assert.deepEqual(toTell, []);
});

test("a branch at a stopped goal has its last turn, which no reply names", (t) => {
  const ledger = new Ledger(new Scratch(t).root);
  const attempt = attemptOf("/goal aim");
  ledger.confirm(attempt, "first");
  ledger.confirm(attempt, "last");
  const codex = { ...attempt.reference, turnId: "first" };
  const reply = { id: "reply", source: { kind: "model", replayState: { response: { codex } } } };
  assert.equal(ledger.place([said("/goal aim"), reply]).reference.turnId, "last");
});

test("a journal reads each line once, past a BOM, CRLF and a line that was cut short", (t) => {
  const scratch = new Scratch(t);
  scratch.write("journal", '\uFEFF{"n":1}\r\n\r\n{"n":');
  const journal = new Journal(scratch.path("journal"));
  assert.deepEqual(journal.readNew(), [{ n: 1 }]);
  journal.append({ n: 2 });
  assert.deepEqual(journal.readNew(), [{ n: 2 }]);
});

test("an exit code that no card had shown outlasts a restart", async (t) => {
  const { root } = new Scratch(t);
  const before = new Feed("session", () => {}, root);
  const cards = openCardsOf(cardOf("call", STILL_RUNNING));
  before.hear({ sessionUpdate: "tool_call", toolCallId: "call", status: "in_progress" });
  before.reportEndings(cards);
  before.hear({
    sessionUpdate: "tool_call_update",
    toolCallId: "call",
    status: "completed",
    rawOutput: { exitCode: 0 },
  });

  const after = new Feed("session", () => {}, root);
  after.reportEndings(cards);
  const { call } = await after.next(undefined, RUNNING);
  assert.equal(outcome(call, RUNNING).exitCode, 0);
  assert.deepEqual(openCardsOf([...cardOf("call", STILL_RUNNING), ...cardOf(call.toolCallId, "")]), []);
});

test("a move over a file has the card of an overwrite, with the text that is lost", () => {
  const lost = { path: "/work/c", oldText: "old c\n", newText: "" };
  const files = [{ change: "move", from: "/work/b", path: "/work/c", overwrites: true }];
  const [card] = standIns({ toolCallId: "call", content: [lost], _meta: { dexly: { files } } }, "/work");
  assert.partialDeepStrictEqual(card, { name: "overwrite", input: { diffs: [lost] } });
});

async function fill(requestedSchema, answer) {
  const notes = [];
  const user = {
    tell: (note) => notes.push(note),
    ask: async (questions) => questions.map(({ id }) => ({ id, selected: [], ...answer[id] })),
  };
  return { ...(await fillForm(user, { message: "Tell me", requestedSchema })), notes: notes.join("\n") };
}

test("a form's answers have the types of its fields", async () => {
  const properties = {
    sure: { type: "boolean" },
    sizes: { type: "array", items: { anyOf: [{ const: "s", title: "Small" }] } },
    age: { type: "integer" },
    skipped: { type: "string" },
  };
  const answers = { sure: { selected: ["No"] }, sizes: { selected: ["Small"] }, age: { custom: " 7 " } };
  assert.deepEqual((await fill({ properties }, answers)).content, { sure: false, sizes: ["s"], age: 7 });
});

test("a field that no card can show is named, and declines the form only if it is required", async () => {
  const properties = { name: { type: "string" }, address: { type: "object" } };
  const optional = await fill({ properties }, { name: { custom: "Ada" } });
  assert.deepEqual(optional.content, { name: "Ada" });
  assert.match(optional.notes, /cannot ask for address/);
  const required = await fill({ properties, required: ["address"] }, {});
  assert.equal(required.action, "decline");
  assert.match(required.notes, /cannot ask for address/);
});

test("an answer that never fits declines the form, and says so", async () => {
  const { action, notes } = await fill(
    { properties: { age: { type: "integer", minimum: 1 } } },
    { age: { custom: "0" } },
  );
  assert.equal(action, "decline");
  assert.match(notes, /age got no answer that fits/);
});

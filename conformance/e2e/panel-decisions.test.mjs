// What the panel decides about modes, sign-ins, approvals and its words for Ask. No browser is needed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { askWordsOf } from "../../release/extension/src/ask.ts";
import { signInsOf } from "../../release/extension/src/background/sign-ins.ts";
import { chooseMode, dropUnlimited, isWider, unmetModes } from "../../release/extension/src/core/modes.ts";
import { blankSettings, stateOf } from "../../release/extension/src/core/state.ts";
import { step } from "../../release/extension/src/core/step.ts";
import { readingOf } from "../../release/extension/src/panel/log/reading.ts";
import { withoutRepeats } from "../../release/extension/src/panel/log/summary.ts";
import { pins } from "../rig/paths.mjs";

const reporting = (value) => ({ id: "mode", name: "Mode", category: "mode", value, choices: [] });
const unmetIn = (modes, value) => unmetModes(modes, [reporting(value)]).map((unmet) => unmet.value);

function chosen(initial, ...values) {
  const modes = {};
  for (const [index, value] of values.entries()) chooseMode(modes, reporting(values[index - 1] ?? initial), value);
  return modes;
}

test("a change of mode is wider only where that is known", () => {
  assert.equal(isWider("build", "plan"), true);
  assert.equal(isWider("yolo", "custom"), true);
  assert.equal(isWider("plan", "build"), false);
  assert.equal(isWider("custom", "plan"), false);
  assert.equal(isWider("build", "custom"), false);
});

test("only a choice that the agent does not report is set", () => {
  assert.deepEqual(unmetIn(chosen("build", "plan"), "plan"), []);
  assert.deepEqual(unmetIn(chosen("build", "plan"), "build"), ["plan"]);
});

for (const unlimited of ["full-access", "bypassPermissions", "yolo"]) {
  test(`${unlimited} is not set again`, () => {
    const modes = chosen("default", "plan", unlimited);
    assert.deepEqual(dropUnlimited(modes, [reporting("default")]), [unlimited]);
    assert.deepEqual(unmetIn(modes, "default"), []);
  });
}

test("an agent that comes back with no limits is set to its default", () => {
  const modes = chosen("default", "autoEdit", "yolo");
  assert.deepEqual(dropUnlimited(modes, [reporting("yolo")]), ["yolo"]);
  assert.deepEqual(unmetIn(modes, "yolo"), ["default"]);
});

const added = (id) => ({ id, label: id, distribution: "user-managed" });

test("a method that needs a terminal has its command, in each of the three forms", () => {
  const terminalOf = (method) => {
    const [signIn] = signInsOf([{ id: "in", name: "In", ...method }], added("mine"));
    assert.equal(signIn.isRunByAgent, false);
    return signIn.terminal;
  };
  assert.deepEqual(terminalOf({ type: "terminal", args: ["--login"] }), { args: "--login" });
  assert.deepEqual(terminalOf({ _meta: { type: "terminal", args: ["-a"] } }), { args: "-a" });
  const whole = { command: "/my tools/kimi", args: ["login"] };
  assert.deepEqual(terminalOf({ _meta: { "terminal-auth": whole } }), { command: "'/my tools/kimi' login" });
});

test("a method of an unknown type gets no button", () => {
  const [signIn] = signInsOf([{ id: "key", name: "Key", type: "env_var" }], added("mine"));
  assert.equal(signIn.isRunByAgent, false);
});

test("a well-known agent has its login command in place of its methods, and the user's own of that id has not", () => {
  const methods = [{ id: "goose-provider", name: "Configure Provider" }];
  const known = signInsOf(methods, { ...added("goose"), authCommand: "goose configure" });
  assert.equal(known.length, 1);
  assert.partialDeepStrictEqual(known[0], { isRunByAgent: false, terminal: { command: "goose configure" } });
  assert.equal(signInsOf(methods, added("goose"))[0].id, "goose-provider");
});

test("an agent that lists no method has its login command", () => {
  const [signIn] = signInsOf([], { id: "cursor", label: "Cursor Agent", authCommand: "cursor-agent login" });
  assert.deepEqual(signIn.terminal, { command: "cursor-agent login" });
});

test("with none chosen, the agent is one that is ready and has Ask", () => {
  const agent = (id, authenticationStatus, ...runtimeProfiles) => {
    return { id, available: true, authenticationStatus, capabilities: { runtimeProfiles } };
  };
  const codeOnly = agent("code-only", "unknown", "code");
  const signedOut = agent("signed-out", "required", "code", "web-readonly");
  const ready = agent("ready", "unknown", "code", "web-readonly");
  const chosenOf = (mode, agents) => {
    const settings = { ...blankSettings(), agents, lastSetup: { agentId: null, mode, folder: null } };
    const { state } = step(stateOf(settings), { type: "windowOpened", windowId: 1 }, 1, () => "chat");
    return state.chats.chat.record.setup.agentId;
  };
  assert.equal(chosenOf("ask", [codeOnly, signedOut, ready]), "ready");
  assert.equal(chosenOf("code", [codeOnly, signedOut, ready]), "ready");
  assert.equal(chosenOf("ask", [codeOnly, signedOut]), "signed-out");
  assert.equal(chosenOf("code", [signedOut, codeOnly]), "code-only");
  assert.equal(chosenOf("ask", [codeOnly]), "code-only");
});

const wordsFor = (capabilities) => Object.values(askWordsOf({ label: "It", capabilities }));

test("Ask is said to hold reads back only where the host does the reading", () => {
  const promises = (capabilities) =>
    wordsFor(capabilities).some((words) => /only read|reads only|held back/.test(words));
  assert.equal(promises(pins.opencode.capabilities), true);
  assert.equal(promises(pins.deepseek.capabilities), true);
  assert.equal(promises(pins.cursor.capabilities), false);
  assert.equal(promises({ runtimeProfiles: ["code", "web-readonly"] }), false);
});

test("every word about Ask says so if the agent has none", () => {
  for (const words of wordsFor({ runtimeProfiles: ["code"] })) assert.match(words, /has no Ask/);
});

// None of these texts has the words that `dexly acp` uses, so only the data can decide.
const COMMAND = { toolCallId: "c", title: "ls", rawInput: { command: "ls", cwd: "/w" } };
const MOVE = {
  toolCallId: "m",
  title: "a → b",
  kind: "edit",
  content: [{ type: "diff", path: "/w/b", newText: "" }],
  locations: [{ path: "/w/a" }, { path: "/w/b" }],
};

function shownOf(call, parts) {
  const summary = parts.map(({ text }) => text).join("\n");
  return withoutRepeats(summary, call, { summary, parts });
}

test("an approval's summary leaves out the command and the folder that its card shows", () => {
  const parts = [
    { kind: "command", text: "$ ls", value: "ls" },
    { kind: "folder", text: "@ /w", value: "/w" },
    { kind: "reason", text: "? why", value: "why" },
  ];
  assert.equal(shownOf(COMMAND, parts), "? why");
});

test("an approval's summary keeps a command that is not the card's", () => {
  assert.equal(shownOf(COMMAND, [{ kind: "command", text: "$ rm", value: "rm" }]), "$ rm");
});

test("an approval's summary keeps a file that the card lacks", () => {
  const parts = [
    { kind: "file_change", text: "!" },
    { kind: "file", text: "/w/a", value: "/w/a" },
    { kind: "file", text: "/etc/c", value: "/etc/c" },
  ];
  assert.equal(shownOf(MOVE, parts), "/etc/c");
});

test("an approval's text that is not its summary is shown whole", () => {
  const facts = { summary: "$ ls", parts: [{ kind: "command", text: "$ ls", value: "ls" }] };
  assert.equal(withoutRepeats("$ ls\nand more", COMMAND, facts), "$ ls\nand more");
  assert.equal(withoutRepeats("$ ls", COMMAND, undefined), "$ ls");
});

test("a move is known by its data", () => {
  const _meta = { dexly: { files: [{ change: "move", from: "/w/a", path: "/w/b" }] } };
  const reading = readingOf({ ...MOVE, _meta }, { folder: "/w" });
  assert.equal(reading.movesFile, true);
  assert.deepEqual(reading.facts, []);
});

test("a stored call with no such data still shows each of its files", () => {
  assert.deepEqual(readingOf(MOVE, { folder: "/w" }).facts, [["file", "a"]]);
});

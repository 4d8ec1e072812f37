// The transitions of the panel's core, one behaviour each. No browser is needed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { UNDO_MS } from "../../release/extension/src/core/composing.ts";
import { undoNotice } from "../../release/extension/src/core/review.ts";
import { World } from "../rig/panel-world.mjs";

const IDLE_MS = 5 * 60_000;
const SHOP = "http://shop.test";
const PICTURE = { id: "a", kind: "image", label: "cat.png", image: { mimeType: "image/png", id: "cat" } };

function atWork(agentId = "ours") {
  const world = new World();
  const window = world.openWindow(1).workIn("/shop", agentId);
  window.send("first");
  world.settle();
  return { world, window, chatId: window.record.id };
}

function afterOneTurn(agentId) {
  const { world, window, chatId } = atWork(agentId);
  window.agent.finish();
  world.settle();
  return { world, window, chatId };
}

const textsGot = (world) => world.modelGot.map(({ text }) => text);
const queueOf = (window) =>
  window.view.queue.map(({ text, isNotSent }) => `${isNotSent ? "Not sent" : "Queued"}: ${text}`);
const noticesOf = (world, chatId) => world.entries(chatId).flatMap(({ title }) => title ?? []);
const activityOf = (world, chatId) => world.state.settings.history[chatId].activity;

test("a second window has a chat of its own, and not the first one's folder", () => {
  const { world, window } = atWork();
  const second = world.openWindow(2);
  assert.notEqual(second.view.id, window.view.id);
  assert.equal(second.view.setup.folder, null);
});

test("after a restart each window takes up another of the chats that were shown", () => {
  const { world, chatId } = afterOneTurn();
  const blog = world.openWindow(2).workIn("/blog").view.id;
  world.restart();
  const restored = [world.openWindow(7).view.id, world.openWindow(8).view.id];
  assert.deepEqual(restored.toSorted(), [chatId, blog].toSorted());
});

test("after a restart a window does not take up the chat of another site's project", () => {
  const world = new World();
  const shop = world.openWindow(1).workIn("/x");
  shop.go("setFolder", { folder: "/shop", site: SHOP });
  const chatId = shop.view.id;
  world.openWindow(2).workIn("/blog");
  world.restart();
  assert.equal(world.openWindow(7, SHOP).view.id, chatId);
  assert.equal(world.openWindow(8, SHOP).view.setup.folder, "/shop");
});

test("a folder that has moved takes its own site along, and not the one beside the panel", () => {
  const { world, window } = afterOneTurn();
  const other = world.openWindow(2).workIn("/x");
  other.go("setFolder", { folder: "/shop", site: SHOP });
  other.go("setFolder", { folder: "/blog", site: "http://blog.test" });
  window.agent.crash({ kind: "folder", message: "Gone." });
  world.settle();
  window.go("setFolder", { folder: "/moved", site: "http://blog.test" });
  assert.deepEqual(world.state.settings.siteFolders, { [SHOP]: "/moved", "http://blog.test": "/blog" });
});

test("a site's folder is offered for a new chat, and leaves the one that exists", () => {
  const { world, window, chatId } = afterOneTurn();
  world.openWindow(2).workIn("/x").go("setFolder", { folder: "/blog", site: SHOP });
  window.do("attach", { attachment: { id: "p", kind: "page", label: "Shop", url: `${SHOP}/cart` } });
  assert.equal(window.view.id, chatId);
  assert.equal(window.view.setup.folder, "/shop");
  window.go("newChat", { site: SHOP });
  assert.equal(window.view.setup.folder, "/blog");
});

test("a chat whose folder is gone goes on in another, with the message that waited", () => {
  const { world, chatId } = afterOneTurn();
  world.missingFolders.add("/shop");
  world.restart();
  const window = world.openWindow(1);
  window.send("second");
  world.settle();
  assert.ok(window.view.problem.remedies.includes("choose-folder"));
  window.go("setFolder", { folder: "/moved" });
  world.settle();
  assert.equal(window.view.id, chatId);
  assert.equal(world.modelGot.at(-1).text, "second");
  assert.equal(world.modelGot.at(-1).setup.folder, "/moved");
});

test("reading an old chat starts no agent, and typing in it does", () => {
  const { world } = afterOneTurn();
  world.restart();
  const started = world.agentsStarted;
  const window = world.openWindow(1);
  assert.equal(world.agentsStarted, started);
  assert.deepEqual(
    window.view.options.map(({ id }) => id),
    ["model", "effort", "mode"],
  );
  window.do("setDraft", { text: "s" });
  assert.equal(world.agentsStarted, started + 1);
});

test("a model that is chosen in one chat does not change another", () => {
  const { world, window, chatId } = afterOneTurn("other");
  window.go("newChat");
  window.do("openOptions");
  world.settle();
  window.do("choose", { optionId: "model", value: "large" });
  window.open(chatId);
  window.send("second");
  world.settle();
  assert.equal(world.modelGot.at(-1).values.model, "small");
});

test("a mode that is chosen while no agent runs outweighs the one that the session has stored", () => {
  const { world, window } = afterOneTurn();
  window.do("choose", { optionId: "mode", value: "plan" });
  world.settle();
  world.restart();
  const again = world.openWindow(1);
  again.do("choose", { optionId: "mode", value: "build" });
  again.send("second");
  world.settle();
  assert.equal(world.modelGot.at(-1).values.mode, "build");
});

test("a steering message that a stop overtakes is given back", () => {
  const { world, window, chatId } = atWork();
  window.send("rather this", "steer");
  world.settle();
  window.do("stop");
  world.settle();
  assert.deepEqual(queueOf(window), ["Not sent: rather this"]);
  assert.deepEqual(textsGot(world), ["first"]);
  assert.equal(world.entries(chatId).filter(({ type }) => type === "user").length, 1);
});

test("a message that the agent had before a crash is not sent again", () => {
  const { world, window } = afterOneTurn();
  window.send("second");
  const { agent } = window;
  agent.prompt(agent.inbox.pop());
  agent.reports = [];
  agent.crash();
  world.settle();
  assert.match(noticesOf(world, window.view.id).at(-1), /had received this/);
  assert.deepEqual(textsGot(world), ["first", "second"]);
  assert.deepEqual(queueOf(window), []);
});

test("a stop holds the queue, and a failure does too", () => {
  for (const end of [(window) => window.do("stop"), (window) => window.agent.fail()]) {
    const { world, window } = atWork();
    window.send("later");
    end(window);
    world.settle();
    assert.deepEqual(queueOf(window), ["Queued: later"]);
  }
});

test("a second click on Stop does not end the agent, and a later one does", () => {
  const { world, window } = atWork();
  window.do("stop");
  window.do("stop");
  assert.equal(window.view.phase, "stopping");
  world.wait(1500);
  window.do("stop");
  assert.equal(window.agent, undefined);
});

test("a draft stays with its chat, and is listed", () => {
  const { world, window, chatId } = afterOneTurn();
  window.do("setDraft", { text: "half a thought" });
  window.go("newChat");
  world.settle();
  assert.equal(window.record.draft.text, "");
  assert.equal(activityOf(world, chatId), "draft");
  window.open(chatId);
  assert.equal(window.record.draft.text, "half a thought");
});

test("an attachment that is removed can be brought back", () => {
  const { window } = afterOneTurn();
  window.do("attach", { attachment: PICTURE });
  window.do("removeAttachment", { id: PICTURE.id });
  window.do("undoRemoval");
  assert.deepEqual(window.record.draft.attachments, [PICTURE]);
});

test("a turn that fails in a chat that is not shown is in the history, with the way on, after a restart too", () => {
  const { world, window, chatId } = atWork();
  window.go("newChat");
  world.agentOf(chatId).fail("No credit.");
  world.settle();
  world.restart();
  assert.equal(activityOf(world, chatId), "failed");
  const again = world.openWindow(1);
  again.open(chatId);
  assert.equal(again.view.problem.message, "No credit.");
  assert.deepEqual(again.view.problem.remedies, ["resend"]);
});

test("an image that the provider refuses is left behind with its session", () => {
  const { world, window } = afterOneTurn();
  const { sessionId } = window.record;
  window.do("attach", { attachment: PICTURE });
  window.send("look");
  world.settle();
  window.agent.fail("400 Invalid image");
  world.settle();
  window.send("and now");
  world.settle();
  assert.notEqual(window.record.sessionId, sessionId);
  assert.ok(world.modelGot.at(-1).retellUpTo > 0);
});

test("a command that runs keeps its agent past another chat and the idle stop, until it is stopped", () => {
  const { world, window, chatId } = atWork();
  window.agent.startServer();
  window.agent.finish();
  window.go("newChat");
  world.settle();
  world.wait(IDLE_MS * 2);
  world.settle();
  const [command] = world.agentOf(chatId).commands;
  assert.deepEqual(world.record(chatId).running, [command]);
  assert.equal(activityOf(world, chatId), "commands");
  world.dispatch({ type: "stopCommand", chatId, id: command.id });
  world.settle();
  assert.equal(world.agentOf(chatId), undefined);
});

test("an agent with nothing to do is stopped five minutes after its panel has closed", () => {
  const { world, window } = afterOneTurn();
  window.go("panelToggled", { isOpen: false });
  world.wait(IDLE_MS - 1);
  assert.ok(window.agent);
  world.wait(1);
  assert.equal(window.agent, undefined);
});

test("a command that a restart has ended is named in its chat", () => {
  const { world, window, chatId } = atWork();
  window.agent.startServer();
  window.agent.finish();
  world.settle();
  world.restart();
  assert.match(noticesOf(world, chatId).at(-1), /had left running: `serve /);
});

test("a deletion can be undone, and is final after a while", () => {
  const { world, chatId } = afterOneTurn();
  world.dispatch({ type: "deleteChat", id: chatId });
  world.wait(UNDO_MS - 1);
  world.dispatch({ type: "undoDeletion", id: chatId });
  world.dispatch({ type: "deleteChat", id: chatId });
  world.wait(UNDO_MS - 1);
  world.settle();
  assert.ok(world.disk.records[chatId]);
  world.wait(1);
  world.settle();
  assert.equal(world.disk.records[chatId], undefined);
});

test("what is written for a reply does not grow with the chat", () => {
  const { world, window } = afterOneTurn();
  let bytes = 0;
  world.onStep = (_event, effects) => (bytes += JSON.stringify(effects).length);
  function bytesOfTurn() {
    bytes = 0;
    window.send("again");
    world.settle();
    window.agent.finish();
    world.settle();
    return bytes;
  }
  const early = bytesOfTurn();
  for (let turn = 0; turn < 200; turn++) bytesOfTurn();
  assert.ok(bytesOfTurn() < early * 1.1);
});

const cardsOf = (world, chatId) => world.entries(chatId).filter(({ type }) => type === "changes");

test("a queued message waits until the changes of the turn before it are listed", () => {
  const { world, window, chatId } = atWork();
  world.changedFiles[chatId] = ["a.js"];
  window.send("second");
  window.agent.finish();
  world.settle();
  assert.deepEqual(
    world.entries(chatId).map(({ type }) => type),
    ["user", "agent", "changes", "user"],
  );
});

test("a turn that a restart has cut off gets its card, which says that it is late", () => {
  const { world, chatId } = atWork();
  world.changedFiles[chatId] = ["a.js"];
  world.restart();
  world.settle();
  assert.equal(cardsOf(world, chatId)[0].isLate, true);
});

test("a card knows the files that another chat has changed meanwhile", () => {
  const { world, window, chatId } = atWork();
  const other = world.openWindow(2).workIn("/shop/api");
  world.changedFiles = { [chatId]: ["a.js", "api/b.js"], [other.view.id]: ["b.js"] };
  other.send("meanwhile");
  world.settle();
  other.agent.finish();
  world.settle();
  window.agent.finish();
  world.settle();
  assert.equal(cardsOf(world, chatId)[0].overlaps, true);
  assert.deepEqual(cardsOf(world, chatId)[0].sharedPaths, ["api/b.js"]);
});

test("an undo is refused during a turn", () => {
  const { world, window } = atWork();
  assert.throws(() => world.dispatch({ type: "undoBegan", record: window.record }), /Stop the turn first/);
});

test("the agent is told of an undo unless it has been redone", () => {
  const { world, window } = afterOneTurn();
  const end = (direction, paths) =>
    window.do("undoEnded", { result: { index: 0, entry: world.entries(window.view.id)[0], direction, paths } });
  end("undo", ["a.js", "b.js"]);
  end("redo", ["b.js"]);
  assert.match(undoNotice(window.record), /undone earlier changes of yours to these files: \["a\.js"\]\. Read/);
  window.send("second");
  world.settle();
  assert.equal(undoNotice(window.record), undefined);
});

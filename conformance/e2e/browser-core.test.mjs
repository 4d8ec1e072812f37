// Who may do what with a shared tab, as the panel's core decides it. No browser is needed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { accessFor } from "../../release/extension/src/core/sharing.ts";
import { World } from "../rig/panel-world.mjs";

const LOCAL = "http://localhost:5173";
const FOREIGN = "https://shop.test";
const TOOLS = ["look", "logs", "screenshot", "act", "evaluate"];
const LOOKING = ["look", "logs", "screenshot"];
const ACTING = [...LOOKING, "act"];

function start(folder = "/shop") {
  const world = new World();
  const window = world.openWindow(1);
  if (folder) window.workIn(folder);
  window.send("first");
  world.settle();
  return { world, window, chat: callerOf(window) };
}

const callerOf = (window) => ({ id: "its server", chat: window.agent.run });
const sharesOf = (world) => Object.values(world.state.shares);
const toolsOf = (world, caller) => TOOLS.filter((tool) => accessFor(world.state, caller, tool).share);

/** Returns the share's id. */
function share(window, fields) {
  window.go("shareTab", { tabId: 7, origin: LOCAL, title: "Shop", level: "act", forChat: window.record.id, ...fields });
  return sharesOf(window.world).at(-1).id;
}

function answeredClient(world, id, answer) {
  world.dispatch({ type: "clientCalled", id, name: id });
  world.dispatch({ type: "answerClient", id, ...answer });
  return { id };
}

function allowScripts(world, id) {
  world.dispatch({ type: "scriptAsked", id, script: "1" });
  world.dispatch({ type: "answerScripts", id, isAllowed: true });
}

for (const [what, folder, fields, tools] of [
  ["a share to look", "/shop", { level: "look" }, LOOKING],
  ["a share to act", "/shop", {}, ACTING],
  ["a share to act in Ask", null, {}, LOOKING],
  ["a share to act on a site that is not local", "/shop", { origin: FOREIGN }, LOOKING],
  ["a site that only sounds local", "/shop", { origin: "http://localhost.shop.test" }, LOOKING],
]) {
  test(`${what} gives ${tools.join(", ")}`, () => {
    const { world, window, chat } = start(folder);
    assert.deepEqual(toolsOf(world, chat), []);
    share(window, fields);
    assert.deepEqual(toolsOf(world, chat), tools);
  });
}

test("another chat, and a made-up secret, get nothing", () => {
  const { world, window, chat } = start();
  share(window);
  const other = world.openWindow(2).workIn("/blog");
  other.send("second");
  world.settle();
  assert.deepEqual(toolsOf(world, callerOf(other)), []);
  assert.deepEqual(toolsOf(world, { id: "x", chat: "made up" }), []);
  assert.deepEqual(toolsOf(world, chat), ACTING);
});

test("the user's yes lets an agent act on a site that is not local, and run no script there", () => {
  const { world, window, chat } = start();
  const id = share(window, { origin: FOREIGN });
  world.dispatch({ type: "answerActing", id, isAllowed: true });
  allowScripts(world, id);
  assert.deepEqual(toolsOf(world, chat), ACTING);
});

test("a yes to a question that was not asked gives nothing", () => {
  const { world, window, chat } = start();
  world.dispatch({ type: "answerActing", id: share(window, { level: "look" }), isAllowed: true });
  assert.deepEqual(toolsOf(world, chat), LOOKING);
  world.dispatch({ type: "answerScripts", id: share(window), isAllowed: true });
  assert.deepEqual(toolsOf(world, chat), ACTING);
});

test("the consent to scripts ends with its share", () => {
  const { world, window, chat } = start();
  allowScripts(world, share(window));
  assert.deepEqual(toolsOf(world, chat), TOOLS);
  share(window);
  assert.deepEqual(toolsOf(world, chat), ACTING);
});

test("a chat has one tab", () => {
  const { world, window } = start();
  share(window);
  share(window, { tabId: 8 });
  assert.deepEqual(
    sharesOf(world).map(({ tabId }) => tabId),
    [8],
  );
});

test("an allowed client takes the tab from the chat, without the consent to scripts", () => {
  const { world, window, chat } = start();
  const shareId = share(window);
  allowScripts(world, shareId);
  const client = answeredClient(world, "terminal", { isAllowed: true, shareId });
  assert.deepEqual(toolsOf(world, client), ACTING);
  assert.deepEqual(toolsOf(world, chat), []);
});

test("a refused client stays refused, and the chat keeps its tab", () => {
  const { world, window, chat } = start();
  const shareId = share(window);
  answeredClient(world, "terminal", { isAllowed: false, shareId });
  assert.deepEqual(toolsOf(world, answeredClient(world, "terminal", { isAllowed: true, shareId })), []);
  assert.deepEqual(toolsOf(world, chat), ACTING);
});

test("a client is not given a share that has replaced the one in the question", () => {
  const { world, window } = start();
  const shareId = share(window, { level: "look" });
  share(window, { tabId: 8 });
  assert.deepEqual(toolsOf(world, answeredClient(world, "terminal", { isAllowed: true, shareId })), []);
});

test("a client that has ended must be allowed again", () => {
  const { world, window } = start();
  const client = answeredClient(world, "terminal", { isAllowed: true, shareId: share(window) });
  world.dispatch({ type: "clientGone", id: client.id });
  assert.deepEqual(toolsOf(world, client), []);
  answeredClient(world, "terminal", { isAllowed: true, shareId: sharesOf(world)[0].id });
  assert.deepEqual(toolsOf(world, client), ACTING);
});

for (const [what, end] of Object.entries({
  "Stop sharing": (world, id) => world.dispatch({ type: "stopSharing", id }),
  "closing the tab": (world) => world.dispatch({ type: "tabClosed", tabId: 7 }),
  "a restart of the browser": (world) => world.restart(),
})) {
  test(`${what} ends a share`, () => {
    const { world, window } = start();
    end(world, share(window));
    assert.deepEqual(sharesOf(world), []);
  });
}

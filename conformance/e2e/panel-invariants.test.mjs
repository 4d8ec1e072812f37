// The five invariants of the panel's chats, under random use of several windows, with stops, crashes and restarts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { UNDO_MS } from "../../release/extension/src/core/composing.ts";
import { AGENTS, CHOICES, Window, World } from "../rig/panel-world.mjs";

const SEEDS = Number(process.env.SEEDS ?? 200);
const MOVES = 300;
const FOLDERS = ["/shop", "/blog"];
/** Every text and attachment has a word of its own. */
const wordsIn = (value) => JSON.stringify(value).match(/word\d+/g) ?? [];

class Game {
  world = new World();
  /** By word: the chat that has it, until the user has removed it. */
  owners = new Map();
  /** By word: the chat and its setup, as they were on the screen at the last "Send". */
  sent = new Map();
  /** The words that the user has chosen to send a second time. */
  repeated = new Set();
  /** The words that a model has had. */
  got = new Set();
  /** By chat, then by option. */
  choices = {};
  /** By chat, the options of its last prompt. */
  prompted = {};
  deletedAt = new Map();
  /** The failures that the core has been told of, each with its chat. */
  failures = [];
  count = 0;

  constructor(seed, seen) {
    this.seed = seed;
    this.seen = seen;
    this.world.onStep = (...step) => this.checkStep(...step);
    this.world.openWindow(1);
  }

  below(limit) {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.seed / 2 ** 32) * limit);
  }

  pick(list) {
    return list[this.below(list.length)];
  }

  newWord(chatId) {
    const word = `word${++this.count}`;
    this.owners.set(word, chatId);
    return word;
  }

  noteSent(value, { id, setup }) {
    for (const word of wordsIn(value)) this.sent.set(word, { chatId: id, setup });
  }

  /** The draft comes along to the new chat. */
  changeSetup(window, type, fields) {
    const words = wordsIn(window.record.draft);
    window.go(type, fields);
    for (const word of words) this.owners.set(word, window.record.id);
  }

  userMoves(window) {
    const { world } = this;
    const { view, record } = window;
    const queued = this.pick(view.queue);
    const listed = this.pick(Object.values(world.state.settings.history));
    const type = () => window.do("setDraft", { text: `${record.draft.text} ${this.newWord(view.id)}` });
    const send = (how) => {
      type();
      const { draft } = window.record;
      if (view.setup.mode === "code" && view.setup.folder === null) return;
      window.do("send", { text: draft.text.trim(), how });
      this.noteSent(draft, view);
    };
    return [
      type,
      () => send("queue"),
      () => send("queue"),
      () => send("queue"),
      () => send("steer"),
      () => send("steer"),
      () => window.do("stop"),
      () => record.draft.attachments.length < 2 && this.attach(window),
      () => queued && window.do("sendQueued", { id: queued.id }),
      () => queued?.attachments.length === 0 && this.edit(window, queued),
      () => queued && this.remove(window, queued),
      () => this.remedy(window),
      () => view.awaitsUser && window.do("openOptions"),
      () => this.choose(window),
      () => this.choose(window),
      () => record.running[0] && window.do("stopCommand", { id: record.running[0].id }),
      () => window.go("newChat"),
      () => this.changeSetup(window, "setAgent", { agentId: this.pick(AGENTS).id }),
      () => this.changeSetup(window, "setMode", { mode: this.pick(["ask", "code", "code"]) }),
      () => this.changeSetup(window, "setFolder", { folder: this.pick(FOLDERS), site: "http://shop.test" }),
      () => listed && !listed.deletedAt && window.open(listed.id),
      () => listed && !listed.deletedAt && window.open(listed.id),
      () => listed && this.below(3) === 0 && this.deleteOrUndo(listed),
      () => window.go("panelToggled", { isOpen: this.below(3) > 0 }),
      () => this.below(2) === 0 && window.go("windowClosed"),
    ];
  }

  attach(window) {
    const attachment = { id: this.world.newId(), kind: "image", label: this.newWord(window.record.id) };
    window.do("attach", { attachment });
  }

  edit(window, { id, text }) {
    const isInDoubt = window.record.outbox.find((message) => message.id === id).isInDoubt;
    // That is refused until the agent has said whether it has the message. With no agent, it cannot say.
    if (isInDoubt && window.agent) return;
    if (isInDoubt) for (const word of wordsIn(text)) this.repeated.add(word);
    // Another agent cannot say that it has the message, and the draft can be taken along to ours.
    if (window.record.setup.agentId !== "ours")
      for (const word of wordsIn(text)) if (this.got.has(word)) this.repeated.add(word);
    window.do("editQueued", { id, draftText: `${text} ${window.record.draft.text}` });
  }

  remove(window, message) {
    window.do("removeQueued", { id: message.id });
    if (this.below(2) === 0) return window.do("undoRemoval");
    for (const word of wordsIn(message)) this.owners.delete(word);
  }

  remedy(window) {
    const remedy = this.pick(window.view.problem?.remedies ?? []);
    if (!remedy) return;
    if (remedy === "resend") for (const word of wordsIn(window.record.failure.resend)) this.repeated.add(word);
    window.do("remedy", { remedy });
  }

  choose(window) {
    const option = this.pick(window.view.options);
    if (!option) return;
    const value = this.pick(CHOICES[option.id]);
    (this.choices[window.record.id] ??= {})[option.id] = value;
    window.do("choose", { optionId: option.id, value });
  }

  deleteOrUndo({ id, deletedAt }) {
    if (deletedAt) this.deletedAt.delete(id);
    else this.deletedAt.set(id, this.world.now);
    this.world.dispatch({ type: deletedAt ? "undoDeletion" : "deleteChat", id });
  }

  modelMoves(agent) {
    const crash = () => this.below(3) === 0 && agent.crash();
    if (!agent.turn) return [crash, () => {}, () => {}];
    const fail = () => agent.fail(`Failure ${++this.count}`);
    return [() => agent.say(), () => agent.say(), () => agent.finish(), () => agent.startServer(), fail, crash];
  }

  move() {
    const { world } = this;
    const windowIds = Object.keys(world.state.windows).map(Number);
    const agent = this.pick([...world.agents.values()].filter(({ hasCrashed }) => !hasCrashed));
    const luck = this.below(100);
    if (luck < 1) this.restart();
    else if (luck < 3 || windowIds.length === 0) world.openWindow(1 + this.below(3));
    else if (luck < 8) world.wait(this.pick([100, 2000, 4000, UNDO_MS, 400_000]));
    else if (luck < 40) this.pick(this.userMoves(new Window(world, this.pick(windowIds))))();
    else if (luck < 58 && agent) this.pick(this.modelMoves(agent))();
    else if (luck < 70) world.settle();
    else this.pick(world.nextSteps())?.();
  }

  restart() {
    this.seen.add("a restart");
    this.isRestarting = true;
    this.world.restart();
    this.isRestarting = false;
    this.world.openWindow(1 + this.below(3));
  }

  checkStep(event, effects, before) {
    const { state } = this.world;
    for (const effect of effects) {
      if (effect.type === "prompt") this.checkChoices(this.world.agents.get(effect.run));
      if (effect.type === "endAgent") this.checkAnnounced(this.world.agents.get(effect.run), event, before);
      if (effect.type === "eraseChat") this.checkErased(effect.chatId);
    }
    for (const [id, { record }] of Object.entries(before.chats)) {
      const after = state.chats[id]?.record;
      if (after && record.setup.agentId) assert.deepEqual(after.setup, record.setup, "2: a chat's setup holds");
    }
    const isOfPresentTurn =
      before.chats[event.chatId]?.agent?.run === event.run && before.chats[event.chatId]?.record.turn;
    if (event.type === "turnFailed" && isOfPresentTurn) this.failures.push([event.chatId, event.fault.message]);
  }

  checkChoices({ chatId, values }) {
    this.prompted[chatId] = { ...values };
    for (const [id, value] of Object.entries(this.choices[chatId] ?? {})) {
      this.seen.add("a prompt after a choice");
      assert.equal(values[id], value, `2: the chosen ${id} is in force`);
    }
  }

  checkAnnounced(agent, event, before) {
    // It may have been started in this very step.
    if (!agent) return;
    const { record } = before.chats[agent.chatId] ?? {};
    const after = this.world.state.chats[agent.chatId]?.record;
    const added = Object.entries(after?.recent ?? {}).filter(([index]) => index >= record?.entryCount);
    const said = added.map(([, { title }]) => title ?? "").join("\n");
    // A deletion may come before a new command has been listed.
    const isAtWork = agent.turn || (agent.commands.length > 0 && event.type !== "deleteChat");
    if (isAtWork) assert.notEqual(said.trim(), "", `5: ${event.type} ends work unsaid`);
    for (const { command } of record?.running ?? []) {
      const hasEnded = event.type === "commandsListed" || event.type === "stopCommand";
      if (!hasEnded) assert.ok(said.includes(command), "5: the chat names each command that ends with its agent");
      this.seen.add("a command that ends with its agent");
    }
  }

  checkErased(chatId) {
    const deletedAt = this.deletedAt.get(chatId);
    if (deletedAt === undefined) return;
    assert.ok(this.isRestarting || this.world.now - deletedAt >= UNDO_MS, "5: a deletion can be undone for a while");
    for (const [word, owner] of this.owners) if (owner === chatId) this.owners.delete(word);
    this.failures = this.failures.filter(([id]) => id !== chatId);
  }

  checkShownOptions() {
    for (const windowId of Object.keys(this.world.state.windows)) {
      const { view, agent } = new Window(this.world, windowId);
      const own = { ...this.prompted[view.id], ...this.choices[view.id] };
      for (const { id, value } of agent ? [] : view.options)
        assert.equal(value, own[id], `2: the ${id} that is shown is the chat's`);
    }
  }

  checkDestinations() {
    for (const { text, chatId, setup } of this.world.modelGot.splice(0)) {
      for (const word of wordsIn(text)) {
        assert.deepEqual({ chatId, setup }, this.sent.get(word), `1: ${word} goes where it was typed`);
        const isSecond = this.got.has(word) && setup.agentId === "ours" && !this.repeated.has(word);
        assert.ok(!isSecond, `3: ${word} reaches the model once`);
        this.got.add(word);
      }
    }
  }

  checkNothingIsLost() {
    const { world } = this;
    for (const [chatId, owned] of Map.groupBy(this.owners, ([, owner]) => owner)) {
      const record = world.record(chatId);
      assert.ok(record, `3: the chat of ${owned[0][0]} is kept`);
      const messages = world.entries(chatId).filter(({ type }) => type === "user");
      const kept = wordsIn([record.draft, record.outbox, messages]);
      for (const [word] of owned) assert.ok(kept.includes(word), `3: ${word} is kept in its chat`);
      for (const word of messages.filter(({ isPending }) => !isPending).flatMap(({ text }) => wordsIn(text))) {
        assert.ok(this.got.has(word), `3: ${word} is shown as sent only if the model has it`);
      }
      const isReachable =
        world.state.settings.history[chatId] || world.state.settings.shown.some((it) => it.chatId === chatId);
      assert.ok(isReachable, `3: the chat of ${owned[0][0]} can be found`);
      if (record.outbox.some(({ status }) => status === "returned")) this.seen.add("a message that is given back");
    }
  }

  checkEndings() {
    const { world } = this;
    world.restart();
    world.settle();
    for (const [chatId, message] of this.failures) {
      this.seen.add("a failure");
      assert.ok(
        world.entries(chatId).some(({ title }) => title === message),
        `4: "${message}" is stored`,
      );
    }
    for (const record of Object.values(world.disk.records)) {
      assert.equal(record.turn, null, "4: no turn is left open");
      assert.equal(record.review, null, "4: each turn's changes are listed");
      assert.ok(!world.entries(record.id).some(({ isPending }) => isPending), "3: no message is left open");
      if (record.failure)
        assert.equal(world.disk.settings.history[record.id].activity, "failed", "4: the history has it");
    }
  }
}

test("the five invariants hold under random use", () => {
  const seen = new Set();
  for (let seed = 1; seed <= SEEDS; seed++) {
    const game = new Game(seed, seen);
    let move = 0;
    try {
      for (; move < MOVES; move++) {
        game.move();
        game.checkDestinations();
        game.checkShownOptions();
        game.checkNothingIsLost();
      }
      game.isRestarting = true;
      game.checkEndings();
      game.checkNothingIsLost();
    } catch (error) {
      throw new Error(`Seed ${seed}, move ${move}: ${error.message}`, { cause: error });
    }
  }
  // Otherwise the invariants would hold for want of a case.
  assert.deepEqual([...seen].toSorted(), [
    "a command that ends with its agent",
    "a failure",
    "a message that is given back",
    "a prompt after a choice",
    "a restart",
  ]);
});

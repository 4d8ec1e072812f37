// The panel's core among simulated agents, timers and a disk. What is under way happens only when a test lets it.
import { blankSettings, stateOf } from "../../release/extension/src/core/state.ts";
import { step } from "../../release/extension/src/core/step.ts";
import { viewOf } from "../../release/extension/src/core/views.ts";
import { chatIn, chatToRestore, isLeftHalfDone } from "../../release/extension/src/core/windows.ts";

const capabilities = { runtimeProfiles: ["code", "web-readonly"] };
/** "ours" acts as `dexly acp` does. "other" cannot be steered, and forgets a session's options with its process. */
export const AGENTS = ["ours", "other"].map((id) => ({ id, label: id, available: true, capabilities }));
export const CHOICES = { model: ["small", "large"], effort: ["low", "high"], mode: ["build", "plan"] };
const CATEGORIES = { model: "model", effort: "thought_level", mode: "mode" };
const DEFAULTS = { model: "small", effort: "low", mode: "build" };

/** One process. `inbox` is what it has been asked, and `reports` what it has said, each in order. */
class FakeAgent {
  inbox = [];
  reports = [];
  commands = [];
  turn = null;

  constructor(world, { chatId, run, setup, sessionId, awaitsUser }) {
    Object.assign(this, { world, chatId, run, setup, sessionId });
    this.isDexly = setup.agentId === "ours";
    if (!awaitsUser) this.inbox.push({ type: "openSession" });
  }

  get options() {
    return Object.entries(this.values).map(([id, value]) => {
      const choices = CHOICES[id].map((choice) => ({ value: choice, name: choice }));
      return { id, name: id, category: CATEGORIES[id], value, choices };
    });
  }

  openSession() {
    const { sessions, missingFolders } = this.world;
    if (missingFolders.has(this.setup.folder)) return this.crash({ kind: "folder", message: "No folder." });
    const id = this.sessionId ?? `session-${sessions.size}`;
    if (!sessions.has(id)) sessions.set(id, { values: { ...DEFAULTS }, deliveredIds: [] });
    this.session = sessions.get(id);
    this.values = this.isDexly ? this.session.values : { ...DEFAULTS };
    const session = { id, isDexly: this.isDexly, canSteer: this.isDexly, takesImages: true };
    const deliveredIds = this.isDexly ? [...this.session.deliveredIds] : [];
    this.reports.push({ type: "opened", session, options: this.options, deliveredIds });
  }

  setOption({ id, value }) {
    this.values[id] = value;
    this.reports.push({ type: "optionSet", options: this.options });
  }

  prompt({ message, retellUpTo }) {
    const { chatId, setup, world } = this;
    if (setup.mode === "code") world.dispatch({ type: "snapshotTaken", chatId, snapshotId: world.newId() });
    this.turn = { steers: [] };
    this.#giveToModel(message, { retellUpTo, isSteer: false });
  }

  steer({ message }) {
    this.turn?.steers.push(message);
    this.reports.push({ type: "steered", id: message.id, isTaken: this.turn !== null });
  }

  cancel() {
    if (this.turn) this.#endTurn({ type: "turnEnded", stopReason: "cancelled" });
  }

  listCommands() {
    this.reports.push({ type: "commandsListed", commands: [...this.commands] });
  }

  stopCommand({ id }) {
    this.commands = this.commands.filter((command) => command.id !== id);
  }

  say(text = "Words. ") {
    for (const message of this.turn.steers.splice(0)) this.#giveToModel(message, { isSteer: true });
    this.#update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
  }

  startServer() {
    const id = this.world.newId();
    this.commands.push({ id, command: `serve ${id}` });
    this.#update({ sessionUpdate: "tool_call", toolCallId: id, title: "serve", kind: "execute", status: "completed" });
  }

  finish() {
    this.say();
    this.#endTurn({ type: "turnEnded", stopReason: "end_turn" });
  }

  fail(message = "The model is down.") {
    this.#endTurn({ type: "turnFailed", fault: { kind: "other", message }, delivered: this.isDexly || undefined });
  }

  crash(fault = { kind: "other", message: "The agent has ended." }) {
    this.inbox = [];
    this.turn = null;
    this.commands = [];
    this.hasCrashed = true;
    this.reports.push({ type: "lost", fault });
  }

  #giveToModel(message, how) {
    const { chatId, setup } = this;
    this.world.modelGot.push({ text: message.text, chatId, setup, values: { ...this.values }, ...how });
    this.session.deliveredIds.push(message.id);
    if (!this.isDexly) return;
    const delivery = { messageId: message.id, delivered: true };
    this.#update({ sessionUpdate: "session_info_update", _meta: { dexly: { delivery } } });
  }

  #update(update) {
    this.reports.push({ type: "update", update, images: [] });
  }

  #endTurn(report) {
    this.turn = null;
    this.reports.push(report);
  }
}

export class World {
  state = stateOf(blankSettings());
  now = 1;
  disk = { settings: blankSettings(), records: {}, pages: {} };
  sessions = new Map();
  missingFolders = new Set();
  modelGot = [];
  /** By run. */
  agents = new Map();
  agentsStarted = 0;
  writes = [];
  /** The turns whose changes the host has still to list, and by chat the files that it will find. */
  comparisons = [];
  changedFiles = {};
  timers = [];
  /** Called after each step, with the state before it. */
  onStep = () => {};
  #lastId = 0;

  constructor() {
    this.dispatch({ type: "agentsChecked", agents: AGENTS });
  }

  newId = () => `id${++this.#lastId}`;

  dispatch(event) {
    const before = this.state;
    const { state, effects } = step(before, event, this.now, this.newId);
    this.state = state;
    this.onStep(event, effects, before);
    for (const effect of effects) this.#carryOut(effect);
  }

  #carryOut(effect) {
    if (effect.type === "wait") {
      this.timers.push({ at: this.now + effect.ms, event: effect.event });
    } else if (effect.type === "startAgent") {
      this.agentsStarted++;
      this.agents.set(effect.run, new FakeAgent(this, effect));
    } else if (effect.type === "endAgent") {
      this.agents.delete(effect.run);
    } else if (effect.type === "listChanges") {
      this.comparisons.push(effect);
    } else if ("run" in effect) {
      const agent = this.agents.get(effect.run);
      if (!agent.hasCrashed) agent.inbox.push(effect);
    } else {
      this.writes.push(effect);
    }
  }

  /** The oldest write reaches the disk. */
  write() {
    const { type, record, settings, chatId, entries } = this.writes.shift();
    if (type === "saveSettings") this.disk.settings = stored(settings);
    if (type === "saveChat") {
      this.disk.records[record.id] = stored(record);
      if (this.state.chats[record.id]?.record === record) this.dispatch({ type: "saved", chatId: record.id });
    }
    if (type === "archive") {
      this.disk.pages[chatId] = { ...this.disk.pages[chatId], ...stored(entries) };
      this.dispatch({ type: "archived", chatId, entries });
    }
    if (type === "eraseChat") {
      delete this.disk.records[chatId];
      delete this.disk.pages[chatId];
    }
  }

  /** All that could happen next with no user, no model and no time. */
  nextSteps() {
    const steps = this.writes.length > 0 ? [() => this.write()] : [];
    if (this.comparisons.length > 0) steps.push(() => this.#compare(this.comparisons.shift()));
    for (const agent of this.agents.values()) {
      const { inbox, reports, chatId, run } = agent;
      if (inbox.length > 0) steps.push(() => agent[inbox[0].type](inbox.shift()));
      if (reports.length > 0) steps.push(() => this.dispatch({ ...reports.shift(), chatId, run }));
    }
    return steps;
  }

  #compare({ chatId }) {
    const files = (this.changedFiles[chatId] ?? []).map((path) => ({ path, change: "changed", isUndone: false }));
    this.dispatch({
      type: "changesListed",
      chatId,
      changes: { files, fileCount: files.length, undoneCount: 0, uncovered: [] },
    });
  }

  settle() {
    for (let next; (next = this.nextSteps()[0]);) next();
  }

  wait(ms) {
    this.now += ms;
    const due = this.timers.filter(({ at }) => at <= this.now);
    this.timers = this.timers.filter(({ at }) => at > this.now);
    for (const { event } of due) this.dispatch(event);
  }

  /** The browser is killed. What the user did has been written by then, and the last of a stream has not. */
  restart() {
    const isUrgent = ({ type, isUrgent: said }) => said ?? type !== "archive";
    for (let count = this.writes.findLastIndex(isUrgent); count >= 0; count--) this.write();
    this.writes = [];
    this.comparisons = [];
    this.timers = [];
    this.agents.clear();
    this.state = stateOf(stored(this.disk.settings));
    for (const [id, record] of Object.entries(this.disk.records)) {
      if (this.state.settings.history[id]?.deletedAt) this.dispatch({ type: "deletionIsFinal", id });
      else if (isLeftHalfDone(this.state.settings, id)) this.dispatch({ type: "chatRecovered", record });
    }
  }

  openWindow(windowId, site) {
    const openIds = [...Object.keys(this.state.windows).map(Number), windowId];
    const chatId = chatToRestore(this.state, { windowId, site }, openIds);
    this.dispatch({ type: "windowOpened", windowId, site, record: chatId && this.record(chatId) });
    this.dispatch({ type: "panelToggled", windowId, isOpen: true });
    return new Window(this, windowId);
  }

  record(chatId) {
    return this.state.chats[chatId]?.record ?? this.disk.records[chatId];
  }

  entries(chatId) {
    const all = { ...this.disk.pages[chatId], ...this.record(chatId).recent };
    return Object.values(all).slice(0, this.record(chatId).entryCount);
  }

  agentOf(chatId) {
    return this.agents.get(this.state.chats[chatId]?.agent?.run);
  }
}

const stored = (value) => JSON.parse(JSON.stringify(value));

/** A browser window with its panel. */
export class Window {
  constructor(world, id) {
    Object.assign(this, { world, id });
  }

  get view() {
    return viewOf(this.world.state.settings, chatIn(this.world.state, this.id));
  }

  get record() {
    return chatIn(this.world.state, this.id).record;
  }

  get agent() {
    return this.world.agentOf(this.record.id);
  }

  /** For an event of its chat. */
  do(type, fields) {
    this.world.dispatch({ type, chatId: this.record.id, ...fields });
  }

  /** For an event of the window. */
  go(type, fields) {
    this.world.dispatch({ type, windowId: this.id, ...fields });
  }

  workIn(folder, agentId = "ours") {
    this.go("setAgent", { agentId });
    this.go("setMode", { mode: "code" });
    this.go("setFolder", { folder });
    this.do("openOptions");
    this.world.settle();
    return this;
  }

  send(text, how = "queue") {
    this.do("setDraft", { text });
    this.do("send", { text, how });
  }

  open(chatId) {
    this.go("openChat", { record: this.world.record(chatId) });
  }
}

// Keeps each open panel up to date with its window's chat, and carries out what it asks.
import { runningCommands, viewOf } from "../core/views.ts";
import { chatIn } from "../core/windows.ts";
import { type Entries, messageOf, type Patch, type Reply, type Request, type State } from "../model.ts";
import { isPanelAddress, ownerIn, SHOWN } from "../panel-address.ts";
import type { App } from "./app.ts";
import { flush, onChange } from "./changes.ts";
import { commandsOf } from "./commands.ts";
import { noteShown, sidePanels } from "./opening.ts";

/** With what it has been sent. */
type Panel = { windowId: number; state: Record<string, string>; history?: object; chatId?: string; entries: Entries };

export function servePanels(starting: Promise<App>): void {
  const panels = new Map<chrome.runtime.Port, Panel>();
  starting.then(
    (app) =>
      onChange(() => {
        for (const [port, panel] of panels) update(app, port, panel);
      }),
    // Each panel is told as it connects.
    () => {},
  );

  chrome.runtime.onConnect.addListener(async (port) => {
    // Our script in a page could connect too, and a page that has broken into it must get nothing.
    if (!isPanelAddress(port.sender?.url)) return port.disconnect();
    const windowId = Number(port.name);
    const ready = starting.then((app) => app.openWindow(windowId).then(() => app));
    const tellCore = (app: App) => {
      const isOpen = [...panels.values()].some((panel) => panel.windowId === windowId);
      app.dispatch({ type: "panelToggled", windowId, isOpen });
    };
    panels.set(port, { windowId, state: {}, entries: {} });
    const sidePanel = ownerIn(port.sender?.url) === undefined ? { windowId, isShown: false } : undefined;
    if (sidePanel) sidePanels.add(sidePanel);
    port.onDisconnect.addListener(() => {
      if (sidePanel) sidePanels.delete(sidePanel);
      panels.delete(port);
      ready.then(tellCore, () => {});
    });
    port.onMessage.addListener(async (message: Request | typeof SHOWN) => {
      if (message === SHOWN) return sidePanel && noteShown(sidePanel);
      const { id, chatId, name, args } = message;
      const reply: Reply = { id };
      try {
        const app = await ready;
        const commands = commandsOf(app, windowId, chatId ?? app.state.windows[windowId].chatId);
        reply.value = await Reflect.apply(commands[name], undefined, args);
      } catch (error) {
        reply.error = messageOf(error);
      }
      flush();
      if (panels.has(port)) port.postMessage(reply);
    });
    try {
      const app = await ready;
      tellCore(app);
      flush();
      await app.checkAgents();
    } catch (error) {
      port.postMessage({ state: { storageProblem: messageOf(error) } } satisfies Patch);
    }
  });
}

/** Less the history, which is compared without being made. */
function stateOf(app: App, windowId: number): Omit<State, "history"> {
  const { settings } = app.state;
  const chat = chatIn(app.state, windowId);
  const { draft } = chat.record;
  return {
    build: BUILD,
    host: { agents: settings.agents, problem: app.agents.problem, busy: app.agents.busy },
    chat: viewOf(settings, chat),
    draftText: draft.text,
    attachments: draft.attachments,
    running: runningCommands(app.state),
    shares: Object.values(app.state.shares),
    clients: Object.values(app.state.clients),
    recentFolders: settings.recentFolders,
    hint: app.trayOf(windowId).hint,
    deletionProblem: app.deletions.problem,
    storageProblem: app.saving.problem,
  };
}

function update(app: App, port: chrome.runtime.Port, panel: Panel): void {
  if (!(panel.windowId in app.state.windows)) return;
  const { record } = chatIn(app.state, panel.windowId);
  const isAnotherChat = record.id !== panel.chatId;
  const patch: Patch = { state: {} };
  for (const [name, value] of Object.entries(stateOf(app, panel.windowId))) {
    const text = JSON.stringify(value);
    if (text !== panel.state[name]) Reflect.set(patch.state, name, value);
    panel.state[name] = text;
  }
  // The core replaces what changes, so the same object has the same content.
  const { history } = app.state.settings;
  if (history !== panel.history)
    patch.state.history = Object.values(history).toSorted((a, b) => b.updatedAt - a.updatedAt);
  const changed = Object.entries(record.recent).filter(
    ([index, entry]) => isAnotherChat || panel.entries[Number(index)] !== entry,
  );
  if (changed.length > 0 || isAnotherChat)
    patch.entries = {
      startsChat: isAnotherChat ? record.id : undefined,
      count: record.entryCount,
      changed: Object.fromEntries(changed),
    };
  panel.history = history;
  panel.chatId = record.id;
  panel.entries = record.recent;
  if (Object.keys(patch.state).length > 0 || patch.entries) port.postMessage(patch);
}

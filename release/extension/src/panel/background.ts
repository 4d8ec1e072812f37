// The panel's copy of the background's state, and its way to ask for a change.
import { batch, computed, signal } from "@preact/signals";
import { askWordsOf } from "../ask.ts";
import { type Commands, type Entry, messageOf, type Patch, type Reply, type State } from "../model.ts";

/** A browser ends a background that has heard nothing for 30 s. */
const AWAKE_MS = 20_000;
const RECONNECT_MS = 200;
/** A panel that is hidden paints nothing. */
const PAINT_LIMIT_MS = 300;

/** The panel takes typing before the background has answered. */
const state = signal<Partial<State>>({});
const part = <Name extends keyof State>(name: Name) => computed(() => state.value[name]);
const list = <Name extends "history" | "recentFolders" | "attachments">(name: Name) =>
  computed(() => (state.value[name] ?? []) as State[Name]);

export const [build, host, chat, hint] = [part("build"), part("host"), part("chat"), part("hint")];
export const [history, recentFolders, attachments] = [list("history"), list("recentFolders"), list("attachments")];
export const deletionProblem = part("deletionProblem");
export const entries = signal<Entry[]>([]);
export const agent = computed(() => host.value?.agents?.find(({ id }) => id === chat.value?.setup.agentId));
export const askWords = computed(() => askWordsOf(agent.value, Boolean(chat.value?.setup.folder)));
/** Why the last thing that the user asked for has not happened. */
export const refusal = signal<string | null>(null);

export const windowId = async (): Promise<number> =>
  (await chrome.windows.getCurrent()).id ?? chrome.windows.WINDOW_ID_CURRENT;

const waiting = new Map<number, (error?: string) => void>();
let lastId = 0;
let port: chrome.runtime.Port | undefined;
// Once the first paint is on the screen, so that it shares no CPU with the conversation or the start of an agent.
new PerformanceObserver(connect).observe({ type: "paint", buffered: true });
setTimeout(connect, PAINT_LIMIT_MS);
setInterval(() => void ask("stayAwake").catch(() => {}), AWAKE_MS);

function connect(): chrome.runtime.Port {
  if (port) return port;
  const opened = (port = chrome.runtime.connect());
  opened.onMessage.addListener((message: Patch | Reply) =>
    "id" in message ? waiting.get(message.id)?.(message.error) : apply(message),
  );
  opened.onDisconnect.addListener(() => {
    for (const settle of waiting.values()) settle("Dexly has restarted. Try again.");
    port = undefined;
    setTimeout(connect, RECONNECT_MS);
  });
  return opened;
}

function apply(patch: Patch): void {
  batch(() => {
    state.value = { ...state.value, ...patch.state };
    if (!patch.entries) return;
    const next = entries.value.slice(0, patch.entries.length);
    for (const [index, entry] of patch.entries.changed) next[index] = entry;
    entries.value = next;
  });
}

export function ask<Name extends keyof Commands>(name: Name, ...args: Parameters<Commands[Name]>): Promise<void> {
  const id = ++lastId;
  return new Promise((resolve, reject) => {
    connect().postMessage({ id, name, args });
    waiting.set(id, (error) => {
      waiting.delete(id);
      return error === undefined ? resolve() : reject(new Error(error));
    });
  });
}

/** Shows a failure above the composer, and resolves with whether there was none. */
export async function act<Name extends keyof Commands>(
  name: Name,
  ...args: Parameters<Commands[Name]>
): Promise<boolean> {
  refusal.value = null;
  try {
    await ask(name, ...args);
    return true;
  } catch (error) {
    refusal.value = messageOf(error);
    return false;
  }
}

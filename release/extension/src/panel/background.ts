// The panel's copy of the background's state, and its way to ask for a change.
import { batch, computed, signal } from "@preact/signals";
import { askWordsOf, hasAsk } from "../ask.ts";
import { type Commands, messageOf, type Patch, type Reply, type Request, type State } from "../model.ts";
import { ownerIn, SHOWN } from "../panel-address.ts";
import { takeEntries } from "./entries.ts";

/** A browser ends a background that has heard nothing for 30 s. */
const AWAKE_MS = 20_000;
const RECONNECT_MS = 200;
/** A panel that is hidden paints nothing. */
const PAINT_LIMIT_MS = 300;
/** What is typed after one of these is meant for the chat that it leads to. */
const SWITCHES: (keyof Commands)[] = [
  "newChat",
  "openChat",
  "setMode",
  "setAgent",
  "setFolder",
  "editSent",
  "adoptSession",
  "continueInCode",
];
/** These leave the draft behind. */
const DEPARTURES: (keyof Commands)[] = ["newChat", "openChat", "editSent", "adoptSession"];
const TYPING: (keyof Commands)[] = ["setDraft", "send", "editQueued"];

/** The panel takes typing before the background has answered. */
const state = signal<Partial<State>>({});
const part = <Name extends keyof State>(name: Name) => computed(() => state.value[name]);
const list = <Name extends "history" | "recentFolders" | "attachments" | "running" | "shares" | "clients">(
  name: Name,
) => computed(() => (state.value[name] ?? []) as State[Name]);

export const build = part("build");
export const host = part("host");
export const chat = part("chat");
export const hint = part("hint");
export const storedDraft = part("draftText");
export const deletionProblem = part("deletionProblem");
export const storageProblem = part("storageProblem");
export const history = list("history");
export const recentFolders = list("recentFolders");
export const attachments = list("attachments");
export const shares = list("shares");
export const clients = list("clients");
export const running = list("running");
const departures = signal(0);
/** The chat that the user types for has not been sent yet. */
export const isBetweenChats = computed(() => departures.value > 0 || storedDraft.value === undefined);
export const agent = computed(() => host.value?.agents?.find(({ id }) => id === chat.value?.setup.agentId));
export const askWords = computed(() => askWordsOf(agent.value, Boolean(chat.value?.setup.folder)));
export const lacksAsk = computed(() => chat.value?.setup.mode === "ask" && !!agent.value && !hasAsk(agent.value));
/** Why the last thing that the user asked for has not happened. */
export const refusal = signal<string | null>(null);

/** The window whose tabs this panel serves. */
export const windowId: Promise<number> = servedWindow().then(({ id }) => id ?? -1);

function servedWindow(): Promise<chrome.windows.Window> {
  const ownerId = ownerIn(location.href);
  if (ownerId === undefined) return chrome.windows.getCurrent();
  // A browser that restores its windows gives them new ids, so then this one has nothing to serve.
  return chrome.windows.get(ownerId).catch(async (error) => {
    const own = await chrome.tabs.getCurrent();
    await chrome.tabs.remove(own?.id ?? -1);
    throw error;
  });
}

export const ownWindowId = signal(-1);
void windowId.then((id) => (ownWindowId.value = id));

const waiting = new Map<number, (reply: Omit<Reply, "id">) => void>();
let lastId = 0;
let port: Promise<chrome.runtime.Port> | undefined;
let beforeTyping: Promise<unknown> = Promise.resolve();
// Once the first paint is on the screen, so that it shares no CPU with the conversation or the start of an agent.
new PerformanceObserver(() => void connect()).observe({ type: "paint", buffered: true });
setTimeout(connect, PAINT_LIMIT_MS);
// A browser reports sizes only while it draws the page.
const onScreen = new Promise<void>((resolve) =>
  new ResizeObserver(() => innerWidth > 0 && innerHeight > 0 && resolve()).observe(document.documentElement),
);
setInterval(() => void ask("stayAwake").catch(() => {}), AWAKE_MS);

function connect(): Promise<chrome.runtime.Port> {
  return (port ??= windowId.then(openPort));
}

function openPort(id: number): chrome.runtime.Port {
  const opened = chrome.runtime.connect({ name: String(id) });
  opened.onMessage.addListener((message: Patch | Reply) =>
    "id" in message ? waiting.get(message.id)?.(message) : apply(message),
  );
  let isOpen = true;
  void onScreen.then(() => isOpen && opened.postMessage(SHOWN));
  opened.onDisconnect.addListener(() => {
    isOpen = false;
    port = undefined;
    for (const settle of waiting.values()) settle({ error: "Dexly has restarted. Try again." });
    setTimeout(connect, RECONNECT_MS);
  });
  return opened;
}

function apply(patch: Patch): void {
  batch(() => {
    state.value = { ...state.value, ...patch.state };
    if (patch.entries) takeEntries(patch.entries);
  });
}

/** What is typed or sent from now on reaches the background only after `work`. */
export function holdTyping(work: Promise<unknown>): void {
  beforeTyping = Promise.allSettled([beforeTyping, work]).then(() => {});
}

type Result<Name extends keyof Commands> = Awaited<ReturnType<Commands[Name]>>;

async function request<Name extends keyof Commands>(
  name: Name,
  args: unknown[],
  chatId: string | undefined,
): Promise<Result<Name>> {
  const id = ++lastId;
  (await connect()).postMessage({ id, chatId, name, args } satisfies Request);
  const { value, error } = await new Promise<Omit<Reply, "id">>((resolve) => waiting.set(id, resolve));
  waiting.delete(id);
  if (error !== undefined) throw new Error(error);
  return value as Result<Name>;
}

/** For work that was begun in one chat, whichever is on the screen by now. */
export function askIn<Name extends keyof Commands>(
  chatId: string | undefined,
  name: Name,
  ...args: Parameters<Commands[Name]>
): Promise<Result<Name>> {
  return request(name, args, chatId);
}

export function ask<Name extends keyof Commands>(
  name: Name,
  ...args: Parameters<Commands[Name]>
): Promise<Result<Name>> {
  const inShownChat = () => request(name, args, chat.peek()?.id);
  const afterTyping = () => beforeTyping.then(inShownChat) as Promise<Result<Name>>;
  if (TYPING.includes(name)) return afterTyping();
  if (!SWITCHES.includes(name)) return inShownChat();
  // What was typed before is for the chat that is being left.
  const done = afterTyping();
  holdTyping(done);
  if (!DEPARTURES.includes(name)) return done;
  departures.value++;
  // Behind all that was typed and sent meanwhile.
  const arrive = () => setTimeout(() => departures.value--);
  done.then(arrive, arrive);
  return done;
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

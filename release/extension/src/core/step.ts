// The one way in which the state changes: an event in, a new state and its effects out. Pure.
import { current, type Draft, Immer, isDraft } from "immer";
import { agentEvents, remedyEvents, wake } from "./agent.ts";
import { choiceEvents, noteValues, optionEvents } from "./choices.ts";
import { composingEvents } from "./composing.ts";
import type { Effect, Step } from "./effects.ts";
import { archiveIfDue, storageEvents } from "./entries.ts";
import { commandEvents, endAgentIfUnneeded, idleEvents } from "./idling.ts";
import { questionEvents } from "./questions.ts";
import { reviewEvents, reviewIfDue } from "./review.ts";
import { sharingEvents } from "./sharing.ts";
import { type Chat, isBlank, type State } from "./state.ts";
import { advance, stopEvents, turnEvents } from "./turn.ts";
import { summaryOf } from "./views.ts";
import { unloadIfUnneeded, windowEvents } from "./windows.ts";

/** Each has the `chatId` of its chat. */
const CHAT_EVENTS = {
  ...composingEvents,
  ...choiceEvents,
  ...stopEvents,
  ...remedyEvents,
  ...questionEvents,
  ...commandEvents,
  ...reviewEvents,
  ...storageEvents,
};
/** Each also has the `run` of the agent that it is about. */
const RUN_EVENTS = { ...agentEvents, ...optionEvents, ...turnEvents, ...idleEvents };
const OTHER_EVENTS = { ...windowEvents, ...sharingEvents };
/** These would lose what the user has typed or attached if their chat were gone, so the panel is told. */
const NEED_THEIR_CHAT = ["setDraft", "send", "attach", "choose"];
/** These come in streams, and are stored a moment later. */
const STREAMED = ["update", "archived", "stepTaken"];

type Last<List> = List extends [...unknown[], infer Item] ? Item : never;
/** The events of a table of transitions, each with the fields that its transition takes last. */
type EventsOf<Table extends Record<string, (...args: never[]) => void>> = {
  [Type in keyof Table]: { type: Type } & Last<Parameters<Table[Type]>>;
}[keyof Table];

export type ChatEvent = EventsOf<typeof CHAT_EVENTS>;
export type RunEvent = EventsOf<typeof RUN_EVENTS>;
export type Event =
  EventsOf<typeof OTHER_EVENTS> | (ChatEvent & { chatId: string }) | (RunEvent & { chatId: string; run: string });

/** Freezing every entry would only slow a stream. */
const immer = new Immer({ autoFreeze: false });

/** Throws, and changes nothing, if it refuses what the user asks. The error's words are for them. */
export function step(
  before: State,
  event: Event,
  now: number,
  newId: () => string,
): { state: State; effects: Effect[] } {
  const effects: Effect[] = [];
  const run = (base: State, change: (step: Step) => void): State =>
    immer.produce(base, (state) =>
      change({ state, now, newId, emit: (effect) => effects.push(withoutDrafts(effect)) }),
    );

  const changed = run(before, (context) => {
    handle(context, event);
    for (const chat of Object.values(context.state.chats)) settle(context, chat);
  });
  const state = run(changed, (context) => {
    for (const [id, { record }] of Object.entries(changed.chats)) {
      if (record !== before.chats[id]?.record) {
        context.state.chats[id].isSaved = false;
        effects.push({ type: "saveChat", record, isUrgent: !STREAMED.includes(event.type) });
      } else if (windowsWith(changed, id).length === 0) {
        unloadIfUnneeded(context, context.state.chats[id]);
      }
    }
  });
  if (state.settings !== before.settings) effects.push({ type: "saveSettings", settings: state.settings });
  return { state, effects };
}

function handle(context: Step, event: Event): void {
  if (!("chatId" in event)) return Reflect.apply(OTHER_EVENTS[event.type], undefined, [context, event]);
  const chat = context.state.chats[event.chatId];
  const isGone = !chat || context.state.settings.history[event.chatId]?.deletedAt !== undefined;
  if (isGone && NEED_THEIR_CHAT.includes(event.type)) throw new Error("That chat has just been closed. Try again.");
  if (!chat) return;
  if (!("run" in event)) return Reflect.apply(CHAT_EVENTS[event.type], undefined, [context, chat, event]);
  if (event.run === chat.agent?.run) Reflect.apply(RUN_EVENTS[event.type], undefined, [context, chat, event]);
}

const windowsWith = ({ windows }: State, id: string) => Object.values(windows).filter(({ chatId }) => chatId === id);

/** What follows from any change: sending what may go, ending an agent that is not needed, and the history. */
function settle(context: Step, chat: Chat): void {
  const { id } = chat.record;
  const panels = windowsWith(context.state, id).map(({ hasPanel }) => hasPanel);
  // So that the user does not send again what the agent has.
  if (panels.includes(true) && chat.record.outbox.some(({ isInDoubt }) => isInDoubt)) wake(context, chat);
  if (chat.agent?.awaitsUser && !isBlank(chat.record)) wake(context, chat);
  reviewIfDue(context, chat);
  advance(context, chat);
  noteValues(chat);
  endAgentIfUnneeded(context, chat, panels);
  archiveIfDue(context, chat);

  const { history } = context.state.settings;
  const summary = summaryOf(chat, panels.length > 0, context.now, history[id]);
  if (JSON.stringify(summary) === JSON.stringify(history[id])) return;
  if (summary) history[id] = summary;
  else delete history[id];
}

/** An effect outlasts the step, and a draft does not. */
function withoutDrafts<T>(value: T): T {
  if (isDraft(value)) return current(value as Draft<T>);
  if (Array.isArray(value)) return value.map(withoutDrafts) as T;
  if (!(value instanceof Object)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withoutDrafts(inner)])) as T;
}

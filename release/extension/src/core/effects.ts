// What a step asks the background to do, and what a transition has to work with.
import type { Answer, Entries, Message, Setup } from "../model.ts";
import type { ChatRecord, Settings, State } from "./state.ts";
import type { Event } from "./step.ts";

/** Those with a `run` are for that process of an agent. Each says which event reports its end, if any does. */
export type Effect =
  // `opened` or `lost`
  | { type: "startAgent"; chatId: string; run: string; setup: Setup; sessionId: string | null; awaitsUser: boolean }
  // For an agent that was started with `awaitsUser`, and has not opened its session.
  | { type: "openSession"; run: string }
  // No agent opens a session again until this one and its commands are gone.
  | { type: "endAgent"; run: string }
  // `turnEnded`, `turnFailed` or `turnNotBegun`. `retellUpTo` is the number of entries that the agent is to be told first.
  | { type: "prompt"; run: string; message: Message; retellUpTo: number }
  // `steered`
  | { type: "steer"; run: string; message: Message }
  | { type: "cancel"; run: string }
  // `optionSet`
  | { type: "setOption"; run: string; id: string; value: string }
  // `commandsListed`
  | { type: "listCommands"; run: string }
  | { type: "stopCommand"; run: string; id: string }
  | { type: "answer"; questionId: string; answer: Answer }
  // `signInsListed`
  | { type: "listSignIns"; chatId: string; run: string; setup: Setup }
  // `changesListed`
  | { type: "listChanges"; chatId: string; snapshotId: string }
  | { type: "wait"; ms: number; event: Event }
  // `saved`. What the user has done `isUrgent`, and the agent's stream is not.
  | { type: "saveChat"; record: ChatRecord; isUrgent: boolean }
  | { type: "saveSettings"; settings: Settings }
  // `archived`
  | { type: "archive"; chatId: string; entries: Entries }
  | { type: "removeImages"; ids: string[] }
  | { type: "eraseChat"; chatId: string };

export type Step = {
  /** A draft of immer's, which a transition changes in place. */
  state: State;
  now: number;
  newId(): string;
  emit(effect: Effect): void;
};

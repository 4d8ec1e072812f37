// Runs among the page's own scripts. During an agent's step it answers dialogs, which would hang the page, and counts what the
// step has started. Between steps the page has its own functions back.
import type { Recorder } from "./console/recorder.ts";
import { LOG_KEY } from "./log.ts";
import { ANSWER_EVENT, type Ask, ASK_EVENT, type Dialog, type PageState } from "./tools/signals.ts";

const KEY = Symbol.for("dexly.steps");
/** A longer timer hides a message or polls, and is not waited for. */
const TIMER_LIMIT_MS = 600;
/** Timers that are set later than this after the step are a clock's. */
const TIMER_WINDOW_MS = 30;

/** What Vite, webpack and Next.js log once they have swapped a module. */
const HOT_UPDATE = /^\[vite\] (css )?hot updated|^\[HMR\] Updated modules|^\[Fast Refresh\] done/;

/** `sequence` is that of the last record before it. */
type Step = {
  sequence: number;
  dialogs: Dialog[];
  timers: Set<unknown>;
  earlierRequests: Set<object>;
  undo: (() => void)[];
};

const recorder = (): Recorder | undefined => Reflect.get(window, Symbol.for(LOG_KEY));

function replace(step: Step, view: Window, name: string, make: (original: Function) => Function): void {
  const original = Reflect.get(view, name);
  const replacement = make(original);
  Reflect.set(view, name, replacement);
  step.undo.push(() => Reflect.get(view, name) === replacement && Reflect.set(view, name, original));
}

function answerDialogs(step: Step, view: Window, isAccepted: boolean): void {
  // Another origin's window hides its prototype.
  if (Object.getPrototypeOf(view) === null) return;
  const answers: Record<string, (preset?: string) => unknown> = {
    alert: () => undefined,
    confirm: () => isAccepted,
    prompt: (preset = "") => (isAccepted ? preset : null),
    print: () => undefined,
    open: () => null,
  };
  for (const [kind, answer] of Object.entries(answers)) {
    replace(step, view, kind, () => (message = "", preset?: string) => {
      step.dialogs.push({ kind, message: String(message), isAccepted });
      return answer(preset);
    });
  }
  for (let index = 0; index in view; index++) answerDialogs(step, view[index], isAccepted);
}

function countTimers(step: Step): void {
  const startedAt = performance.now();
  replace(step, window, "setTimeout", (original) => (work: unknown, ms = 0, ...args: unknown[]) => {
    const isCounted =
      typeof work === "function" && ms <= TIMER_LIMIT_MS && performance.now() - startedAt < TIMER_WINDOW_MS;
    if (!isCounted) return original.call(window, work, ms, ...args);
    const id = original.call(window, () => (step.timers.delete(id), work(...args)), ms);
    step.timers.add(id);
    return id;
  });
  replace(step, window, "clearTimeout", (original) => (id: unknown) => {
    step.timers.delete(id);
    original.call(window, id);
  });
}

function stateOf(step: Step | undefined): PageState {
  const log = recorder()?.read(step?.sequence ?? Number.MAX_SAFE_INTEGER);
  const inFlight = [...(recorder()?.requestsInFlight.keys() ?? [])];
  return {
    requests: inFlight.filter((request) => !step?.earlierRequests.has(request)).length,
    timers: step?.timers.size ?? 0,
    dialogs: step?.dialogs ?? [],
    wasHotUpdated: log?.records.some(({ text }) => HOT_UPDATE.test(text)) ?? false,
    isWhole: log?.isWhole ?? false,
    lastSequence: log?.lastSequence ?? 0,
  };
}

if (!(KEY in window)) {
  Object.defineProperty(window, KEY, { value: true });
  let step: Step | undefined;
  addEventListener(ASK_EVENT, (event) => {
    const ask: Ask = JSON.parse((event as CustomEvent).detail);
    const state = stateOf(step);
    if (ask.what !== "state") {
      for (const undo of step?.undo ?? []) undo();
      step = undefined;
    }
    if (ask.what === "start") {
      step = {
        sequence: state.lastSequence,
        dialogs: [],
        timers: new Set(),
        earlierRequests: new Set(recorder()?.requestsInFlight.keys()),
        undo: [],
      };
      answerDialogs(step, window, ask.acceptsDialog);
      countTimers(step);
    }
    dispatchEvent(new CustomEvent(ANSWER_EVENT, { detail: JSON.stringify(state) }));
  });
}

// What steps.js, among the page's own scripts, and the tools, in the extension's world, say to each other by events.
export const ASK_EVENT = "dexly-ask";
export const ANSWER_EVENT = "dexly-answer";

/** `start` begins a step. From then until `end`, dialogs are answered for the page, and its requests and timers counted. */
export type Ask = { what: "start"; acceptsDialog: boolean } | { what: "state" } | { what: "end" };

export type Dialog = { kind: string; message: string; isAccepted: boolean };
/** The page can forge all of it. */
export type PageState = {
  requests: number;
  timers: number;
  dialogs: Dialog[];
  lastSequence: number;
  isWhole: boolean;
  wasHotUpdated: boolean;
};

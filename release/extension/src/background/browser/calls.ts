// Lets a call in as far as the core allows, runs it, and ends it the moment that its share does.
import { accessFor, type Caller, shareOf, type Tool } from "../../core/sharing.ts";
import { type ImageData, messageOf, type Share } from "../../model.ts";
import type { App } from "../app.ts";
import { asPageData } from "./answers.ts";
import { type Inputs, Tools } from "./tools.ts";

/** For the user to answer in the panel. An agent waits a minute for a tool. The question stays after that. */
const CONSENT_LIMIT_MS = 40_000;
const STEP_TEXT_LIMIT = 300;
const ENDED = "The share has ended: the user has stopped it, or has closed its tab.";

export type Answer = { text: string; image?: ImageData; isError: boolean };

/** `turn` is the last call, since those on one tab run one at a time. */
type Served = { tools: Tools; ended: AbortController; turn: Promise<unknown> };

const rejectsOn = (signal: AbortSignal): Promise<never> =>
  new Promise((_, reject) =>
    signal.aborted ? reject(signal.reason) : signal.addEventListener("abort", () => reject(signal.reason)),
  );

export class Calls {
  /** By share. */
  readonly #served = new Map<string, Served>();
  readonly #waiting = new Set<() => void>();

  constructor(private readonly app: App) {}

  /** After each change of the shares or the clients. */
  follow(): void {
    const { shares } = this.app.state;
    for (const [id, { ended }] of this.#served) {
      if (id in shares) continue;
      ended.abort(new Error(ENDED));
      this.#served.delete(id);
    }
    for (const share of Object.values(shares)) {
      if (!this.#served.has(share.id))
        this.#served.set(share.id, { tools: new Tools(share), ended: new AbortController(), turn: Promise.resolve() });
    }
    for (const wake of this.#waiting) wake();
  }

  watch(share: Share): Promise<void> | undefined {
    return this.#served.get(share.id)?.tools.tab.watch();
  }

  async answer(caller: Caller, tool: Tool, input: Inputs[Tool], cancelled: AbortSignal): Promise<Answer> {
    const access = await this.#accessAfterAsking(caller, tool, input, cancelled);
    if (!access.share) return { text: access.refusal, isError: true };
    const { id } = access.share;
    const served = this.#served.get(id);
    if (!served) return { text: ENDED, isError: true };

    const signal = AbortSignal.any([cancelled, served.ended.signal]);
    const tell = (text: string, hasFailed = false) =>
      this.app.dispatch({ type: "stepTaken", id, text: text.slice(0, STEP_TEXT_LIMIT), hasFailed });
    const work = served.turn.then(() => {
      signal.throwIfAborted();
      return served.tools.run(tool, input, { signal, tell });
    });
    served.turn = work.catch(() => {});
    try {
      const { sections, image, isError = false } = await Promise.race([rejectsOn(signal), work]);
      return { text: asPageData(sections), image, isError };
    } catch (error) {
      if (!signal.aborted) tell(`Could not use ${tool}: ${messageOf(error)}`, true);
      return { text: messageOf(error), isError: true };
    }
  }

  async #accessAfterAsking(caller: Caller, tool: Tool, input: Inputs[Tool], cancelled: AbortSignal) {
    const { app } = this;
    const { id, name = "An agent", folder } = caller;
    if (caller.chat === undefined) app.dispatch({ type: "clientCalled", id, name, folder });
    const over = AbortSignal.any([cancelled, AbortSignal.timeout(CONSENT_LIMIT_MS)]);
    for (;;) {
      const access = accessFor(app.state, caller, tool);
      if (access.share || !access.needs || over.aborted) return access;
      const share = shareOf(app.state, caller);
      if (access.needs === "evaluate" && share && "script" in input)
        app.dispatch({ type: "scriptAsked", id: share.id, script: input.script });
      const { promise: changed, resolve } = Promise.withResolvers<void>();
      this.#waiting.add(resolve);
      await Promise.race([changed, rejectsOn(over).catch(() => {})]);
      this.#waiting.delete(resolve);
    }
  }
}

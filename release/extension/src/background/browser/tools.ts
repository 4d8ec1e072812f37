// The five tools, on one shared tab. Whoever calls them has been let in already.
import type { BrowserToolUse } from "../../../client/protocol.js";
import type { Tool } from "../../core/sharing.ts";
import { type ImageData, messageOf, type Share } from "../../model.ts";
import { LATE_LOG } from "../../page/log.ts";
import type { Step } from "../../page/tools/act.ts";
import { isLocal } from "../../sites.ts";
import { describeElement } from "../element.ts";
import { readLog } from "../errors.ts";
import { screenshot } from "../tabs.ts";
import { sleep } from "../waiting.ts";
import { evaluateIn } from "./evaluate.ts";
import { PageReplaced, SharedTab, withinLimit } from "./tab.ts";

/** The longest wait, and then the longest time for its requests. */
const STEP_LIMIT_MS = 16_000;
const SETTLE_LIMIT_MS = 12_000;
/** A download, or a jump within the page, brings no new document. */
const START_LIMIT_MS = 1000;
const SERVER_CHECK_LIMIT_MS = 500;
/** Source maps may have to be fetched. */
const TRACING_LIMIT_MS = 10_000;
/** Chromium takes two screenshots a second. */
const SCREENSHOT_GAP_MS = 520;
/** In characters. The errors after a step leave room for what has changed. */
const STEP_LOG_LIMIT = 4000;
const LOG_LIMIT = 9000;

/** `sections` are page data. When they are too long, the last is cut first. */
export type Result = { sections: string[]; image?: ImageData; isError?: boolean };
/** `tell` shows the user a step. `signal` ends the call. */
export type Call = { signal: AbortSignal; tell(text: string, hasFailed?: boolean): void };
export type Inputs = { [Use in BrowserToolUse as Use["tool"]]: Use["arguments"] };

let lastScreenshotAt = 0;

const lastOf = (text: string, limit: number): string =>
  text.length <= limit
    ? text
    : `[Earlier records are left out.]\n${text.slice(text.indexOf("\n", text.length - limit) + 1 || -limit)}`;

export class Tools {
  readonly tab: SharedTab;
  /** In the log of that document: the last record from before the share, and the last that `logs` and `act` have given. */
  #log = { documentId: "", start: 0, told: 0 };
  readonly #begun: Promise<unknown>;

  constructor(share: Share) {
    this.tab = new SharedTab(share);
    this.#begun = this.tab.call("visit", 0).then(
      ({ documentId, lastSequence }) => (this.#log = { documentId, start: lastSequence, told: lastSequence }),
      // The first call says why.
      () => {},
    );
  }

  async run<Name extends Tool>(name: Name, input: Inputs[Name], call: Call): Promise<Result> {
    await this.#begun;
    await this.tab.checkPlace();
    return Reflect.apply(this[name], this, [input, call]);
  }

  async look(given: Inputs["look"], { tell }: Call): Promise<Result> {
    const { tab } = this;
    // Some models fill in every argument.
    const input = { ...given, ref: given.ref || undefined };
    if (input.styles && input.ref === undefined)
      throw new Error("`styles` needs a `ref`. `find` gives one for any text.");
    const { text } = await tab.call("look", 0, input).catch(async (error) => {
      if (!(error instanceof PageReplaced)) throw error;
      await tab.loaded();
      return tab.call("look", 0, input);
    });
    tell(input.find ? `Searched the page for "${input.find}"` : "Looked at the page");
    if (!input.styles || input.ref === undefined) return { sections: [text] };
    const { text: held } = await tab.call("holdRef", 0, input.ref);
    const styles = await this.#inOneDocument(() => describeElement(tab.target, held));
    return { sections: [styles.text, text] };
  }

  async act({ steps }: Inputs["act"], { signal, tell }: Call): Promise<Result> {
    const said: string[] = [];
    let changes: string | undefined;
    let failure: string | undefined;
    const before = this.tab.latest;
    for (const [index, given] of steps.entries()) {
      const step = { ...given, ref: given.ref || undefined };
      signal.throwIfAborted();
      const options = {
        isRepeat: step.ref !== undefined && step.ref === steps[index - 1]?.ref,
        isLast: index === steps.length - 1,
      };
      const outcome = await this.#step(step, options).catch((error) => ({
        text: "",
        failure: messageOf(error),
        changes: undefined,
      }));
      ({ changes, failure } = outcome);
      tell(failure === undefined ? outcome.text : `Could not ${step.action}: ${failure}`, failure !== undefined);
      if (outcome.text !== "") said.push(outcome.text);
      if (failure === undefined) continue;
      const rest = index < steps.length - 1 ? " The later steps were not taken." : "";
      said.push(`Step ${index + 1} (${step.action}) failed: ${failure}${rest}`);
      break;
    }
    const problems =
      changes === undefined ? "" : await this.#newProblems(before?.documentId, before?.lastSequence ?? 0);
    return { sections: [said.join("\n"), problems, changes ?? ""], isError: failure !== undefined };
  }

  async #step(
    step: Step,
    options: { isRepeat: boolean; isLast: boolean },
  ): Promise<{ text: string; failure?: string; changes?: string }> {
    const { tab } = this;
    const isInHistory = step.value === "back" || step.value === "forward";
    if (step.action === "reload" || (step.action === "go" && !isInHistory))
      return this.#arrive(await this.#navigate(step));
    const report = await tab.call("step", STEP_LIMIT_MS, step, options).catch((error) => {
      if (error instanceof PageReplaced) return undefined;
      throw error;
    });
    if (report && !report.isLeaving) return report;
    if (report && report.failure === undefined) return this.#arrive(`${report.text}\nThe page was loaded anew.`);
    const { changes, failure } = await this.#arrive("");
    if (failure !== undefined) return { text: "", failure };
    // Only a wait cannot have been cut off halfway.
    if (step.action === "wait") return { text: "Waited, until the page was loaded again", changes };
    return {
      text: "",
      changes,
      failure:
        report?.failure ??
        "The page was loaded again during it, perhaps by a hot reload. Whether it was done is not known.",
    };
  }

  async #navigate({ action, value }: Step): Promise<string> {
    const { tabId, origin } = this.tab.share;
    await this.tab.checkPlace();
    if (action === "reload") {
      await this.#checkServer();
      await chrome.tabs.reload(tabId);
      return "Reloaded the page";
    }
    const url = URL.parse(value ?? "", (await chrome.tabs.get(tabId)).url);
    if (value === undefined || url?.origin !== origin || !/^https?:$/.test(url.protocol))
      throw new Error(`\`go\` takes a path or an address on ${origin}.`);
    await this.#checkServer();
    await chrome.tabs.update(tabId, { url: url.href });
    return `Went to ${url.pathname}`;
  }

  /** A browser takes a tab back when it shows its error page, and only the user can give it again. Dev servers often restart. */
  async #checkServer(): Promise<void> {
    const { origin } = this.tab.share;
    if (!isLocal(origin)) return;
    // A slow server, or a frozen page, is no reason to stay.
    const check = await withinLimit(this.tab.call("checkServer", 0), SERVER_CHECK_LIMIT_MS).catch(() => undefined);
    if (check?.text === "down")
      throw new Error(`${origin} does not answer, so the page was left as it is. Is the server running?`);
  }

  async #arrive(text: string): Promise<{ text: string; failure?: string; changes?: string }> {
    const { tab } = this;
    const left = tab.latest?.documentId;
    const deadline = Date.now() + START_LIMIT_MS;
    try {
      // The browser may not have begun to load yet.
      do await tab.loaded();
      while ((await tab.call("visit", 0).catch(() => tab.latest))?.documentId === left && Date.now() < deadline);
      return { text, changes: (await tab.call("arrive", SETTLE_LIMIT_MS)).text };
    } catch (error) {
      return { text, failure: messageOf(error) };
    }
  }

  /** Also moves `#log` to the present document. */
  #cursor(): { start: number; told: number } {
    const documentId = this.tab.latest?.documentId ?? "";
    if (this.#log.documentId !== documentId) this.#log = { documentId, start: 0, told: 0 };
    return this.#log;
  }

  async #newProblems(documentId: string | undefined, sequence: number): Promise<string> {
    const { latest, target } = this.tab;
    const after = Math.max(this.#cursor().start, latest?.documentId === documentId ? sequence : 0);
    if (!latest || latest.lastSequence <= after) return "";
    const { text } = await this.#inOneDocument(() => readLog(target, { after, onlyProblems: true })).catch((error) => ({
      text: messageOf(error),
    }));
    return text && `New errors:\n${lastOf(text, STEP_LOG_LIMIT)}`;
  }

  async logs({ all }: Inputs["logs"], { tell }: Call): Promise<Result> {
    await this.tab.call("visit", 0);
    const cursor = this.#cursor();
    const after = all ? cursor.start : cursor.told;
    const { text, lastSequence, isWhole } = await this.#inOneDocument(() => readLog(this.tab.target, { after }));
    cursor.told = lastSequence;
    tell("Read the console and the requests");
    const nothing = all ? "Nothing has been logged." : "Nothing new has been logged.";
    return {
      sections: [after === cursor.start && (!isWhole || after > 0) ? LATE_LOG : "", lastOf(text, LOG_LIMIT) || nothing],
    };
  }

  async screenshot(_input: object, { tell }: Call): Promise<Result> {
    const { isHidden } = await this.tab.call("visit", 0);
    const { active } = await chrome.tabs.get(this.tab.share.tabId);
    if (isHidden || !active)
      throw new Error(
        "The shared tab is hidden, so it has no picture. `look` still works. The user can bring it to the front.",
      );
    const wait = Math.max(0, lastScreenshotAt + SCREENSHOT_GAP_MS - Date.now());
    lastScreenshotAt = Date.now() + wait;
    await sleep(wait);
    const taken = await this.#inOneDocument(() => screenshot(this.tab.share.tabId));
    tell("Took a screenshot");
    return { sections: [`A screenshot of ${taken?.url}`], image: taken?.image };
  }

  async evaluate({ script }: Inputs["evaluate"], { tell }: Call): Promise<Result> {
    await this.tab.call("visit", 0);
    const { text, hasThrown } = await withinLimit(evaluateIn(this.tab.share, script), TRACING_LIMIT_MS);
    tell(`Ran a script: ${script}`, hasThrown);
    return { sections: [(await this.tab.call("scrub", 0, text)).text], isError: hasThrown };
  }

  /** For work of several steps, which must all have been on the document that has just been seen to be the share's. */
  async #inOneDocument<T>(work: () => Promise<T>): Promise<T> {
    const documentId = this.tab.latest?.documentId;
    const [outcome] = await Promise.allSettled([withinLimit(work(), TRACING_LIMIT_MS)]);
    const { latest } = this.tab;
    if ((await this.tab.call("visit", 0)).documentId !== documentId) throw new PageReplaced();
    // What has been logged meanwhile has not been told.
    this.tab.latest = latest;
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }
}

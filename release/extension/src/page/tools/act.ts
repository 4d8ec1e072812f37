// One step of `act`, within the page. The background does those that leave it.
import type { ActInput } from "../../../client/protocol.js";
import { PageSecrets } from "../secrets/page.ts";
import { readRendered } from "../read/reader.ts";
import { focusedIn } from "../secrets/tree.ts";
import { type Check, fill, select } from "./fields.ts";
import { moveFocusTo } from "./focus.ts";
import { press } from "./keys.ts";
import { click, nameOf, reach } from "./pointer.ts";
import type { Refs } from "./refs.ts";
import { askPage, nextTask, REQUEST_LIMIT_MS, Settling, sleep } from "./settling.ts";
import type { Dialog } from "./signals.ts";

export const WAIT_LIMIT_MS = 10_000;
const WAIT_POLL_MS = 100;

export type Step = ActInput["steps"][number];
/** `isRepeat` if the step before had the same ref. `isLast` ones are always waited for. */
export type StepOptions = { isRepeat: boolean; isLast: boolean };
/** Its texts have not been scrubbed yet. */
export type StepResult = { done: string; failure?: string; notes: string[]; isLeaving: boolean; changed: Element[] };

function scrollerOf(start: Element | null): Element {
  for (let outer = start; outer; outer = outer.parentElement) {
    if (
      outer.scrollHeight > outer.clientHeight &&
      /auto|scroll/.test(getComputedStyle(outer).overflowY) &&
      outer !== document.body
    )
      return outer;
  }
  return document.scrollingElement ?? document.documentElement;
}

function scroll(element: Element | undefined, where: string | undefined): string {
  if (element && !where) {
    element.scrollIntoView({ block: "center", behavior: "instant" });
    return `Scrolled to ${nameOf(element)}`;
  }
  const scroller = scrollerOf(element ?? document.elementFromPoint(innerWidth / 2, innerHeight / 2));
  const screen = scroller.clientHeight * 0.9;
  const distances: Record<string, number> = {
    up: -screen,
    down: screen,
    top: -scroller.scrollHeight,
    bottom: scroller.scrollHeight,
  };
  const top = distances[where ?? "down"] ?? Number(where);
  if (!Number.isFinite(top)) throw new Error("Scroll takes a ref, or up, down, top or bottom.");
  const before = scroller.scrollTop;
  scroller.scrollBy({ top, behavior: "instant" });
  return scroller.scrollTop === before ? "The page scrolls no further that way" : `Scrolled ${where ?? "down"}`;
}

/** It searches the scrubbed text, or it would tell a secret letter by letter. */
async function waitFor(value = "1000"): Promise<string> {
  if (/^\d+$/.test(value)) {
    if (Number(value) > WAIT_LIMIT_MS) throw new Error(`A wait takes ${WAIT_LIMIT_MS} ms at most.`);
    await sleep(Number(value));
    return `Waited ${value} ms`;
  }
  const plain = (text: string) => text.toLowerCase().replaceAll(/[\s*`|]+/g, " ");
  const deadline = performance.now() + REQUEST_LIMIT_MS;
  while (!plain(readRendered(document.documentElement, new PageSecrets(), 0).text).includes(plain(value))) {
    if (performance.now() > deadline) throw new Error(`That text has not appeared in ${REQUEST_LIMIT_MS / 1000} s.`);
    await sleep(WAIT_POLL_MS);
  }
  return "Waited for a text";
}

/** `navigation` knows only the entries of this origin, so the tab cannot be sent off the shared site. */
function goInHistory(way: string | undefined): string {
  const canGo = way === "back" ? navigation.canGoBack : navigation.canGoForward;
  if (!canGo) throw new Error(`There is no page of this site to go ${way} to.`);
  history.go(way === "back" ? -1 : 1);
  return `Went ${way}`;
}

function clickAndCheck(element: Element): Check {
  const box = element.matches("input:is([type=checkbox], [type=radio])") ? (element as HTMLInputElement) : undefined;
  const wanted = box?.type === "radio" || !box?.checked;
  const { parentElement } = element;
  const around = parentElement?.textContent;
  click(element);
  return () => {
    // A list that has dropped the ticked item may have the next one in its nodes.
    const isSame = box?.isConnected && parentElement?.textContent === around;
    if (box && isSame && box.checked !== wanted) throw new Error(`The page did not let ${nameOf(box)} change.`);
  };
}

async function carryOut(
  { action, ref, value }: Step,
  refs: Refs,
  isRepeat: boolean,
): Promise<{ done: string; check?: Check }> {
  if (action === "wait") return { done: await waitFor(value) };
  if (action === "go") return { done: goInHistory(value) };
  const given = ref === undefined ? undefined : refs.element(ref, isRepeat);
  if (action === "scroll") return { done: scroll(given, value) };
  if (action !== "click" && value === undefined) throw new Error(`The action ${action} needs a \`value\`.`);
  if (action === "press") {
    if (given) {
      reach(given);
      moveFocusTo(given);
    }
    press(given ?? focusedIn(document) ?? document.body, value ?? "");
    // One letter may be a password's.
    return { done: `Pressed ${value?.length === 1 ? "a key" : value}` };
  }
  const element = given ?? refs.element(undefined);
  const name = nameOf(element);
  if (action === "click") return { done: `Clicked ${name}`, check: clickAndCheck(element) };
  if (action === "fill") return { done: `Filled in ${name}`, check: fill(element, value ?? "") };
  return { done: `Chose in ${name}`, check: select(element, value ?? "") };
}

/** For a dialog that has kept the step from its effect. */
function refusalOf({ kind, message, isAccepted }: Dialog): string | undefined {
  if (kind === "open") return "The page wanted to open another window, which cannot be done.";
  if (kind === "alert" || kind === "print" || isAccepted) return undefined;
  return `The page asked in a ${kind} dialog: "${message}". It was dismissed. If the user wants that, click again with the value "accept".`;
}

export async function takeStep(step: Step, refs: Refs, { isRepeat, isLast }: StepOptions): Promise<StepResult> {
  const result: StepResult = { done: "", notes: [], isLeaving: false, changed: [] };
  const settling = new Settling();
  askPage({ what: "start", acceptsDialog: step.action === "click" && step.value === "accept" });
  try {
    const { done, check } = await carryOut(step, refs, isRepeat);
    result.done = done;
    await settling.unlessLeaving(nextTask());
    const startsNothing = step.action === "fill" && !isLast && askPage({ what: "state" }).requests === 0;
    const open = startsNothing ? 0 : await settling.rest();
    if (open > 0) result.notes.push(`${open} of its requests had no answer after ${REQUEST_LIMIT_MS / 1000} s.`);
    if (!settling.isLeaving) check?.();
    const [invalid] = step.action === "click" || step.action === "press" ? settling.invalid : [];
    if (invalid)
      throw new Error(`The form was not sent. ${nameOf(invalid)}: ${(invalid as HTMLInputElement).validationMessage}`);
  } catch (error) {
    result.failure = (error as Error).message;
  } finally {
    settling.end();
  }
  const { dialogs, wasHotUpdated } = askPage({ what: "end" });
  if (wasHotUpdated)
    result.notes.push(
      step.action === "wait"
        ? "A hot reload came."
        : "A hot reload came during this step, so it may have run the earlier code.",
    );
  for (const dialog of dialogs) {
    const refusal = refusalOf(dialog);
    if (refusal) result.failure = refusal;
    else
      result.notes.push(
        `The page showed a dialog (${dialog.kind}), which was ${dialog.isAccepted ? "accepted" : "closed"}: "${dialog.message}"`,
      );
  }
  return { ...result, isLeaving: settling.isLeaving, changed: [...settling.changed] };
}

// What the browser tools do in a shared tab. Each first makes sure that this is the shared site, and that it is not too late.
import type { LookInput } from "../../../client/protocol.js";
import { hold } from "../held.ts";
import { LATE_LOG, shortened } from "../log.ts";
import { PageSecrets } from "../secrets/page.ts";
import { type Step, type StepOptions, takeStep } from "./act.ts";
import { find, lookAtPart, viewportLines, whereTheViewportIs } from "./look.ts";
import { Refs } from "./refs.ts";
import { askPage, Settling, sleep } from "./settling.ts";

const HIDDEN =
  "[This tab is hidden. The browser slows its timers and draws no animation, so it may look broken when it is not.]";
/** In bytes, of the lines that are compared, and in lines, of those that are told. */
const COMPARED_LIMIT = 20_000;
const GONE_LIMIT = 8;
const NOTE_LIMIT = 600;
const UNSEEN_REQUEST_MS = 500;
const BLANK_LIMIT_MS = 1500;

/** `nextRef` is the first number that the share has not used. After `deadline` nobody waits for the call. */
export type Visit = { shareId: string; origin: string; nextRef: number; deadline: number };
/** `documentId` is new with each document, and `lastSequence` is that of its log. */
export type Report = { text: string; documentId: string; nextRef: number; lastSequence: number; isHidden: boolean };
export type StepReport = Report & { failure?: string; isLeaving: boolean; changes?: string };

/** `seen` are the lines that the agent was last given of the viewport, at `address` and `scrollY`. */
type Stay = {
  shareId: string;
  documentId: string;
  refs: Refs;
  seen: string[];
  address: string;
  scrollY: number;
  changed: Element[];
};

let stay: Stay | undefined;

function enter({ shareId, origin, nextRef, deadline }: Visit): Stay {
  if (location.origin !== origin) throw new Error("The tab has left the shared site.");
  // A page that was frozen runs what was asked of it long ago.
  if (Date.now() > deadline) throw new Error("That was asked too long ago.");
  if (stay?.shareId !== shareId) {
    const documentId = crypto.getRandomValues(new Uint32Array(2)).join("-");
    stay = { shareId, documentId, refs: new Refs(nextRef), seen: [], address: "", scrollY, changed: [] };
  }
  // A page that comes back from the browser's cache must not give numbers that a later one has.
  stay.refs.next = Math.max(stay.refs.next, nextRef);
  return stay;
}

function report({ documentId, refs }: Stay, lines: string[]): Report {
  const { lastSequence } = askPage({ what: "state" });
  return { text: lines.join("\n"), documentId, nextRef: refs.next, lastSequence, isHidden: document.hidden };
}

function heading(secrets: PageSecrets): string[] {
  const place =
    `${shortened(secrets.finder.clean(document.title), 200)} at ${shortened(secrets.cleanUrl(location.href), 300)}`.trim();
  return document.hidden ? [place, HIDDEN] : [place];
}

function lookAtViewport(here: Stay, secrets: PageSecrets): string[] {
  const { lines, isAll } = viewportLines(secrets, here.refs);
  Object.assign(here, { seen: lines, address: location.href, scrollY, changed: [] });
  return [...heading(secrets), ...(lines.length > 0 ? lines : ["[The page is blank.]"]), ...whereTheViewportIs(isAll)];
}

/** Since the agent's last look. At another address or place, that is all of the viewport. */
function changesSince(here: Stay, secrets: PageSecrets): string[] {
  if (here.address !== location.href) return lookAtViewport(here, secrets);
  const changed = here.changed.filter(({ isConnected }) => isConnected);
  const { lines, isAll } = viewportLines(secrets, here.refs, changed, COMPARED_LIMIT);
  const without = (all: string[], others: string[]) => {
    const left = Map.groupBy(others, (line) => line);
    return all.filter((line) => left.get(line)?.pop() === undefined);
  };
  const added = without(lines, here.seen);
  const refsIn = (line: string) => line.match(/(?<=\[\w+ )e\d+/g) ?? [];
  const addedRefs = new Set(added.flatMap(refsIn));
  const hasScrolled = scrollY !== here.scrollY;
  // A field with a new value has not gone.
  const gone =
    hasScrolled || !isAll
      ? []
      : without(here.seen, lines).filter((line) => !refsIn(line).some((ref) => addedRefs.has(ref)));
  // What was shown only because it had changed would seem to be gone next time.
  const seen = changed.length === 0 ? lines : viewportLines(secrets, here.refs, [], COMPARED_LIMIT).lines;
  Object.assign(here, { seen, scrollY, changed: [] });

  const told = [
    ...added.map((line) => `+ ${line}`),
    ...gone.slice(0, GONE_LIMIT).map((line) => `gone: ${line.replaceAll(/(?<=\[\w+) e\d+/g, "")}`),
  ];
  if (gone.length > GONE_LIMIT) told.push(`gone: ${gone.length - GONE_LIMIT} more lines`);
  if (told.length === 0)
    told.push(lines.length === 0 ? "[The page is blank.]" : "Nothing that the page shows has changed.");
  return [...(document.hidden ? [HIDDEN] : []), ...told, ...(hasScrolled ? whereTheViewportIs(isAll) : [])];
}

export const toolReaders = {
  visit: (visit: Visit): Report => report(enter(visit), []),

  look(visit: Visit, { find: words, ref, part }: LookInput): Report {
    const here = enter(visit);
    const secrets = new PageSecrets();
    if (!words && ref === undefined && part === undefined) return report(here, lookAtViewport(here, secrets));
    const root = ref === undefined ? document.documentElement : here.refs.element(ref);
    const lines = words
      ? find(root, words, part ?? 1, secrets, here.refs)
      : lookAtPart(root, part ?? 1, secrets, here.refs);
    return report(here, document.hidden ? [HIDDEN, ...lines] : lines);
  },

  /** `text` is the name by which the reader of elements knows it. */
  holdRef(visit: Visit, ref: string): Report {
    const here = enter(visit);
    return report(here, [hold(here.refs.element(ref))]);
  },

  /** The last step, or one that fails, also has the `changes`. */
  async step(visit: Visit, step: Step, options: StepOptions): Promise<StepReport> {
    const here = enter(visit);
    const { done, failure, notes, isLeaving, changed } = await takeStep(step, here.refs, options);
    here.changed.push(...changed);
    const secrets = new PageSecrets();
    const clean = (text: string) => shortened(secrets.finder.clean(text), NOTE_LIMIT);
    const isOver = (options.isLast || failure !== undefined) && !isLeaving;
    const changes = isOver ? changesSince(here, secrets).join("\n") : undefined;
    return {
      ...report(here, [done, ...notes].filter(Boolean).map(clean)),
      failure: failure && clean(failure),
      isLeaving,
      changes,
    };
  },

  /** For a page that has just been loaded. */
  async arrive(visit: Visit): Promise<Report> {
    const here = enter(visit);
    const settling = new Settling();
    const { isWhole } = askPage({ what: "state" });
    // A request from before the watch cannot be seen until it has ended.
    if (!isWhole) await sleep(UNSEEN_REQUEST_MS);
    await settling.rest();
    const deadline = Date.now() + BLANK_LIMIT_MS;
    const isBlank = () => (document.body?.innerText ?? "").trim() === "";
    while (!isWhole && isBlank() && Date.now() < deadline) await settling.rest().then(() => sleep(100));
    settling.end();
    const lines = lookAtViewport(here, new PageSecrets());
    return report(here, isWhole ? lines : [LATE_LOG, ...lines]);
  },

  /** `text` is "up" if the site's server answers in any way, and else "down". */
  async checkServer(visit: Visit): Promise<Report> {
    const here = enter(visit);
    const request = { method: "HEAD", credentials: "omit", cache: "no-store", redirect: "manual" } as const;
    const answer = await fetch(`${visit.origin}/`, request).catch(() => undefined);
    return report(here, [answer ? "up" : "down"]);
  },

  scrub(visit: Visit, text: string): Report {
    const here = enter(visit);
    const { finder } = new PageSecrets();
    finder.learnFrom(text);
    return report(here, [finder.clean(text)]);
  },
};

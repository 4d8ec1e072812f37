// Runs among the page's own scripts, and keeps the log of its window and of the frames of its own origin.
import { watchConsole, watchUncaught } from "./console/messages.ts";
import { type Note, type PageWindow, Recorder } from "./console/recorder.ts";
import { watchRequests } from "./console/requests.ts";
import { LOG_KEY } from "./log.ts";

const KEY = Symbol.for(LOG_KEY);
const LOCKED = "The page has locked or removed a part of the browser, so this log may lack messages or requests.";

function isSameOrigin(view: Window): boolean {
  // Another origin's window hides its prototype.
  return Object.getPrototypeOf(view) !== null;
}

function watch(view: PageWindow, recorder: Recorder): void {
  if (!isSameOrigin(view)) return;
  if (!(KEY in view)) {
    Object.defineProperty(view, KEY, { value: recorder });
    const note: Note = (describe) => recorder.note(describe, view.frameElement ? view.document.URL : undefined);
    for (const start of [watchUncaught, watchConsole, watchRequests]) {
      try {
        start(view, note, recorder.requestsInFlight);
      } catch {
        note(() => ({ kind: "browser", level: "warn", text: LOCKED }));
      }
    }
  }
  watchFrames(view, recorder);
}

const observed = new WeakSet<Document>();

/** A new frame keeps its window when its first document arrives, so this is ahead of that document's scripts. */
function watchFrames(view: PageWindow, recorder: Recorder): void {
  function watchEach(): void {
    // A page's own `var length` would hide the number of frames.
    for (let index = 0; index in view; index++) watch(view[index] as PageWindow, recorder);
  }
  watchEach();
  if (observed.has(view.document)) return;
  observed.add(view.document);
  new MutationObserver(watchEach).observe(view.document, { childList: true, subtree: true });
  view.document.addEventListener("load", watchEach, true);
}

if (!(KEY in window)) {
  const shared: Recorder | undefined = frameElement ? Reflect.get(parent, KEY) : undefined;
  watch(window, shared ?? new Recorder());
}

// Notes a window's requests. Runs among the page's own scripts, and never looks at a header or at a request's body.
import { isLocal } from "../../sites.ts";
import { type Entry, shortened } from "../log.ts";
import type { Note, PageWindow, Recorder } from "./recorder.ts";

/** More than is shown, so that a secret across that cut is still known as one. */
const BODY_LIMIT = 4000;
const BODY_WAIT_MS = 1000;
const CANCELLED = "cancelled";

/** `text` says why there is no status. */
type Outcome = { status?: number; text?: string; body?: string };
type Start = (method: string, url: string, caller: Error) => (outcome: Outcome) => void;

const mayReadBody = (status: number, url: string, finalUrl: string): boolean =>
  status >= 400 && isLocal(url) && isLocal(finalUrl);

const addressIn = (view: PageWindow, address: unknown): string =>
  URL.parse(String(address), view.document.baseURI)?.href ?? String(address);

function entryOf(url: string, { status, text = "", body }: Outcome): Entry {
  const hasFailed = status === undefined ? text !== CANCELLED : status >= 400;
  const level = hasFailed ? "error" : "info";
  return { kind: "request", level, url, status, text, body: body && shortened(body, BODY_LIMIT) };
}

/** Reads a copy, so that the page gets its own whole. */
async function startOfBody(response: Response): Promise<string> {
  const reader = response.clone().body?.getReader();
  if (!reader) return "";
  const stop = () => void reader.cancel().catch(() => {});
  const timer = setTimeout(stop, BODY_WAIT_MS);
  const decoder = new TextDecoder();
  let text = "";
  while (text.length <= BODY_LIMIT) {
    const { value } = await reader.read();
    if (!value) break;
    text += decoder.decode(value, { stream: true });
  }
  clearTimeout(timer);
  stop();
  return text;
}

function watchFetch(view: PageWindow, start: Start): void {
  view.fetch = new Proxy(view.fetch, {
    apply(original, self, values: Parameters<typeof fetch>) {
      const answer: Promise<Response> = Reflect.apply(original, self, values);
      let url: string;
      let finish: ReturnType<Start>;
      try {
        const [input, init] = values;
        const request = typeof input === "object" && "url" in input ? input : undefined;
        url = addressIn(view, request?.url ?? input);
        finish = start(init?.method ?? request?.method ?? "GET", url, new Error());
      } catch {
        // The browser refuses such arguments too, and tells the page.
        return answer;
      }
      // The page gets the derived promise, so that a failure which it ignores is still an unhandled one.
      return Promise.resolve(answer).then(
        (response) => {
          // Another script may have replaced `fetch` with one that gives anything.
          const status = response?.status;
          if (!mayReadBody(status, url, response?.url || url)) finish({ status });
          else
            startOfBody(response).then(
              (body) => finish({ status, body }),
              () => finish({ status }),
            );
          return response;
        },
        (error) => {
          const hasFailed = error?.name === "TypeError" || error?.name === "TimeoutError";
          finish({ text: hasFailed ? error.message : CANCELLED });
          throw error;
        },
      );
    },
  });
}

function bodyOf(request: XMLHttpRequest): string | undefined {
  if (request.responseType === "" || request.responseType === "text") return request.responseText;
  return request.responseType === "json" && request.response ? JSON.stringify(request.response) : undefined;
}

function watchXhr(view: PageWindow, start: Start): void {
  const { prototype } = view.XMLHttpRequest;
  const opened = new WeakMap<XMLHttpRequest, { method: string; url: string; finish?: ReturnType<Start> }>();
  function onEnd(this: XMLHttpRequest, { type }: Event): void {
    const sent = opened.get(this);
    if (!sent?.finish || this.readyState !== this.DONE) return;
    const { status } = this;
    // With no status, the next event tells why.
    if (type === "readystatechange" && status === 0) return;
    opened.delete(this);
    if (status === 0) sent.finish({ text: { abort: CANCELLED, timeout: "timed out" }[type] ?? "no answer" });
    else sent.finish({ status, body: mayReadBody(status, sent.url, this.responseURL) ? bodyOf(this) : undefined });
  }
  prototype.open = new Proxy(prototype.open, {
    apply(original, request: XMLHttpRequest, values: [string, string]) {
      // The page may use it again in its own handler, before ours has run.
      onEnd.call(request, new Event("error"));
      const result = Reflect.apply(original, request, values);
      opened.get(request)?.finish?.({ text: CANCELLED });
      opened.set(request, { method: values[0], url: addressIn(view, values[1]) });
      for (const type of ["readystatechange", "error", "abort", "timeout"]) request.addEventListener(type, onEnd);
      return result;
    },
  });
  prototype.send = new Proxy(prototype.send, {
    apply(original, request: XMLHttpRequest, values) {
      const sent = opened.get(request);
      if (sent) sent.finish ??= start(sent.method, sent.url, new Error());
      try {
        return Reflect.apply(original, request, values);
      } catch (error) {
        // A synchronous request fails with no event.
        onEnd.call(request, new Event("error"));
        throw error;
      }
    },
  });
}

function watchSockets(view: PageWindow, note: Note): void {
  view.WebSocket = new Proxy(view.WebSocket, {
    construct(original, values, subclass) {
      const socket: WebSocket = Reflect.construct(original, values, subclass);
      const caller = new Error();
      socket.addEventListener("error", () =>
        note(() => ({ ...entryOf(socket.url, { text: "no connection" }), method: "WebSocket", stack: caller.stack })),
      );
      return socket;
    },
  });
  view.WebSocket.prototype.constructor = view.WebSocket;
}

function watchEventSources(view: PageWindow, note: Note): void {
  view.EventSource = new Proxy(view.EventSource, {
    construct(original, values, subclass) {
      const source: EventSource = Reflect.construct(original, values, subclass);
      const caller = new Error();
      let isOpen = false;
      source.addEventListener("open", () => (isOpen = true));
      source.addEventListener("error", (event) => {
        // A server may send an event of that name.
        if ("data" in event) return;
        // A stream that ends is opened again, which is no failure.
        if (!isOpen)
          note(() => ({
            ...entryOf(source.url, { text: "no connection" }),
            method: "EventSource",
            stack: caller.stack,
          }));
        isOpen = false;
      });
      return source;
    },
  });
  view.EventSource.prototype.constructor = view.EventSource;
}

/** Images, scripts and styles, and what the browser remembers from before we were there. */
function watchResources(view: PageWindow, note: Note): void {
  const watchedSince = view.performance.now();
  function noteFailed(timings: PerformanceEntryList): void {
    for (const { name, responseStatus, initiatorType, startTime } of timings as PerformanceResourceTiming[]) {
      const isNoted = startTime >= watchedSince && ["fetch", "xmlhttprequest"].includes(initiatorType);
      if (responseStatus >= 400 && !isNoted) note(() => entryOf(name, { status: responseStatus }));
    }
  }
  noteFailed(view.performance.getEntriesByType("resource"));
  new view.PerformanceObserver((list) => noteFailed(list.getEntries())).observe({ type: "resource" });

  function onError({ target }: Event): void {
    const element = target as HTMLImageElement;
    if (!element.localName) return;
    const address = element.currentSrc || element.getAttribute("src") || element.getAttribute("href");
    if (address) note(() => entryOf(addressIn(view, address), { text: `<${element.localName}> not loaded` }));
  }
  view.addEventListener("error", onError, true);
}

export function watchRequests(view: PageWindow, note: Note, inFlight: Recorder["requestsInFlight"]): void {
  const start: Start = (givenMethod, url, caller) => {
    const method = String(givenMethod).toUpperCase();
    const startedAt = performance.now();
    inFlight.set(caller, view.document);
    return (outcome) => {
      inFlight.delete(caller);
      const durationMs = Math.round(performance.now() - startedAt);
      note(() => ({ ...entryOf(url, outcome), method, durationMs, stack: caller.stack }));
    };
  };
  watchFetch(view, start);
  watchXhr(view, start);
  watchSockets(view, note);
  watchEventSources(view, note);
  watchResources(view, note);
}

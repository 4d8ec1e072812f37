// Runs among the page's own scripts, and notes its errors and failed requests. It never looks at a header or a body.
import { LOG_KEY, type Log } from "./log.ts";

const LINE_COUNT_LIMIT = 200;
const LINE_LIMIT = 4000;

/** An object is not opened: a library's error may carry its request's headers. */
function describe(value: unknown): string {
  if (value instanceof Error)
    return value.stack?.includes(value.message) ? value.stack : `${value}\n${value.stack ?? ""}`;
  if (value === null || typeof value !== "object") return String(value);
  return "message" in value && typeof value.message === "string"
    ? value.message
    : Object.prototype.toString.call(value);
}

function watch(log: Log): void {
  function note(line: string): void {
    log.isCut ||= log.lines.length === LINE_COUNT_LIMIT || line.length > LINE_LIMIT;
    log.lines = [...log.lines.slice(1 - LINE_COUNT_LIMIT), line.slice(0, LINE_LIMIT)];
  }
  const noteRequest = (method: string, url: string | URL, outcome: string | number) =>
    note(`Request failed: ${method.toUpperCase()} ${URL.parse(url, location.href)} (${outcome})`);

  console.error = new Proxy(console.error, {
    apply(original, self, values) {
      note(`console.error: ${values.map(describe).join(" ")}`);
      return Reflect.apply(original, self, values);
    },
  });
  addEventListener("unhandledrejection", ({ reason }) => note(`Unhandled rejection: ${describe(reason)}`));
  addEventListener(
    "error",
    ({ target, error, message, filename, lineno }) => {
      if (target instanceof Element)
        noteRequest("GET", target.getAttribute("src") ?? target.getAttribute("href") ?? "", "not loaded");
      else note(`Uncaught ${error instanceof Error ? describe(error) : `${message} at ${filename}:${lineno}`}`);
    },
    true,
  );

  window.fetch = new Proxy(window.fetch, {
    async apply(original, self, [input, init]: Parameters<typeof fetch>) {
      const method = input instanceof Request ? input.method : "GET";
      const url = input instanceof Request ? input.url : input;
      try {
        const response: Response = await Reflect.apply(original, self, [input, init]);
        if (response.status >= 400) noteRequest(init?.method ?? method, url, response.status);
        return response;
      } catch (error) {
        if (error instanceof TypeError) noteRequest(init?.method ?? method, url, error.message);
        throw error;
      }
    },
  });
  XMLHttpRequest.prototype.open = new Proxy(XMLHttpRequest.prototype.open, {
    apply(original, request: XMLHttpRequest, values: [string, string]) {
      const [method, url] = values;
      request.addEventListener("load", () => request.status >= 400 && noteRequest(method, url, request.status), {
        once: true,
      });
      request.addEventListener("error", () => noteRequest(method, url, "no answer"), { once: true });
      return Reflect.apply(original, request, values);
    },
  });
}

if (!(Symbol.for(LOG_KEY) in window)) {
  const log: Log = {
    lines: [],
    isCut: false,
    isWhole: document.readyState === "loading" && document.scripts.length === 0,
  };
  Object.defineProperty(window, Symbol.for(LOG_KEY), { value: log });
  watch(log);
}

// Notes what a window's console would show, apart from requests. Runs among the page's own scripts.
import { type Level, LEVELS } from "../log.ts";
import { formatted, inspect } from "./inspect.ts";
import type { Note, PageWindow } from "./recorder.ts";

type Task = { run(work: () => unknown): unknown };

/**
 * React 19 warns from deep in its own code, within a task that was made where the element was written. Chromium's
 * console shows that place. Returns a function that gives the running task's stack.
 */
function watchTasks(console: Console & { createTask?(name: string): Task }): () => string {
  let running: Error | undefined;
  console.createTask &&= new Proxy(console.createTask, {
    apply(original, self, values) {
      const task: Task = Reflect.apply(original, self, values);
      const origin = new Error();
      const { run } = task;
      task.run = function (work) {
        const outer = running;
        running = origin;
        try {
          return run.call(this, work);
        } finally {
          running = outer;
        }
      };
      return task;
    },
  });
  return () => running?.stack ?? "";
}

export function watchConsole({ console }: PageWindow, note: Note): void {
  const taskStack = watchTasks(console);
  function wrap(method: Level | "assert" | "trace" | "dir" | "table", level: Level): void {
    console[method] = new Proxy(console[method], {
      apply(original, self, values: unknown[]) {
        if (method !== "assert" || !values[0]) {
          const caller = new Error();
          note(() => ({
            kind: "console",
            level,
            text: method === "assert" ? `Assertion failed: ${formatted(values.slice(1))}` : formatted(values),
            stack: `${caller.stack}\n${taskStack()}`,
          }));
        }
        return Reflect.apply(original, self, values);
      },
    }) as () => void;
  }
  for (const level of LEVELS) wrap(level, level);
  for (const method of ["trace", "dir", "table"] as const) wrap(method, "log");
  wrap("assert", "error");
}

const frameAt = (file: string, line: number, column: number): string => `    at ${file}:${line}:${column}`;

export function watchUncaught(view: PageWindow, note: Note): void {
  view.addEventListener("error", (event) => {
    // A page may send events of that name itself.
    if (!("lineno" in event)) return;
    note(() => {
      const { error, message, filename, lineno, colno } = event;
      const text = `Uncaught ${error === null || error === undefined ? message.replace(/^Uncaught /, "") : inspect(error)}`;
      // A syntax error's place is not in its stack.
      const isPlaced = !filename || text.includes(`${filename}:${lineno}:`);
      return { kind: "browser", level: "error", text, stack: isPlaced ? "" : frameAt(filename, lineno, colno) };
    });
  });

  // Only an error has a stack of its own. These are by the reason, or by the promise if that is no object.
  const rejections = new WeakMap<object, Error>();
  const keyOf = (reason: unknown, promise: object) => (typeof reason === "object" && reason ? reason : promise);
  view.Promise.reject = new Proxy(view.Promise.reject, {
    apply(original, self, values) {
      const promise = Reflect.apply(original, self, values);
      rejections.set(keyOf(values[0], promise), new Error());
      return promise;
    },
  });
  view.addEventListener("unhandledrejection", ({ reason, promise }) =>
    note(() => ({
      kind: "browser",
      level: "error",
      text: `Uncaught (in promise) ${inspect(reason)}`,
      stack: reason instanceof view.Error ? "" : rejections.get(keyOf(reason, promise))?.stack,
    })),
  );

  view.addEventListener("securitypolicyviolation", (event) =>
    note(() => {
      const { blockedURI, effectiveDirective, disposition, sourceFile, lineNumber, columnNumber } = event;
      const isEnforced = disposition === "enforce";
      return {
        kind: "browser",
        level: isEnforced ? "error" : "warn",
        text: `Content Security Policy: ${effectiveDirective} ${isEnforced ? "blocked" : "would block"} ${blockedURI}`,
        stack: sourceFile && lineNumber ? frameAt(sourceFile, lineNumber, columnNumber) : "",
      };
    }),
  );
}

// Runs an agent's script among a local page's own.
import type { Share } from "../../model.ts";

/** In characters. More is not scrubbed, since it would not be sent. */
const RESULT_LIMIT = 50_000;
const PROMISE_LIMIT_MS = 8000;

type Outcome = { text: string; hasThrown: boolean };

/** The browser copies this function into the page, so it can use nothing around it. */
async function inPage(script: string, origin: string, deadline: number, limitMs: number): Promise<Outcome> {
  if (location.origin !== origin || Date.now() > deadline)
    return { text: "The tab has left the shared site.", hasThrown: true };
  function compile(): () => unknown {
    const AsyncFunction = (async () => {}).constructor;
    try {
      return AsyncFunction(`return (${script.replace(/;\s*$/, "")}\n)`);
    } catch (error) {
      if (error instanceof SyntaxError) return AsyncFunction(script);
      throw new Error("The page's content policy forbids running a script from text.");
    }
  }
  const seen = new WeakSet();
  function readable(_key: string, value: unknown): unknown {
    if (value instanceof Element) return `<${value.localName}${value.id && ` id="${value.id}"`}>`;
    if (value instanceof Error || typeof value === "bigint" || typeof value === "function") return String(value);
    if (typeof value !== "object" || value === null) return value;
    if (seen.has(value)) return "[seen before]";
    seen.add(value);
    return value instanceof Map || value instanceof Set || value instanceof NodeList ? [...value] : value;
  }
  try {
    const late = new Promise((_, reject) =>
      setTimeout(reject, limitMs, new Error(`It had no result after ${limitMs / 1000} s.`)),
    );
    const run = async () => {
      const value = await compile()();
      return typeof value === "function" ? value() : value;
    };
    const value = await Promise.race([run(), late]);
    return {
      text: typeof value === "string" ? value : (JSON.stringify(value, readable) ?? "undefined"),
      hasThrown: false,
    };
  } catch (error) {
    return { text: String(error), hasThrown: true };
  }
}

export async function evaluateIn({ tabId, origin }: Share, script: string): Promise<Outcome> {
  const [{ result }] = await chrome.scripting.executeScript({
    target: { tabId },
    world: "MAIN",
    func: inPage,
    args: [script, origin, Date.now() + PROMISE_LIMIT_MS, PROMISE_LIMIT_MS],
    injectImmediately: true,
  });
  return {
    text: String(result?.text ?? "The page was loaded again.").slice(0, RESULT_LIMIT),
    hasThrown: result?.hasThrown !== false,
  };
}

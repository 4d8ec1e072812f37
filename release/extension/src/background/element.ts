// An element that the user points at, or any other that page.js holds.
import type { Captured } from "../page/captured.ts";
import { type Reading, run, type Target } from "./scripts.ts";

/** Its selector, source, CSS rules, styles and fields, scrubbed. `ref` is from `hold` in page/held.ts. */
export async function describeElement(target: Target, ref: string, { withHtml = false } = {}): Promise<Captured> {
  await chrome.scripting.executeScript({ target, files: ["frameworks.js"], world: "MAIN", injectImmediately: true });
  return run(target, "element", ref, { withHtml });
}

export async function readElement(target: Target): Promise<Reading> {
  const ref = await run(target, "pick");
  return { attachment: ref === undefined ? undefined : await describeElement(target, ref, { withHtml: true }) };
}

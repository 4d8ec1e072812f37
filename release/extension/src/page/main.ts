// Put into a tab when the user attaches from it. It listens for no message, and only returns what it is asked for.
import { describeElement } from "./element.ts";
import { pageAsMarkdown } from "./markdown.ts";
import { pick, stopPicking } from "./picker.ts";
import { cleanUrl, focused, isPassword, withoutLabelled, withoutSecrets } from "./secrets.ts";

/** In characters, about 25,000 tokens. */
const TEXT_LIMIT = 100_000;
const LABEL_LIMIT = 80;

export type Captured = { label: string; url: string; text: string; isCut: boolean };
export type Readers = Record<
  keyof typeof readers,
  (lines: string[]) => Captured | undefined | Promise<Captured | undefined>
>;

function captured(label: string, content: string, wasCut = false): Captured {
  const text = withoutSecrets(content);
  // The site decides how far this is trusted, and the page chooses what counts as a secret, so that stays as it is.
  const site = `${location.protocol}//${location.host}`;
  return {
    label: withoutSecrets(label).replaceAll(/\s+/g, " ").trim().slice(0, LABEL_LIMIT).toWellFormed(),
    url: site + withoutSecrets(cleanUrl(location.href).slice(site.length)),
    text: text.slice(0, TEXT_LIMIT).toWellFormed(),
    isCut: wasCut || text.length > TEXT_LIMIT,
  };
}

/** The browser remembers these from before we were there. */
function failedRequests(known: string[]): string[] {
  const requests = performance.getEntriesByType("resource") as PerformanceResourceTiming[];
  const unknown = requests.filter(
    ({ responseStatus, name }) => responseStatus >= 400 && !known.some((line) => line.includes(`${name} (`)),
  );
  return unknown.map(({ name, responseStatus }) => `Request failed: ${name} (${responseStatus})`);
}

const readers = {
  place: () => captured("", ""),
  page() {
    const { text, isCut } = pageAsMarkdown();
    return captured(document.title || location.host || "Page", text, isCut);
  },
  selection() {
    const field = focused();
    if (isPassword(field)) throw new Error("A password is never attached.");
    const isField = field instanceof HTMLTextAreaElement || field instanceof HTMLInputElement;
    const text =
      (isField && field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0)) ||
      String(getSelection() ?? "");
    return text.trim() === "" ? undefined : captured(text, text);
  },
  async element() {
    const element = await pick();
    if (!element) return undefined;
    const { label, text, isCut } = describeElement(element);
    return captured(label, text, isCut);
  },
  stopPicking: () => void stopPicking(),
  errors(noted: string[]) {
    const lines = [...new Set([...noted, ...failedRequests(noted)])];
    const text = withoutLabelled(lines.join("\n\n").replaceAll(/https?:\/\/[^\s)]+/g, (url) => cleanUrl(url) || url));
    return lines.length === 0
      ? undefined
      : captured(`${lines.length} ${lines.length === 1 ? "error" : "errors"}`, text);
  },
};

// The first copy stays, since it may be picking.
if (!("dexlyReaders" in globalThis) || Reflect.get(globalThis, "dexlyReaders") instanceof Node)
  Reflect.set(globalThis, "dexlyReaders", readers);

// Put into a tab when the user attaches from it. It listens for no message, and only returns what it is asked for.
import { describeElement } from "./element.ts";
import { pageAsMarkdown } from "./markdown.ts";
import { pick, stopPicking } from "./picker.ts";
import { type Area, secretAreas } from "./secrets/areas.ts";
import { isField } from "./secrets/fields.ts";
import { PageSecrets } from "./secrets/page.ts";
import { focusedIn } from "./secrets/tree.ts";

/** In characters, about 25,000 tokens. */
const TEXT_LIMIT = 100_000;
const LABEL_LIMIT = 80;

export type Captured = { label: string; url: string; text: string; isCut: boolean; secretAreas?: Area[] };
export type Readers = Record<
  keyof typeof readers,
  (lines: string[]) => Captured | undefined | Promise<Captured | undefined>
>;

/** `label` and `text` are clean already. */
function captured(secrets: PageSecrets, label: string, text: string, wasCut = false): Captured {
  return {
    label: label.replaceAll(/\s+/g, " ").trim().slice(0, LABEL_LIMIT).toWellFormed(),
    url: secrets.cleanUrl(location.href) || `${location.protocol}//${location.host}`,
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

function selectedText(secrets: PageSecrets): string {
  const field = focusedIn(document);
  if (isField(field)) {
    const inField = field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0);
    if (inField && secrets.fields.has(field))
      throw new Error("A password, a key or a card's details are never attached.");
    if (inField) return inField;
  }
  return String(getSelection() ?? "");
}

const readers = {
  place: () => captured(new PageSecrets(), "", ""),
  screen() {
    const secrets = new PageSecrets();
    return { ...captured(secrets, "", ""), secretAreas: secretAreas(secrets) };
  },
  page() {
    const secrets = new PageSecrets();
    const { text, isCut } = pageAsMarkdown(secrets);
    return captured(secrets, secrets.finder.clean(document.title) || location.host || "Page", text, isCut);
  },
  selection() {
    const secrets = new PageSecrets();
    const text = secrets.cleanSelection(selectedText(secrets));
    return text.trim() === "" ? undefined : captured(secrets, text, text);
  },
  async element() {
    const element = await pick();
    if (!element) return undefined;
    const secrets = new PageSecrets();
    const { label, text, isCut } = describeElement(element, secrets);
    return captured(secrets, label, text, isCut);
  },
  stopPicking: () => void stopPicking(),
  errors(noted: string[]) {
    const lines = [...new Set([...noted, ...failedRequests(noted)])];
    if (lines.length === 0) return undefined;
    const secrets = new PageSecrets();
    const text = lines.join("\n\n");
    secrets.finder.learnFrom(text);
    return captured(secrets, `${lines.length} ${lines.length === 1 ? "error" : "errors"}`, secrets.finder.clean(text));
  },
};

// The first copy stays, since it may be picking.
if (!("dexlyReaders" in globalThis) || Reflect.get(globalThis, "dexlyReaders") instanceof Node)
  Reflect.set(globalThis, "dexlyReaders", readers);

// "This page" on a PDF. The browser does not hand over the file that it shows, so we get it once more.
import { type Captured, captured, TEXT_LIMIT } from "../captured.ts";
import { PageSecrets } from "../secrets/page.ts";
import type { Parsed, parsePdf } from "./parser.ts";
import { viewerText } from "./viewer.ts";

const FILE_LIMIT_MIB = 50;
const DOWNLOAD_LIMIT_MS = 20_000;

const TOO_LARGE = `This PDF has more than ${FILE_LIMIT_MIB} MiB, which is the most that Dexly reads. Paste the part that you need.`;
const ENCRYPTED = "This PDF is encrypted. Enter its password in the tab and try again, or paste its text.";
const DAMAGED = "This PDF is damaged, and its text cannot be read. Reload the tab, or attach a screenshot.";
const NO_TEXT = "This PDF has no text that can be read. It may be a scan. Attach a screenshot of it.";
const NOT_AVAILABLE = "The browser kept no copy of this PDF, and its viewer gives no text. Attach a screenshot.";

type Content = { title: string; text: string; isCut: boolean };

/** Undefined if the address gives no file. */
async function download(cache: RequestCache): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  try {
    const signal = AbortSignal.timeout(DOWNLOAD_LIMIT_MS);
    const response = await fetch(location.href, { cache, mode: "same-origin", signal });
    if (!response.ok || !response.body) return undefined;
    for await (const chunk of response.body) {
      size += chunk.length;
      if (size > FILE_LIMIT_MIB * 2 ** 20) break;
      chunks.push(chunk);
    }
  } catch {
    return undefined;
  }
  if (size > FILE_LIMIT_MIB * 2 ** 20) throw new Error(TOO_LARGE);
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

/** Resolves with the reason if it cannot be read. */
async function parse(file: Uint8Array | undefined): Promise<Parsed | string> {
  if (!file) return NOT_AVAILABLE;
  const parser: typeof parsePdf = Reflect.get(globalThis, "dexlyParsePdf");
  return parser(file, TEXT_LIMIT).catch(({ name }: Error) => (name === "PasswordException" ? ENCRYPTED : DAMAGED));
}

/** The two readers differ in order and in spacing, so only the letters and digits are counted. */
function isSameText({ pages, pageCount }: Parsed, shown: string): boolean {
  const lettersOf = (text: string) => text.normalize("NFKD").match(/[\p{L}\p{N}]/gu) ?? [];
  const unmatched = new Map<string, number>();
  for (const letter of lettersOf(shown)) unmatched.set(letter, (unmatched.get(letter) ?? 0) + 1);
  for (const letter of lettersOf(pages.join(""))) unmatched.set(letter, (unmatched.get(letter) ?? 0) - 1);
  const isPart = pages.length < pageCount;
  return [...unmatched.values()].every((count) => count === 0 || (isPart && count > 0));
}

function withPagesMarked({ title, pages, pageCount }: Parsed): Content {
  if (!pages.some(Boolean)) throw new Error(pages.includes(null) ? DAMAGED : NO_TEXT);
  const parts = pages.map((text, index) => {
    const missing = text === null ? "[Missing: this page is damaged.]" : "[No text: this page is empty or an image.]";
    return `[Page ${index + 1} of ${pageCount}]\n${text || missing}`;
  });
  return { title, text: parts.join("\n\n"), isCut: pages.length < pageCount };
}

async function content(): Promise<Content> {
  const cached = await download("only-if-cached");
  // A form is never sent again. So a new download may be another file, and the viewer is asked whether it is.
  const parsed = await parse(cached ?? (await download("no-store")));
  const isParsed = typeof parsed !== "string";
  if (isParsed && cached) return withPagesMarked(parsed);
  const shown = await viewerText();
  if (isParsed && isSameText(parsed, shown)) return withPagesMarked(parsed);
  if (shown === "") throw new Error(isParsed ? NOT_AVAILABLE : parsed);
  return {
    title: "",
    text: `[A PDF's text as the browser's viewer gives it, with no filled fields and no page marks.]\n\n${shown}`,
    isCut: false,
  };
}

function fileName(): string {
  const name = location.pathname.split("/").at(-1) || location.host;
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

export const pdfReaders = {
  isPdf: (): boolean => document.contentType === "application/pdf",
  /** pdf.js must be in the tab by now. */
  async pdf(): Promise<Captured> {
    const { title, text, isCut } = await content();
    const label = title || fileName();
    const whole = `# ${label}\n\n${text}`;
    const secrets = new PageSecrets();
    secrets.finder.learnFrom(whole);
    return captured(secrets, secrets.finder.clean(label), secrets.finder.clean(whole), isCut);
  },
};

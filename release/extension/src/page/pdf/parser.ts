// pdf.js, which is put only into a tab that shows a PDF. It runs there, so a heavy file does not hold up the panel.
import { getDocument, type PDFPageProxy, VerbosityLevel } from "pdfjs-dist/legacy/build/pdf.mjs";
// With this loaded, pdf.js starts no worker.
import "pdfjs-dist/legacy/build/pdf.worker.mjs";
import { inReadingOrder } from "./layout.ts";
import type { Piece } from "./pieces.ts";

const PAGE_LIMIT = 2000;
const TIME_LIMIT_MS = 30_000;
/** In points. A form's field does not always say. */
const FIELD_FONT_SIZE = 10;
/** The shapes that Arabic and Hebrew letters take in a word, which no search or model expects. */
const PRESENTATION_FORMS = /[\ufb1d-\ufdff\ufe70-\ufefc]+/g;

/** A page is null if it is damaged. There are fewer than `pageCount` if a limit was reached. */
export type Parsed = { title: string; pageCount: number; pages: (string | null)[] };

class BundledCharacterMaps {
  async fetch({ filename }: { filename: string }): Promise<Uint8Array> {
    if (!Object.hasOwn(CHARACTER_MAPS, filename)) throw new Error(`${filename} is not bundled.`);
    return Uint8Array.from(atob(CHARACTER_MAPS[filename]), (byte) => byte.charCodeAt(0));
  }
}

/** What has been filled in or written onto a page is not a part of its content. */
async function filledIn(page: PDFPageProxy): Promise<Piece[]> {
  const pieces: Piece[] = [];
  for (const annotation of await page.getAnnotations()) {
    const { subtype, fieldValue, rect, checkBox, radioButton, exportValue, buttonValue } = annotation;
    if (annotation.hidden || annotation.password) continue;
    let text = subtype === "FreeText" ? annotation.contentsObj?.str : [fieldValue ?? []].flat().join(", ");
    if (checkBox || radioButton) text = fieldValue === (exportValue ?? buttonValue) ? "[x]" : "[ ]";
    if (!text) continue;
    const [left, bottom, right] = rect;
    pieces.push({ text, x: left, y: -bottom - FIELD_FONT_SIZE / 3, width: right - left, size: FIELD_FONT_SIZE });
  }
  return pieces;
}

async function textOf(page: PDFPageProxy): Promise<string> {
  const { items, styles } = await page.getTextContent();
  // By quarter turns, so that a note up the margin stays out of the lines beside it.
  const directions = new Map<number, Piece[]>([[0, await filledIn(page)]]);
  for (const item of items) {
    if (!("str" in item) || item.str.trim() === "") continue;
    const [a, b, c, d, left, bottom] = item.transform;
    const isVertical = item.dir === "ttb";
    const turns = (Math.round(Math.atan2(b, a) / (Math.PI / 2)) + (isVertical ? 3 : 4)) % 4;
    const cos = Math.cos((turns * Math.PI) / 2);
    const sin = Math.sin((turns * Math.PI) / 2);
    const pieces = directions.get(turns) ?? [];
    directions.set(turns, pieces);
    pieces.push({
      text: item.str.replaceAll(PRESENTATION_FORMS, (forms) => forms.normalize("NFKC")),
      x: left * cos + bottom * sin,
      y: left * sin - bottom * cos,
      width: isVertical ? item.height : item.width,
      size: Math.hypot(c, d) || 1,
      isRightToLeft: item.dir === "rtl",
      isMonospace: styles[item.fontName]?.fontFamily === "monospace",
    });
  }
  const texts = [...directions.values()].map(inReadingOrder).filter(Boolean);
  return texts.toSorted((one, other) => other.length - one.length).join("\n\n");
}

/** Stops after the page that passes `textLimit`. */
export async function parsePdf(data: Uint8Array, textLimit: number): Promise<Parsed> {
  const deadline = Date.now() + TIME_LIMIT_MS;
  const loading = getDocument({
    data,
    BinaryDataFactory: BundledCharacterMaps,
    disableFontFace: true,
    useWasm: false,
    useWorkerFetch: false,
    verbosity: VerbosityLevel.ERRORS,
  });
  try {
    const file = await loading.promise;
    const pages: Parsed["pages"] = [];
    let length = 0;
    while (pages.length < Math.min(file.numPages, PAGE_LIMIT) && length <= textLimit && Date.now() < deadline) {
      const text = await file
        .getPage(pages.length + 1)
        .then(textOf)
        .catch(() => null);
      pages.push(text);
      length += text?.length ?? 0;
    }
    const { info, metadata } = await file.getMetadata();
    const title = metadata?.get("dc:title") || Reflect.get(info, "Title");
    return { title: typeof title === "string" ? title.trim() : "", pageCount: file.numPages, pages };
  } finally {
    await loading.destroy();
  }
}

Reflect.set(globalThis, "dexlyParsePdf", parsePdf);

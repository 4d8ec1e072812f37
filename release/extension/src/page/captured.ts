// What a reader returns to the background.
import type { Area } from "./secrets/areas.ts";
import type { PageSecrets } from "./secrets/page.ts";

/** In characters, about 25,000 tokens. */
export const TEXT_LIMIT = 100_000;
const LABEL_LIMIT = 80;

export type Captured = { label: string; url: string; text: string; isCut: boolean; secretAreas?: Area[] };

/** `label` and `text` are clean already. */
export function captured(secrets: PageSecrets, label: string, text: string, wasCut = false): Captured {
  return {
    label: label.replaceAll(/\s+/g, " ").trim().slice(0, LABEL_LIMIT).toWellFormed(),
    url: secrets.cleanUrl(location.href) || `${location.protocol}//${location.host}`,
    text: text.slice(0, TEXT_LIMIT).toWellFormed(),
    isCut: wasCut || text.length > TEXT_LIMIT,
  };
}

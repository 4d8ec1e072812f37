// The file and the line of a style sheet's rule.
import type { TraceMap } from "@jridgewell/trace-mapping";
import { type Position, rulePositions, selectorKey } from "./css-text.ts";
import { mapAddressIn, originalPlace, type SourceMaps } from "./maps.ts";
import { pathOfAddress, pathOnDisk, type Place } from "./paths.ts";
import { stylesOf } from "./templates.ts";

/** With no `positions`, the lines of the file are unknown. `viteRoot` is the project's folder, if Vite put the sheet in. */
export type SheetSource = { file: string; positions?: Map<string, Position[]>; map?: TraceMap; viteRoot?: string };

const COMPILED_FILE = /\.(s[ac]ss|less|styl)$/;

async function sourceOfText(file: string, text: string, base: string, maps: SourceMaps): Promise<SheetSource> {
  const mapAddress = mapAddressIn(text);
  const map = mapAddress ? await maps.readMap(mapAddress, base) : undefined;
  if (map) return { file, positions: rulePositions(text), map };
  if (/\.(vue|svelte)$/.test(file))
    return { file, positions: rulePositions(stylesOf((await maps.sourceOf(file)) ?? "")) };
  const isGenerated = COMPILED_FILE.test(file) || text.includes("--tw-");
  return isGenerated ? { file } : { file, positions: rulePositions(text) };
}

export async function sourceOfSheet(sheet: CSSStyleSheet, maps: SourceMaps): Promise<SheetSource> {
  if (sheet.href)
    return sourceOfText(pathOfAddress(sheet.href), (await maps.read(sheet.href))?.text ?? "", sheet.href, maps);
  const owner = sheet.ownerNode as Element | null;
  if (!owner) return { file: "a sheet that a script made" };
  const viteId = owner.getAttribute("data-vite-dev-id");
  if (viteId) {
    const file = pathOnDisk(viteId);
    const viteRoot = viteId.slice(0, Math.max(0, viteId.indexOf(file)));
    return { ...(await sourceOfText(file, owner.textContent, `${origin}/${file}`, maps)), viteRoot };
  }
  const source = await sourceOfText("a <style> in the page", owner.textContent, owner.baseURI, maps);
  return source.map ? source : { file: source.file };
}

/** `all` has the sheet's style rules in order. Rules with one selector are told apart by that order. */
export function placeOfRule(rule: CSSStyleRule, all: CSSStyleRule[], source: SheetSource): Place {
  const { file, positions, map, viteRoot } = source;
  const key = selectorKey(rule.selectorText);
  const written = positions?.get(key);
  if (!written) return { file };
  const parsed = all.filter(({ selectorText }) => selectorKey(selectorText) === key);
  // A script has added or removed one.
  if (written.length !== parsed.length) return { file };
  const { line, column } = written[parsed.indexOf(rule)];
  if (!map) return { file, line };
  const original = originalPlace(map, line, column);
  if (!original) return { file };
  // Vite's maps of styles name their sources by the path on the disk.
  const root = viteRoot?.replace(/^\//, "") ?? "";
  return original.file.startsWith(root) ? { ...original, file: original.file.slice(root.length) } : original;
}

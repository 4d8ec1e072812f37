// From a place in what was served to the place in its source. Only the page's own origin is ever asked.
import { FlattenMap, isIgnored, originalPositionFor, type TraceMap } from "@jridgewell/trace-mapping";
import { libraryOf, pathOfAddress, type Place } from "./paths.ts";

/** For one capture. */
const FILE_COUNT_LIMIT = 100;
const WAIT_MS = 8000;
const FILE_LENGTH_LIMIT = 30_000_000;
/** Any logged text can look like a stack, and must not make us ask for a page such as `/logout`. */
const CODE_FILE = /\.([cm]?[jt]sx?|vue|svelte|astro|mdx|css|s[ac]ss|less|map)$/;
const MAP_COMMENT = /\/[/*][#@] sourceMappingURL=([^\s*'"`]+)\s*(\*\/)?\s*$/;

type Served = { text: string; mapAddress?: string };

function textOfDataAddress(address: string): string {
  const data = address.slice(address.indexOf(",") + 1);
  if (!/^data:[^,]*;base64,/.test(address)) return decodeURIComponent(data);
  return new TextDecoder().decode(Uint8Array.from(atob(data), (character) => character.charCodeAt(0)));
}

export function mapAddressIn(text: string): string | undefined {
  const start = text.lastIndexOf("sourceMappingURL=") - "//# ".length;
  return start < 0 ? undefined : text.slice(start).match(MAP_COMMENT)?.[1];
}

/** `line` counts from 1 and `column` from 0. */
export function originalPlace(map: TraceMap, line: number, column: number): Place | undefined {
  try {
    const found = originalPositionFor(map, { line, column });
    if (found.source === null) return undefined;
    const file = pathOfAddress(found.source);
    return { file, line: found.line, library: libraryOf(file) ?? (isIgnored(map, found.source) ? file : undefined) };
  } catch {
    // The mappings are decoded at their first use.
    return undefined;
  }
}

/** Make one for each capture, since files change. */
export class SourceMaps {
  readonly #deadline = AbortSignal.timeout(WAIT_MS);
  readonly #files = new Map<string, Promise<Served | undefined>>();
  readonly #maps = new Map<string, Promise<TraceMap | undefined>>();

  /** Of a stack's frame, where both numbers count from 1. */
  async placeOf(address: string, line: number, column: number): Promise<Place> {
    const served = { file: pathOfAddress(address), line, library: libraryOf(address) };
    if (served.library) return served;
    const map = await this.mapOf(address);
    const original = map && originalPlace(map, line, Math.max(0, column - 1));
    if (original) return original;
    const isCompiled = map || address.startsWith("webpack") || /\.([jt]sx|ts|vue|svelte)$/.test(served.file);
    // The served line would pass for one of the source.
    return isCompiled ? { file: served.file } : served;
  }

  mapOf(address: string): Promise<TraceMap | undefined> {
    const map = this.#maps.get(address) ?? this.#findMap(address);
    this.#maps.set(address, map);
    return map;
  }

  /** The text of a component's file, which its module's map carries. */
  async sourceOf(path: string): Promise<string | undefined> {
    const loaded = performance.getEntriesByType("resource").map(({ name }) => name);
    // After a hot update, the newest has a time in its address.
    const address = loaded.findLast((name) => pathOfAddress(name) === path && !name.includes("type=style"));
    const map = await this.mapOf(address ?? `${origin}/${path}`);
    const index = map?.resolvedSources.findIndex((source) => pathOfAddress(source) === path) ?? -1;
    return map?.sourcesContent?.[index] ?? undefined;
  }

  /** `base` is the address of the file that names the map. */
  async readMap(mapAddress: string, base: string): Promise<TraceMap | undefined> {
    try {
      if (mapAddress.startsWith("data:")) return new FlattenMap(textOfDataAddress(mapAddress), base);
      const { href } = new URL(mapAddress, base);
      const served = await this.read(href, "no-cache");
      return served && new FlattenMap(served.text, href);
    } catch {
      // Many servers answer with their front page for a map that they lack.
      return undefined;
    }
  }

  /** By default the browser's own copy, which is what ran even if the file has changed since. */
  read(address: string, cache: RequestCache = "force-cache"): Promise<Served | undefined> {
    const url = URL.parse(address);
    const mayAsk = url?.origin === origin && CODE_FILE.test(url.pathname);
    if (mayAsk && !this.#files.has(address) && this.#files.size < FILE_COUNT_LIMIT) {
      this.#files.set(
        address,
        this.#download(address, cache).catch(() => undefined),
      );
    }
    return this.#files.get(address) ?? Promise.resolve(undefined);
  }

  async #download(address: string, cache: RequestCache): Promise<Served | undefined> {
    // Vite serves a style sheet as a script unless it is asked for CSS.
    const accept = /\.(css|s[ac]ss|less)(\?|$)/.test(address) ? "text/css,*/*;q=0.1" : "*/*";
    const response = await fetch(address, { cache, headers: { accept }, redirect: "error", signal: this.#deadline });
    if (!response.ok || !response.body) return undefined;
    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    let text = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      text += decoder.decode(part.value, { stream: true });
      if (text.length > FILE_LENGTH_LIMIT) return void reader.cancel();
    }
    return { text, mapAddress: response.headers.get("sourcemap") ?? mapAddressIn(text) };
  }

  async #findMap(address: string): Promise<TraceMap | undefined> {
    if (address.startsWith("webpack-internal:")) return this.#findEvalMap(address);
    const mapAddress = (await this.read(address))?.mapAddress;
    return mapAddress ? this.readMap(mapAddress, address) : undefined;
  }

  /** webpack's `eval-source-map` has each module in a string of its bundle, with the map in front of its name. */
  async #findEvalMap(address: string): Promise<TraceMap | undefined> {
    for (const bundle of await Promise.all([...document.scripts].map(({ src }) => this.read(src)))) {
      const end = bundle?.text.indexOf(String.raw`\n//# sourceURL=${address}\n`) ?? -1;
      const mapAddress = bundle && end >= 0 && mapAddressIn(bundle.text.slice(0, end));
      if (mapAddress) return this.readMap(mapAddress, "webpack:///");
    }
    return undefined;
  }
}

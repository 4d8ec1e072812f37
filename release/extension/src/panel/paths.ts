// Finds the paths of files in a text, with their lines. Pure. Only the host knows whether a file is there.

export type Place = { path: string; line?: number };
/** Together they are the text. */
export type Piece = { text: string; place?: Place };

/** Of one text. Each link is a stop for the Tab key. */
const LINK_LIMIT = 50;
const LENGTH_LIMIT = 500;
/** With no folder and no line, only these tell a file from the likes of `cart.total`. */
const EXTENSIONS = new Set(
  `astro c cc cjs cpp cs css csv dart erb ex exs go h hpp htm html ini java js json jsonc jsx kt less lock lua md mdx mjs mts
  php ps1 py rb rs sass scala scss sh sql svelte svg swift tf toml ts tsx txt vue xml yaml yml zig`.split(/\s+/),
);
/** Programs that are named like a file. */
const PRODUCTS = /^(node|next|nuxt|vue|react|three|express|d3)\.js$/i;
const BARE_NAME = "Dockerfile|Makefile|Gemfile";
const WORD = "[^\\s\"'`<>|,;=*]+";
const PYTHON_FRAME = `(?<=File )"(?<quoted>[^"\\n]+)", line (?<quotedLine>\\d+)`;
/** `a.js`, `a.js:3:9`, `a.js(3,9)` or `a.js#L3`, with any brackets around it. */
const PLACE = new RegExp(
  `^(?<before>[([{]*)(?<path>.*?(?:\\.(?<extension>[a-z]\\w{0,9})|${BARE_NAME}))` +
    `(?::(?<line>\\d+)(?::\\d+)?|(?=\\((?<bracketed>\\d+))|#L(?<anchored>\\d+)|(?=:(?![\\\\/])|[)\\]}.!?]*$))`,
  "i",
);

const isAbsolute = (path: string): boolean => /^([\\/~]|[a-z]:)/i.test(path);
/** Windows takes either slash, and a drive in either case. */
const comparable = (path: string): string =>
  path.replaceAll("\\", "/").replace(/^[a-z]:/i, (drive) => drive.toLowerCase());

export function mayBeIn(folder: string, path: string): boolean {
  if (!isAbsolute(path)) return !comparable(path).startsWith("../");
  return comparable(path).startsWith(`${comparable(folder).replace(/\/$/, "")}/`);
}

export function unescaped(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

function withoutFileScheme(path: string): string {
  if (!path.startsWith("file:///")) return path;
  return unescaped(path.slice("file://".length).replace(/^\/(?=[a-z]:)/i, ""));
}

/** The place that `word` starts with, and where in the word it is written. */
function placeAt(word: string): { place: Place; start: number; end: number } | undefined {
  const match = word.length > LENGTH_LIMIT ? null : word.match(PLACE);
  if (!match?.groups) return undefined;
  const { before, extension, line, bracketed, anchored } = match.groups;
  const path = withoutFileScheme(match.groups.path);
  // An address, or `node:fs`.
  if (path.includes(":", "C:".length) || PRODUCTS.test(path)) return undefined;
  const number = line ?? bracketed ?? anchored;
  const isKnownKind = extension === undefined || (EXTENSIONS.has(extension) && path !== `.${extension}`);
  if (!isKnownKind && !/[\\/]/.test(path)) return undefined;
  const place = number === undefined ? { path } : { path, line: Number(number) };
  return { place, start: before.length, end: match[0].length };
}

/** For inline code that is a path and nothing else. `cat docs/a.md` is a command, and `docs/my notes.md` a path. */
export function placeOfCode(code: string): Place | undefined {
  const [first, ...more] = code.split(" ");
  const isCommand = more.length > 0 && (!/[\\/]/.test(first) || placeAt(first) !== undefined);
  const found = isCommand ? undefined : placeAt(code);
  const isAll = found && /^(-\d+|\([\d, ]+\))?$/.test(code.slice(found.end));
  return isAll && !/[*<>{}]/.test(code) ? found.place : undefined;
}

export function piecesOf(text: string, folder: string): Piece[] {
  // The folder's own name may have spaces.
  const inFolder = `[([]?${folder.replaceAll(/[^\p{L}\p{N}]/gu, (sign) => (/[!-~]/.test(sign) ? `\\${sign}` : sign))}${WORD}`;
  const pieces: Piece[] = [];
  let done = 0;
  let links = 0;
  for (const match of text.matchAll(new RegExp(`${PYTHON_FRAME}|${inFolder}|${WORD}`, "g"))) {
    const { quoted, quotedLine } = match.groups ?? {};
    const found = quoted
      ? { place: { path: quoted, line: Number(quotedLine) }, start: 1, end: 1 + quoted.length }
      : placeAt(match[0]);
    if (!found || found.place.path.startsWith("<") || !mayBeIn(folder, found.place.path)) continue;
    pieces.push({ text: text.slice(done, match.index + found.start) });
    done = match.index + found.end;
    pieces.push({ text: text.slice(match.index + found.start, done), place: found.place });
    if (++links === LINK_LIMIT) break;
  }
  return [...pieces, { text: text.slice(done) }];
}

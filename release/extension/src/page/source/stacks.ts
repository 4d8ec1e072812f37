// Stack traces, as Chromium and Firefox write them, with the project's own files and lines.
import type { SourceMaps } from "./maps.ts";
import { type Place, placeText } from "./paths.ts";

const CHROMIUM_FRAME = /^\s+at (?:(?:async )?(?<name>.*?) \(|async )?(?<address>\S+):(?<line>\d+):(?<column>\d+)\)?$/;
const FIREFOX_FRAME = /^(?<name>[^@\s]*)@(?<address>[a-z-]+:\S+):(?<line>\d+):(?<column>\d+)$/;
/** As `at Array.map (<anonymous>)`, and as Firefox shows an extension's code to a page. */
const PLACELESS_FRAME = /^\s+at .*<anonymous>[\d:]*\)?$|@<anonymous code>:\d+:\d+$/;
const EXTENSION = /^(chrome|moz)-extension:/;
const FRAME_LINE_LIMIT = 1000;

export type Frame = { name: string; address: string; line: number; column: number };

function frameOf(text: string): Frame | undefined {
  if (text.length > FRAME_LINE_LIMIT) return undefined;
  const groups = (text.match(CHROMIUM_FRAME) ?? text.match(FIREFOX_FRAME))?.groups;
  if (!groups) return undefined;
  return { name: groups.name ?? "", address: groups.address, line: Number(groups.line), column: Number(groups.column) };
}

export function framesIn(stack: string): Frame[] {
  return stack.split("\n").flatMap((text) => {
    const frame = frameOf(text);
    return frame && !EXTENSION.test(frame.address) ? frame : [];
  });
}

export const placeOfFrame = ({ address, line, column }: Frame, maps: SourceMaps): Promise<Place> =>
  maps.placeOf(address, line, column);

/** The innermost place in the project's own code, or else the library. */
export async function callerIn(stack: string, maps: SourceMaps): Promise<string | undefined> {
  const places = await Promise.all(framesIn(stack).map((frame) => placeOfFrame(frame, maps)));
  const own = places.find(({ library }) => !library);
  return own ? placeText(own) : places[0]?.library;
}

/** A run of libraries' frames becomes one line. */
export async function withTracedStacks(text: string, maps: SourceMaps): Promise<string> {
  const lines: string[] = [];
  let folded: string[] = [];
  function endFold(): void {
    const count = folded.length === 1 ? "1 frame" : `${folded.length} frames`;
    if (folded.length > 0) lines.push(`    … ${count} in ${[...new Set(folded)].join(", ")}`);
    folded = [];
  }
  for (const line of text.split("\n")) {
    const frame = frameOf(line);
    if (PLACELESS_FRAME.test(line) || (frame && EXTENSION.test(frame.address))) continue;
    const place = frame && (await placeOfFrame(frame, maps));
    if (place?.library) {
      folded.push(place.library);
      continue;
    }
    endFold();
    if (!place) lines.push(line);
    else lines.push(frame.name ? `    at ${frame.name} (${placeText(place)})` : `    at ${placeText(place)}`);
  }
  endFold();
  return lines.join("\n");
}

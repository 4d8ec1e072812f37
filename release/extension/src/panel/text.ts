// Text as a person should see it.

/** Characters that show as nothing, or that turn the text around them. */
const UNSEEN = /(?![\n\t]|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
// oxlint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))/g;

/** For what the user is to approve. */
export const spelledOut = (text: string): string =>
  text.replaceAll(UNSEEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

/** As a terminal would leave it, without its colours. */
export function plainOutput(output: string): string {
  const lines = output.replaceAll(TERMINAL_CODES, "").split(/\r*\n/);
  return lines
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();
}

export const nameOf = (path: string): string => path.split(/[\\/]/).findLast(Boolean) ?? path;

/** A path outside the folder stays whole. */
export function within(folder: string | null | undefined, path: string): string {
  const rest = folder && path.startsWith(folder) ? path.slice(folder.length) : "";
  return /^[\\/]./.test(rest) ? rest.slice(1) : path;
}

export function when(time: number): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
}

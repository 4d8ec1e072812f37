// The log that watch.js keeps in a page, where it stays until it is asked for.
export const LOG_KEY = "dexly.errors";

/** Apart, so that a chatty page does not push out its own errors. */
export const PROBLEM_COUNT_LIMIT = 200;
export const OTHER_COUNT_LIMIT = 300;
/** In characters, for each text of a record. */
export const RECORD_TEXT_LIMIT = 8000;

export const LATE_LOG = "[The log began after the page did, and may lack its first messages.]";

export const LEVELS = ["debug", "log", "info", "warn", "error"] as const;
export type Level = (typeof LEVELS)[number];

export type Entry = {
  /** `console` is a call by the page. `browser` is what the browser reports, such as an uncaught error. */
  kind: "console" | "browser" | "request";
  level: Level;
  /** The message, or why a request has no status. */
  text: string;
  /** Of the code that logged it or sent it. */
  stack?: string;
  /** The address of the frame, unless it is the page's own. */
  frame?: string;
  /** Unknown for an image or a script, and for a request from before the watch. */
  method?: string;
  url?: string;
  status?: number;
  durationMs?: number;
  /** The start of a local site's answer to a failed request. */
  body?: string;
};

/** A repeat takes the place of the earlier record, with a new number. */
export type LogRecord = Entry & { sequence: number; count: number };

export type LogState = {
  lastSequence: number;
  requestsInFlight: number;
  /** Kept since before the page's own scripts ran. */
  isWhole: boolean;
};

export type LogSnapshot = LogState & {
  records: LogRecord[];
  /** The newest numbers that the limits have pushed out, or 0. */
  lastDroppedProblem: number;
  lastDroppedOther: number;
};

export type LogFilter = {
  /** Only records with a higher sequence number. */
  after?: number;
  /** Only errors, warnings and failed requests. */
  onlyProblems?: boolean;
  only?: "messages" | "requests";
  /** Looked for in the scrubbed text, in any case. */
  contains?: string;
};

export const isProblem = ({ level }: Entry): boolean => level === "error" || level === "warn";

/** A part of a secret would not be known as one, so the last word or number goes whole. */
export function shortened(text: string, limit: number): string {
  if (text.length <= limit) return text;
  let end = limit - 1;
  while (end > 0 && /[^\s"',<>]/.test(text[end])) end--;
  while (end > 0 && /[\d ]/.test(text[end - 1])) end--;
  return `${text.slice(0, end)}…`;
}

// Where watch.ts keeps a page's errors: in the page itself, until the user attaches them.
export const LOG_KEY = "dexly.errors";

/** `isWhole` if it has been kept since before the page's own scripts ran. */
export type Log = { lines: string[]; isWhole: boolean; isCut: boolean };

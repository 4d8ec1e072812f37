// Powers and subscripts as plain text, in a page and in a PDF alike.

export type ScriptSign = "^" | "_";

/** These are raised for their looks. */
export const NO_POWER = /^(st|nd|rd|th|er?|re|[®™©*†‡]+|TM|\[.*\])$/;

export const needsNoBraces = (script: string): boolean => /^(\d+|\p{L})$/u.test(script);

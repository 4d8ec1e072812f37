// How the extension's world asks the page's own world what a framework knows of an element.

/** A `SubmitEvent`, whose `submitter` crosses worlds and closed shadow roots as it is. */
export const QUESTION = "dexly-component-question";
/** A `CustomEvent` with a `Report` as JSON. */
export const ANSWER = "dexly-component-answer";
export const CHAIN_LIMIT = 15;

/** An element or a component, and where it is written. React 19 has only the stack of its making. */
export type Use = { name: string; file?: string; line?: number; stack?: string };

/** The chain goes outwards. It starts `distance` elements above the one that was asked about. */
export type Report = { framework: "React" | "Vue" | "Svelte"; chain: Use[]; distance: number };

export const parentOf = (element: Element): Element | null =>
  element.parentElement ?? (element.parentNode as ShadowRoot | null)?.host ?? null;

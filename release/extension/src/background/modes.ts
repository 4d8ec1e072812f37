// The modes that the user has chosen for one chat, and how they compare with those that its agent reports. Pure.
import type { Option } from "../model.ts";

/** `initial` is what the agent had before the user's first choice. */
export type ChosenMode = { value: string; initial: string };
/** By option. */
export type ChosenModes = Record<string, ChosenMode>;

const CATEGORIES = ["mode", "collaboration_mode"];
const UNLIMITED = ["full-access", "bypassPermissions", "yolo"];
/** ACP does not say which mode allows more. These are the ids that agents use, each list from narrow to wide. */
const ORDERS = [
  ["read-only", "ask", "auto-review"],
  ["read-only", "config"],
  ["plan", "build"],
  ["plan", "agent"],
  ["ask", "agent"],
  ["plan", "default", "acceptEdits"],
  ["plan", "default", "autoEdit"],
  ["plan", "default", "auto-edit"],
];

export const isMode = ({ category }: Option): boolean => CATEGORIES.includes(category ?? "");

export const nameOfChoice = (option: Option | undefined, value: string): string =>
  option?.choices.find((choice) => choice.value === value)?.name ?? value;

/** False also where that is not known. */
export function isWider(mode: string, than: string): boolean {
  if (UNLIMITED.includes(mode)) return !UNLIMITED.includes(than);
  return ORDERS.some((order) => order.includes(than) && order.indexOf(mode) > order.indexOf(than));
}

export class Modes {
  readonly #chosen: ChosenModes;

  /** `chosen` is changed in place. */
  constructor(chosen: ChosenModes) {
    this.#chosen = chosen;
  }

  choose(option: Option, value: string): void {
    this.#chosen[option.id] = { value, initial: this.#chosen[option.id]?.initial ?? option.value };
  }

  /** The choices that are not in force, also those that the agent no longer offers. */
  unmet(options: Option[]): { id: string; value: string; option?: Option }[] {
    return Object.entries(this.#chosen)
      .map(([id, { value }]) => ({ id, value, option: options.find((option) => option.id === id) }))
      .filter(({ value, option }) => option?.value !== value);
  }

  /** For a session that has just opened. Returns the names of the modes that have to be chosen again. */
  dropUnlimited(options: Option[]): string[] {
    const dropped: string[] = [];
    for (const [id, { value, initial }] of Object.entries(this.#chosen)) {
      if (!UNLIMITED.includes(value)) continue;
      const option = options.find((offered) => offered.id === id);
      if (option && isWider(option.value, initial)) this.#chosen[id] = { value: initial, initial };
      else delete this.#chosen[id];
      // It stays only where the user's own settings start every session so.
      if (option?.value !== value || value !== initial) dropped.push(nameOfChoice(option, value));
    }
    return dropped;
  }

  /** Takes what the agent reports for the choice, wherever `accepts` says so. */
  follow(options: Option[], accepts: (reported: string, chosen: string) => boolean): void {
    for (const { value, option } of this.unmet(options)) {
      if (option && accepts(option.value, value)) this.choose(option, option.value);
    }
  }

  giveUpUnmet(options: Option[]): void {
    for (const { id } of this.unmet(options)) delete this.#chosen[id];
  }
}

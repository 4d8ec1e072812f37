// The modes that the user has chosen for one chat, and how they compare with those that its agent reports. Pure.
import type { Option } from "../model.ts";

export type ChosenMode = {
  value: string;
  /** What the agent had before the user's first choice. */
  initial: string;
  /** No agent has had it yet, so what an agent reports is older. */
  isNew?: boolean;
};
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

export const isUnlimited = ({ value }: ChosenMode): boolean => UNLIMITED.includes(value);

export function chooseMode(chosen: ChosenModes, option: Option, value: string): void {
  chosen[option.id] = { value, initial: chosen[option.id]?.initial ?? option.value };
}

/** The choices that are not in force, also those that the agent no longer offers. */
export function unmetModes(chosen: ChosenModes, options: Option[]): { id: string; value: string; option?: Option }[] {
  return Object.entries(chosen)
    .map(([id, { value }]) => ({ id, value, option: options.find((option) => option.id === id) }))
    .filter(({ value, option }) => option?.value !== value);
}

/**
 * For a session that has just opened. Returns the names of the modes that have to be chosen again. `justChosen` are the
 * options that the user has set while it opened.
 */
export function dropUnlimited(chosen: ChosenModes, options: Option[], justChosen: string[] = []): string[] {
  const dropped: string[] = [];
  for (const [id, { value, initial }] of Object.entries(chosen)) {
    if (!UNLIMITED.includes(value) || justChosen.includes(id)) continue;
    const option = options.find((offered) => offered.id === id);
    if (option && isWider(option.value, initial)) chosen[id] = { value: initial, initial };
    else delete chosen[id];
    // It stays only where the user's own settings start every session so.
    if (option?.value !== value || value !== initial) dropped.push(nameOfChoice(option, value));
  }
  return dropped;
}

/** Takes what the agent reports for the choice, wherever `accepts` says so. */
export function followModes(
  chosen: ChosenModes,
  options: Option[],
  accepts: (reported: string, chosen: string) => boolean,
): void {
  for (const { value, option } of unmetModes(chosen, options)) {
    if (option && !chosen[option.id].isNew && accepts(option.value, value)) chooseMode(chosen, option, option.value);
  }
}

// The model and the effort, which are carried from one session to the next.
import type { Option } from "../model.ts";
import type { Session } from "./session.ts";

/** The model first, since it decides which efforts there are. A mode may widen access, so it is never carried. */
const CATEGORIES = ["model", "thought_level"];

export const isPreference = ({ category }: Option): boolean => CATEGORIES.includes(category ?? "");

/** `preferences` are by option. Resolves with the warnings to show. */
export async function applyPreferences(session: Session, preferences: Record<string, string>): Promise<string[]> {
  const warnings: string[] = [];
  for (const category of CATEGORIES) {
    const option = session.options.find((offered) => offered.category === category);
    const value = option && preferences[option.id];
    if (!option || value === undefined) continue;
    if (option.choices.some((choice) => choice.value === value)) {
      await session.choose(option.id, value);
    } else {
      warnings.push(`${value}, which you chose before, is not on offer. Check the ${option.name.toLowerCase()}.`);
    }
  }
  return warnings;
}

// @ts-check
// Validates a plugin's config entry.

/** @typedef {readonly [description: string, accepts: (value: any) => boolean]} Kind */

/** @type {Record<"text" | "flag" | "count" | "variables", Kind>} */
export const kinds = {
  text: ["text that is not empty", (value) => typeof value === "string" && value.trim() !== ""],
  flag: ["true or false", (value) => typeof value === "boolean"],
  count: ["a whole number from 1 to 2147483647", (value) => Number.isInteger(value) && value > 0 && value < 2 ** 31],
  variables: [
    "a map of names to text, with numbers in quotes",
    (value) =>
      typeof value === "object" &&
      !Array.isArray(value) &&
      Object.values(value).every((item) => typeof item === "string"),
  ],
};

/** @type {(...values: string[]) => Kind} */
export const oneOf = (...values) => [`one of ${values.join(", ")}`, (value) => values.includes(value)];

/**
 * @template {object} Options
 * @param {string} entry The id of the config entry, for errors.
 * @param {object | null | undefined} given
 * @param {{ [Name in keyof Options]: readonly [byDefault: Options[Name], Kind] }} table
 * @returns {Options}
 */
export function readOptions(entry, given, table) {
  /** @type {Record<string, readonly [unknown, Kind]>} */
  const rows = table;
  const options = Object.fromEntries(Object.entries(rows).map(([name, [byDefault]]) => [name, byDefault]));
  for (const [name, value] of Object.entries(given ?? {})) {
    if (!Object.hasOwn(rows, name))
      throw new Error(`${entry}: there is no option ${name}. The options are ${Object.keys(rows).join(", ")}.`);
    // YAML gives null for an option that is left blank.
    if (value === null || value === undefined) continue;
    const [description, accepts] = rows[name][1];
    if (!accepts(value))
      throw new Error(`${entry}: ${name} must be ${description}. Correct it in the profile's cordis.patch.yml.`);
    options[name] = value;
  }
  return /** @type {Options} */ (options);
}

// @ts-check
// A form of ACP's as the harness's questions, and their answers as the form's content. Pure.

/** @import { UserAnswer, UserQuestion } from "./harness.js" */
/** @typedef {Record<string, any>} Schema */
/** @typedef {{ label: string, description?: string, value: unknown }} Choice */
/** @typedef {{ name: string, schema: Schema, choices: Choice[], isRequired: boolean, ownAnswerName?: string }} Field */

/** `dexly acp` gives a question of Codex's a second field, for an answer that is not among its choices. */
const OWN_ANSWER = "__other";
const YES_OR_NO = [
  { label: "Yes", value: true },
  { label: "No", value: false },
];

/** @type {(schema: Schema) => Choice[]} */
function choicesOf(schema) {
  if (schema.type === "boolean") return YES_OR_NO;
  if (schema.type === "array") return choicesOf(schema.items ?? {});
  /** @type {Schema[]} */
  const listed =
    schema.oneOf ??
    schema.anyOf ??
    (schema.enum ?? []).map((/** @type {unknown} */ value, /** @type {number} */ index) => ({
      const: value,
      title: schema.enumNames?.[index],
    }));
  // An answer names its choice by the label alone.
  const hasTwins = new Set(listed.map((choice) => choice.title ?? choice.const)).size < listed.length;
  return listed.map(({ const: value, title = String(value), description }) => ({
    label: hasTwins ? `${title} (${value})` : title,
    description,
    value,
  }));
}

/**
 * The form's fields, by whether a card can ask for them.
 * @param {Schema} form
 */
export function fieldsOf({ properties = {}, required = [] }) {
  /** @type {{ shown: Field[], unshown: Field[] }} */
  const fields = { shown: [], unshown: [] };
  for (const [name, schema] of Object.entries(properties)) {
    if (name.endsWith(OWN_ANSWER) && name.slice(0, -OWN_ANSWER.length) in properties) continue;
    const choices = choicesOf(schema);
    const ownAnswerName = name + OWN_ANSWER in properties ? name + OWN_ANSWER : undefined;
    const canShow = choices.length > 0 || ["string", "number", "integer"].includes(schema.type);
    const field = { name, schema, choices, isRequired: required.includes(name), ownAnswerName };
    (canShow ? fields.shown : fields.unshown).push(field);
  }
  return fields;
}

export const titleOf = (/** @type {Field} */ { name, schema }) => schema.title ?? name;

/**
 * @param {Field} field
 * @param {string} message The form's. For Codex's own questions it only repeats them.
 * @param {string} [problem] With the last answer.
 * @returns {UserQuestion}
 */
export function questionOf(field, message, problem) {
  const { name, schema, choices } = field;
  const isRepeated = Boolean(schema.description) && `\n${message}\n`.includes(`\n${schema.description}\n`);
  const detail = [problem, isRepeated ? undefined : schema.description].filter(Boolean).join("\n\n");
  return {
    id: name,
    header: titleOf(field),
    question: isRepeated ? schema.description : message,
    ...(detail && { detail }),
    options: choices.map(({ label, description }) => ({ label, ...(description && { description }) })),
    multiSelect: schema.type === "array",
  };
}

/** @type {(amount: number, least: number | undefined, most: number | undefined, unit?: string) => string | undefined} */
function rangeProblem(amount, least, most, unit = "") {
  if (amount < (least ?? -Infinity)) return `Give at least ${least}${unit}.`;
  if (amount > (most ?? Infinity)) return `Give at most ${most}${unit}.`;
  return undefined;
}

/**
 * What an answer adds to the form's content, or what is wrong with it.
 * @param {Field} field
 * @param {Omit<UserAnswer, "id">} answer
 * @returns {{ content?: Record<string, unknown>, problem?: string }}
 */
export function readAnswer({ name, schema, choices, isRequired, ownAnswerName }, { selected, custom }) {
  const typed = custom?.trim();
  /** @type {(value: unknown, problem?: string) => ReturnType<typeof readAnswer>} */
  const result = (value, problem) => (problem ? { problem } : { content: { [name]: value } });
  if (!typed && selected.length === 0) return isRequired ? { problem: "This needs an answer." } : { content: {} };
  if (typed && ownAnswerName) return { content: { [ownAnswerName]: typed } };
  if (choices.length > 0) {
    if (typed && !choices.some(({ label }) => label === typed)) return { problem: "Only the choices are allowed." };
    const values = choices.filter(({ label }) => label === typed || selected.includes(label)).map(({ value }) => value);
    if (schema.type !== "array") return result(values[0]);
    return result(values, rangeProblem(values.length, schema.minItems, schema.maxItems, " choices"));
  }
  if (schema.type === "string") {
    return result(typed, rangeProblem([...(typed ?? "")].length, schema.minLength, schema.maxLength, " characters"));
  }
  const number = Number(typed);
  if (!Number.isFinite(number)) return { problem: "Give a number." };
  if (schema.type === "integer" && !Number.isInteger(number)) return { problem: "Give a whole number." };
  return result(number, rangeProblem(number, schema.minimum, schema.maximum));
}

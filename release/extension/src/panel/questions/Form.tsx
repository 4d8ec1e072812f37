// An agent's question as a form, which the browser checks.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type * as acp from "../../../client/acp.d.ts";
import type { Answer, FormValues, Question } from "../../model.ts";
import { act } from "../background.ts";

type Property = acp.ElicitationPropertySchema;
/** `filled` is what the user had put in before the form was last hidden. */
type Field = { name: string; property: Property; isRequired: boolean; filled?: string[] };

const INPUT_TYPES = { email: "email", uri: "url", date: "date", "date-time": "datetime-local" } as const;

function choicesOf(property: Property): acp.EnumOption[] | undefined {
  const plain = (values?: string[] | null) => values?.map((value) => ({ const: value, title: value }));
  if (property.type === "array") return "anyOf" in property.items ? property.items.anyOf : plain(property.items.enum);
  return property.type === "string" ? (property.oneOf ?? plain(property.enum)) : undefined;
}

function Input({ name, property, isRequired, filled }: Field): VNode {
  if (property.type === "boolean")
    return (
      <input type="checkbox" name={name} defaultChecked={filled ? filled.length > 0 : property.default === true} />
    );
  const limits =
    property.type === "string"
      ? {
          type: property.format ? INPUT_TYPES[property.format] : "text",
          minLength: property.minLength,
          maxLength: property.maxLength,
        }
      : "minimum" in property || "maximum" in property
        ? { type: "number", min: property.minimum, max: property.maximum }
        : { type: "number" };
  const step = property.type === "number" ? "any" : undefined;
  return (
    <input
      {...(limits as object)}
      name={name}
      step={step}
      required={isRequired}
      autocomplete="off"
      defaultValue={filled?.[0] ?? String(property.default ?? "")}
    />
  );
}

function FieldView(field: Field): VNode {
  const { name, property, isRequired, filled } = field;
  const choices = choicesOf(property);
  const label = (
    <span class="lines">
      {property.title ?? name}
      {property.description && <small>{property.description}</small>}
    </span>
  );
  if (!choices) {
    return (
      <label class={property.type === "boolean" ? "choice" : "field"}>
        {label}
        <Input {...field} />
      </label>
    );
  }
  const kind =
    property.type === "array" ? { type: "checkbox" as const } : { type: "radio" as const, required: isRequired };
  return (
    <fieldset class="field">
      <legend>{label}</legend>
      {choices.map(({ const: value, title, description }) => (
        <label class="choice">
          <span class="lines">
            {title}
            {description && <small>{description}</small>}
          </span>
          <input
            {...kind}
            name={name}
            value={value}
            defaultChecked={(filled ?? [property.default].flat()).includes(value)}
          />
        </label>
      ))}
    </fieldset>
  );
}

function valueOf({ name, property }: Field, data: FormData): acp.ElicitationContentValue | undefined {
  if (property.type === "boolean") return data.has(name);
  if (property.type === "array") return data.getAll(name).map(String);
  const text = String(data.get(name) ?? "");
  if (text === "") return undefined;
  if (property.type !== "string") return Number(text);
  return property.format === "date-time" ? new Date(text).toISOString() : text;
}

export function Form({
  question: { id, message, schema, values },
  answer,
}: {
  question: Extract<Question, { type: "form" }>;
  answer(answer: Answer): void;
}): VNode {
  // From here on the fields have the latest.
  const [filled] = useState(values);
  const fields = Object.entries(schema.properties ?? {}).map(([name, property]) => ({
    name,
    property,
    isRequired: schema.required?.includes(name) ?? false,
    filled: filled?.[name],
  }));
  function keep(form: HTMLFormElement): void {
    const data = new FormData(form);
    const now: FormValues = Object.fromEntries(fields.map(({ name }) => [name, data.getAll(name).map(String)]));
    void act("fillForm", id, now);
  }
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const data = new FormData(event.target as HTMLFormElement);
    const given = fields.map((field) => [field.name, valueOf(field, data)]).filter(([, value]) => value !== undefined);
    answer({ action: "accept", content: Object.fromEntries(given) });
  }
  return (
    <form onSubmit={submit} onInput={(event) => keep(event.currentTarget)}>
      <h2 class="written">{message}</h2>
      {fields.map((field) => (
        <FieldView {...field} />
      ))}
      <div class="actions">
        <button class="primary">Answer</button>
        <button type="button" onClick={() => answer({ action: "decline" })}>
          Decline
        </button>
      </div>
    </form>
  );
}

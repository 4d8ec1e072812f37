// What secret fields have held since the page was first read. A form clears itself, and the server's answer quotes it.
import { type Field, isField, isSecretField } from "./fields.ts";

const REMEMBERED_LIMIT = 200;

/** Oldest first. A value that is still being typed is kept by its field, so that each key replaces the last. */
const remembered = new Map<Field | string, string>();

function remember(key: Field | string, value: string): void {
  if (value === "") return;
  remembered.delete(key);
  remembered.set(key, value);
  const [oldest] = remembered.keys();
  if (remembered.size > REMEMBERED_LIMIT) remembered.delete(oldest);
}

function onEdit(event: Event): void {
  const field = event.composedPath()[0] as Element;
  if (field.nodeType !== Node.ELEMENT_NODE || !isField(field) || !isSecretField(field)) return;
  remember(event.type === "change" ? field.value : field, field.value);
}

/** Returns `present` and the earlier ones, and from now on watches the documents and components of `fields`. */
export function withEarlierValues(present: string[], fields: Field[]): Set<string> {
  for (const root of new Set([document, ...fields.map((field) => field.getRootNode())])) {
    for (const type of ["input", "change"]) root.addEventListener(type, onEdit, true);
  }
  const all = new Set([...remembered.values(), ...present]);
  for (const value of present) remember(value, value);
  return all;
}

// Values as a console shows them. It calls no getter and no method of the page's, but for an error's name, message and stack.
import { shortened } from "../log.ts";

const DEPTH_LIMIT = 5;
const FIELD_COUNT_LIMIT = 30;
/** For all of one message. */
const VALUE_COUNT_LIMIT = 300;
const STRING_LIMIT = 1000;
const PROTOTYPE_LIMIT = 12;

const LEFT_OUT = "[left out]";
const HEADERS = /headers$|^_header$/i;
/** Where libraries put the request that failed. */
const REQUEST_IN_ERROR = /^(config|options|req|request.*)$/;
/** With one of these beside its headers, an object is a request or a response. */
const HTTP_FIELDS = ["method", "url", "status", "body", "data"];
const SHOWN_OF_HTTP = /^(method|url|status|statusText|name|message|code|errors?)$/;
const SHOWN_APART = ["name", "message", "stack", "cause"];
const STACK_FRAME = /^\s+at |@.*:\d+:\d+$/;

const ownValue = (object: object, key: string): unknown => Object.getOwnPropertyDescriptor(object, key)?.value;

/** By name, since each frame has classes of its own. */
function classesOf(object: object): string[] {
  const names: string[] = [];
  let prototype = Object.getPrototypeOf(object);
  for (let depth = 0; prototype && depth < PROTOTYPE_LIMIT; depth++) {
    const constructor = ownValue(prototype, "constructor");
    if (typeof constructor === "function") names.push(String(ownValue(constructor, "name") ?? ""));
    prototype = Object.getPrototypeOf(prototype);
  }
  return names;
}

class Inspector {
  #valueCount = 0;
  readonly #ancestors = new Set<object>();

  /** A string is quoted only inside of something. */
  show(value: unknown): string {
    const isInside = this.#ancestors.size > 0;
    this.#valueCount++;
    if (typeof value === "string") return isInside ? JSON.stringify(shortened(value, STRING_LIMIT)) : value;
    if (typeof value === "bigint") return `${value}n`;
    if (value === null || (typeof value !== "object" && typeof value !== "function")) return String(value);
    if (this.#ancestors.has(value)) return "[circular]";
    this.#ancestors.add(value);
    try {
      return this.#object(value);
    } catch {
      return "[unreadable]";
    } finally {
      this.#ancestors.delete(value);
    }
  }

  #object(object: object): string {
    if (typeof object === "function") return `[function ${ownValue(object, "name") || "anonymous"}]`;
    const classes = classesOf(object);
    const [name = "Object"] = classes;
    if (this.#ancestors.size > DEPTH_LIMIT) return `[${name}]`;
    if (classes.includes("Error")) return this.#error(object as Error, classes);
    if (Array.isArray(object)) return this.#array(object);
    if (classes.includes("Element")) {
      const { localName, id } = object as Element;
      return `<${localName}${id && `#${id}`}>`;
    }
    if (classes.includes("Event")) return `${name} { type: "${(object as Event).type}" }`;
    if (classes.includes("EventTarget") || ArrayBuffer.isView(object)) return `[${name}]`;
    if (name === "Response") return `Response { status: ${(object as Response).status} }`;
    if (name === "Date" || name === "RegExp" || name === "URL") return String(object);
    if (name === "Set") return `Set { ${this.#list(object as Set<unknown>, (item) => this.show(item))} }`;
    if (name === "Map") {
      const showEntry = ([key, value]: [unknown, unknown]) => `${this.show(key)} => ${this.show(value)}`;
      return `Map { ${this.#list(object as Map<unknown, unknown>, showEntry)} }`;
    }
    if (name === "FormData" || name === "URLSearchParams") {
      const fields = this.#list(object as FormData, ([key, value]) => `${key}: ${this.show(value)}`);
      return fields ? `${name} { ${fields} }` : `${name} {}`;
    }
    if (classes.some((each) => HEADERS.test(each))) return LEFT_OUT;
    const fields = this.#fields(object, Object.keys(object), false);
    return name === "Object" ? fields : `${name} ${fields}`;
  }

  #list<Item>(items: Iterable<Item>, showItem: (item: Item) => string): string {
    const shown: string[] = [];
    for (const item of items) {
      if (shown.length === FIELD_COUNT_LIMIT || this.#valueCount > VALUE_COUNT_LIMIT) return [...shown, "…"].join(", ");
      shown.push(showItem(item));
    }
    return shown.join(", ");
  }

  #array(array: unknown[]): string {
    const length = Math.min(ownValue(array, "length") as number, FIELD_COUNT_LIMIT + 1);
    return `[${this.#list(Array(length).keys(), (index) => this.#property(array, String(index)))}]`;
  }

  #property(object: object, key: string): string {
    const descriptor = Object.getOwnPropertyDescriptor(object, key);
    return descriptor?.get ? "[getter]" : this.show(descriptor?.value);
  }

  #fields(object: object, keys: string[], isError: boolean): string {
    const isHttp = keys.includes("headers") && HTTP_FIELDS.some((key) => keys.includes(key));
    const isLeftOut = (key: string) => HEADERS.test(key) || (isError && REQUEST_IN_ERROR.test(key));
    const shown = isHttp ? keys.filter((key) => SHOWN_OF_HTTP.test(key)) : keys;
    const fields = this.#list(shown, (key) => `${key}: ${isLeftOut(key) ? LEFT_OUT : this.#property(object, key)}`);
    if (isHttp) return `{ ${fields && `${fields}, `}${LEFT_OUT} }`;
    return fields ? `{ ${fields} }` : "{}";
  }

  #error(error: Error, classes: string[]): string {
    const { name, message, stack } = error;
    const isAggregate = classes.includes("AggregateError");
    const keys = Object.keys(error).filter((key) => !SHOWN_APART.includes(key));
    const title = message ? `${name}: ${message}` : name;
    const stackLines = typeof stack === "string" ? stack.replace(`: ${message}`, "").split("\n") : [];
    const lines = [
      keys.length > 0 ? `${title} ${this.#fields(error, keys, true)}` : title,
      ...stackLines.filter((line) => STACK_FRAME.test(line)),
    ];
    const members = isAggregate && ownValue(error, "errors");
    if (Array.isArray(members)) lines.push(`Errors: ${this.#array(members)}`);
    if (Object.hasOwn(error, "cause")) lines.push(`Caused by: ${this.#property(error, "cause")}`);
    // What follows must not run on from a frame's line.
    return `${lines.join("\n").trimEnd()}\n`;
  }
}

export const inspect = (value: unknown): string => new Inspector().show(value).trimEnd();

/** The arguments of a call such as `console.log`, of which the first may be a format string. */
export function formatted(values: unknown[]): string {
  const inspector = new Inspector();
  const [first, ...rest] = values;
  function substitute(specifier: string): string {
    if (specifier === "%%") return "%";
    if (rest.length === 0) return specifier;
    const value = rest.shift();
    if (specifier === "%c") return "";
    const text = inspector.show(value);
    if (specifier === "%d" || specifier === "%i") return String(parseInt(text));
    return specifier === "%f" ? String(parseFloat(text)) : text;
  }
  const isFormat = typeof first === "string" && rest.length > 0;
  const start = isFormat ? first.replaceAll(/%[sdifoOc%]/g, substitute) : inspector.show(first);
  return [start, ...rest.map((value) => inspector.show(value))].join(" ").trimEnd();
}

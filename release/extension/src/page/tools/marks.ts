// Which elements an agent can work, and how `look` writes each.
import { computeAccessibleName } from "dom-accessibility-api";
import { BUTTON_TYPES, isDisabled, valueOf } from "../read/controls.ts";
import { type Box, boxesUnder } from "../read/parts.ts";
import { type Scope, UNSEEN_CHARACTERS } from "../read/shown.ts";
import type { PageSecrets } from "../secrets/page.ts";
import type { Refs } from "./refs.ts";

/** Stands where a ref will. Only the lines that are sent get theirs. */
const PLACE = "\ufdd4";
export const PLACES = /\ufdd4(\d+)/g;
const NAME_LIMIT = 80;
const VALUE_LIMIT = 200;
const CLIP_TOLERANCE_PX = 8;
const OPTION_LIMIT = 12;
const WIDGET =
  /^(button|link|checkbox|radio|switch|tab|menuitem\w*|option|combobox|textbox|searchbox|slider|treeitem)$/;

const short = (text: string, limit: number): string => (text.length > limit ? `${text.slice(0, limit)}…` : text);

function kindOf({ element, tag, role, style, size }: Box): string | undefined {
  if (role !== null && WIDGET.test(role)) return role;
  if (tag === "a") return element.hasAttribute("href") ? "link" : undefined;
  if (tag === "button" || tag === "summary") return "button";
  if (element.matches("[contenteditable]:not([contenteditable=false])")) return "editor";
  if (tag === "label" || size.links > 0 || style.cursor !== "pointer")
    return element.hasAttribute("onclick") ? "clickable" : undefined;
  return element.parentElement && getComputedStyle(element.parentElement).cursor === "pointer"
    ? undefined
    : "clickable";
}

/** Text alone would not show such a fault of layout. An ellipsis is meant. */
function cutsOffItsContent({ element, tag, style, hasBlocks, size }: Box): boolean {
  if (!hasBlocks || size.text === 0 || tag === "body" || tag === "html" || !/hidden|clip/.test(style.overflowX))
    return false;
  const isTooWide = element.scrollWidth > element.clientWidth + CLIP_TOLERANCE_PX && style.textOverflow === "clip";
  const isTooHigh =
    element.scrollHeight > element.clientHeight + CLIP_TOLERANCE_PX && /hidden|clip/.test(style.overflowY);
  return isTooWide || isTooHigh;
}

export class Marks {
  readonly #elements: Element[] = [];

  constructor(
    private readonly secrets: PageSecrets,
    /** Also gives a ref to a box that cannot be worked. */
    private readonly isWanted: (box: Box) => boolean = () => false,
  ) {}

  /** A label's text is in its field's name. */
  scope(includes: (element: Element) => boolean = () => true): Scope {
    const labels = new Set<Node>();
    for (const label of this.secrets.tree.matching("label")) {
      const nodes = (label as HTMLLabelElement).control?.checkVisibility()
        ? document.createTreeWalker(label, NodeFilter.SHOW_TEXT)
        : undefined;
      const isShort = (label.textContent?.length ?? 0) <= NAME_LIMIT && !label.querySelector("a, button");
      while (isShort && nodes?.nextNode()) labels.add(nodes.currentNode);
    }
    return {
      includes: (node) => (node.nodeType === Node.TEXT_NODE ? !labels.has(node) : includes(node as Element)),
      describe: (element, tag) => this.#describeField(element, tag),
      mark: (box) => this.#mark(box),
    };
  }

  /** Each ref gets a line of its own, behind what the line began with. */
  filledIn(line: string, refs: Refs): string {
    let count = 0;
    const apart = line.replaceAll(/ ?\[(?=\w+ \ufdd4)/g, (opening) => (count++ === 0 ? opening : "\n  ["));
    return apart.replaceAll(PLACES, (_, index: string) => refs.of(this.#elements[Number(index)]));
  }

  #placeOf(element: Element): string {
    return PLACE + (this.#elements.push(element) - 1);
  }

  #clean(text: string, limit: number): string {
    return short(
      this.secrets.finder.clean(text).replaceAll(UNSEEN_CHARACTERS, "").replaceAll(/\s+/g, " ").trim(),
      limit,
    );
  }

  #mark(box: Box): string | undefined {
    const { element, tag, size } = box;
    const isClipping = cutsOffItsContent(box);
    const kind = kindOf(box) ?? (isClipping || this.isWanted(box) ? tag.replaceAll(/\W/g, "_") : undefined);
    if (!kind) return undefined;
    const hasWords = size.text > 2 || [...boxesUnder(box)].some((inner) => inner.tag === "img");
    const name = hasWords
      ? ""
      : this.#clean(element.getAttribute("aria-label") ?? element.getAttribute("title") ?? "", NAME_LIMIT);
    const isOpen = element.getAttribute("aria-expanded") === "true" || element.matches("details[open] > summary");
    const states = [
      isDisabled(element) && "disabled",
      isOpen && "open",
      isClipping && "cuts off a part of its content",
      element.getAttribute("aria-pressed") === "true" && "pressed",
    ];
    return [`${kind} ${this.#placeOf(element)}${name && ` "${name}"`}`, ...states.filter(Boolean)].join(", ");
  }

  #describeField(element: Element, tag: string): string | undefined {
    if (tag !== "input" && tag !== "textarea" && tag !== "select") return undefined;
    const field = element as HTMLInputElement;
    const name = this.#clean(computeAccessibleName(field) || field.placeholder || field.name, NAME_LIMIT);
    const isBox = field.type === "checkbox" || field.type === "radio";
    const isButton = BUTTON_TYPES.includes(field.type);
    const kind = isButton
      ? "button"
      : tag === "select"
        ? tag
        : field.type.startsWith("text")
          ? "field"
          : field.type.replace("-", "_");
    const states = [
      isDisabled(field) && "disabled",
      field.readOnly && "read-only",
      field.matches(":user-invalid, [aria-invalid=true]") && "invalid",
    ];
    const start = [`${kind} ${this.#placeOf(field)}${name && ` "${name}"`}`, ...states.filter(Boolean)].join(", ");
    if (isButton) return ` [${start}] `;
    if (isBox) return ` [${start}: ${field.checked ? "ticked" : "empty"}] `;
    if (tag === "select") return ` [${start}: ${this.#choices(element as HTMLSelectElement)}] `;
    const value = short(valueOf(field, this.secrets), VALUE_LIMIT)
      .replaceAll(UNSEEN_CHARACTERS, "")
      .replaceAll("\n", "\\n");
    return value === "" ? ` [${start}] ` : ` [${start}: ${value}] `;
  }

  #choices({ options, selectedOptions }: HTMLSelectElement): string {
    const labelsOf = (some: HTMLOptionElement[]) => some.map(({ label }) => this.#clean(label, NAME_LIMIT)).join(", ");
    const others = [...options].filter(({ selected, disabled }) => !selected && !disabled);
    const more = others.length > OPTION_LIMIT ? `, and ${others.length - OPTION_LIMIT} more` : "";
    return (
      labelsOf([...selectedOptions]) +
      (others.length > 0 ? `; or ${labelsOf(others.slice(0, OPTION_LIMIT))}${more}` : "")
    );
  }
}

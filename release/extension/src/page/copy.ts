// A copy of what a page shows, in a document where nothing runs or loads.
import { MaskedAttributes } from "./secrets/attributes.ts";
import { mayNameSecret } from "./secrets/names.ts";
import type { PageSecrets } from "./secrets/page.ts";
import { shadowRootOf } from "./secrets/tree.ts";

const LEFT_OUT =
  "script, style, link, meta, noscript, template, iframe, object, embed, input[type=hidden i], [data-dexly]";
const ADDRESSES = ["href", "src", "action", "formaction", "poster"];
const ATTRIBUTE_LIMIT = 300;
const NODE_LIMIT = 20_000;
const DEPTH_LIMIT = 150;

export type Copy = { inert: Document; root: Element; isCut: boolean };

export function copyOf(original: Element, secrets: PageSecrets): Copy {
  if (original.matches(LEFT_OUT))
    throw new Error("That element is a frame of another site, or is not shown. Pick another.");
  const inert = document.implementation.createHTMLDocument(secrets.finder.clean(document.title));
  const masked = new MaskedAttributes();
  let count = 0;
  let isCut = false;

  function copy(element: Element, depth: number): Element {
    const twin = inert.importNode(element, false);
    for (const { name, value } of Array.from(twin.attributes)) {
      if (!ADDRESSES.includes(name) && masked.has(element, name, value)) twin.removeAttribute(name);
    }
    cleanAttributes(twin, secrets);
    for (const child of childrenOf(element)) {
      if (++count > NODE_LIMIT || depth > DEPTH_LIMIT) {
        isCut = true;
        break;
      }
      // Before the text is escaped as Markdown or HTML, after which a secret would not match.
      if (child.nodeType === Node.TEXT_NODE) twin.append(secrets.cleanNode(child as Text));
      else if (isElement(child) && isShown(child)) twin.append(copy(child, depth + 1));
    }
    return twin;
  }

  const root = inert.body.appendChild(copy(original, 0));
  return { inert, root, isCut };
}

/** Not by `instanceof`, since a frame has classes of its own. */
const isElement = (node: Node): node is Element => node.nodeType === Node.ELEMENT_NODE;

function childrenOf(element: Element): Iterable<Node> {
  const assigned = element.localName === "slot" ? (element as HTMLSlotElement).assignedNodes() : [];
  return assigned.length > 0 ? assigned : (shadowRootOf(element) ?? element).childNodes;
}

function isShown(element: Element): boolean {
  if (element.matches(LEFT_OUT)) return false;
  const { display, visibility } = getComputedStyle(element);
  return display !== "none" && visibility === "visible";
}

function cleanAttributes(element: Element, secrets: PageSecrets): void {
  const isField = element.matches("textarea, input:not([type=button], [type=submit], [type=checkbox], [type=radio])");
  for (const { name, value } of Array.from(element.attributes)) {
    // Frameworks keep a component's whole state in a long attribute.
    const isState = value.length > ATTRIBUTE_LIMIT && !["class", "style", ...ADDRESSES].includes(name);
    const holdsHeaders = /headers|vals/.test(name) || name === "srcset";
    if (mayNameSecret(name) || isState || holdsHeaders || (isField && /value/.test(name)))
      element.removeAttribute(name);
    else if (ADDRESSES.includes(name)) element.setAttribute(name, secrets.cleanUrl(value));
    else if (secrets.finder.find(value).length > 0) element.removeAttribute(name);
  }
}

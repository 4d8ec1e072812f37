// Names what has no text, or a text that we may not read.
import type { PageSecrets } from "../secrets/page.ts";
import { frameDocumentOf } from "../secrets/tree.ts";

/** In pixels. A smaller picture with no name is an icon, and a smaller frame a tracker. */
const SMALLEST_PX = 48;
const NAME_LIMIT = 500;

function isLarge(element: Element): boolean {
  const { width, height } = element.getBoundingClientRect();
  return width >= SMALLEST_PX && height >= SMALLEST_PX;
}

export const labelOf = (element: Element): string =>
  element.getAttribute("aria-label") ?? element.getAttribute("title") ?? "";

/** A chart's labels, one by one. */
function textsOfDrawing(svg: Element, secrets: PageSecrets): string[] {
  const shown = [...svg.querySelectorAll("text, foreignObject")].filter((text) =>
    text.checkVisibility({ opacityProperty: true, visibilityProperty: true }),
  );
  return shown.map((text) => {
    const nodes = text.ownerDocument.createTreeWalker(text, NodeFilter.SHOW_TEXT);
    const words: string[] = [];
    while (nodes.nextNode()) {
      const isTooltip = nodes.currentNode.parentElement?.matches("title, style");
      if (!isTooltip) words.push(secrets.cleanNode(nodes.currentNode as Text));
    }
    return words.join(" ").replaceAll(/\s+/g, " ").trim();
  });
}

export function namedMedia(kind: string, name: string, secrets: PageSecrets, more = ""): string {
  const clean = secrets.finder.clean(name).replaceAll(/\s+/g, " ").trim().slice(0, NAME_LIMIT);
  return ` [${kind}${clean && `: ${clean}`}${more}] `;
}

/** Undefined for any other element, and empty for one that is not worth naming. It has no secret. */
export function describeMedia(element: Element, tag: string, secrets: PageSecrets): string | undefined {
  const say = (kind: string, name: string, more = "") => namedMedia(kind, name, secrets, more);
  switch (tag) {
    case "img": {
      const alt = element.getAttribute("alt") || labelOf(element);
      if (/^\p{Extended_Pictographic}[^\w]{0,10}$/u.test(alt)) return alt;
      return alt.trim() !== "" || isLarge(element) ? say("image", alt) : "";
    }
    case "svg": {
      const name = labelOf(element) || (element.querySelector(":scope > title")?.textContent ?? "");
      const texts = textsOfDrawing(element, secrets).filter(Boolean);
      if (texts.length > 0) return say("drawing", name, `, with the texts: ${texts.join(" | ")}`);
      return name !== "" || isLarge(element) ? say("drawing", name) : "";
    }
    case "canvas":
      return labelOf(element) !== "" || isLarge(element)
        ? say("canvas", labelOf(element), ", whose picture cannot be read")
        : "";
    case "video":
    case "audio":
      return say(tag, labelOf(element));
    case "embed":
    case "object":
      return isLarge(element)
        ? say("missing, an embedded file", labelOf(element) || (element.getAttribute("type") ?? ""))
        : "";
    case "iframe":
    case "frame": {
      const inner = frameDocumentOf(element);
      if (inner && inner.contentType !== "application/pdf") return undefined;
      const { host = "" } = URL.parse((element as HTMLIFrameElement).src) ?? {};
      const name = [labelOf(element), host].filter(Boolean).join(", from ");
      return isLarge(element) || labelOf(element) !== "" ? say("missing, a frame that Dexly may not read", name) : "";
    }
    default:
      return undefined;
  }
}

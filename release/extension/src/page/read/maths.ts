// A formula as TeX, once, however many copies its typesetter has left in the page.
import { unescaped } from "../secrets/spellings.ts";
import { texOf } from "./mathml.ts";

/** KaTeX, MathJax 2 and MediaWiki. Each holds a drawing and a source that is hidden. */
const HOLDER_CLASS =
  /(^| )(katex|MathJax(_(SVG|CHTML|MathML|Display|SVG_Display|Preview))?|MJXc-display|mwe-math-element)( |$)/;
const SOURCE_ATTRIBUTES = ["data-latex", "data-tex", "data-math", "alttext"];
const TEX_SCRIPT = "script[type^='math/tex']";
export const FORMULA = "math, mjx-container, .katex, .MathJax, .mwe-math-element";

function sourceIn(holder: Element): string | undefined {
  const annotation = holder.querySelector("annotation[encoding*='tex' i]")?.textContent;
  if (annotation) return annotation;
  const math = holder.localName === "math" ? holder : holder.querySelector("math");
  const owners = [holder, math, holder.closest("[data-math]"), holder.querySelector("mjx-math, [data-mml-node=math]")];
  const given = owners.flatMap((owner) => SOURCE_ATTRIBUTES.map((name) => owner?.getAttribute(name))).find(Boolean);
  return (
    given ?? (math ? texOf(math) : (holder.querySelector("img")?.alt ?? holder.getAttribute("aria-label") ?? undefined))
  );
}

/** A service that draws formulas has the TeX at the end of the picture's address. */
function sourceOfPicture(image: Element): string | undefined {
  const alt = image.getAttribute("alt");
  if (alt) return image.matches(".latex, .tex, .math, .math > *") ? alt : undefined;
  const encoded = image.getAttribute("src")?.match(/^https?:.{0,200}[/?=]([^/?=&]*%5C[a-z]{2}[^&]*)/i)?.[1];
  return encoded && unescaped(encoded)?.text;
}

function isDisplayed(holder: Element): boolean {
  const isMarked = holder.matches("[display=block], [display=true], .katex-display > *, [type*='mode=display']");
  return isMarked || holder.querySelector("math[display=block]") !== null;
}

function written(holder: Element, source: string): string {
  const tex = source
    .trim()
    .replace(/^\{\\(?:display|text)style\s*([^]*)\}$/, "$1")
    .replaceAll(/\s+/g, " ")
    .trim();
  return isDisplayed(holder) ? `\n$$${tex}$$\n` : `$${tex}$`;
}

/** MathJax 2 leaves the source in a script behind its preview and its drawing. */
function isBeforeItsScript(holder: Element): boolean {
  const next = holder.nextElementSibling;
  if (!holder.className.includes("MathJax") && !holder.className.includes("MJX")) return false;
  return next !== null && (next.matches(TEX_SCRIPT) || (holder.matches(".MathJax_Preview") && isBeforeItsScript(next)));
}

/** Undefined for any other element, and empty for a copy that is to be left out. */
export function formulaOf(element: Element, tag: string): string | undefined {
  if (tag === "script") return element.matches(TEX_SCRIPT) ? written(element, element.textContent ?? "") : undefined;
  if (tag === "img") {
    const source = sourceOfPicture(element);
    return source && element.checkVisibility({ visibilityProperty: true }) ? written(element, source) : undefined;
  }
  const isHolder =
    tag === "math" ||
    tag === "mjx-container" ||
    ((tag === "span" || tag === "div") && HOLDER_CLASS.test(element.className));
  if (!isHolder) return undefined;
  if (!element.checkVisibility({ visibilityProperty: true }) || (tag !== "math" && isBeforeItsScript(element)))
    return "";
  const source = sourceIn(element);
  if (source !== undefined) return written(element, source);
  // A drawing's letters are in no order that can be read.
  return element.matches(".MathJax_Preview") ? undefined : "[a formula with no source]";
}

// Whether the letters in an element can be made out.

export const SMALLEST_FONT_PX = 3;
const WHITE = "rgb(255, 255, 255)";

const isClear = (colour: string): boolean => /^rgba\(.*, 0(\.0\d*)?\)$|\/ 0\)$/.test(colour);
const isDark = (): boolean => getComputedStyle(document.documentElement).colorScheme.includes("dark");

/** A gradient may show through clear letters, and a PDF's viewer lays them over its picture of the page. */
function isPaintedThrough(element: Element): boolean {
  for (let outer: Element | null = element; outer; outer = outer.parentElement) {
    if (getComputedStyle(outer).backgroundClip === "text" || outer.classList.contains("textLayer")) return true;
  }
  return false;
}

/** For one reading of the page. */
export class Ink {
  readonly #usualColour = getComputedStyle(document.body ?? document.documentElement).color;
  readonly #backgrounds = new Map<Element, string>();

  /** For the text that is directly in it. Text in the page's usual colour is taken to be readable. */
  hidesItsText(element: Element, style: CSSStyleDeclaration): boolean {
    if (parseFloat(style.fontSize) < SMALLEST_FONT_PX) return true;
    if (parseFloat(style.textIndent) < -500) return true;
    const { color } = style;
    if (isClear(color)) return !isPaintedThrough(element);
    if (color === this.#usualColour || element.localName === "a") return false;
    return element.closest("pre") === null && this.#backgroundOf(element) === color;
  }

  #backgroundOf(element: Element): string {
    const colour = this.#backgrounds.get(element) ?? this.#findBackground(element);
    this.#backgrounds.set(element, colour);
    return colour;
  }

  /** Empty where something else can be behind it: light text often stands on a picture that is no ancestor's. */
  #findBackground(element: Element): string {
    const style = getComputedStyle(element);
    if (style.backgroundImage !== "none" || style.textShadow !== "none") return "";
    if (!isClear(style.backgroundColor)) return style.backgroundColor;
    const isInComponent = element.getRootNode() !== element.ownerDocument;
    if (style.position !== "static" || style.display.endsWith("grid") || isInComponent) return "";
    if (element.parentElement) return this.#backgroundOf(element.parentElement);
    return element.ownerDocument === document && !isDark() ? WHITE : "";
  }
}

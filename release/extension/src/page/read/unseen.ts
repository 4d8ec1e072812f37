// Whether a person could see an element, by scrolling at most.
import { SMALLEST_FONT_PX } from "./ink.ts";

/** A box of this width or height shows nothing. */
const SLIT_PX = 2;
/** A higher box that hides its overflow may be scrolled by a script. */
const CLIP_HEIGHT_LIMIT_PX = 200;
const FAINTEST = 0.05;

const windowOf = (element: Element): Window => element.ownerDocument.defaultView ?? window;
const hidesOverflow = (overflow: string): boolean => overflow === "hidden" || overflow === "clip";

/** Many pages fade their parts in as they are scrolled to. */
function appearsOnScroll(element: Element, style: CSSStyleDeclaration): boolean {
  if (style.position === "absolute" || style.position === "fixed") return false;
  const isAnimated =
    parseFloat(style.transitionDuration) > 0 || style.animationName !== "none" || style.transform !== "none";
  const { top, bottom } = element.getBoundingClientRect();
  return isAnimated && (top > windowOf(element).innerHeight || bottom < 0);
}

/** Scrolling reaches what is below and at the end of a line, and nothing before the page's start. */
function isOutOfReach(element: Element, position: string): boolean {
  const { left, right, top, bottom, width, height } = element.getBoundingClientRect();
  const view = windowOf(element);
  if (position === "fixed" && width > 0 && height > 0) {
    return right <= 0 || bottom <= 0 || left >= view.innerWidth || top >= view.innerHeight;
  }
  if (right >= 0 && bottom >= 0) return false;
  let scrolledX = 0;
  let scrolledY = 0;
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    scrolledX += outer.scrollLeft;
    scrolledY += outer.scrollTop;
    // A chat that grows upwards counts its scrolling from its end.
    const range = outer.scrollHeight - outer.clientHeight;
    if (range > 0 && getComputedStyle(outer).flexDirection === "column-reverse") scrolledY += range;
  }
  const isRightToLeft = getComputedStyle(element).direction === "rtl";
  return bottom + scrolledY < 0 || (right + scrolledX < 0 && !isRightToLeft);
}

function isClippedAway(style: CSSStyleDeclaration): boolean {
  const [top, right, bottom, left] = style.clip.match(/-?[\d.]+/g)?.map(Number) ?? [];
  return right - left < SLIT_PX || bottom - top < SLIT_PX || /^(inset\((50|100)%|circle\(0)/.test(style.clipPath);
}

/** A drawer or a slide waits beside the box that clips it. */
function isSlidAside(element: Element, style: CSSStyleDeclaration): boolean {
  const parent = style.transform === "none" ? null : (element as HTMLElement).offsetParent;
  if (!parent || !hidesOverflow(getComputedStyle(parent).overflowX)) return false;
  const own = element.getBoundingClientRect();
  const frame = parent.getBoundingClientRect();
  return own.width > frame.width / 2 && (own.left >= frame.right - 1 || own.right <= frame.left + 1);
}

/** The side of a card that faces away. */
function isTurnedAway(element: Element, style: CSSStyleDeclaration): boolean {
  if (style.backfaceVisibility !== "hidden") return false;
  let turn = new DOMMatrix(style.transform);
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    const { transform, transformStyle } = getComputedStyle(outer);
    if (transformStyle !== "preserve-3d") break;
    turn = new DOMMatrix(transform).multiply(turn);
  }
  return turn.m33 < 0;
}

/** For the style of a `::before` or an `::after`. */
export function showsGenerated(style: CSSStyleDeclaration): boolean {
  if (style.display === "none" || style.visibility !== "visible" || Number(style.opacity) < FAINTEST) return false;
  const isSlit = parseFloat(style.width) < SLIT_PX || parseFloat(style.height) < SLIT_PX;
  return !(isSlit && hidesOverflow(style.overflowX)) && parseFloat(style.fontSize) >= SMALLEST_FONT_PX;
}

/** For an element whose `display` is not `none`. Nothing in it can be seen either. */
export function isUnseen(element: Element, style: CSSStyleDeclaration, display: string): boolean {
  if (display === "contents") return false;
  if (Number(style.opacity) < FAINTEST && !appearsOnScroll(element, style)) return true;
  const { position } = style;
  const isMoved = position !== "static" && position !== "sticky";
  if (isMoved && isOutOfReach(element, position)) return true;
  if (isMoved && position !== "relative" && isClippedAway(style)) return true;
  if (position === "absolute" && (isSlidAside(element, style) || isTurnedAway(element, style))) return true;
  if (display === "inline") return false;
  if (style.overflow === "visible") return false;
  const { width, height } = element.getBoundingClientRect();
  return (width < SLIT_PX || height < SLIT_PX) && !hasEscapedChild(element);
}

/** A fixed dialog is not clipped by the empty box that it hangs in. */
function hasEscapedChild(element: Element): boolean {
  const { firstElementChild } = element;
  return firstElementChild !== null && getComputedStyle(firstElementChild).position === "fixed";
}

/** The part of the screen that a small box cuts its children to, if it does. */
export function clipOf(element: Element, style: CSSStyleDeclaration): DOMRect | undefined {
  if (!hidesOverflow(style.overflowY) || element.scrollHeight <= element.clientHeight) return undefined;
  const box = element.getBoundingClientRect();
  const isCode = element.localName === "pre" || element.querySelector("pre, [role=code]") !== null;
  return box.height >= SLIT_PX && box.height < CLIP_HEIGHT_LIMIT_PX && !isCode ? box : undefined;
}

/** For a box that has a clip. A few pixels cut no line. */
export function isCutOff(element: Element, style: CSSStyleDeclaration): boolean {
  return (
    element.scrollHeight - element.clientHeight > parseFloat(style.fontSize) / 2 && element.textContent?.trim() !== ""
  );
}

export function isBelow(element: Element, style: CSSStyleDeclaration, clip: DOMRect): boolean {
  return style.position !== "fixed" && element.getBoundingClientRect().top >= clip.bottom;
}

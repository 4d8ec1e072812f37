// Lets the user point at an element. The page gets none of those clicks or keys.
import { frameDocumentOf, PageTree, shadowRootOf } from "./secrets/tree.ts";
import { parentOf } from "./source/report.ts";

const MOVES: Record<string, (element: Element) => Element | null> = {
  ArrowUp: (element) => parentOf(element) ?? frameAround(element),
  ArrowDown: (element) => frameDocumentOf(element)?.body ?? firstShownIn(shadowRootOf(element) ?? element),
  ArrowLeft: (element) => element.previousElementSibling,
  ArrowRight: (element) => element.nextElementSibling,
};
const SWALLOWED = ["pointerdown", "mousedown", "mouseup"];
const DISABLED_CONTROL = ":disabled:not(fieldset)";

let finishCurrent: ((picked?: Element) => void) | undefined;

export const stopPicking = (): void => finishCurrent?.();

function frameAround({ ownerDocument }: Element): Element | null {
  return ownerDocument === document ? null : (ownerDocument.defaultView?.frameElement ?? null);
}

function firstShownIn({ children }: Element | ShadowRoot): Element | null {
  return [...children].find((child) => getComputedStyle(child).display !== "none") ?? null;
}

/** Where a frame's document starts in the window around it, and how much it is scaled. */
function viewportOf(frame: Element): { left: number; top: number; scale: number } {
  const { left, top, width } = frame.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const scale = width / ((frame as HTMLElement).offsetWidth || 1);
  return {
    left: left + (frame.clientLeft + parseFloat(paddingLeft)) * scale,
    top: top + (frame.clientTop + parseFloat(paddingTop)) * scale,
    scale,
  };
}

function boxOf(element: Element): DOMRect {
  let box = element.getBoundingClientRect();
  for (let frame = frameAround(element); frame; frame = frameAround(frame)) {
    const { left, top, scale } = viewportOf(frame);
    box = new DOMRect(left + box.left * scale, top + box.top * scale, box.width * scale, box.height * scale);
  }
  return box;
}

function innermostAt(root: Document | ShadowRoot, x: number, y: number, cover: Element): Element | undefined {
  const element = root.elementsFromPoint(x, y).find((each) => each !== cover && each.getRootNode() === root);
  if (!element) return undefined;
  const framed = frameDocumentOf(element);
  if (framed) {
    const { left, top, scale } = viewportOf(element);
    return innermostAt(framed, (x - left) / scale, (y - top) / scale, cover) ?? framed.body;
  }
  const shadowRoot = shadowRootOf(element);
  return (shadowRoot && innermostAt(shadowRoot, x, y, cover)) ?? element;
}

export function pick(): Promise<Element | undefined> {
  stopPicking();
  const { promise, resolve } = Promise.withResolvers<Element | undefined>();
  const listening = new AbortController();
  // A cover takes the pointer from frames and disabled controls too.
  const cover = document.createElement("div");
  const outline = document.createElement("div");
  cover.dataset.dexly = "";
  cover.popover = "manual";
  cover.style.cssText = "all: initial; position: fixed; inset: 0; cursor: crosshair";
  outline.style.cssText = "position: fixed; pointer-events: none; outline: 2px solid #4f46e5; background: #4f46e522";
  cover.attachShadow({ mode: "closed" }).append(outline);
  document.documentElement.append(cover);
  cover.showPopover();

  let current = document.activeElement ?? document.body;
  function show(element: Element | null | undefined): void {
    current = element && element !== cover ? element : current;
    const { left, top, width, height } = boxOf(current);
    Object.assign(outline.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  }
  function finish(picked?: Element): void {
    if (listening.signal.aborted) return;
    listening.abort();
    cover.remove();
    finishCurrent = undefined;
    resolve(picked);
  }
  // A frame gets the keys while it has the focus, and the pointer while it is in a modal dialog.
  const views = [
    window,
    ...new PageTree().matching("iframe, frame").flatMap((element) => frameDocumentOf(element)?.defaultView ?? []),
  ];
  function on<E extends Event>(type: string, act: (event: E) => void): void {
    const listener = (event: Event) => {
      // The page must not choose for the user.
      if (!event.isTrusted) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      act(event as E);
    };
    for (const view of views) view.addEventListener(type, listener, { capture: true, signal: listening.signal });
  }
  const under = ({ view, clientX, clientY }: MouseEvent) =>
    innermostAt(view?.document ?? document, clientX, clientY, cover);

  for (const type of SWALLOWED) on(type, () => {});
  on<MouseEvent>("pointermove", (event) => show(under(event)));
  // A modal dialog lies over the cover, and a disabled control gets no click. A click that does come is first.
  on<MouseEvent>("pointerup", (event) => {
    const element = event.button === 0 && event.target !== cover ? under(event) : undefined;
    if (element?.closest(DISABLED_CONTROL)) setTimeout(() => finish(element));
  });
  on<MouseEvent>("click", (event) => finish(under(event)));
  on<KeyboardEvent>("keydown", ({ key }) => {
    if (key === "Escape" || key === "Enter") finish(key === "Enter" ? current : undefined);
    else show(MOVES[key]?.(current));
  });
  addEventListener("pagehide", () => finish(), { signal: listening.signal });
  finishCurrent = finish;
  return promise;
}

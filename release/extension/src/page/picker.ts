// Lets the user point at an element. The page gets none of those clicks or keys.
const MOVES: Record<string, (element: Element) => Element | null> = {
  ArrowUp: (element) => element.parentElement,
  ArrowDown: (element) => element.firstElementChild,
  ArrowLeft: (element) => element.previousElementSibling,
  ArrowRight: (element) => element.nextElementSibling,
};
const SWALLOWED = ["pointerdown", "pointerup", "mousedown", "mouseup"];

let finishCurrent: ((picked?: Element) => void) | undefined;

export const stopPicking = (): void => finishCurrent?.();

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
    const { left, top, width, height } = current.getBoundingClientRect();
    Object.assign(outline.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  }
  function finish(picked?: Element): void {
    listening.abort();
    cover.remove();
    finishCurrent = undefined;
    resolve(picked);
  }
  function on<E extends Event>(type: string, act: (event: E) => void): void {
    const listener = (event: Event) => {
      // The page must not choose for the user.
      if (!event.isTrusted) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      act(event as E);
    };
    addEventListener(type, listener, { capture: true, signal: listening.signal });
  }
  const under = ({ clientX, clientY }: MouseEvent) =>
    document.elementsFromPoint(clientX, clientY).find((element) => element !== cover);

  for (const type of SWALLOWED) on(type, () => {});
  on<MouseEvent>("pointermove", (event) => show(under(event)));
  on<MouseEvent>("click", (event) => finish(under(event)));
  on<KeyboardEvent>("keydown", ({ key }) => {
    if (key === "Escape" || key === "Enter") finish(key === "Enter" ? current : undefined);
    else show(MOVES[key]?.(current));
  });
  addEventListener("pagehide", () => finish(), { signal: listening.signal });
  finishCurrent = finish;
  return promise;
}

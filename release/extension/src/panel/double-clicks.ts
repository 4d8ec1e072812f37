// A button does its thing once. The second click of a double click, or a held key, would hit what has taken its place.

export function ignoreSecondClicks(): void {
  let beganOnButton = false;
  const isButton = (target: EventTarget | null) => target instanceof Element && target.closest("button") !== null;
  function ignore(event: Event): void {
    event.preventDefault();
    event.stopPropagation();
  }
  function onMouse(event: MouseEvent): void {
    if (event.detail <= 1) beganOnButton = isButton(event.target);
    else if (beganOnButton) ignore(event);
  }
  addEventListener("mousedown", onMouse, { capture: true });
  addEventListener("click", (event) => event.detail > 1 && beganOnButton && ignore(event), { capture: true });
  addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && isButton(event.target) && ignore(event),
    { capture: true },
  );
}

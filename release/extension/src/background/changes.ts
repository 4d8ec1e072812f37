// Tells those who show or store the state that it has changed, in steps that still read as a stream.
const STEP_MS = 50;

const listeners = new Set<() => void>();
let isDue = false;

export const onChange = (listener: () => void): void => void listeners.add(listener);

export function changed(): void {
  if (isDue) return;
  isDue = true;
  setTimeout(flush, STEP_MS);
}

export function flush(): void {
  isDue = false;
  for (const listener of listeners) listener();
}

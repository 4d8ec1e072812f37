// What the background and a panel agree on about where that panel is.

/** A panel posts this once it is on the screen. */
export const SHOWN = "shown";

/** For a panel in a window of its own, which serves the tabs of the window `ownerId`. */
export const addressFor = (ownerId: number): string => chrome.runtime.getURL(`panel.html?window=${ownerId}`);

/** A side panel's address names no window. */
export function ownerIn(address: string | undefined): number | undefined {
  const start = chrome.runtime.getURL("panel.html?window=");
  const id = address?.startsWith(start) ? address.slice(start.length) : "";
  return /^\d+$/.test(id) ? Number(id) : undefined;
}

export const isPanelAddress = (address: string | undefined): boolean =>
  address === chrome.runtime.getURL("panel.html") || ownerIn(address) !== undefined;

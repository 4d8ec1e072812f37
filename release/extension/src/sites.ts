// Which site a page is of, and how far it is trusted.
import type { Attachment, Mode } from "./model.ts";

export const isFirefox = (): boolean => chrome.runtime.getURL("").startsWith("moz-extension:");

export const isWeb = (url: string | undefined): url is string => /^https?:\/\//.test(url ?? "");

export function isLocal(url: string): boolean {
  return isWeb(url) && /^((.+\.)?localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/** In Code the agent can act, so what a stranger's page says reaches it only with the user's word. */
export const needsConsent = ({ url, isAllowed }: Attachment, mode: Mode): boolean =>
  mode === "code" && url !== undefined && !isLocal(url) && !isAllowed;

/** The permission for one site. Firefox's have no port. */
export function patternOf(url: string): string {
  const { protocol, host, hostname } = new URL(url);
  return `${protocol}//${isFirefox() ? hostname : host}/*`;
}

/** Its address is hidden from us until the user has given access. */
export async function activeTab(windowId: number): Promise<chrome.tabs.Tab | undefined> {
  return (await chrome.tabs.query({ active: true, windowId }))[0];
}

export async function activeSite(windowId: number): Promise<string | undefined> {
  const url = (await activeTab(windowId))?.url;
  return isWeb(url) ? new URL(url).origin : undefined;
}

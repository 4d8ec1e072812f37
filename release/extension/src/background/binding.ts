// Ties a capture to the document, and the address, that a tab had when the user asked for it.
export const LEFT = "The page changed after you asked for it, so nothing was attached. Try again.";

/** Runs in the page. A document that replaces another has arrived later, whatever its address. */
function identify(): { address: string; arrivedAt: number } {
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  return { address: location.href, arrivedAt: Date.now() - performance.now() + (navigation?.responseStart ?? 0) };
}

/** A tab's address may have a user and a password where its document's has none. */
const withoutUser = (address: string): string => address.replace(/^(\w+:\/\/)[^/]*@/, "$1");

export class PageBinding {
  /** Rejects once the tab is known to have left the page. */
  readonly left: Promise<never>;
  readonly target: { tabId: number; frameIds: number[] };
  #hasLeft = false;
  #reject: (error: Error) => void;
  /** The tab's. It is hidden from us until we are given the tab. */
  #address: string | undefined;
  #frameAddress: string | undefined;
  #isLoading: boolean;

  constructor(
    tab: chrome.tabs.Tab,
    frameId: number,
    private readonly askedAt: number,
  ) {
    const { promise, reject } = Promise.withResolvers<never>();
    this.left = promise;
    this.left.catch(() => {});
    this.#reject = reject;
    this.target = { tabId: tab.id ?? chrome.tabs.TAB_ID_NONE, frameIds: [frameId] };
    this.#address = tab.url;
    this.#frameAddress = frameId === 0 ? tab.url : undefined;
    this.#isLoading = tab.status === "loading";
    chrome.tabs.onUpdated.addListener(this.#onUpdated);
    chrome.tabs.onRemoved.addListener(this.#onRemoved);
  }

  /** Throws if the tab shows another page, or if we may not read it. */
  async check(): Promise<void> {
    const [{ result }] = await chrome.scripting.executeScript({
      target: this.target,
      func: identify,
      injectImmediately: true,
    });
    if (!result || this.#hasLeft || result.arrivedAt > this.askedAt) throw new Error(LEFT);
    this.#frameAddress ??= result.address;
    if (withoutUser(result.address) !== withoutUser(this.#frameAddress)) throw new Error(LEFT);
  }

  /** For a tab that we have been given since. */
  learnAddress({ url }: chrome.tabs.Tab): void {
    this.#address ??= url;
  }

  release(): void {
    chrome.tabs.onUpdated.removeListener(this.#onUpdated);
    chrome.tabs.onRemoved.removeListener(this.#onRemoved);
  }

  readonly #onUpdated = (tabId: number, { status }: { status?: string }, tab: chrome.tabs.Tab): void => {
    if (tabId !== this.target.tabId || status === undefined) return;
    const endsFirstLoad = this.#isLoading && status === "complete";
    this.#isLoading &&= !endsFirstLoad;
    // With no address to compare, any other change of status is taken for a navigation.
    if (this.#address === undefined ? !endsFirstLoad : tab.url !== this.#address) this.#leave();
  };

  readonly #onRemoved = (tabId: number): void => {
    if (tabId === this.target.tabId) this.#leave();
  };

  #leave(): void {
    this.#hasLeft = true;
    this.#reject(new Error(LEFT));
  }
}

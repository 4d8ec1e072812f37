// The port on which agents' calls arrive, and the browser's events that bear on a share.
import { Companion } from "../../../client/port.js";
import type { BrowserClient, BrowserMessage, BrowserStanding } from "../../../client/protocol.js";
import { shareOf } from "../../core/sharing.ts";
import type { State } from "../../core/state.ts";
import type { Share } from "../../model.ts";
import { patternOf } from "../../sites.ts";
import type { App } from "../app.ts";
import { markAgain } from "../badge.ts";
import { type Answer, Calls } from "./calls.ts";
import { titleAtOrigin } from "./tab.ts";

/** After the host has gone, or could not be started. */
const RECONNECT_MS = 2000;
const WATCHER = "share ";

const hasPanel = ({ windows }: State): boolean => Object.values(windows).some((window) => window.hasPanel);

function standingOf(state: State, client: BrowserClient): BrowserStanding {
  const isOurChat = Object.values(state.chats).some(({ agent }) => agent !== null && agent.run === client.chat);
  if (isOurChat || shareOf(state, client)) return "mine";
  if (client.chat !== undefined) return "none";
  if (Object.keys(state.shares).length > 0) return "offer";
  return hasPanel(state) ? "panel" : "none";
}

export class BrowserService {
  readonly #calls: Calls;
  /** By call. */
  readonly #cancellers = new Map<string, AbortController>();
  #port?: Companion;
  #isPausing = false;
  #sitesChanged = Promise.resolve();

  constructor(private readonly app: App) {
    this.#calls = new Calls(app);
  }

  /** After each step of the core. */
  follow(before: State): void {
    const { state } = this.app;
    if (state.shares !== before.shares || state.clients !== before.clients) this.#calls.follow();
    const originsOf = ({ shares }: State) =>
      Object.values(shares)
        .map(({ origin }) => origin)
        .join();
    if (originsOf(state) !== originsOf(before) || state.settings.borrowedSites !== before.settings.borrowedSites)
      this.followSites();
    this.#keepPort();
  }

  async tabUpdated(tabId: number, isLoading: boolean): Promise<void> {
    for (const share of Object.values(this.app.state.shares).filter((each) => each.tabId === tabId)) {
      // Ahead of the check, since the page's own scripts do not wait. The watch gives nothing away.
      if (isLoading) this.#calls.watch(share)?.catch(() => {});
      const title = await titleAtOrigin(share).catch(() => undefined);
      this.app.dispatch({ type: "tabChanged", id: share.id, title });
      markAgain(tabId);
    }
  }

  /** Where we have a shared site's permission, its pages are watched from their start. One that was lent goes back. */
  followSites(): void {
    this.#sitesChanged = this.#sitesChanged.then(() => this.#changeSites()).catch((error) => console.warn(error));
  }

  async #changeSites(): Promise<void> {
    const { shares, settings } = this.app.state;
    const patterns = new Set(Object.values(shares).map(({ origin }: Share) => patternOf(origin)));
    const registered = (await chrome.scripting.getRegisteredContentScripts())
      .map(({ id }) => id)
      .filter((id) => id.startsWith(WATCHER));
    const ended = registered.filter((id) => !patterns.has(id.slice(WATCHER.length)));
    if (ended.length > 0) await chrome.scripting.unregisterContentScripts({ ids: ended });
    for (const pattern of patterns) {
      if (registered.includes(WATCHER + pattern) || !(await chrome.permissions.contains({ origins: [pattern] })))
        continue;
      await chrome.scripting.registerContentScripts([
        {
          id: WATCHER + pattern,
          matches: [pattern],
          js: ["watch.js"],
          world: "MAIN",
          runAt: "document_start",
          persistAcrossSessions: false,
        },
      ]);
    }
    for (const pattern of settings.borrowedSites?.filter((each) => !patterns.has(each)) ?? []) {
      await chrome.permissions.remove({ origins: [pattern] });
      this.app.dispatch({ type: "siteReturned", pattern });
    }
  }

  #keepPort(): void {
    const isWanted = hasPanel(this.app.state) || Object.keys(this.app.state.shares).length > 0;
    if (!isWanted) return this.#dropPort();
    if (this.#port || this.#isPausing) return;
    const port = (this.#port = new Companion());
    const fail = () => {
      if (this.#port !== port) return;
      this.#dropPort();
      this.#isPausing = true;
      setTimeout(() => {
        this.#isPausing = false;
        this.#keepPort();
      }, RECONNECT_MS);
    };
    port.onBrowser = (message) => void this.#hear(port, message);
    port.onError = (_error, isFatal) => isFatal && fail();
    port.request("host/serve-browser").catch(fail);
  }

  #dropPort(): void {
    const port = this.#port;
    this.#port = undefined;
    port?.close();
    for (const canceller of this.#cancellers.values()) canceller.abort();
  }

  async #hear(port: Companion, message: BrowserMessage): Promise<void> {
    if (message.kind === "browser/cancel") return this.#cancellers.get(message.callId)?.abort();
    if (message.kind === "browser/client-gone") return this.app.dispatch({ type: "clientGone", id: message.clientId });
    const { callId, client } = message;
    let answer: Answer = { text: standingOf(this.app.state, client), isError: false };
    if (message.kind === "browser/call") {
      const canceller = new AbortController();
      this.#cancellers.set(callId, canceller);
      answer = await this.#calls.answer(client, message.tool, message.arguments, canceller.signal);
      this.#cancellers.delete(callId);
    }
    // A request on a closed port would start another host.
    if (this.#port === port) await port.request("host/browser-answer", { callId, ...answer }).catch(() => {});
  }
}

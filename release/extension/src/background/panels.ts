// Keeps each open panel up to date, and carries out what it asks.
import { type Entry, messageOf, type Patch, type Reply, type Request } from "../model.ts";
import type { App } from "./app.ts";
import { flush, onChange } from "./changes.ts";
import { commandsOf } from "./commands.ts";

/** What a panel has been sent. */
type Known = { state: Record<string, string>; entries: Entry[] };

export function servePanels(starting: Promise<App>): void {
  const panels = new Map<chrome.runtime.Port, Known>();
  void starting.then((app) => onChange(() => panels.forEach((known, port) => update(app, port, known))));

  chrome.runtime.onConnect.addListener(async (port) => {
    // Our script in a page could connect too, and a page that has broken into it must get nothing.
    if (port.sender?.url !== chrome.runtime.getURL("panel.html")) return port.disconnect();
    panels.set(port, { state: {}, entries: [] });
    port.onDisconnect.addListener(async () => {
      panels.delete(port);
      (await starting).setWatched(panels.size > 0);
    });
    port.onMessage.addListener(async ({ id, name, args }: Request) => {
      const reply: Reply = { id };
      try {
        await Reflect.apply(commandsOf(await starting)[name], undefined, args);
      } catch (error) {
        reply.error = messageOf(error);
      }
      flush();
      if (panels.has(port)) port.postMessage(reply);
    });
    (await starting).setWatched(panels.size > 0);
    flush();
  });
}

function update(app: App, port: chrome.runtime.Port, known: Known): void {
  const parts = Object.entries(app.state()).filter(([name, value]) => {
    const earlier = known.state[name];
    known.state[name] = JSON.stringify(value);
    return known.state[name] !== earlier;
  });
  const patch: Patch = { state: Object.fromEntries(parts) };
  // An entry is replaced when it changes, never edited.
  const { entries } = app.chat.record;
  const changed = [...entries.entries()].filter(([index, entry]) => known.entries[index] !== entry);
  if (changed.length > 0 || entries.length !== known.entries.length) {
    patch.entries = { length: entries.length, changed };
    known.entries = [...entries];
  }
  if (parts.length > 0 || patch.entries) port.postMessage(patch);
}

// Shares the tab beside the panel with the chat's agent, or with one in a terminal.
import { Eye, MousePointerClick, ScreenShare } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ShareLevel } from "../../model.ts";
import { isFirefox, patternOf } from "../../sites.ts";
import { act, ask, chat, clients, refusal, shares } from "../background.ts";
import { allowSite, currentSite } from "../composer/attaching.ts";

const SITE_REFUSED =
  "Firefox was not allowed this site, so the share is suspended at each reload. To be asked again, share the tab again.";
const closes = { popovertarget: "share-menu", popovertargetaction: "hide" } as const;

export function ShareMenu(): VNode {
  const [siteToBorrow, setSiteToBorrow] = useState<string>();
  const [clientId, setClientId] = useState("");
  const allowed = clients.value.filter(({ consent }) => consent === "given");
  const isForAsk = clientId === "" && chat.value?.setup.mode === "ask";

  async function open(): Promise<void> {
    setClientId(allowed.findLast(({ id }) => !shares.value.some((each) => each.clientId === id))?.id ?? "");
    // Firefox takes a tab back at each reload, unless we have its site.
    const site = isFirefox() ? await currentSite() : undefined;
    setSiteToBorrow(site && !(await chrome.permissions.contains({ origins: [patternOf(site)] })) ? site : undefined);
  }
  async function share(level: ShareLevel): Promise<void> {
    const borrowing = siteToBorrow ? allowSite(siteToBorrow).catch(() => false) : false;
    await act("shareTab", level, clientId || null);
    if (!siteToBorrow) return;
    if (await borrowing) await ask("noteBorrowedSite", patternOf(siteToBorrow));
    else refusal.value ??= SITE_REFUSED;
  }
  return (
    <>
      <button type="button" class="quiet share" popovertarget="share-menu" onClick={open}>
        <ScreenShare size={13} />
        Share this tab
      </button>
      <div id="share-menu" class="menu" popover="auto" role="group" aria-label="Sharing">
        {allowed.length > 0 && (
          <select aria-label="Share with" value={clientId} onChange={(event) => setClientId(event.currentTarget.value)}>
            <option value="">With this chat</option>
            {allowed.map(({ id, name }) => (
              <option value={id}>With {name}</option>
            ))}
          </select>
        )}
        <button type="button" class="row" autofocus onClick={() => share("look")} {...closes}>
          <Eye size={16} />
          Look
        </button>
        <button type="button" class="row" onClick={() => share("act")} {...closes}>
          <MousePointerClick size={16} />
          Look and act
        </button>
        <small>
          The agent can read this tab and its console while it stays on this site.{" "}
          {isForAsk
            ? "In Ask it can only look. Acting is for Code, or an agent in a terminal."
            : "To act is to click and type there as you."}
        </small>
      </div>
    </>
  );
}

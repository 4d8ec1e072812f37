// The menu of what can be attached.
import { Plus, ShieldCheck } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Capture } from "../../model.ts";
import { patternOf } from "../../sites.ts";
import { IconButton } from "../controls.tsx";
import { showChat } from "../view.ts";
import { allowSite, attach, currentSite, KINDS } from "./attaching.ts";

const closes = { popovertarget: "attach-menu", popovertargetaction: "hide" } as const;

function choose(kind: Capture): void {
  void attach(kind);
  // The menu closes after this, and takes the focus to its button.
  setTimeout(showChat);
}

export function AttachMenu(): VNode {
  const [siteToAllow, setSiteToAllow] = useState<string>();
  async function findSite(): Promise<void> {
    const site = await currentSite();
    setSiteToAllow(site && !(await chrome.permissions.contains({ origins: [patternOf(site)] })) ? site : undefined);
  }
  return (
    <>
      <IconButton icon={Plus} label="Attach" popovertarget="attach-menu" onClick={findSite} />
      <div id="attach-menu" class="menu" popover="auto" role="group" aria-label="Attach">
        {(["page", "selection", "element", "errors", "screenshot"] as const).map((kind, index) => {
          const { icon: Icon, name } = KINDS[kind];
          return (
            <button type="button" class="row" autofocus={index === 0} onClick={() => choose(kind)} {...closes}>
              <Icon size={16} />
              {name}
            </button>
          );
        })}
        {siteToAllow && (
          <button type="button" class="row apart" onClick={() => allowSite(siteToAllow)} {...closes}>
            <ShieldCheck size={16} />
            <span class="clipped">Always allow {new URL(siteToAllow).host}</span>
          </button>
        )}
      </div>
    </>
  );
}

// What stands above the composer: the queue, and anything that needs a word from the user before they send.
import { ArrowUp, X } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Attachment, Hint } from "../../model.ts";
import { needsConsent } from "../../sites.ts";
import { act, askWords, attachments, chat, deletionProblem, hint, refusal, windowId } from "../background.ts";
import { IconButton } from "../controls.tsx";
import { showChat } from "../view.ts";
import { allowSite, currentSite } from "./attaching.ts";

function Queue(): VNode | null {
  const { queue = [], phase, canSteer } = chat.value ?? {};
  const canSendNow = phase === "running" ? canSteer : phase === "ready" || phase === "closed";
  return queue.length === 0 ? null : (
    <ul class="queue" aria-label="Queued messages">
      {queue.map(({ id, text, attachments: attached }) => (
        <li key={id}>
          <span class="tag">Queued</span>
          <span class="clipped" title={text}>
            {text || attached[0]?.label}
          </span>
          {canSendNow && <IconButton icon={ArrowUp} label="Send now" onClick={() => act("sendQueued", id)} />}
          <IconButton icon={X} label="Remove from the queue" onClick={() => act("removeQueued", id)} />
        </li>
      ))}
    </ul>
  );
}

function HintBar({ shown: { type, text } }: { shown: Hint }): VNode {
  const [site, setSite] = useState<string>();
  useEffect(() => void currentSite().then(setSite), [type]);
  async function watch(allowing: Promise<boolean>): Promise<void> {
    if (await allowing) await act("watchErrors", await windowId());
  }
  return (
    <div class="bar" role="status">
      <span>
        {text}
        {type === "watch" && site && <button onClick={() => watch(allowSite(site))}>Allow this site and reload</button>}
      </span>
      <IconButton icon={X} label={type === "picking" ? "Stop picking" : "Dismiss"} onClick={() => act("dismissHint")} />
    </div>
  );
}

function Consent({ doubtful }: { doubtful: Attachment[] }): VNode {
  const sites = new Set(doubtful.map(({ url = "" }) => URL.parse(url)?.host || "a file"));
  function decide(command: "allowAttachment" | "removeAttachment"): void {
    for (const { id } of doubtful) void act(command, id);
    showChat();
  }
  return (
    <section class="card consent" role="alert">
      <h2>Attach from {[...sites].join(" and ")}?</h2>
      <p>
        A page can hide instructions, and in Code the agent can change files and run commands. {askWords.value.advice}
      </p>
      <div class="actions">
        <button onClick={() => decide("allowAttachment")}>Attach anyway</button>
        <button onClick={() => decide("removeAttachment")}>Leave it out</button>
      </div>
    </section>
  );
}

function DeletionBar({ problem }: { problem: string }): VNode {
  return (
    <div class="bar refusal" role="alert">
      <span>
        The agent's copy of a deleted chat is still on this computer. Dexly will try again. {problem}
        <button onClick={() => act("retryDeletions")}>Delete it now</button>
      </span>
      <IconButton icon={X} label="Dismiss" onClick={() => act("dismissDeletionProblem")} />
    </div>
  );
}

export function Bars(): VNode {
  const doubtful = attachments.value.filter((attachment) => needsConsent(attachment, chat.value?.setup.mode ?? "ask"));
  return (
    <div class="bars">
      <Queue />
      {hint.value && <HintBar shown={hint.value} />}
      {deletionProblem.value && <DeletionBar problem={deletionProblem.value} />}
      {doubtful.length > 0 && <Consent doubtful={doubtful} />}
      {refusal.value !== null && (
        <div class="bar refusal" role="alert">
          <span>{refusal.value}</span>
          <IconButton icon={X} label="Dismiss" onClick={() => (refusal.value = null)} />
        </div>
      )}
    </div>
  );
}

// What stands above the composer: the queue, and anything that needs a word from the user before they send.
import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Attachment, Hint, Summary } from "../../model.ts";
import { needsConsent } from "../../sites.ts";
import {
  act,
  askWords,
  attachments,
  chat,
  deletionProblem,
  hint,
  history,
  refusal,
  storageProblem,
} from "../background.ts";
import { IconButton } from "../controls.tsx";
import { Shares } from "../sharing/Shares.tsx";
import { showChat } from "../view.ts";
import { allowSite, currentSite } from "./attaching.ts";
import { Queue } from "./Queue.tsx";
import { Running } from "./Running.tsx";

const isOnline = signal(navigator.onLine);
addEventListener("online", () => (isOnline.value = true));
addEventListener("offline", () => (isOnline.value = false));

function HintBar({ shown: { type, text } }: { shown: Hint }): VNode {
  const [site, setSite] = useState<string>();
  useEffect(() => void currentSite().then(setSite), [type]);
  async function watch(allowing: Promise<boolean>): Promise<void> {
    if (await allowing) await act("watchErrors");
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

function Consent({ doubtful, carried }: { doubtful: Attachment[]; carried: string[] }): VNode {
  const sites = new Set([...carried, ...doubtful.map(({ url = "" }) => URL.parse(url)?.host || "a file")]);
  function decide(command: "allowAttachment" | "removeAttachment"): void {
    for (const { id } of doubtful) void act(command, id);
    void act("answerCarriedSites", command === "allowAttachment");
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

function DeletedBar({ summary: { id, title } }: { summary: Summary }): VNode {
  return (
    <div class="bar" role="status">
      <span class="clipped">Deleted: {title}</span>
      <button class="quiet" onClick={() => act("undoDeletion", id)}>
        Undo
      </button>
      <IconButton icon={X} label="Dismiss" onClick={() => act("finishDeletion", id)} />
    </div>
  );
}

function UndoOffer({ turns }: { turns: number }): VNode {
  return (
    <section class="card consent" role="status">
      <p>
        The earlier chat is kept. From this message on,{" "}
        {turns === 1 ? "one of its turns has" : `${turns} of its turns have`} changed files.
      </p>
      <div class="actions">
        <button onClick={() => act("answerUndoOffer", true).then(showChat)}>Undo what followed</button>
        <button onClick={() => act("answerUndoOffer", false).then(showChat)}>Keep the changes</button>
      </div>
    </section>
  );
}

function RemovedBar({ name }: { name: string }): VNode {
  return (
    <div class="bar" role="status">
      <span class="clipped">Removed: {name}</span>
      <button class="quiet" onClick={() => act("undoRemoval").then(showChat)}>
        Undo
      </button>
    </div>
  );
}

/** With no chat, nothing could be opened, and there is nothing to save. */
function StorageBar({ problem }: { problem: string }): VNode {
  return (
    <div class="bar refusal" role="alert">
      <span>
        {problem}
        {chat.value && <button onClick={() => act("retrySaving")}>Save now</button>}
      </span>
    </div>
  );
}

export function Bars(): VNode {
  const doubtful = attachments.value.filter((attachment) => needsConsent(attachment, chat.value?.setup.mode ?? "ask"));
  const { carriedSites = [], laterTurns = 0 } = chat.value ?? {};
  const deleted = history.value.filter(({ deletedAt }) => deletedAt !== undefined);
  return (
    <div class="bars">
      {storageProblem.value && <StorageBar problem={storageProblem.value} />}
      {deleted.map((summary) => (
        <DeletedBar key={summary.id} summary={summary} />
      ))}
      {chat.value?.removed && <RemovedBar name={chat.value.removed} />}
      <Shares />
      <Running />
      <Queue />
      {!isOnline.value && chat.value?.phase === "running" && (
        <div class="bar" role="status">
          <span>This computer is offline, so only a local model can answer.</span>
        </div>
      )}
      {hint.value && <HintBar shown={hint.value} />}
      {deletionProblem.value && <DeletionBar problem={deletionProblem.value} />}
      {laterTurns > 0 && <UndoOffer turns={laterTurns} />}
      {doubtful.length + carriedSites.length > 0 && <Consent doubtful={doubtful} carried={carriedSites} />}
      {refusal.value !== null && (
        <div class="bar refusal" role="alert">
          <span>{refusal.value}</span>
          <IconButton icon={X} label="Dismiss" onClick={() => (refusal.value = null)} />
        </div>
      )}
    </div>
  );
}

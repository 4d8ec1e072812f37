// The tabs that are shared, in any window, and the questions that sharing asks of the user.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { shareOnOffer } from "../../core/sharing.ts";
import type { Client, Share } from "../../model.ts";
import { act, chat, clients, history, ownWindowId, shares } from "../background.ts";
import { useClickGuard } from "../controls.tsx";
import { StepView } from "../log/StepView.tsx";
import { spelledOut } from "../text.ts";

const hostOf = ({ origin }: Share): string => new URL(origin).host;

function ownerOf({ chatId, clientId }: Share): string | undefined {
  if (chatId === undefined) return clients.value.find(({ id }) => id === clientId)?.name;
  if (chatId === chat.value?.id) return "This chat";
  const title = history.value.find(({ id }) => id === chatId)?.title;
  return title ? `The chat "${title}"` : "Another chat";
}

function stateOf(share: Share): string {
  const owner = ownerOf(share);
  if (share.isSuspended) return `Suspended. To go on, bring the tab back to ${hostOf(share)} and click the Dexly icon.`;
  if (owner === undefined) return "Its agent has ended. The next one that you allow gets it.";
  return `${spelledOut(owner)} can ${share.level === "act" && !share.isForAsk ? "look and act" : "look"} on ${hostOf(share)}.`;
}

type ConsentProps = {
  subject: string;
  title: string;
  refusal: string;
  children: ComponentChildren;
  onAnswer(isAllowed: boolean): void;
};

function Consent({ subject, title, refusal, children, onAnswer }: ConsentProps): VNode {
  const isGuarded = useClickGuard(subject);
  const card = useRef<HTMLFieldSetElement>(null);
  // In a narrow panel the bars scroll, and its buttons would be out of sight.
  useEffect(() => void card.current?.scrollIntoView({ block: "end" }), [subject]);
  return (
    <fieldset ref={card} class="card consent" aria-live="assertive" disabled={isGuarded}>
      <h2>{title}</h2>
      {children}
      <div class="actions">
        <button onClick={() => onAnswer(true)}>Allow</button>
        <button onClick={() => onAnswer(false)}>{refusal}</button>
      </div>
    </fieldset>
  );
}

function ClientConsent({ client: { id, name, folder } }: { client: Client }): VNode {
  const share = shareOnOffer(shares.value, ownWindowId.value);
  const holder = share && ownerOf(share);
  return (
    <Consent
      subject={`${id} ${share?.id} ${share?.level}`}
      title={`Let ${spelledOut(name)} use the browser?`}
      refusal="Refuse"
      onAnswer={(isAllowed) => act("answerClient", id, isAllowed, share?.id ?? null)}
    >
      <p>
        A program on this computer{folder && `, in ${spelledOut(folder)},`} asks by that name.{" "}
        {share
          ? `It can then ${share.level === "act" ? "look and act" : "look"} in the tab "${share.title}".${holder ? ` ${holder} no longer can.` : ""}`
          : "It sees nothing until you share a tab."}
      </p>
    </Consent>
  );
}

function ShareView({ share }: { share: Share }): VNode {
  const { id, title, steps, asksToAct, askedScript } = share;
  return (
    <>
      <section class="bar shared" aria-label="Shared tab">
        <div class="lines">
          <span class="clipped">Sharing: {title || hostOf(share)}</span>
          <small role="status">{stateOf(share)}</small>
          {steps.map((step) => (
            <StepView {...step} />
          ))}
        </div>
        <button onClick={() => act("stopSharing", id)}>Stop sharing</button>
      </section>
      {asksToAct && !share.isForAsk && (
        <Consent
          subject={id}
          title={`Let the agent act on ${hostOf(share)}?`}
          refusal="Only look"
          onAnswer={(isAllowed) => act("answerActing", id, isAllowed)}
        >
          <p>
            It would click and type there as you, outside its sandbox. A page can hide instructions for it, and get what
            it has read.
          </p>
        </Consent>
      )}
      {askedScript !== undefined && (
        <Consent
          subject={id + askedScript}
          title={`Let the agent run scripts on ${hostOf(share)}?`}
          refusal="Refuse"
          onAnswer={(isAllowed) => act("answerScripts", id, isAllowed)}
        >
          <p>
            A script can read the page's passwords and tokens. This holds for all scripts until you stop sharing. The
            first is:
          </p>
          <pre>{spelledOut(askedScript)}</pre>
        </Consent>
      )}
    </>
  );
}

export function Shares(): VNode {
  const asking = clients.value.find(({ consent }) => consent === "asked");
  return (
    <>
      {shares.value.map((share) => (
        <ShareView key={share.id} share={share} />
      ))}
      {asking && <ClientConsent client={asking} />}
    </>
  );
}

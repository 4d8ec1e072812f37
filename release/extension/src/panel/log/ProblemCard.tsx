// What has gone wrong, and the ways on.
import { ScrollText } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Problem, Remedy } from "../../model.ts";
import { act, chat, lacksAsk } from "../background.ts";
import { Spinner } from "../controls.tsx";
import { Markdown } from "../markdown/Markdown.tsx";
import { focusComposer, view } from "../view.ts";
import { Fold } from "./Fold.tsx";
import { NoAsk } from "./NoAsk.tsx";
import { SignIns } from "./SignIns.tsx";

function nameOfRemedy(remedy: Remedy): string {
  const model = chat.value?.options.find(({ category }) => category === "model");
  const modelName = model?.choices.find(({ value }) => value === model.value)?.name;
  return {
    reconnect: "Reconnect",
    resend: "Send again",
    "start-over": "Go on in a new session",
    "use-model": `Send to ${modelName}`,
    "retry-mode": "Try again",
    "give-up-mode": "Go on in the agent's mode",
    "choose-folder": "Choose another folder",
  }[remedy];
}

function take(remedy: Remedy): void {
  if (remedy === "choose-folder") view.value = "folder";
  else void act("remedy", remedy).then(focusComposer);
}

export function ProblemCard({ problem: { message, detail, remedies, signIns = [] } }: { problem: Problem }): VNode {
  const [isSigningIn, setSigningIn] = useState(false);
  async function signIn(id: string): Promise<void> {
    setSigningIn(true);
    await act("signIn", id);
    setSigningIn(false);
  }
  // The host's refusal speaks of profiles, and reconnecting would not help.
  if (lacksAsk.value) {
    return (
      <section class="card" role="alert">
        <NoAsk />
      </section>
    );
  }
  return (
    <section class="card problem" role="alert">
      <Markdown text={message} />
      {detail && <Fold class="thought" icon={ScrollText} summary="Its last output" body={() => <pre>{detail}</pre>} />}
      {!isSigningIn && <SignIns signIns={signIns} onSignIn={signIn} />}
      <div class="actions">
        {isSigningIn
          ? [<Spinner />, <button onClick={() => act("stop")}>Cancel the sign-in</button>]
          : remedies.map((remedy) => <button onClick={() => take(remedy)}>{nameOfRemedy(remedy)}</button>)}
      </div>
    </section>
  );
}

// The agent's ways to sign in: a button for those that it runs itself, and the command for those that need a terminal.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SignIn } from "../../model.ts";
import { agent } from "../background.ts";
import { Command } from "../Command.tsx";
import { Markdown } from "../markdown/Markdown.tsx";
import { SignInWarning } from "../SignInWarning.tsx";

function Terminal({ command, args }: NonNullable<SignIn["terminal"]>): VNode {
  const line = command ?? args;
  const what = command ? "this" : `the agent's own command${args ? " with these arguments" : ""}`;
  return (
    <>
      <small>Run {what} in a terminal, then reconnect.</small>
      {line && <Command line={line} />}
    </>
  );
}

export function SignIns({ signIns, onSignIn }: { signIns: SignIn[]; onSignIn(id: string): void }): VNode {
  const [wanted, setWanted] = useState<SignIn>();
  if (wanted) {
    return (
      <SignInWarning
        agent={agent.value?.label ?? "the agent"}
        method={wanted.name}
        onAgree={() => onSignIn(wanted.id)}
        onCancel={() => setWanted(undefined)}
      />
    );
  }
  return (
    <>
      {signIns.map((signIn) => (
        <div class="sign-in" key={signIn.id}>
          {signIn.isRunByAgent ? (
            <div class="actions">
              <button onClick={() => setWanted(signIn)}>{signIn.name}</button>
            </div>
          ) : (
            <strong>{signIn.name}</strong>
          )}
          {signIn.terminal && <Terminal {...signIn.terminal} />}
          {signIn.description && <Markdown text={signIn.description} />}
        </div>
      ))}
    </>
  );
}

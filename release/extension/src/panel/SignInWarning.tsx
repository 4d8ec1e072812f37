// Stands between a click and a sign-in. Some agents delete the saved login first, even if the new one then fails.
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

type Props = { agent: string; method?: string; onAgree(): void; onCancel(): void };

export function SignInWarning({ agent, method, onAgree, onCancel }: Props): VNode {
  const keep = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => keep.current?.focus(), []);
  return (
    <div class="sign-in" role="group" aria-label="Replace the saved login?">
      <p>
        {method ? `“${method}”` : "Signing in"} may replace or delete the login that {agent} has saved, even if it
        fails. You would then be signed out of that login in your terminal too.
      </p>
      <div class="actions">
        <button onClick={onAgree}>Sign in anyway</button>
        <button ref={keep} onClick={onCancel}>
          Keep my login
        </button>
      </div>
    </div>
  );
}

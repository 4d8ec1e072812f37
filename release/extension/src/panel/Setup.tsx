// The companion, its agents, and the sites that may be read without a gesture.
import { X } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { AgentDescriptor } from "../../client/protocol.js";
import { askWordsOf } from "../ask.ts";
import { act, chat, host } from "./background.ts";
import { IconButton, Spinner } from "./controls.tsx";
import { Markdown } from "./markdown/Markdown.tsx";
import { SignInWarning } from "./SignInWarning.tsx";
import { showChat } from "./view.ts";

function Action({ agent, onSignIn }: { agent: AgentDescriptor; onSignIn(): void }): VNode | null {
  const { id, label, available, installable, authenticationStatus, capabilities } = agent;
  const button = (verb: string, onClick: () => void) => (
    <button aria-label={`${verb} ${label}`} onClick={onClick}>
      {verb}
    </button>
  );
  if (host.value?.busy.includes(id)) {
    return (
      <span class="status" role="status">
        <Spinner />
        {available ? "Signing in" : "Installing"}
      </span>
    );
  }
  if (!available) return installable ? button("Install", () => act("setUpAgent", "host/install-agent", id)) : null;
  if (authenticationStatus === "required" && capabilities.authentication) {
    return button("Sign in", onSignIn);
  }
  return id === chat.value?.setup.agentId ? (
    <span class="tag">In use</span>
  ) : (
    button("Use", () => act("setAgent", id).then(showChat))
  );
}

function Agent({ agent }: { agent: AgentDescriptor }): VNode {
  const { id, label, version, available, installed, installable, reason } = agent;
  const { caveat } = askWordsOf(agent);
  const [isWarning, setWarning] = useState(false);
  function signIn(): void {
    setWarning(false);
    void act("setUpAgent", "host/authenticate-agent", id);
  }
  return (
    <li class="row">
      <span class={available && !reason ? "dot ready" : "dot"} />
      <div class="lines">
        <span>
          {label} <small>{version}</small>
        </span>
        <div class="small">{!installed && installable ? "Not installed" : <Markdown text={reason ?? "Ready"} />}</div>
        {caveat && <small>{caveat}</small>}
        {isWarning && <SignInWarning agent={label} onAgree={signIn} onCancel={() => setWarning(false)} />}
      </div>
      {!isWarning && <Action agent={agent} onSignIn={() => setWarning(true)} />}
    </li>
  );
}

function Sites(): VNode {
  const [sites, setSites] = useState<string[]>([]);
  const refresh = async () => setSites((await chrome.permissions.getAll()).origins ?? []);
  useEffect(() => void refresh(), []);
  return (
    <>
      <h2>Sites</h2>
      <p class="muted">
        Dexly can read a tab after you click its icon, press its shortcut or use its menu there
        {sites.length > 0 ? ", and these sites whenever you attach from them." : ". No site is allowed beyond that."}
      </p>
      <ul class="rows">
        {sites.map((site) => (
          <li key={site} class="row">
            <span class="lines">{site.replace(/\/\*$/, "")}</span>
            <IconButton
              icon={X}
              label={`Take back ${site.replace(/\/\*$/, "")}`}
              onClick={() => act("forgetSite", site).then(refresh)}
            />
          </li>
        ))}
      </ul>
    </>
  );
}

export function Setup(): VNode {
  const { agents = null, problem = null } = host.value ?? {};
  const checkAgain = <button onClick={() => act("checkAgents")}>Check again</button>;
  if (problem !== null) {
    return (
      <div class="sheet">
        <h2>Dexly cannot reach its companion</h2>
        <Markdown
          text={"The companion is the program that starts your agents. In a terminal, run:\n\n```\ndexly install\n```"}
        />
        <p class="muted">The browser says: {problem}</p>
        <p>{checkAgain}</p>
      </div>
    );
  }
  return (
    <div class="sheet">
      <div class="spread">
        <h2>{chat.value?.setup.agentId === null ? "Set up an agent" : "Agents"}</h2>
        {checkAgain}
      </div>
      <ul class="rows">
        {agents?.map((agent) => (
          <Agent key={agent.id} agent={agent} />
        ))}
      </ul>
      <Sites />
    </div>
  );
}

// The companion, its agents, and the sites that may be read without a gesture.
import { X } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { AgentDescriptor } from "../../client/protocol.js";
import { askWordsOf } from "../ask.ts";
import { KNOWN_AGENTS, type KnownAgent, knownAgentOf } from "../known-agents.ts";
import { act, chat, host } from "./background.ts";
import { Command } from "./Command.tsx";
import { IconButton, Spinner } from "./controls.tsx";
import { Markdown } from "./markdown/Markdown.tsx";
import { SignInWarning } from "./SignInWarning.tsx";
import { focusComposer, showChat, view } from "./view.ts";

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

function Status({ agent }: { agent: AgentDescriptor }): VNode {
  const { installed, installable, reason } = agent;
  const known = knownAgentOf(agent);
  if (installed || !known?.adapterFor)
    return (
      <div class="small">{!installed && installable ? "Not installed" : <Markdown text={reason ?? "Ready"} />}</div>
    );
  return (
    <>
      <small>
        {known.adapterFor.label} is here, and Dexly needs its adapter. Run this in a terminal, then check again.
      </small>
      <Command line={known.installCommand} />
    </>
  );
}

function Agent({ agent }: { agent: AgentDescriptor }): VNode {
  const { id, label, version, available, installed, reason } = agent;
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
        <Status agent={agent} />
        {installed && caveat && <small>{caveat}</small>}
        {isWarning && <SignInWarning agent={label} onAgree={signIn} onCancel={() => setWarning(false)} />}
      </div>
      {!isWarning && <Action agent={agent} onSignIn={() => setWarning(true)} />}
    </li>
  );
}

/** A well-known agent that is not on this computer. */
function Absent({ known: { label, installCommand, loginCommand } }: { known: KnownAgent }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <li class="absent">
      <div class="row">
        <span class="dot" />
        <span class="lines">{label}</span>
        <button aria-label={`How to get ${label}`} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          How to get
        </button>
      </div>
      {isOpen && (
        <div class="steps">
          <small>Install it in a terminal:</small>
          <Command line={installCommand} />
          <small>Sign in:</small>
          <Command line={loginCommand} />
          <small>
            Then press “Check again”. If it is still not found, run <code>dexly install</code> in a new terminal.
          </small>
        </div>
      )}
    </li>
  );
}

/** What the user has comes first. A well-known agent is listed only if they have it, or the program that it adapts. */
function AgentList({ agents }: { agents: AgentDescriptor[] }): VNode {
  const isHere = (agent: AgentDescriptor) => agent.installed || knownAgentOf(agent) !== undefined;
  const absent = KNOWN_AGENTS.filter((known) => !agents.some(({ id }) => id === known.id));
  return (
    <ul class="rows">
      {agents
        .toSorted((a, b) => Number(isHere(b)) - Number(isHere(a)))
        .map((agent) => (
          <Agent key={agent.id} agent={agent} />
        ))}
      {absent.map((known) => (
        <Absent key={known.id} known={known} />
      ))}
    </ul>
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
  const hasNone = chat.value?.setup.agentId === null;
  async function check(): Promise<void> {
    await act("checkAgents");
    // The button goes with this sheet once there is an agent.
    if (view.value === "chat" && chat.value?.setup.agentId) focusComposer();
  }
  const checkAgain = <button onClick={check}>Check again</button>;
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
        <h2>{hasNone ? "Set up an agent" : "Agents"}</h2>
        {checkAgain}
      </div>
      {hasNone && (
        <p class="muted">
          Dexly answers with an agent on your computer, and with your own login there. Install one, then check again.
        </p>
      )}
      {agents && <AgentList agents={agents} />}
      <Sites />
    </div>
  );
}

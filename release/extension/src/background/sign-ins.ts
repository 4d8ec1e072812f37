// An agent's ways to sign in, as the panel can offer them. Pure.
import type * as acp from "../../client/acp.d.ts";
import type { AuthMethodAgentMeta } from "../../client/extensions.d.ts";
import type { AgentDescriptor } from "../../client/protocol.js";
import { type KnownAgent, knownAgentOf } from "../known-agents.ts";
import type { SignIn } from "../model.ts";
import { lineOf } from "../shell.ts";

/** Its method needs a key from the client or from the browser's variables, and the panel takes no key. */
const CODEX_KEY: SignIn = {
  id: "api-key",
  name: "Use an API key",
  description: "It is billed by use. In PowerShell, write `$env:OPENAI_API_KEY` before the `|`.",
  isRunByAgent: false,
  terminal: { command: "printenv OPENAI_API_KEY | codex login --with-api-key" },
};

const wordsOf = (args: unknown): string[] => (Array.isArray(args) ? args.map(String) : []);

/** Nothing for a method that needs no terminal. */
function terminalOf(method: acp.AuthMethod, authCommand?: string | null): SignIn["terminal"] {
  const meta: AuthMethodAgentMeta = method._meta ?? {};
  const whole = meta["terminal-auth"];
  const isTyped = "type" in method && method.type === "terminal";
  if (!whole && !isTyped && meta.type !== "terminal") return undefined;
  if (typeof whole?.command === "string") return { command: lineOf([whole.command, ...wordsOf(whole.args)]) };
  if (authCommand) return { command: authCommand };
  return { args: lineOf(wordsOf(isTyped ? method.args : meta.args)) };
}

function signInOf(method: acp.AuthMethod, agent: AgentDescriptor | undefined): SignIn {
  if (agent?.id === "codex-acp" && method.id === CODEX_KEY.id) return CODEX_KEY;
  const { id, name, description } = method;
  const terminal = terminalOf(method, agent?.authCommand);
  const type: string = "type" in method ? method.type : "agent";
  return { id, name, description, terminal, isRunByAgent: type === "agent" && !terminal };
}

function inTerminal(label: string, command: string, hint?: string): SignIn {
  const name = `Sign in to ${label}`;
  return { id: "dexly:terminal", name, description: hint, isRunByAgent: false, terminal: { command } };
}

function withKey(variable: string, place: string): SignIn {
  const description = `A key that is set only in your shell does not reach the browser. Put ${variable} ${place}, then reconnect.`;
  return { id: "dexly:key", name: "With an API key", description, isRunByAgent: false };
}

/**
 * Its own methods are left out. Gemini CLI's delete the login that the terminal uses, Goose's does nothing, and the
 * others need a terminal as this command does.
 */
function signInsOfKnown({ label, loginCommand, loginHint, key }: KnownAgent): SignIn[] {
  const login = inTerminal(label, loginCommand, loginHint);
  return key ? [login, withKey(`\`${key.variable}\``, key.place)] : [login];
}

export function signInsOf(methods: acp.AuthMethod[], agent: AgentDescriptor | undefined): SignIn[] {
  const known = knownAgentOf(agent);
  if (known) return signInsOfKnown(known);

  const signIns = methods.map((method) => signInOf(method, agent));
  if (agent?.authCommand) return signIns.length > 0 ? signIns : [inTerminal(agent.label, agent.authCommand)];
  if (agent?.distribution === "user-managed")
    return [...signIns, withKey("its variable", "under this agent's `env` in agents.json")];
  return signIns;
}

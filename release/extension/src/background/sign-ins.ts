// An agent's ways to sign in, as the panel can offer them. Pure.
import knownAgents from "../../../../schema/known-agents.json" with { type: "json" };
import type * as acp from "../../client/acp.d.ts";
import type { AuthMethodAgentMeta } from "../../client/extensions.d.ts";
import type { SignIn } from "../model.ts";
import { lineOf } from "../shell.ts";

const wordsOf = (args: unknown): string[] => (Array.isArray(args) ? args.map(String) : []);

/** Nothing for a method that needs no terminal. */
function terminalOf(method: acp.AuthMethod, agentId: string, authCommand?: string | null): SignIn["terminal"] {
  const meta: AuthMethodAgentMeta = method._meta ?? {};
  const whole = meta["terminal-auth"];
  const isTyped = "type" in method && method.type === "terminal";
  if (!whole && !isTyped && meta.type !== "terminal") return undefined;
  if (typeof whole?.command === "string") return { command: lineOf([whole.command, ...wordsOf(whole.args)]) };
  if (authCommand) return { command: authCommand };

  const args = wordsOf(isTyped ? method.args : meta.args);
  const known = knownAgents.find(({ id }) => id === agentId);
  if (!known) return { args: lineOf(args) };
  // ACP adds the arguments to those that start the agent. The older form gives all of them.
  return { command: lineOf([known.command, ...(isTyped ? known.args : []), ...args]) };
}

/** `authCommand` is the one from the agent's descriptor. */
export function signInsOf(methods: acp.AuthMethod[], agentId: string, authCommand?: string | null): SignIn[] {
  return methods.map((method) => {
    const { id, name, description } = method;
    const terminal = terminalOf(method, agentId, authCommand);
    const type: string = "type" in method ? method.type : "agent";
    return { id, name, description, terminal, isRunByAgent: type === "agent" && !terminal };
  });
}

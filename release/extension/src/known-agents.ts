// The well-known agents, with the commands that install them and sign in. Pure.
import rows from "../../../schema/known-agents.json" with { type: "json" };
import type { AgentDescriptor } from "../client/protocol.js";

export type KnownAgent = {
  id: string;
  label: string;
  adapterFor?: { label: string };
  installCommand: string;
  loginCommand: string;
  loginHint?: string;
  key?: { variable: string; place: string };
};

export const KNOWN_AGENTS: KnownAgent[] = rows;

/** An agent that the user has added may have a well-known id, and has no login command. */
export const knownAgentOf = (agent: AgentDescriptor | undefined): KnownAgent | undefined =>
  agent?.authCommand ? KNOWN_AGENTS.find(({ id }) => id === agent.id) : undefined;

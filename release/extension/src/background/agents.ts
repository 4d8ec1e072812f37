// What the host knows of the agents and the machine. Each request has a port of its own, for as long as it takes.
import { Companion } from "../../client/port.js";
import type { AgentDescriptor } from "../../client/protocol.js";
import { hasAsk } from "../ask.ts";
import { type Host, messageOf, type Mode } from "../model.ts";
import { changed } from "./changes.ts";

async function withHost<T>(work: (companion: Companion) => Promise<T>): Promise<T> {
  const companion = new Companion();
  try {
    return await work(companion);
  } finally {
    companion.close();
  }
}

export const resolveFolder = async (path: string): Promise<string> =>
  (await withHost((companion) => companion.request("host/folder", { path }))).path;

export class Agents {
  readonly view: Host;

  constructor(known: AgentDescriptor[] | null) {
    this.view = { agents: known, problem: null, busy: [] };
  }

  async check(): Promise<void> {
    try {
      const { agents } = await withHost((companion) => companion.request("host/health", { allAgents: true }));
      // Codex is there twice, and we speak only ACP.
      const ours = agents.filter(({ protocol }) => protocol === "acp-v1");
      const codex = ours.filter(({ id }) => id === "codex-acp").map((agent) => ({ ...agent, label: "Codex" }));
      this.view.agents = [...codex, ...ours.filter(({ id }) => id !== "codex-acp")];
      this.view.problem = null;
    } catch (error) {
      this.view.problem = messageOf(error);
    }
    changed();
  }

  async setUp(action: "host/install-agent" | "host/authenticate-agent", agentId: string): Promise<void> {
    this.view.busy.push(agentId);
    changed();
    try {
      await withHost((companion) => companion.request(action, { agentId }));
    } finally {
      this.view.busy = this.view.busy.filter((id) => id !== agentId);
    }
  }

  find(agentId: string | null): AgentDescriptor | undefined {
    return this.view.agents?.find(({ id }) => id === agentId);
  }

  /** One that is signed in, if there is any. */
  firstFor(mode: Mode): string | null {
    const fitting = (this.view.agents ?? []).filter((agent) => agent.available && (mode === "code" || hasAsk(agent)));
    return (fitting.find(({ authenticationStatus }) => authenticationStatus !== "required") ?? fitting[0])?.id ?? null;
  }
}

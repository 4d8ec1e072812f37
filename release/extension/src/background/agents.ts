// What the host knows of the agents and the machine. Each request has a port of its own, for as long as it takes.
import { Companion } from "../../client/port.js";
import type { AgentDescriptor } from "../../client/protocol.js";
import { messageOf } from "../model.ts";
import { changed } from "./changes.ts";

/** `stop` closes the port, which ends the work. */
export async function withHost<T>(work: (companion: Companion) => Promise<T>, stop?: AbortSignal): Promise<T> {
  stop?.throwIfAborted();
  const companion = new Companion();
  stop?.addEventListener("abort", () => companion.close());
  try {
    return await work(companion);
  } finally {
    companion.close();
  }
}

export const resolveFolder = async (path: string): Promise<string> =>
  (await withHost((companion) => companion.request("host/folder", { path }))).path;

export class Agents {
  problem: string | null = null;
  /** The agents that are being installed or signed in to. */
  busy: string[] = [];

  constructor(private readonly onFound: (agents: AgentDescriptor[]) => void) {}

  async check(): Promise<void> {
    try {
      const { agents } = await withHost((companion) => companion.request("host/health", { allAgents: true }));
      // Codex is there twice, and we speak only ACP.
      const ours = agents.filter(({ protocol }) => protocol === "acp-v1");
      const codex = ours.filter(({ id }) => id === "codex-acp").map((agent) => ({ ...agent, label: "Codex" }));
      this.onFound([...codex, ...ours.filter(({ id }) => id !== "codex-acp")]);
      this.problem = null;
    } catch (error) {
      this.problem = messageOf(error);
    }
    changed();
  }

  async setUp(action: "host/install-agent" | "host/authenticate-agent", agentId: string): Promise<void> {
    this.busy.push(agentId);
    changed();
    try {
      await withHost((companion) => companion.request(action, { agentId }));
    } finally {
      this.busy = this.busy.filter((id) => id !== agentId);
    }
  }
}

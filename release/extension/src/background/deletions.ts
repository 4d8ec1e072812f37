// The agents' copies of deleted Ask chats, and the snapshots of deleted Code chats. Each stays on a stored list until it is gone.
import type { ChatRecord } from "../core/state.ts";
import { messageOf } from "../model.ts";
import { type Deletion, DELETIONS, writeJson } from "../storage/chats.ts";
import { withHost } from "./agents.ts";
import { changed } from "./changes.ts";
import { closedAgentsEnded, DEAF, Session } from "./session.ts";
import { withinLimit } from "./waiting.ts";

/** To start an agent and delete one session. */
const DELETE_LIMIT_MS = 120_000;
const RETRY_MS = 5 * 60_000;

export class Deletions {
  /** Why the last attempt has left some. */
  problem: string | null = null;
  #attempt = Promise.resolve();
  #retryTimer?: number;

  constructor(private pending: Deletion[]) {}

  /** A Code chat's sessions are the agent's own, and stay. */
  async add({ setup: { agentId, mode }, sessionId, earlierSessionIds }: ChatRecord): Promise<void> {
    if (mode !== "ask" || agentId === null) return;
    const ids = [...new Set([...earlierSessionIds, sessionId])].filter((id) => id !== null);
    if (ids.length === 0) return;
    this.pending = [...this.pending, ...ids.map((id) => ({ agentId, sessionId: id }))];
    await writeJson(DELETIONS, this.pending);
  }

  async addChanges(chatId: string): Promise<void> {
    this.pending = [...this.pending, { chatId }];
    await writeJson(DELETIONS, this.pending);
  }

  /** One attempt at a time. */
  carryOut(): Promise<void> {
    this.#attempt = this.#attempt.then(() => this.#deleteAll());
    return this.#attempt;
  }

  dismissProblem(): void {
    this.problem = null;
  }

  async #deleteAll(): Promise<void> {
    clearTimeout(this.#retryTimer);
    const due = this.pending;
    if (due.length === 0) return;
    // An agent that still runs could write the session again.
    await closedAgentsEnded();
    let problem: string | null = null;
    for (const deletion of due.filter((each) => "chatId" in each)) {
      await withHost((companion) => companion.request("host/forget-changes", deletion)).then(
        () => this.#takeOff(deletion),
        (error) => (problem = messageOf(error)),
      );
    }
    const sessions = due.filter((each) => "agentId" in each);
    for (const [agentId, deletions] of Map.groupBy(sessions, (deletion) => deletion.agentId)) {
      await this.#deleteWith(agentId, deletions).catch((error) => (problem = messageOf(error)));
    }
    this.problem = problem;
    if (problem !== null) this.#retryTimer = setTimeout(() => this.carryOut(), RETRY_MS);
    changed();
  }

  async #takeOff(deletion: Deletion): Promise<void> {
    this.pending = this.pending.filter((other) => other !== deletion);
    await writeJson(DELETIONS, this.pending);
  }

  async #deleteWith(agentId: string, deletions: Extract<Deletion, { agentId: string }>[]): Promise<void> {
    const session = new Session({ agentId, mode: "ask", folder: null }, DEAF);
    const failures: unknown[] = [];
    try {
      await withinLimit(session.connect(), DELETE_LIMIT_MS);
      for (const deletion of deletions) {
        try {
          await withinLimit(session.delete(deletion.sessionId), DELETE_LIMIT_MS);
          await this.#takeOff(deletion);
        } catch (error) {
          // One session that cannot be deleted must not keep the others.
          failures.push(error);
        }
      }
    } finally {
      session.close();
    }
    if (failures.length > 0) throw failures[0];
  }
}

// A chat's second agent, in Code's profile, for a sign-in: a confined agent cannot store a login.
import type { Setup } from "../model.ts";
import { changed } from "./changes.ts";
import type { Questions } from "./questions.ts";
import { Session } from "./session.ts";

export class UnconfinedAgent {
  #session?: Session;

  constructor(
    private readonly setup: Setup,
    private readonly questions: Questions,
  ) {}

  get isRunning(): boolean {
    return this.#session !== undefined;
  }

  /** Stops any earlier work. Resolves with nothing if it is stopped itself. */
  async run<T>(work: (session: Session) => Promise<T>): Promise<T | undefined> {
    const listener = { questions: this.questions, onUpdate() {}, onError() {} };
    const session = new Session({ ...this.setup, mode: "code" }, listener);
    this.stop();
    this.#session = session;
    try {
      await session.connect();
      return await work(session);
    } catch (error) {
      if (this.#session === session) throw error;
      return undefined;
    } finally {
      if (this.#session === session) this.#session = undefined;
      session.close();
      changed();
    }
  }

  stop(): void {
    this.#session?.close();
    this.#session = undefined;
  }
}

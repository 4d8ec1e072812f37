// The agents' processes, each for one chat.
import type { Effect } from "../core/effects.ts";
import { knownAgentOf } from "../known-agents.ts";
import type { Setup } from "../model.ts";
import type { App } from "./app.ts";
import { Run } from "./run.ts";
import type { Session } from "./session.ts";
import { signInsOf } from "./sign-ins.ts";

export type RunEffect = Extract<Effect, { run: string } | { type: "answer" }>;

export class Runs {
  readonly #byId = new Map<string, Run>();

  constructor(private readonly app: App) {}

  carryOut(effect: RunEffect): void {
    if (effect.type === "answer") {
      for (const run of this.#byId.values()) run.answer(effect.questionId, effect.answer);
      return;
    }
    const run = this.#byId.get(effect.run);
    switch (effect.type) {
      case "startAgent":
        return void this.#add(effect.chatId, effect.run, effect.setup).open(effect.sessionId, effect.awaitsUser);
      case "openSession":
        return run?.openSession();
      case "listSignIns":
        return void this.#listSignIns(effect.chatId, effect.run, effect.setup);
      case "endAgent":
        this.#byId.delete(effect.run);
        return run?.close();
      case "prompt":
        return run?.prompt(effect.message, effect.retellUpTo);
      case "steer":
        return run?.steer(effect.message);
      case "cancel":
        return run?.cancel();
      case "setOption":
        return void run?.setOption(effect.id, effect.value);
      case "listCommands":
        return run?.listCommands();
      case "stopCommand":
        return run?.stopCommand(effect.id);
    }
  }

  sessionOf(run: string): Session | undefined {
    return this.#byId.get(run)?.session;
  }

  /** Fails with the agent's words, unless the user has cancelled it. */
  async signIn(chatId: string, methodId: string): Promise<void> {
    const signInRun = crypto.randomUUID();
    const { setup } = this.app.state.chats[chatId].record;
    this.app.dispatch({ type: "signInBegan", chatId, signInRun });
    const { session } = this.#addUnconfined(chatId, signInRun, setup);
    let hasWorked = false;
    try {
      await session.connect();
      await session.signIn(methodId);
      hasWorked = true;
    } catch (error) {
      if (this.#byId.has(signInRun)) throw error;
    } finally {
      this.app.dispatch({ type: "signInEnded", chatId, signInRun, hasWorked });
    }
  }

  async #listSignIns(chatId: string, signInRun: string, setup: Setup): Promise<void> {
    const { session } = this.#addUnconfined(chatId, signInRun, setup);
    const descriptor = this.app.state.settings.agents?.find(({ id }) => id === setup.agentId);
    // A well-known agent's methods are not used. With no methods the card still has the agent's command.
    await (knownAgentOf(descriptor) ? Promise.resolve() : session.connect().catch(() => {}));
    const signIns = signInsOf(session.authMethods, descriptor);
    this.app.dispatch({ type: "signInsListed", chatId, signInRun, signIns });
  }

  /** A confined agent cannot store a login. */
  #addUnconfined(chatId: string, id: string, setup: Setup): Run {
    return this.#add(chatId, id, { ...setup, mode: "code" });
  }

  #add(chatId: string, id: string, setup: Setup): Run {
    const run = new Run(this.app, chatId, id, setup);
    this.#byId.set(id, run);
    return run;
  }
}

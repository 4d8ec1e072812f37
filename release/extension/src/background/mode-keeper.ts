// Holds a chat's agent to the modes that the user has chosen, and knows when only a restart takes access away.
import type * as acp from "../../client/acp.d.ts";
import { type Answer, messageOf, type Option, type Problem, type Question } from "../model.ts";
import { type ChosenModes, isMode, isWider, Modes, nameOfChoice } from "./modes.ts";
import type { Session } from "./session.ts";

/** Tools that start no command. Not `think`, which OpenCode also calls a subagent. */
const KINDS_WITHOUT_COMMANDS: acp.ToolKind[] = ["read", "search", "fetch", "edit", "delete", "move", "switch_mode"];

export class ModeKeeper {
  readonly #modes: Modes;
  /** In this turn the user has allowed what may change the mode, such as carrying out a plan. */
  #hasAllowedSwitch = false;
  /** By option, the modes in which this process may have left a command running, or was told "allow always". */
  readonly #usedModes = new Map<string, Set<string>>();

  /** `chosen` is changed in place. */
  constructor(chosen: ChosenModes) {
    this.#modes = new Modes(chosen);
  }

  /** ACP has no way to end a command or to take back an approval. Both end with the agent's process. */
  get mayHaveLeftovers(): boolean {
    return this.#usedModes.size > 0;
  }

  /** Records the choice. True unless it is known to allow all that the agent has, or has used. */
  choose(option: Option, value: string): boolean {
    this.#modes.choose(option, value);
    this.#hasAllowedSwitch = false;
    const earlier = [option.value, ...(this.#usedModes.get(option.id) ?? [])];
    return earlier.some((mode) => mode !== value && !isWider(value, mode));
  }

  giveUpUnmet(session: Session): void {
    this.#modes.giveUpUnmet(session.options);
  }

  onTurnStart(): void {
    this.#hasAllowedSwitch = false;
  }

  onAgentEnd(): void {
    this.#usedModes.clear();
  }

  onToolCall(session: Session, { kind }: acp.ToolCall): void {
    if (!kind || !KINDS_WITHOUT_COMMANDS.includes(kind)) this.#markModesUsed(session);
  }

  onAnswer(session: Session, question: Question, answer: Answer): void {
    if (question.type !== "permission" || !("outcome" in answer) || answer.outcome.outcome !== "selected") return;
    const { optionId } = answer.outcome;
    const kind = question.options.find((option) => option.optionId === optionId)?.kind;
    if (kind === "allow_always") {
      this.#markModesUsed(session);
      // "Allow all edits" is a change of mode for some agents.
      this.#hasAllowedSwitch = true;
    } else if (kind === "allow_once") {
      // An agent need not announce a call that it has asked about.
      this.onToolCall(session, question.call);
      if (question.call.kind === "switch_mode") this.#hasAllowedSwitch = true;
    }
  }

  /** An agent may narrow its mode in a turn. It widens it only with the user's word, or it is set back. */
  followAgent(session: Session): void {
    this.#modes.follow(session.options, (reported, chosen) => this.#hasAllowedSwitch || isWider(chosen, reported));
  }

  /** Decides which of the chosen modes hold in a session that has just opened. Returns the warnings to show. */
  review(session: Session, isResumed: boolean): string[] {
    const dropped = this.#modes.dropUnlimited(session.options);
    if (isResumed && session.guardsItsModes) {
      // It knows when a mode would now allow more than it did, and then gives less.
      this.#modes.follow(session.options, (reported, chosen) => !isWider(reported, chosen));
      return [];
    }
    return dropped.map((name) => `"${name}" has no limits, so it is not taken up again. It has to be chosen again.`);
  }

  /** Resolves with null once every chosen mode is in force and no choice is under way. */
  async apply(session: Session): Promise<Problem | null> {
    const tried = new Set<string>();
    let refusal = "The agent did not change to it.";
    for (;;) {
      await session.choicesAnswered();
      const [unmet] = this.#modes.unmet(session.options);
      if (!unmet) return null;
      const { id, value, option } = unmet;
      const isOffered = option?.choices.some((choice) => choice.value === value);
      if (!isOffered) return unmetProblem(option, value, "The agent no longer offers it.");
      if (tried.has(`${id}=${value}`)) return unmetProblem(option, value, refusal);
      tried.add(`${id}=${value}`);
      try {
        await session.choose(id, value);
      } catch (error) {
        refusal = messageOf(error);
      }
    }
  }

  #markModesUsed(session: Session): void {
    if (session.guardsItsModes) return;
    for (const { id, value } of session.options.filter(isMode)) {
      const used = this.#usedModes.get(id) ?? new Set<string>();
      this.#usedModes.set(id, used.add(value));
    }
  }
}

function unmetProblem(option: Option | undefined, value: string, cause: string): Problem {
  const name = nameOfChoice(option, value);
  const now = option ? ` The agent is in "${nameOfChoice(option, option.value)}".` : "";
  return {
    message: `Nothing is sent, since "${name}", which you chose for this chat, cannot be set. ${cause}${now}`,
    remedies: ["retry-mode", "give-up-mode"],
  };
}

// Holds a chat's agent to the mode, the model and the other options that the chat has.
import type * as acp from "../../client/acp.d.ts";
import type { Option, Problem } from "../model.ts";
import { endAgent, wake } from "./agent.ts";
import type { Step } from "./effects.ts";
import { note } from "./entries.ts";
import {
  chooseMode,
  dropUnlimited,
  followModes,
  isMode,
  isUnlimited,
  isWider,
  nameOfChoice,
  unmetModes,
} from "./modes.ts";
import { setStatus } from "./outbox.ts";
import { type Agent, type Chat, type ChatRecord, offerKey, type Settings } from "./state.ts";
import { endStoppedTurn, requestStop } from "./turn.ts";

/** For a turn to end once its access has been narrowed. Then its agent is ended. */
const NARROWING_LIMIT_MS = 3000;
/** These are carried to the next chat. A mode may widen access, so it never is. */
const PREFERENCES = ["model", "thought_level"];
/** Tools that start no command. Not `think`, which OpenCode also calls a subagent. */
const KINDS_WITHOUT_COMMANDS: acp.ToolKind[] = ["read", "search", "fetch", "edit", "delete", "move", "switch_mode"];

type Unmet = { id: string; value: string; option?: Option };

const isPreference = ({ category }: Option): boolean => PREFERENCES.includes(category ?? "");
const isModel = (option: Option | undefined): boolean => option?.category === "model";
const offers = (option: Option | undefined, value: string): boolean =>
  option?.choices.some((choice) => choice.value === value) ?? false;

/** What the next agent will be set to. */
function chosenValue({ modes, options }: ChatRecord, id: string): string | undefined {
  if (!modes[id]) return options[id];
  return isUnlimited(modes[id]) && !modes[id].isNew ? modes[id].initial : modes[id].value;
}

/** What the agent has. With no agent, what it offered last, with the chat's own values. */
export function shownOptions(settings: Settings, { record, agent }: Chat): Option[] {
  if (agent?.session) return agent.options;
  if (!record.hasMessages) return [];
  // The offer's own values are another chat's.
  return (settings.offers[offerKey(record.setup)] ?? []).flatMap((option) => {
    const value = chosenValue(record, option.id) ?? record.lastValues[option.id];
    if (value === undefined) return [];
    return {
      ...option,
      value,
      choices: offers(option, value) ? option.choices : [{ value, name: value }, ...option.choices],
    };
  });
}

export function noteValues({ record, agent }: Chat): void {
  if (!agent?.session || !record.hasMessages) return;
  const values = Object.fromEntries(agent.options.map(({ id, value }) => [id, value]));
  if (JSON.stringify(values) !== JSON.stringify(record.lastValues)) record.lastValues = values;
}

/** Decides which of the chat's choices hold in a session that has just opened. */
export function reviewChoices({ state }: Step, { record }: Chat, agent: Agent): void {
  const dropped = dropUnlimited(record.modes, agent.options, agent.toTell);
  if (record.sessionId !== null && agent.session?.isDexly) {
    // It knows when a mode would now allow more than it did, gives less, and says so.
    followModes(record.modes, agent.options, (reported, chosen) => !isWider(reported, chosen));
  } else {
    for (const name of dropped) {
      note(record, "warning", `"${name}" has no limits, so it is not taken up again. It has to be chosen again.`);
    }
  }
  const preferences = state.settings.preferences[record.setup.agentId ?? ""] ?? {};
  if (!record.hasMessages) record.options = { ...preferences, ...record.options };
  // In Ask the host sends a page to a hosted model only once that has been selected, also if the agent has it already.
  agent.toTell.push(...Object.keys(preferences).filter((id) => record.options[id] === preferences[id]));
}

/** From its first message on, a chat keeps what it has, whatever the agent's defaults become. */
export function keepPresentOptions(record: ChatRecord, agent: Agent): void {
  for (const option of agent.options) {
    if (isPreference(option)) record.options[option.id] ??= option.value;
    // `dexly acp` stores the mode itself.
    if (isMode(option) && !agent.session?.isDexly && !record.modes[option.id])
      chooseMode(record.modes, option, option.value);
  }
}

/** The modes first, then the model, which decides what else there is. An option that the agent lacks is passed over. */
function unmetChoices(record: ChatRecord, agent: Agent): Unmet[] {
  const others = agent.options
    .filter(({ id, value }) => id in record.options && (record.options[id] !== value || agent.toTell.includes(id)))
    .toSorted((a, b) => Number(isModel(b)) - Number(isModel(a)))
    .map((option) => ({ id: option.id, value: record.options[option.id], option }));
  return [...unmetModes(record.modes, agent.options), ...others];
}

/** Tells the agent the next choice. True once all are in force. During a turn only the user's new ones are told. */
export function applyChoices(step: Step, chat: Chat, agent: Agent): boolean {
  const { record } = chat;
  if (agent.setting) return false;
  for (const { id, value, option } of unmetChoices(record, agent)) {
    if (record.turn && !agent.toTell.includes(id)) continue;
    const refusal = agent.refusals[id]?.value === value ? agent.refusals[id].reason : undefined;
    if (offers(option, value) && refusal === undefined) {
      agent.setting = {
        id,
        value,
        narrowsTurn: record.turn !== null && option !== undefined && narrows(agent, option, value),
      };
      agent.toTell = agent.toTell.filter((other) => other !== id);
      step.emit({ type: "setOption", run: agent.run, id, value });
      return false;
    }
    // Going on with another mode, or with another model in mid-chat, is for the user to decide.
    if (id in record.modes || (isModel(option) && record.hasMessages)) {
      setStatus(record, "free", "owed");
      chat.problem = unmetProblem(option, value, refusal ?? "The agent no longer offers it.");
      return false;
    }
    delete record.options[id];
    const cause = refusal === undefined ? "is not on offer" : `cannot be set: ${refusal.replace(/\.$/, "")}`;
    note(record, "warning", `${value}, which you chose before, ${cause}. Check the ${option?.name.toLowerCase()}.`);
  }
  agent.toTell.length = 0;
  for (const { id, value } of agent.options) if (record.modes[id]?.value === value) delete record.modes[id].isNew;
  return true;
}

function unmetProblem(option: Option | undefined, value: string, cause: string): Problem {
  const name = nameOfChoice(option, value);
  const now = option ? ` The agent is in "${nameOfChoice(option, option.value)}".` : "";
  return {
    message: `Nothing is sent, since "${name}", which you chose for this chat, cannot be set. ${cause}${now}`,
    remedies: ["retry-mode", "give-up-mode"],
  };
}

export function giveUpUnmet(record: ChatRecord, agent: Agent): void {
  for (const { id, value, option } of unmetChoices(record, agent)) {
    if (offers(option, value) && agent.refusals[id]?.value !== value) continue;
    delete record.modes[id];
    delete record.options[id];
  }
}

/** True for a mode unless it is known to allow all that the agent has, or has used. */
function narrows(agent: Agent, option: Option, value: string): boolean {
  const earlier = [option.value, ...(agent.usedModes[option.id] ?? [])];
  return isMode(option) && earlier.some((mode) => mode !== value && !isWider(value, mode));
}

/** ACP has no way to end a command or to take back an approval. Both end with the agent's process. */
export const mayHaveLeftovers = (agent: Agent): boolean => Object.keys(agent.usedModes).length > 0;

export const mayStartCommand = ({ kind }: acp.ToolCall): boolean => !kind || !KINDS_WITHOUT_COMMANDS.includes(kind);

export function markModesUsed(agent: Agent): void {
  if (agent.session?.isDexly) return;
  for (const { id, value } of agent.options.filter(isMode)) {
    const used = (agent.usedModes[id] ??= []);
    if (!used.includes(value)) used.push(value);
  }
}

/** The queue stays as it is: what is free goes once the next agent is in the chosen mode. */
export function restartForMode(step: Step, chat: Chat, modeName: string): void {
  const effect = "That ends any command that it has left running, and any approval that it has not saved.";
  note(chat.record, "info", `You chose "${modeName}", so the agent is restarted. ${effect}`);
  endAgent(step, chat);
  wake(step, chat);
}

function stopForMode(step: Step, chat: Chat, modeName: string): void {
  const { turn, id: chatId } = chat.record;
  if (!turn) return;
  if (turn.stoppedAt === undefined) requestStop(step, chat);
  note(chat.record, "info", `You chose "${modeName}", so the turn is stopped: it began with other access.`);
  // A further choice does not give the turn more time.
  if (turn.narrowedTo === undefined) {
    step.emit({
      type: "wait",
      ms: NARROWING_LIMIT_MS,
      event: { type: "narrowingIsLate", chatId, messageId: turn.messageId },
    });
  }
  turn.narrowedTo = modeName;
}

export const choiceEvents = {
  openOptions(step: Step, chat: Chat, _event: object): void {
    wake(step, chat);
  },

  /** It is in the record at once, and no prompt goes until it is in force. */
  choose(step: Step, chat: Chat, { optionId, value }: { optionId: string; value: string }): void {
    const { record } = chat;
    const option = shownOptions(step.state.settings, chat).find(({ id }) => id === optionId);
    if (!option) throw new Error("The agent has stopped. Choose again once it runs.");
    if (isMode(option)) {
      chooseMode(record.modes, option, value);
      record.modes[optionId].isNew = true;
    } else {
      record.options[optionId] = value;
    }
    if (isPreference(option)) (step.state.settings.preferences[record.setup.agentId ?? ""] ??= {})[optionId] = value;
    if (chat.problem?.remedies.includes("retry-mode")) {
      chat.problem = null;
      setStatus(record, "owed", "free");
    }

    wake(step, chat);
    const { agent } = chat;
    if (!agent) return;
    agent.toTell.push(optionId);
    delete agent.refusals[optionId];
    agent.hasUserActed = true;
    if (isMode(option)) agent.hasAllowedSwitch = false;
    if (!agent.session || agent.session.isDexly || !narrows(agent, option, value)) return;
    if (record.turn) stopForMode(step, chat, nameOfChoice(option, value));
    else if (mayHaveLeftovers(agent)) restartForMode(step, chat, nameOfChoice(option, value));
  },

  narrowingIsLate(step: Step, chat: Chat, { messageId }: { messageId: string }): void {
    const { turn } = chat.record;
    if (turn?.messageId !== messageId || turn.narrowedTo === undefined) return;
    endStoppedTurn(step, chat.record);
    restartForMode(step, chat, turn.narrowedTo);
  },
};

/** These are of the chat's present agent. */
export const optionEvents = {
  optionSet(step: Step, chat: Chat, { options, error }: { options: Option[]; error?: string }): void {
    const { agent, record } = chat;
    if (!agent?.setting) return;
    const { id, value, narrowsTurn } = agent.setting;
    agent.setting = null;
    agent.options = options;
    const option = options.find((offered) => offered.id === id);
    if (error === undefined && option?.value === value) return followModel(record, agent, option);
    agent.refusals[id] = { value, reason: error ?? "The agent did not change to it." };
    // The turn must not go on with what the user has taken away.
    if (narrowsTurn && record.turn) {
      endStoppedTurn(step, record);
      restartForMode(step, chat, nameOfChoice(option, value));
    }
  },

  /** A model may have made this up, so it never widens the chat's choice. A wider mode is set back after the turn. */
  modeClaimed(_step: Step, { agent, record }: Chat, { options }: { options: Option[] }): void {
    if (!agent?.session) return;
    // In a first turn, the chat may not have noted yet what it began with.
    keepPresentOptions(record, agent);
    agent.options = options;
    if (agent.setting || agent.toTell.length > 0) return;
    followModes(record.modes, options, (reported, chosen) => isWider(chosen, reported));
  },

  /** An agent may narrow its mode in a turn. It widens it only with the user's word, or it is set back. */
  optionsChanged(_step: Step, { agent, record }: Chat, { options }: { options: Option[] }): void {
    if (!agent?.session) return;
    agent.options = options;
    // While a choice is on its way, the agent still reports what it had.
    if (!record.turn || record.turn.stoppedAt !== undefined || agent.setting || agent.toTell.length > 0) return;
    followModes(record.modes, options, (reported, chosen) => agent.hasAllowedSwitch || isWider(chosen, reported));
    // The user's own command, such as `/model`.
    if (!record.turn.text.startsWith("/")) return;
    for (const { id, value } of options.filter((option) => option.id in record.options)) record.options[id] = value;
  },
};

/** A model that the user has just chosen may lack the chat's effort. The agent's pick for it then counts. */
function followModel(record: ChatRecord, agent: Agent, changed: Option): void {
  if (!isModel(changed) || !agent.hasUserActed) return;
  for (const option of agent.options) {
    if (option.id in record.options && !offers(option, record.options[option.id]))
      record.options[option.id] = option.value;
  }
}

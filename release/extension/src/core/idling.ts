// The commands that an agent has left running, and when an agent that has none is ended.
import type { RunningCommand } from "../model.ts";
import { endAgent } from "./agent.ts";
import type { Step } from "./effects.ts";
import { isOpenCall, note, recentEntries } from "./entries.ts";
import { isUnlimited } from "./modes.ts";
import { nextToSend } from "./outbox.ts";
import type { Chat } from "./state.ts";

/** An agent that nobody looks at, and that has nothing to do, is stopped after this long. */
const IDLE_MS = 5 * 60_000;
/** Between looks at whether the commands still run. */
const RECHECK_MS = 3000;

export function isWorking({ record, agent, signInRun }: Chat): boolean {
  return (
    record.turn !== null ||
    record.review !== null ||
    signInRun !== null ||
    (agent !== null && nextToSend(record) !== undefined)
  );
}

/** Nothing would be cut short with its agent. */
function isQuiet(chat: Chat): boolean {
  const { record, agent, questions } = chat;
  if (isWorking(chat) || questions.length > 0 || record.running.length > 0 || agent?.commandsAre !== "known")
    return false;
  // A sub-agent of Codex's works on after the turn.
  return !(agent.session?.isDexly && recentEntries(record).some(([, entry]) => isOpenCall(entry)));
}

/** `panels` says, for each window that has the chat, whether its panel is open. */
export function endAgentIfUnneeded(step: Step, chat: Chat, panels: boolean[]): void {
  const { agent, record } = chat;
  if (!agent) return;
  if (agent.commandsAre === "unknown" && !record.turn) {
    agent.commandsAre = "being listed";
    step.emit({ type: "listCommands", run: agent.run });
  }
  // A mode with no limits ends with its agent, and a look at another chat should not cost it.
  const holdsMode = Object.values(record.modes).some(isUnlimited);
  if (panels.includes(true) || !isQuiet(chat)) {
    agent.idleWait = null;
  } else if (panels.length === 0 && !holdsMode) {
    endAgent(step, chat);
  } else if (agent.idleWait === null) {
    agent.idleWait = step.newId();
    step.emit({
      type: "wait",
      ms: IDLE_MS,
      event: { type: "idled", chatId: record.id, run: agent.run, id: agent.idleWait },
    });
  }
}

export const commandEvents = {
  stopCommand({ emit }: Step, { agent, record }: Chat, { id }: { id: string }): void {
    const running = record.running.find((command) => command.id === id);
    if (!agent || !running) return;
    record.running = record.running.filter((other) => other !== running);
    note(record, "info", `You stopped \`${running.command.replaceAll("`", "'")}\``);
    emit({ type: "stopCommand", run: agent.run, id });
    agent.commandsAre = "unknown";
  },
};

/** These are of the chat's present agent. */
export const idleEvents = {
  commandsListed({ emit }: Step, { agent, record }: Chat, { commands }: { commands: RunningCommand[] }): void {
    // Otherwise something has happened since it was asked, and it is asked again.
    if (agent?.commandsAre !== "being listed") return;
    agent.commandsAre = "known";
    if (JSON.stringify(commands) !== JSON.stringify(record.running)) record.running = commands;
    if (commands.length === 0) return;
    emit({ type: "wait", ms: RECHECK_MS, event: { type: "commandsAreStale", chatId: record.id, run: agent.run } });
  },

  commandsAreStale(_step: Step, { agent }: Chat, _event: object): void {
    if (agent?.commandsAre === "known") agent.commandsAre = "unknown";
  },

  idled(step: Step, chat: Chat, { id }: { id: string }): void {
    if (chat.agent?.idleWait === id) endAgent(step, chat);
  },
};

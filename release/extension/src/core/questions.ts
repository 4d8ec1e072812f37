// The agent's requests that wait for the user.
import type { Answer, FormValues, Question } from "../model.ts";
import { markModesUsed, mayStartCommand } from "./choices.ts";
import type { Step } from "./effects.ts";
import type { Agent, Chat, ChatRecord } from "./state.ts";
import { describeCall, markDeclined } from "./transcript.ts";

export const cancellationOf = ({ type }: Question): Answer =>
  type === "permission" ? { outcome: { outcome: "cancelled" } } : { action: "cancel" };

function settle({ emit }: Step, chat: Chat, { id }: Question, answer: Answer): void {
  chat.questions = chat.questions.filter((question) => question.id !== id);
  emit({ type: "answer", questionId: id, answer });
}

export function cancelQuestions(step: Step, chat: Chat): void {
  for (const question of chat.questions) settle(step, chat, question, cancellationOf(question));
}

/** With what the agent says of a tool call apart from its request. OpenCode may say that later. */
export const described = (record: ChatRecord, question: Question): Question =>
  question.type === "permission" ? { ...question, call: describeCall(record, question.call) } : question;

function noteAnswer(record: ChatRecord, agent: Agent, question: Question, answer: Answer): void {
  if (question.type !== "permission" || !("outcome" in answer) || answer.outcome.outcome !== "selected") return;
  const { optionId } = answer.outcome;
  const kind = question.options.find((option) => option.optionId === optionId)?.kind;
  if (kind !== "allow_always" && kind !== "allow_once") return markDeclined(record, question.call.toolCallId);
  // An agent need not announce a call that it has asked about.
  if (kind === "allow_always" || mayStartCommand(question.call)) {
    markModesUsed(agent);
    agent.commandsAre = "unknown";
  }
  // "Allow all edits" is a change of mode for some agents.
  if (kind === "allow_always" || question.call.kind === "switch_mode") agent.hasAllowedSwitch = true;
}

export const questionEvents = {
  /** `askedBy` is the run that waits. */
  asked(step: Step, chat: Chat, { askedBy, question }: { askedBy: string; question: Question }): void {
    const isStopping = chat.record.turn?.stoppedAt !== undefined;
    const isAwaited = askedBy === chat.signInRun || (askedBy === chat.agent?.run && !isStopping);
    if (isAwaited) chat.questions.push(question);
    else settle(step, chat, question, cancellationOf(question));
  },

  withdrawn(step: Step, chat: Chat, { questionId }: { questionId: string }): void {
    const question = chat.questions.find(({ id }) => id === questionId);
    if (question) settle(step, chat, question, cancellationOf(question));
  },

  answer(step: Step, chat: Chat, { questionId, answer }: { questionId: string; answer: Answer }): void {
    const question = chat.questions.find(({ id }) => id === questionId);
    if (!question) return;
    if (chat.agent) noteAnswer(chat.record, chat.agent, described(chat.record, question), answer);
    settle(step, chat, question, answer);
  },

  fillForm(_step: Step, chat: Chat, { questionId, values }: { questionId: string; values: FormValues }): void {
    const question = chat.questions.find(({ id }) => id === questionId);
    if (question?.type === "form") question.values = values;
  },
};

// Qwen Code 0.24 asks its questions in a permission request, and reads the answers beside the outcome. Pure.
import type * as acp from "../../client/acp.d.ts";
import type { QwenAnswers, QwenQuestion, QwenQuestions } from "../../client/extensions.d.ts";
import type { Answer, Asking } from "../model.ts";

const ownWordsField = (index: number): string => `own words ${index}`;

function choiceField({ question, options, multiSelect }: QwenQuestion): acp.ElicitationPropertySchema {
  const choices = options.map(({ label, description }) => ({ const: label, title: label, description }));
  return multiSelect
    ? { type: "array", title: question, items: { anyOf: choices } }
    : { type: "string", title: question, oneOf: choices };
}

/** Undefined for a request that is an approval. */
export function qwenQuestions(id: string, { toolCall, options }: acp.RequestPermissionRequest): Asking | undefined {
  const { qwenQuestions: questions }: Partial<QwenQuestions> = toolCall._meta ?? {};
  const submit = options.find(({ kind }) => kind === "allow_once");
  const decline = options.find(({ kind }) => kind === "reject_once");
  if (!Array.isArray(questions) || !submit || !decline) return undefined;

  const properties: Record<string, acp.ElicitationPropertySchema> = {};
  for (const [index, question] of questions.entries()) {
    properties[`choice ${index}`] = choiceField(question);
    // Its model is told that the user can always answer in other words.
    properties[ownWordsField(index)] = { type: "string", title: "Or in your own words" };
  }

  const replyTo = (answer: Answer): acp.RequestPermissionResponse & Partial<QwenAnswers> => {
    if (!("action" in answer) || answer.action === "cancel") return { outcome: { outcome: "cancelled" } };
    if (answer.action !== "accept") return { outcome: { outcome: "selected", optionId: decline.optionId } };
    const answers: Record<string, string> = {};
    for (const index of questions.keys()) {
      const given = [answer.content?.[`choice ${index}`] ?? [], answer.content?.[ownWordsField(index)] ?? []].flat();
      if (given.length > 0) answers[index] = given.join(", ");
    }
    return { outcome: { outcome: "selected", optionId: submit.optionId }, answers };
  };
  const message = questions.flatMap(({ header }) => header ?? []).join(", ") || "Choose an answer";
  return { question: { id, type: "form", message, schema: { type: "object", properties } }, replyTo };
}

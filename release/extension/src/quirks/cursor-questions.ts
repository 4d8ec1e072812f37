// Cursor Agent 2026.08 has methods of its own for questions and for a plan, as its documentation gives them. Pure.
import type * as acp from "../../client/acp.d.ts";
import type * as extensions from "../../client/extensions.d.ts";
import type { Answer, Asking } from "../model.ts";

const PLAN_OPTIONS: acp.PermissionOption[] = [
  { optionId: "accepted", name: "Accept the plan", kind: "allow_once" },
  { optionId: "rejected", name: "Reject", kind: "reject_once" },
];

/** Not the question's own id, since an object puts keys that are numbers first. */
const fieldOf = (index: number): string => `choice ${index}`;

export function cursorQuestions(id: string, { title, questions }: extensions.CursorQuestions): Asking {
  const properties: Record<string, acp.ElicitationPropertySchema> = {};
  for (const [index, { prompt, options, allowMultiple }] of questions.entries()) {
    const choices = options.map((option) => ({ const: option.id, title: option.label }));
    properties[fieldOf(index)] = allowMultiple
      ? { type: "array", title: prompt, items: { anyOf: choices } }
      : { type: "string", title: prompt, oneOf: choices };
  }
  const required = questions.flatMap(({ options }, index) => (options.length > 0 ? fieldOf(index) : []));

  function replyTo(answer: Answer): extensions.CursorAnswers {
    if (!("action" in answer) || answer.action === "cancel") return { outcome: { outcome: "cancelled" } };
    if (answer.action !== "accept") return { outcome: { outcome: "skipped" } };
    const answers = questions.map((question, index) => ({
      questionId: question.id,
      selectedOptionIds: [answer.content?.[fieldOf(index)] ?? []].flat().map(String),
    }));
    return { outcome: { outcome: "answered", answers } };
  }
  const schema: acp.ElicitationSchema = { type: "object", properties, required };
  return { question: { id, type: "form", message: title || "Choose an answer", schema }, replyTo };
}

export function cursorPlan(id: string, request: extensions.CursorPlan): Asking {
  const { toolCallId, name, overview, plan, todos = [], phases = [] } = request;
  const listOf = (steps: extensions.CursorTodo[]) => steps.map(({ content }) => `- ${content}`).join("\n");
  const parts = [
    overview,
    plan,
    listOf(todos),
    ...phases.map((phase) => `**${phase.name}**\n\n${listOf(phase.todos)}`),
  ];
  const rawInput: extensions.PlanInput = { plan: parts.filter(Boolean).join("\n\n") };
  const call: acp.ToolCall = { toolCallId, title: name || "Carry out this plan?", kind: "switch_mode", rawInput };

  function replyTo(answer: Answer): extensions.CursorPlanVerdict {
    if (!("outcome" in answer) || answer.outcome.outcome !== "selected") return { outcome: { outcome: "cancelled" } };
    return { outcome: { outcome: answer.outcome.optionId === "accepted" ? "accepted" : "rejected" } };
  }
  return { question: { id, type: "permission", call, options: PLAN_OPTIONS }, replyTo };
}

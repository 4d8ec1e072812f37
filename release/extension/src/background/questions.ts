// Reads an agent's request as a question for the user.
import type * as acp from "../../client/acp.d.ts";
import type { CursorPlan, CursorQuestions, RequestPermissionRequestMeta } from "../../client/extensions.d.ts";
import type { Asking, Question } from "../model.ts";
import { cursorPlan, cursorQuestions } from "../quirks/cursor-questions.ts";
import { qwenQuestions } from "../quirks/qwen-questions.ts";

const asInAcp = (question: Question): Asking => ({ question, replyTo: (answer) => answer });

function permission(id: string, request: acp.RequestPermissionRequest): Asking {
  const { toolCall, options, _meta } = request;
  const meta: RequestPermissionRequestMeta = _meta ?? {};
  return (
    qwenQuestions(id, request) ??
    asInAcp({ id, type: "permission", call: toolCall as acp.ToolCall, options, facts: meta.dexly })
  );
}

function elicitation(id: string, request: acp.CreateElicitationRequest): Asking | undefined {
  const { message } = request;
  if (request.mode === "url") return asInAcp({ id, type: "link", message, url: request.url });
  return request.mode === "form" ? asInAcp({ id, type: "form", message, schema: request.requestedSchema }) : undefined;
}

/** Undefined for a method that is no question. */
export function askingOf(method: string, params: unknown): Asking | undefined {
  const id = crypto.randomUUID();
  switch (method) {
    case "session/request_permission":
      return permission(id, params as acp.RequestPermissionRequest);
    case "elicitation/create":
      return elicitation(id, params as acp.CreateElicitationRequest);
    case "cursor/ask_question":
      return cursorQuestions(id, params as CursorQuestions);
    case "cursor/create_plan":
      return cursorPlan(id, params as CursorPlan);
    default:
      return undefined;
  }
}

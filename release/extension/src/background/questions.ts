// Reads an agent's request as a question for the user.
import type * as acp from "../../client/acp.d.ts";
import type { RequestPermissionRequestMeta } from "../../client/extensions.d.ts";
import type { Question } from "../model.ts";

/** Undefined for a method that is no question. */
export function questionOf(method: string, params: unknown): Question | undefined {
  const id = crypto.randomUUID();
  if (method === "session/request_permission") {
    const { toolCall, options, _meta } = params as acp.RequestPermissionRequest;
    const meta: RequestPermissionRequestMeta = _meta ?? {};
    return { id, type: "permission", call: toolCall as acp.ToolCall, options, facts: meta.dexly };
  }
  if (method !== "elicitation/create") return undefined;
  const request = params as acp.CreateElicitationRequest;
  if (request.mode === "url") return { id, type: "link", message: request.message, url: request.url };
  return request.mode === "form"
    ? { id, type: "form", message: request.message, schema: request.requestedSchema }
    : undefined;
}

// The agent's requests that wait for the user.
import type * as acp from "../../client/acp.d.ts";
import type { RequestPermissionRequestMeta } from "../../client/extensions.d.ts";
import type { Answer, Question } from "../model.ts";
import { changed } from "./changes.ts";

type Waiting = { question: Question; requestId: unknown; resolve(answer: Answer): void };

export class Questions {
  #waiting: Waiting[] = [];

  /** `describe` adds what the agent says of a tool call apart from its request. OpenCode may say that later. */
  constructor(private readonly describe: (update: acp.ToolCallUpdate) => acp.ToolCall) {}

  get open(): Question[] {
    return this.#waiting.map(({ question }) =>
      question.type === "permission" ? { ...question, call: this.describe(question.call) } : question,
    );
  }

  /** Resolves with nothing for a method that is no question. */
  async ask(method: string, params: unknown, requestId: unknown): Promise<Answer | undefined> {
    const question = this.#read(method, params);
    changed();
    return question && new Promise((resolve) => this.#waiting.push({ question, requestId, resolve }));
  }

  answer(id: string, answer: Answer): void {
    this.#waiting.find(({ question }) => question.id === id)?.resolve(answer);
    this.#waiting = this.#waiting.filter(({ question }) => question.id !== id);
    changed();
  }

  withdraw(requestId: unknown): void {
    this.#cancel(this.#waiting.filter((waiting) => waiting.requestId === requestId));
  }

  cancelAll(): void {
    this.#cancel(this.#waiting);
  }

  #cancel(some: Waiting[]): void {
    for (const { question } of some) {
      this.answer(
        question.id,
        question.type === "permission" ? { outcome: { outcome: "cancelled" } } : { action: "cancel" },
      );
    }
  }

  #read(method: string, params: unknown): Question | undefined {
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
}

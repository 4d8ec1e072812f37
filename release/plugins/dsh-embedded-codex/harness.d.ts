// The parts of DeepSeek Harness 0.1.0-rc.8 that the plugin uses. It imports none of the harness's code.

export type Block = { type: "text"; text: string } | { type: "image"; attachment: { mediaType: string } };

export interface Message {
  id: string;
  role: "system" | "user" | "assistant";
  content: Block[];
  source: { kind: string; replayState?: { response?: unknown } };
}

export type Events = { type: string; data: Record<string, unknown> }[];

export interface Agent {
  id: string;
  ctx: unknown;
  session: { header: { cwd: string }; events: Events };
}

export interface ModelRequest {
  model: string;
  reasoningEffort?: string;
  messages: Message[];
  sessionId: string;
  signal: AbortSignal;
  purpose?: string;
}

export interface Execution {
  agent: Agent;
  callId: string;
  name: string;
  signal: AbortSignal;
}

export interface Context {
  agents: { get(id: string): Agent | undefined };
  agentDefaultModel: { saveSelection(selection: object): Promise<void> };
  agentPresets: { roots: { path: string; trust: string }[]; composedPreset(context: unknown): string | undefined };
  approval: {
    request(question: {
      agent: Agent;
      toolName: string;
      callId?: string;
      reason: string;
      signal: AbortSignal;
    }): Promise<string>;
  };
  attachments: { readImage(reference: object): Promise<{ data: Uint8Array }> };
  embeddedCodex: import("./adapter.mjs").Adapter;
  llm: { registerAdapter(providers: string[], adapter: object): { replace(providers: string[]): void } };
  tools: { register(tool: object): unknown };
  effect(start: () => () => unknown): unknown;
  on(event: string, listener: (...args: any[]) => unknown, options?: { prepend: boolean }): unknown;
  provide(name: string, service: unknown): unknown;
}

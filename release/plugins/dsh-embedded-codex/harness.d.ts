// The parts of DeepSeek Harness that the plugin uses. It imports none of the harness's code.

export type Block = { type: "text"; text: string } | { type: "image"; attachment: { mediaType: string } };

export interface Message {
  id: string;
  role: "system" | "user" | "assistant";
  content: Block[];
  source: { kind: string; replayState?: { response?: { codex?: import("./ledger.mjs").Reference } } };
}

export type Events = { type: string; data: any }[];
export type Selection = { provider: string; model: string };

export interface Agent {
  id: string;
  ctx: unknown;
  status: "idle" | "running";
  session: {
    header: { cwd: string; seedLength?: number };
    events?: Events;
    snapshotEvents?(): Events;
    append(type: string, data: object): unknown;
  };
  inbox: { nextStep: Message[]; nextTurn: Message[]; remove(id: string): boolean };
  model?: { select(selection: Selection): unknown };
  followup(message: Message): void;
  steer(message: Message): void;
}

export interface UserQuestion {
  id: string;
  question: string;
  header?: string;
  detail?: string;
  options?: { label: string; description?: string }[];
  multiSelect?: boolean;
  intent?: { kind: "plan-review"; approve: string };
}

export type UserAnswer = { id: string; selected: string[]; custom?: string };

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
  agentDefaultModel: { currentSelection(): Selection; saveSelection(selection: Selection): Promise<void> };
  agentPresets: {
    roots?: { path: string; trust: string }[];
    register?(definition: object): Promise<() => unknown>;
    composedPreset(context: unknown): string | undefined;
  };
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
  commands: { register(command: { name: string; handler(call: { agent: Agent; rawInput: string }): object }): unknown };
  embeddedCodex: { adapter: import("./adapter.mjs").Adapter; selector: import("./selector.mjs").Selector };
  llm: { registerAdapter(providers: string[], adapter: object): { replace(providers: string[]): void } };
  tools: { register(tool: object): unknown };
  effect(start: () => unknown): unknown;
  inject(services: string[], start: (context: Context) => void): unknown;
  get(service: string): any;
  on(event: string, listener: (...args: any[]) => unknown, options?: { prepend: boolean }): unknown;
  provide(name: string, service: unknown): unknown;
}

// What the background knows and the panel shows, and what the panel may ask of it.
import type * as acp from "../client/acp.d.ts";
import type { PermissionFacts } from "../client/extensions.d.ts";
import type { AgentDescriptor } from "../client/protocol.js";

export type Mode = "ask" | "code";
export type Setup = { agentId: string | null; mode: Mode; folder: string | null };

export type Capture = "page" | "selection" | "element" | "errors" | "screenshot";
export type Image = { mimeType: string; data: string };
export type Attachment = {
  id: string;
  kind: Capture | "image";
  label: string;
  /** Of the page that it is from. A pasted image has none. */
  url?: string;
  text?: string;
  image?: Image;
  isCut?: boolean;
  /** The user has agreed to give it to an agent that can act. */
  isAllowed?: boolean;
};
export type Message = { id: string; text: string; attachments: Attachment[] };

export type Entry =
  | ({ type: "user"; isSteering?: boolean } & Message)
  | { type: "agent" | "thought"; text: string; messageId?: string }
  | { type: "image"; image: Image }
  | { type: "tool"; call: acp.ToolCall; output: string }
  | { type: "plan"; steps: acp.PlanEntry[] }
  | { type: "notice"; severity: string; title: string; description?: string | null };

export type Question = { id: string } & (
  | { type: "permission"; call: acp.ToolCall; options: acp.PermissionOption[]; facts?: PermissionFacts }
  | { type: "form"; message: string; schema: acp.ElicitationSchema }
  | { type: "link"; message: string; url: string }
);
export type Answer = acp.RequestPermissionResponse | acp.CreateElicitationResponse;

export type Choice = { value: string; name: string; description?: string | null; group?: string };
export type Option = { id: string; name: string; category?: string | null; value: string; choices: Choice[] };

export type Remedy = "reconnect" | "resend" | "start-over" | "use-model" | "retry-mode" | "give-up-mode";
export type SignIn = {
  id: string;
  name: string;
  description?: string | null;
  /** `authenticate` can finish it. */
  isRunByAgent: boolean;
  /** What to run. Of an agent that the user has added, we know only the arguments. */
  terminal?: { command?: string; args?: string };
};
export type Problem = { message: string; detail?: string; remedies: Remedy[]; signIns?: SignIn[] };

export type ChatView = {
  id: string;
  setup: Setup;
  phase: "closed" | "opening" | "ready" | "running" | "stopping";
  problem: Problem | null;
  options: Option[];
  commands: acp.AvailableCommand[];
  questions: Question[];
  queue: Message[];
  canSteer: boolean;
};
export type Summary = { id: string; title: string; setup: Setup; updatedAt: number; activity?: "running" | "waiting" };

export type Host = {
  /** Null until the host has first answered. */
  agents: AgentDescriptor[] | null;
  problem: string | null;
  /** The agents that are being installed or signed in to. */
  busy: string[];
};
/** What the last attempt to attach something has left to say. */
export type Hint = { type: "problem" | "access" | "picking" | "watch"; text: string };

export type State = {
  build: string;
  host: Host;
  chat: ChatView;
  history: Summary[];
  recentFolders: string[];
  attachments: Attachment[];
  hint: Hint | null;
  /** Why an agent still has its copy of a deleted chat. */
  deletionProblem: string | null;
};
/** The parts of the state that have changed, and the entries that have, by their index. */
export type Patch = { state: Partial<State>; entries?: { length: number; changed: [number, Entry][] } };

export type Commands = {
  send(text: string, how: "queue" | "steer"): Promise<void>;
  stop(): void;
  sendQueued(id: string): Promise<void>;
  removeQueued(id: string): void;
  answer(questionId: string, answer: Answer): void;
  choose(optionId: string, value: string): Promise<void>;
  remedy(remedy: Remedy): Promise<void>;
  signIn(methodId: string): Promise<void>;
  setAgent(agentId: string): void;
  setMode(mode: Mode, windowId: number): Promise<void>;
  setFolder(typed: string | null, windowId: number): Promise<void>;
  newChat(windowId: number): Promise<void>;
  openChat(id: string): Promise<void>;
  deleteChat(id: string): Promise<void>;
  retryDeletions(): Promise<void>;
  dismissDeletionProblem(): void;
  checkAgents(): Promise<void>;
  setUpAgent(action: "host/install-agent" | "host/authenticate-agent", agentId: string): Promise<void>;
  capture(kind: Capture, windowId: number): Promise<void>;
  watchErrors(windowId: number): Promise<void>;
  attachImage(label: string, image: Image): void;
  allowAttachment(id: string): void;
  removeAttachment(id: string): void;
  dismissHint(): void;
  forgetSite(pattern: string): Promise<void>;
  stayAwake(): void;
};
export type Request = { id: number; name: keyof Commands; args: unknown[] };
export type Reply = { id: number; error?: string };

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

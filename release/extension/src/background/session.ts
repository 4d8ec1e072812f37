// One ACP session, with an agent process of its own.
import type * as acp from "../../client/acp.d.ts";
import type * as extensions from "../../client/extensions.d.ts";
import { Companion } from "../../client/port.js";
import type { Option, Setup } from "../model.ts";
import { type Offer, optionsOf } from "./options.ts";
import type { Questions } from "./questions.ts";
import { withinLimit } from "./waiting.ts";

const PROTOCOL_VERSION = 1;
const CAPABILITIES: acp.ClientCapabilities = {
  session: { notices: {} },
  elicitation: { form: {}, url: {} },
  // Some agents name their sign-in command only to a client that says so. We show it, and the user runs it.
  auth: { terminal: true },
  _meta: { terminal_output: true, "terminal-auth": true } satisfies extensions.ClientCapabilitiesMeta,
};
/** As `dexly acp` names itself. */
const OWN_AGENT = "dexly";
const RESOURCE_NOT_FOUND = -32002;
const CHOICE_LIMIT_MS = 30_000;
/** The host ends an agent within a second. */
const END_LIMIT_MS = 5000;
/** Once its port is closed, the browser kills a host after two seconds, and the host's keeper then ends the agent. */
const KILL_MS = 3000;

const endings = new Set<Promise<void>>();

/** Those of the Ask sessions that have been closed so far, and of the others whose end is tracked. */
export async function closedAgentsEnded(): Promise<void> {
  await Promise.all(endings);
}

/** The host's error has `details`, and a JSON-RPC error has `data`. */
type Cause = { code?: number | string; details?: { stderr?: string }; data?: Partial<extensions.ErrorData> };
type Methods = acp.Methods & extensions.Methods;

export const causeOf = (error: unknown): Cause => (error instanceof Error && error.cause) || {};

type Listener = {
  onUpdate(update: acp.SessionUpdate): void;
  onError(error: Error, isFatal: boolean): void;
  questions: Questions;
};

export class Session {
  id = "";
  commands: acp.AvailableCommand[] = [];
  #offer: Offer = {};
  #agent?: acp.InitializeResponse;
  #cwd = "";
  /** A load repeats the history, which the chat has already. */
  #isReplaying = false;
  #isClosed = false;
  #lastModeSet?: string;
  /** The choices that are under way, one after the other. */
  #choosing = Promise.resolve();
  readonly #companion = new Companion();

  constructor(
    private readonly setup: Setup,
    private readonly listener: Listener,
  ) {
    this.#companion.onError = listener.onError;
    this.#companion.onRequest = (method, params, id) => listener.questions.ask(method, params, id);
    this.#companion.onNotification = (method, params) => {
      if (method === "session/update") this.#hear(params);
      if (method === "$/cancel_request") listener.questions.withdraw(params.requestId);
    };
  }

  get options(): Option[] {
    // Ask has one mode, which the host holds the agent to.
    return optionsOf(this.#offer).filter(({ category }) => this.setup.mode === "code" || category !== "mode");
  }

  get abilities(): acp.PromptCapabilities {
    return this.#agent?.agentCapabilities?.promptCapabilities ?? {};
  }

  get canSteer(): boolean {
    const meta: extensions.InitializeResponseMeta = this.#agent?._meta ?? {};
    return meta.steering?.supported === true;
  }

  get authMethods(): acp.AuthMethod[] {
    return this.#agent?.authMethods ?? [];
  }

  /** `dexly acp` stores a session's mode, ends a turn that a new one no longer allows, and tells the user of both. */
  get guardsItsModes(): boolean {
    return this.#agent?.agentInfo?.name === OWN_AGENT;
  }

  async connect(): Promise<void> {
    const { agentId, mode, folder } = this.setup;
    const { profileWorkingDirectory } = await this.#companion.connect(
      agentId ?? "",
      mode === "ask" ? "web-readonly" : "code",
    );
    this.#cwd = folder ?? profileWorkingDirectory ?? "";
    const clientInfo = { name: "dexly-panel", version: chrome.runtime.getManifest().version };
    this.#agent = await this.#call("initialize", {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: CAPABILITIES,
      clientInfo,
    });
    if (this.#agent.protocolVersion !== PROTOCOL_VERSION) throw new Error("The agent speaks another version of ACP.");
  }

  async open(sessionId: string | null): Promise<void> {
    const place = { cwd: this.#cwd, mcpServers: [] };
    if (sessionId === null) {
      const opened = await this.#call("session/new", place);
      this.id = opened.sessionId;
      this.#offer = opened;
      return;
    }
    const { loadSession, sessionCapabilities } = this.#agent?.agentCapabilities ?? {};
    if (!sessionCapabilities?.resume && !loadSession)
      throw new Error("This agent cannot take up an earlier conversation.");
    this.id = sessionId;
    this.#isReplaying = true;
    this.#offer =
      (await this.#call(sessionCapabilities?.resume ? "session/resume" : "session/load", { ...place, sessionId })) ??
      {};
    this.#isReplaying = false;
  }

  async prompt(prompt: acp.ContentBlock[]): Promise<acp.StopReason> {
    return (await this.#call("session/prompt", { sessionId: this.id, prompt })).stopReason;
  }

  /** False if the turn has ended. */
  async steer(prompt: acp.ContentBlock[]): Promise<boolean> {
    const _meta: extensions.SteerRequestMeta = { steering: { idleBehavior: "promptRequired" } };
    const { outcome } = await this.#call("_session/steering", { sessionId: this.id, prompt, _meta });
    return outcome !== "promptRequired";
  }

  cancel(): void {
    this.#companion.notify("session/cancel", { sessionId: this.id });
  }

  choose(configId: string, value: string): Promise<void> {
    const chosen = this.#choosing.then(() => withinLimit(this.#set(configId, value), CHOICE_LIMIT_MS));
    this.#choosing = chosen.catch(() => {});
    return chosen;
  }

  /** Resolves when no choice is under way. */
  async choicesAnswered(): Promise<void> {
    let awaited;
    while (awaited !== this.#choosing) {
      awaited = this.#choosing;
      await awaited;
    }
  }

  async #set(configId: string, value: string): Promise<void> {
    if (this.#isClosed) throw new Error("The agent was stopped.");
    const sessionId = this.id;
    const { configOptions, modes, models } = this.#offer;
    const option = configOptions?.find(({ id }) => id === configId);
    if (option) {
      this.#offer.configOptions = (
        await this.#call("session/set_config_option", { sessionId, configId, value })
      ).configOptions;
    } else if (configId === "mode" && modes) {
      this.#lastModeSet = value;
      await this.#call("session/set_mode", { sessionId, modeId: value });
      modes.currentModeId = value;
    } else if (configId === "model" && models) {
      await this.#companion.call("session/set_model", { sessionId, modelId: value });
      models.currentModelId = value;
    }
  }

  async signIn(methodId: string): Promise<void> {
    await this.#call("authenticate", { methodId });
  }

  /** A session that the agent does not have counts as deleted. */
  async delete(sessionId: string): Promise<void> {
    await this.#call("session/delete", { sessionId }).catch((error) => {
      if (causeOf(error).code !== RESOURCE_NOT_FOUND) throw error;
    });
  }

  close(): void {
    if (this.#isClosed) return;
    if (this.setup.mode === "ask" && this.id !== "") return this.closeAndTrackEnd();
    this.#isClosed = true;
    this.#companion.close();
  }

  /** `closedAgentsEnded` then waits for the agent, and for all that it has started. */
  closeAndTrackEnd(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    const ending = this.#end().finally(() => endings.delete(ending));
    endings.add(ending);
  }

  /** A closed port would not tell when the agent has ended, and the host's answer does. */
  async #end(): Promise<void> {
    this.#companion.onError = () => {};
    this.#companion.onNotification = () => {};
    this.#companion.onRequest = async () => undefined;
    try {
      await withinLimit(this.#companion.request("host/disconnect"), END_LIMIT_MS);
      this.#companion.close();
    } catch {
      this.#companion.close();
      await new Promise((resolve) => setTimeout(resolve, KILL_MS));
    }
  }

  #call<M extends keyof Methods>(method: M, params: Methods[M]["params"] & object): Promise<Methods[M]["result"]> {
    return this.#companion.call(method, params);
  }

  /** Gemini CLI 0.72 confirms a mode with a message, which is no reply. */
  #isModeEcho(update: acp.SessionUpdate): boolean {
    if (update.sessionUpdate !== "agent_message_chunk" || update.content.type !== "text") return false;
    return this.#lastModeSet !== undefined && update.content.text === `[MODE_UPDATE] ${this.#lastModeSet}`;
  }

  #hear({ sessionId, update }: acp.SessionNotification): void {
    // The first updates may be read before the answer that has the id.
    if (this.id !== "" && sessionId !== this.id) return;
    if (update.sessionUpdate === "available_commands_update") {
      // In Ask the host keeps a slash as text.
      this.commands = this.setup.mode === "code" ? update.availableCommands : [];
    } else if (update.sessionUpdate === "config_option_update") {
      this.#offer.configOptions = update.configOptions;
    } else if (update.sessionUpdate === "current_mode_update" && this.#offer.modes) {
      this.#offer.modes.currentModeId = update.currentModeId;
    }
    if (this.#isModeEcho(update)) return;
    if (!this.#isReplaying || update.sessionUpdate === "notice") this.listener.onUpdate(update);
  }
}

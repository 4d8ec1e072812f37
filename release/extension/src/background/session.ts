// One ACP session, with an agent process of its own.
import type * as acp from "../../client/acp.d.ts";
import { Companion } from "../../client/port.js";
import type { Option, Setup, SignIn } from "../model.ts";
import { type Offer, optionsOf } from "./options.ts";
import type { Questions } from "./questions.ts";

const PROTOCOL_VERSION = 1;
const CAPABILITIES: acp.ClientCapabilities = {
  session: { notices: {} },
  elicitation: { form: {}, url: {} },
  _meta: { terminal_output: true },
};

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
    return (this.#agent?._meta?.steering as { supported?: boolean } | undefined)?.supported === true;
  }

  /** Those that need no terminal. */
  get signIns(): SignIn[] {
    return (this.#agent?.authMethods ?? [])
      .filter((method) => !("type" in method))
      .map(({ id, name }) => ({ id, name }));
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
      [this.id, this.#offer] = [opened.sessionId, opened];
      return;
    }
    const { loadSession, sessionCapabilities } = this.#agent?.agentCapabilities ?? {};
    if (!sessionCapabilities?.resume && !loadSession)
      throw new Error("This agent cannot take up an earlier conversation.");
    [this.id, this.#isReplaying] = [sessionId, true];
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
    const _meta = { steering: { idleBehavior: "promptRequired" } };
    return (
      (await this.#companion.call("_session/steering", { sessionId: this.id, prompt, _meta })).outcome !==
      "promptRequired"
    );
  }

  cancel(): void {
    this.#companion.notify("session/cancel", { sessionId: this.id });
  }

  async choose(configId: string, value: string): Promise<void> {
    const sessionId = this.id;
    const { configOptions, modes, models } = this.#offer;
    const option = configOptions?.find(({ id }) => id === configId);
    if (option) {
      this.#offer.configOptions = (
        await this.#call("session/set_config_option", { sessionId, configId, value })
      ).configOptions;
    } else if (configId === "mode" && modes) {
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

  close(): void {
    this.#companion.close();
  }

  #call<M extends keyof acp.Methods>(
    method: M,
    params: acp.Methods[M]["params"] & object,
  ): Promise<acp.Methods[M]["result"]> {
    return this.#companion.call(method, params);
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
    if (!this.#isReplaying) this.listener.onUpdate(update);
  }
}

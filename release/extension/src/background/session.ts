// One ACP session, with an agent process of its own.
import type * as acp from "../../client/acp.d.ts";
import type * as extensions from "../../client/extensions.d.ts";
import { Companion } from "../../client/port.js";
import { messageOf, type Option, type RunningCommand, type Setup } from "../model.ts";
import { claimedMode, GEMINI, reactionTo } from "../quirks/gemini-modes.ts";
import { QWEN } from "../quirks/page-blocks.ts";
import { isAllowedInAsk, type Offer, optionsOf } from "./options.ts";
import { Replay } from "./replay.ts";
import { sleep, withinLimit } from "./waiting.ts";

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
const INTERNAL_ERROR = -32603;
const LIST_PAGE_LIMIT = 10;
const START_LIMIT_MS = 90_000;
/** Gemini CLI 0.72 takes our first message for the code that renews a dead Google login. */
const START_ADVICE = "It may be waiting for a sign-in. Start it once in a terminal, and then reconnect.";
const CHOICE_LIMIT_MS = 30_000;
/** The host ends an agent within a second. */
const END_LIMIT_MS = 5000;
/** Once its port is closed, the browser kills a host after two seconds, and the host's keeper then ends the agent. */
const KILL_MS = 3000;

const endings = new Set<Promise<void>>();

/** Of the sessions that have been closed so far. */
export async function closedAgentsEnded(): Promise<void> {
  await Promise.all(endings);
}

/** The host's error has `details`, and a JSON-RPC error has `data`. */
type Cause = { code?: number | string; details?: { stderr?: string }; data?: Partial<extensions.ErrorData> };
type Methods = acp.Methods & extensions.Methods;

export const causeOf = (error: unknown): Cause => (error instanceof Error && error.cause) || {};

/** The host's own errors have a code. */
export const isFromPort = (error: Error): boolean => causeOf(error).code === undefined;

export type Listener = {
  onUpdate(update: acp.SessionUpdate): void;
  /** The options now have a mode for which there is only the word of the agent or its model. */
  onModeClaimed?(): void;
  onError(error: Error, isFatal: boolean): void;
  /** Resolves with nothing for a method that it does not know. */
  onRequest(method: string, params: unknown, requestId: unknown): Promise<object | undefined>;
  onWithdrawal(requestId: unknown): void;
};

export const DEAF: Listener = { onUpdate() {}, onError() {}, onWithdrawal() {}, onRequest: async () => undefined };

export class Session {
  id = "";
  #offer: Offer = {};
  #agent?: acp.InitializeResponse;
  #cwd = "";
  #servers: acp.McpServer[] = [];
  /** From the opening of an earlier session until the next prompt, at most. */
  #replay?: Replay;
  #isClosed = false;
  #hasLostHost = false;
  #confirmedMode = "";
  #modesBeingSet = 0;
  readonly #companion = new Companion();

  constructor(
    private readonly setup: Setup,
    private readonly listener: Listener,
  ) {
    this.#companion.onError = (error, isFatal) => {
      this.#hasLostHost ||= isFromPort(error);
      listener.onError(error, isFatal);
    };
    this.#companion.onRequest = listener.onRequest;
    this.#companion.onNotification = (method, params) => {
      if (method === "session/update") this.#hear(params);
      if (method === "$/cancel_request") listener.onWithdrawal(params.requestId);
    };
  }

  get options(): Option[] {
    return optionsOf(this.#offer).filter((option) => this.setup.mode === "code" || isAllowedInAsk(option));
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

  /** OpenCode and Qwen Code store a prompt before they ask the model, and send it again with the next. */
  hasKeptPrompt(failure: unknown): boolean | undefined {
    const { code, data } = causeOf(failure);
    if (this.isDexly) return data?.dexly?.delivered;
    const storesFirst = this.agentName === "OpenCode" || this.agentName === QWEN;
    return storesFirst && code === INTERNAL_ERROR ? true : undefined;
  }

  get isDexly(): boolean {
    return this.agentName === OWN_AGENT;
  }

  get agentName(): string | undefined {
    return this.#agent?.agentInfo?.name;
  }

  /** With `browserChat` the agent gets the browser tools, whose calls then come with that secret. */
  async connect(browserChat?: string): Promise<void> {
    this.#refuseIfClosed();
    const { agentId, mode, folder } = this.setup;
    const { profileWorkingDirectory, browserServer } = await this.#companion.connect(
      agentId ?? "",
      mode === "ask" ? "web-readonly" : "code",
      browserChat,
    );
    this.#servers = browserServer ? [browserServer] : [];
    this.#cwd = folder ?? profileWorkingDirectory ?? "";
    const clientInfo = { name: "dexly-panel", version: chrome.runtime.getManifest().version };
    const greeting = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: CAPABILITIES, clientInfo };
    this.#agent = await withinLimit(this.#call("initialize", greeting), START_LIMIT_MS, START_ADVICE);
    if (this.#agent.protocolVersion !== PROTOCOL_VERSION) throw new Error("The agent speaks another version of ACP.");
  }

  /** With `replay`, the conversation of that session is added to it, if the agent can tell it. */
  async open(sessionId: string | null, replay?: acp.SessionUpdate[]): Promise<void> {
    const place = { cwd: this.#cwd, mcpServers: this.#servers };
    if (sessionId === null) {
      const opened = await this.#call("session/new", place);
      this.id = opened.sessionId;
      this.#offer = opened;
      this.#confirmedMode = opened.modes?.currentModeId ?? "";
      return;
    }
    const { loadSession, sessionCapabilities } = this.#agent?.agentCapabilities ?? {};
    if (!sessionCapabilities?.resume && !loadSession)
      throw new Error("This agent cannot take up an earlier conversation.");
    this.id = sessionId;
    this.#replay = new Replay(replay);
    const method = !sessionCapabilities?.resume || (replay && loadSession) ? "session/load" : "session/resume";
    this.#offer = (await this.#call(method, { ...place, sessionId })) ?? {};
    this.#confirmedMode = this.#offer.modes?.currentModeId ?? "";
    if (method === "session/load" && !this.isDexly) await this.#replay.ended();
    else this.#replay = undefined;
  }

  /** Those of its folder. */
  async list(): Promise<acp.SessionInfo[]> {
    if (!this.#agent?.agentCapabilities?.sessionCapabilities?.list)
      throw new Error("This agent does not list its sessions.");
    const found: acp.SessionInfo[] = [];
    let cursor: string | null | undefined;
    for (let page = 0; page < LIST_PAGE_LIMIT && (page === 0 || cursor); page++) {
      const { sessions, nextCursor } = await this.#call("session/list", { cwd: this.#cwd, cursor });
      found.push(...sessions);
      cursor = nextCursor;
    }
    return found;
  }

  async prompt(prompt: acp.ContentBlock[], messageId: string): Promise<acp.StopReason> {
    this.#replay = undefined;
    const _meta: extensions.PromptRequestMeta | undefined = this.isDexly ? { dexly: { messageId } } : undefined;
    return (await this.#call("session/prompt", { sessionId: this.id, prompt, _meta })).stopReason;
  }

  /** False if the turn has not taken it. */
  async steer(prompt: acp.ContentBlock[], messageId: string): Promise<boolean> {
    const _meta: extensions.SteerRequestMeta = { steering: { idleBehavior: "promptRequired" } };
    if (this.isDexly) _meta.dexly = { messageId };
    const { outcome } = await this.#call("_session/steering", { sessionId: this.id, prompt, _meta });
    return outcome === "injected" || outcome === "startedNewTurn";
  }

  /** The messages that the session has taken in, as far as the agent can say. */
  async deliveredIds(): Promise<string[]> {
    if (!this.isDexly) return [];
    const { deliveries } = await this.#call("_dexly/deliveries", { sessionId: this.id });
    return deliveries.map(({ messageId }) => messageId);
  }

  /** Why the agent cannot work there, if it cannot. */
  async folderProblem(path: string): Promise<string | undefined> {
    this.#refuseIfClosed();
    try {
      await this.#companion.request("host/folder", { path });
      return undefined;
    } catch (error) {
      const { code } = causeOf(error);
      if (code === "invalid_request")
        return `The folder \`${path}\` is no longer there. If you have moved it, choose it in its new place.`;
      if (code === "folder_unreadable") return messageOf(error);
      throw error;
    }
  }

  async runningCommands(): Promise<RunningCommand[]> {
    this.#refuseIfClosed();
    return (await this.#companion.request("host/commands")).commands;
  }

  async stopCommand(id: string): Promise<void> {
    this.#refuseIfClosed();
    await this.#companion.request("host/stop-command", { id });
  }

  cancel(): void {
    if (!this.#isClosed) this.#companion.notify("session/cancel", { sessionId: this.id });
  }

  choose(configId: string, value: string): Promise<void> {
    return withinLimit(this.#set(configId, value), CHOICE_LIMIT_MS);
  }

  async #set(configId: string, value: string): Promise<void> {
    const sessionId = this.id;
    const { configOptions, modes, models } = this.#offer;
    const option = configOptions?.find(({ id }) => id === configId);
    if (option) {
      this.#offer.configOptions = (
        await this.#call("session/set_config_option", { sessionId, configId, value })
      ).configOptions;
    } else if (configId === "mode" && modes) {
      this.#modesBeingSet++;
      await this.#call("session/set_mode", { sessionId, modeId: value }).finally(() => this.#modesBeingSet--);
      modes.currentModeId = value;
      this.#confirmedMode = value;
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

  /** `closedAgentsEnded` then waits for an agent that had a session, and for all that it has started. */
  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    if (this.id === "") return this.#companion.close();
    const ending = (this.#hasLostHost ? sleep(KILL_MS) : this.#end()).finally(() => endings.delete(ending));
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
      await sleep(KILL_MS);
    }
  }

  /** A request on a closed port would start another host. */
  #refuseIfClosed(): void {
    if (this.#isClosed) throw new Error("The agent was stopped.");
  }

  async #call<M extends keyof Methods>(
    method: M,
    params: Methods[M]["params"] & object,
  ): Promise<Methods[M]["result"]> {
    this.#refuseIfClosed();
    return this.#companion.call(method, params);
  }

  async #weighClaim(claimed: string, modes: acp.SessionModeState): Promise<void> {
    const known = { shown: modes.currentModeId, confirmed: this.#confirmedMode, isBeingSet: this.#modesBeingSet > 0 };
    const reaction = reactionTo(claimed, known);
    if (reaction === "none") return;
    if (reaction === "set") await this.choose("mode", claimed);
    else modes.currentModeId = claimed;
    this.listener.onModeClaimed?.();
  }

  #hear({ sessionId, update }: acp.SessionNotification): void {
    // The first updates may be read before the answer that has the id.
    if (this.id !== "" && sessionId !== this.id) return;
    if (update.sessionUpdate === "config_option_update") {
      this.#offer.configOptions = update.configOptions;
    } else if (update.sessionUpdate === "current_mode_update" && this.#offer.modes) {
      this.#offer.modes.currentModeId = update.currentModeId;
    }
    if (this.#replay?.takes(update)) return;
    const { modes } = this.#offer;
    const claimed = modes && this.agentName === GEMINI && claimedMode(update, modes);
    if (claimed) this.#weighClaim(claimed, modes).catch((error) => this.listener.onError(error, false));
    else this.listener.onUpdate(update);
  }
}

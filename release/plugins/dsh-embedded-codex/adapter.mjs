// @ts-check
// Codex as one of the harness's model providers. Each "model call" shows the next stretch of a Codex turn.
import { accessOf, isNarrower } from "./access.mjs";
import { callIdOf, standIns } from "./cards.mjs";
import { Connection } from "./connection.mjs";
import { Thread } from "./thread.mjs";
import { eventsOf, ProviderBase } from "./versions.mjs";

/** @import { Ask } from "./feed.mjs" */
/** @import { Agent, Context, Execution, ModelRequest } from "./harness.js" */
/** @import { Options } from "./index.mjs" */
/** @import { Model } from "../../extension/client/codex.js" */

export const PRESET = "codex";
const inputModalities = ["text", "image"];

// Its members are not `#private`: the harness reaches a service through a proxy.
export class Adapter extends ProviderBase {
  /** @type {Connection | undefined} */
  connection;
  /** @type {Map<string, Thread>} */
  threads = new Map();

  /**
   * @param {Context} context
   * @param {Options} options
   */
  constructor(context, options) {
    super();
    this.context = context;
    this.options = options;
  }

  async connect() {
    if (!this.connection || this.connection.failure) this.connection = new Connection(this.options);
    const { connection } = this;
    await connection.ready;
    return connection;
  }

  stop() {
    return this.connection?.stop();
  }

  /** @param {string} sessionId */
  close(sessionId) {
    this.threads.get(sessionId)?.close();
    this.threads.delete(sessionId);
  }

  /** @param {Agent} agent */
  accessOf(agent) {
    return accessOf(eventsOf(agent.session), this.options);
  }

  /**
   * A turn and its commands keep the sandbox that they started with, so they must not outlast a narrower choice.
   * @param {Agent} agent
   */
  enforceAccess(agent) {
    const thread = this.threads.get(agent.id);
    const { mode } = this.accessOf(agent);
    if (!thread?.turn || !isNarrower(mode, thread.turn.mode)) return;
    thread.turn.cancel(new Error("You have narrowed its access, so Codex was stopped. Send a message to go on."));
    thread.narrow(mode);
  }

  /** @param {string} id */
  providerInfo(id) {
    return { id, name: this.options.providerDisplayName };
  }

  /**
   * Empty while Codex cannot be asked; the first prompt then says why.
   * @returns {Promise<Model[]>}
   */
  catalog() {
    return this.connect()
      .then((connection) => connection.callExtension("_dexly/models", {}))
      .then(
        ({ models }) => models,
        () => [],
      );
  }

  /** @param {string} provider */
  async listModels(provider) {
    const { defaultModelAlias: alias, providerDisplayName } = this.options;
    const models = [{ model: alias, displayName: `${providerDisplayName} default` }, ...(await this.catalog())];
    return models.map(({ model, displayName }) => ({ provider, id: model, name: displayName, inputModalities }));
  }

  /** @type {(provider: string, id: string) => Promise<object>} */
  async resolveModel(provider, id) {
    const listed =
      id === this.options.defaultModelAlias ? undefined : (await this.catalog()).find(({ model }) => model === id);
    const efforts = listed?.supportedReasoningEfforts.map(({ reasoningEffort }) => ({
      id: reasoningEffort,
      name: reasoningEffort,
    }));
    const reasoning = efforts?.length ? { reasoning: { efforts, defaultEffort: listed?.defaultReasoningEffort } } : {};
    return { provider, id, name: listed?.displayName ?? id, inputModalities, ...reasoning };
  }

  /** @param {ModelRequest} request */
  async *stream(request) {
    try {
      yield* this.step(request);
    } catch (error) {
      const thread = request.purpose ? undefined : this.threads.get(request.sessionId);
      if (thread) thread.shownIn = undefined;
      const failure = { code: "CODEX", message: error instanceof Error ? error.message : String(error) };
      yield { type: "finish", reason: { kind: request.signal?.aborted ? "aborted" : "error", failure } };
    }
  }

  /** @param {ModelRequest} request */
  async *step(request) {
    // Refused a title, the harness uses the prompt's first words.
    if (request.purpose) throw new Error(`Codex does not do the harness's ${request.purpose}.`);
    const agent = this.context.agents.get(request.sessionId);
    if (!agent || this.context.agentPresets.composedPreset(agent.ctx) !== PRESET) {
      throw new Error("Codex's models work only in Codex Mode. Choose another model, or start a session in that mode.");
    }
    const thread = this.threads.get(agent.id) ?? new Thread(agent, this.context.attachments);
    this.threads.set(agent.id, thread);
    const { messages, signal } = request;
    if (thread.shownIn !== signal && thread.unsent(messages).length === 0) await thread.catchUp(signal);
    else if (thread.shownIn !== signal) await this.startTurn(thread, agent, request);
    for (const message of thread.unsent(messages)) thread.steer(message);

    let index = -1;
    /** @type {{ type: "text" | "reasoning", text: string } | undefined} */
    let block;
    for (;;) {
      const event = await thread.feed.next(this.asker(agent, signal), signal);
      // The harness stores a steering message only when a step ends, and a restart drops one that waits.
      if (event.type === "steered" && agent.inbox.nextStep.length === 0) continue;
      if (block && block.type !== event.type) yield { type: "block-end", index, block };
      if (event.type === "text" || event.type === "reasoning") {
        if (block?.type !== event.type) {
          block = { type: event.type, text: "" };
          yield { type: "block-start", index: ++index, blockType: event.type };
        }
        block.text += event.text;
        yield { type: `${event.type}-delta`, index, text: event.text };
        continue;
      }
      block = undefined;
      if (event.type === "call") {
        for (const { id, name, input } of standIns(event.call, agent.session.header.cwd)) {
          yield { type: "block-start", index: ++index, blockType: "tool-call" };
          yield { type: "block-end", index, block: { type: "tool-call", id, name, arguments: JSON.stringify(input) } };
        }
      } else if (event.type === "end") {
        if (event.error) throw event.error;
        // What came too late to steer.
        if (thread.unsent(messages).length > 0) {
          await this.startTurn(thread, agent, request);
          continue;
        }
        thread.shownIn = undefined;
        thread.feed.tidy();
      }
      const codex = thread.turn?.reference;
      yield { type: "usage", usage: thread.feed.takeUsage() };
      yield {
        type: "finish",
        reason: { kind: event.type === "call" ? "tool-calls" : "stop" },
        ...(codex && { replayState: { response: { codex } } }),
      };
      return;
    }
  }

  /** @type {(thread: Thread, agent: Agent, request: ModelRequest) => Promise<void>} */
  async startTurn(thread, agent, request) {
    const model = request.model === this.options.defaultModelAlias ? "default" : request.model;
    await thread.start(() => this.connect(), request, {
      mode: this.accessOf(agent).mode,
      model,
      reasoning_effort: request.reasoningEffort,
    });
    this.enforceAccess(agent);
  }

  /** @param {Execution} execution */
  async outcomeOf(execution) {
    const { agent, callId, signal } = execution;
    return this.threads.get(agent.id)?.feed.outcomeOf(callIdOf(callId), this.asker(agent, signal, execution), signal);
  }

  /** @type {(agent: Agent, signal: AbortSignal, shown?: Execution) => Ask} */
  asker(agent, stopped, shown) {
    return async ({ callId, summary, withdrawn }) => {
      const { mode, asks } = this.accessOf(agent);
      // Under Full access, only a turn that began before that choice asks.
      if (!asks) return mode === "full-access";
      const card = callId === shown?.callId ? { toolName: shown.name, callId } : { toolName: "codex" };
      // The card runs lines together.
      const reason = summary.replaceAll("\n", " · ");
      const outcome = await this.context.approval.request({
        agent,
        ...card,
        reason,
        signal: AbortSignal.any([stopped, withdrawn]),
      });
      return outcome === "cancelled" ? undefined : outcome === "allowed-once";
    };
  }
}

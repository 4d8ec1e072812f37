// @ts-check
// Codex as one of the harness's model providers. Each "model call" shows the next stretch of a Codex turn.
import { accessOf, isNarrower } from "./access.mjs";
import { callIdOf, standIns } from "./cards.mjs";
import { Connection } from "./connection.mjs";
import { Ledger } from "./ledger.mjs";
import { kindOf } from "./slash.mjs";
import { Thread } from "./thread.mjs";
import { eventsOf, ProviderBase } from "./versions.mjs";

/** @import { Ask } from "./feed.mjs" */
/** @import { Agent, Context, Execution, Message, ModelRequest } from "./harness.js" */
/** @import { Options } from "./index.mjs" */
/** @import { Model } from "../../extension/client/codex.js" */

export const PRESET = "codex";
const inputModalities = ["text", "image"];
const isUsers = (/** @type {Message} */ { source }) => source.kind === "user";

// Its members are not `#private`: the harness reaches a service through a proxy.
export class Adapter extends ProviderBase {
  /** @type {Connection | undefined} */
  connection;
  /** @type {Map<string, Thread>} */
  threads = new Map();
  ledger = new Ledger();
  /** The harness is shutting down, and its services throw. */
  isStopped = false;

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
    this.isStopped = true;
    for (const thread of this.threads.values()) thread.dispose();
    return this.connection?.stop();
  }

  /** @param {string} sessionId */
  close(sessionId) {
    this.threads.get(sessionId)?.dispose();
    this.threads.delete(sessionId);
  }

  /**
   * Nothing for a session of another preset.
   * @param {Agent | undefined} agent
   */
  threadOf(agent) {
    const { context, ledger } = this;
    if (!agent || this.isStopped || context.agents.get(agent.id) !== agent) return undefined;
    if (context.agentPresets.composedPreset(agent.ctx) !== PRESET) return undefined;
    const thread = this.threads.get(agent.id) ?? new Thread(agent, { context, ledger, connect: () => this.connect() });
    this.threads.set(agent.id, thread);
    return thread;
  }

  /**
   * The harness would keep a steering message until its next step, when Codex has already taken its own. And it would
   * keep a queued `/goal pause` until the goal ends.
   * @param {Agent} agent
   * @param {{ target: string, inserted: Message[] }} change Of its inbox.
   */
  hurry(agent, { target, inserted }) {
    const thread = this.threadOf(agent);
    if (!thread) return;
    const messages = inserted.filter(isUsers);
    if (target === "next-step") return thread.steer(messages);
    for (const message of messages.filter((queued) => kindOf(queued) === "report")) {
      // The inbox gets it only after this event.
      setTimeout(() => {
        if (!this.isStopped && agent.status === "running" && agent.inbox.remove(message.id)) agent.steer(message);
      });
    }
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
      const notSent = request.signal?.aborted ? undefined : await thread?.abandon(request.messages);
      const cause = error instanceof Error ? error.message : String(error);
      const failure = { code: "CODEX", message: notSent ? `${cause} ${notSent}` : cause };
      yield { type: "finish", reason: { kind: request.signal?.aborted ? "aborted" : "error", failure } };
    }
  }

  /** @param {ModelRequest} request */
  async *step(request) {
    // Refused a title, the harness uses the prompt's first words.
    if (request.purpose) throw new Error(`Codex does not do the harness's ${request.purpose}.`);
    const agent = this.context.agents.get(request.sessionId);
    const thread = this.threadOf(agent);
    if (!agent || !thread) {
      throw new Error("Codex's models work only in Codex Mode. Choose another model, or start a session in that mode.");
    }
    const { messages, signal } = request;
    if (thread.shownIn === signal) {
      thread.steer(thread.unsent(messages));
    } else {
      await thread.catchUp(request);
    }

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
        // The prompt, and after it what could not steer its turn.
        if (thread.unsent(messages).length > 0) {
          await this.startTurn(thread, agent, request);
          continue;
        }
        if (thread.feed.mentionRunning()) continue;
        thread.shownIn = undefined;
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
    await thread.start(request, { mode: this.accessOf(agent).mode, model, reasoning_effort: request.reasoningEffort });
    this.enforceAccess(agent);
    thread.steer([...thread.unsent(request.messages), ...agent.inbox.nextStep.filter(isUsers)]);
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

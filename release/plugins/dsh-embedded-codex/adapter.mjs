// @ts-check
// Codex as one of the harness's model providers. Each "model call" shows the next stretch of a Codex turn.
import { accessOf } from "./access.mjs";
import { standIn } from "./cards.mjs";
import { Connection } from "./connection.mjs";
import { Thread } from "./thread.mjs";
import { Turn } from "./turn.mjs";

/** @import { Agent, Block, Context, Execution, ModelRequest } from "./harness.js" */
/** @import { Options } from "./index.mjs" */
/** @import { Ask } from "./turn.mjs" */
/** @typedef {{ model: string, displayName: string, defaultReasoningEffort: string, supportedReasoningEfforts: { reasoningEffort: string }[] }} Model */

const PRESET = "codex";
const inputModalities = ["text", "image"];

// Its members are not `#private`: the harness reaches a service through a proxy.
export class Adapter {
  /** @type {Connection | undefined} */
  connection;
  /** @type {Map<string, Thread>} */
  threads = new Map();

  /**
   * @param {Context} context
   * @param {Options} options
   */
  constructor(context, options) {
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
    const thread = this.threads.get(sessionId);
    this.threads.delete(sessionId);
    thread?.connection?.call("session/close", { sessionId: thread.id }).catch(() => {});
  }

  /** @param {{ provider: string }} chosen What the session's model selector says. */
  route(chosen) {
    const { providerName: provider, defaultModelAlias: model } = this.options;
    return chosen.provider === provider ? chosen : { provider, model };
  }

  /** @param {string} id */
  providerInfo(id) {
    return { id, name: this.options.providerDisplayName };
  }

  providerRetryPolicy() {
    return undefined;
  }

  /**
   * Empty while Codex cannot be asked; the first prompt then says why.
   * @returns {Promise<Model[]>}
   */
  catalog() {
    return this.connect()
      .then((connection) => connection.call("_dexly/models", {}))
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
      if (!request.purpose) this.threads.get(request.sessionId)?.turn?.cancel();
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
    const { mode } = accessOf(agent.session.events, this.options);
    const thread = this.threads.get(agent.id) ?? new Thread(agent.id, request.messages, agent.session.events);
    this.threads.set(agent.id, thread);
    let turn =
      thread.turn && !thread.turn.signal.aborted ? thread.turn : await this.startTurn(thread, agent, request, mode);

    let index = -1;
    /** @type {{ type: "text" | "reasoning", text: string } | undefined} */
    let block;
    for (;;) {
      const event = await turn.next(this.asker(agent, turn.signal));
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
        const { name, input } = standIn(event.call);
        yield { type: "block-start", index: ++index, blockType: "tool-call" };
        yield {
          type: "block-end",
          index,
          block: { type: "tool-call", id: event.call.toolCallId, name, arguments: JSON.stringify(input) },
        };
      } else if (event.type === "end") {
        thread.turn = undefined;
        if (event.error) throw event.error;
        // What the user added while the turn ran.
        if (thread.unsent(request.messages).length > 0) {
          turn = await this.startTurn(thread, agent, request, mode);
          continue;
        }
      }
      yield { type: "usage", usage: turn.takeUsage() };
      yield {
        type: "finish",
        reason: { kind: event.type === "call" ? "tool-calls" : "stop" },
        replayState: thread.replayState(turn.id),
      };
      return;
    }
  }

  /** @type {(thread: Thread, agent: Agent, request: ModelRequest, mode: string) => Promise<Turn>} */
  async startTurn(thread, agent, { messages, model, reasoningEffort: effort, signal }, mode) {
    await thread.turn?.ended;
    const connection = await this.connect();
    const threadId = await thread.open(connection, agent.session.header.cwd, messages);
    await thread.choose({ mode, model: model === this.options.defaultModelAlias ? undefined : model, effort });
    const unsent = thread.unsent(messages);
    const prompt = await Promise.all(unsent.flatMap(({ content }) => content).map((block) => this.promptBlock(block)));
    signal.throwIfAborted();
    thread.markSent(unsent);
    return (thread.turn = new Turn(connection, threadId, prompt, signal));
  }

  /** @param {Block} block */
  async promptBlock(block) {
    if (block.type !== "image") return { type: "text", text: block.text };
    const { data } = await this.context.attachments.readImage(block.attachment);
    return { type: "image", mimeType: block.attachment.mediaType, data: Buffer.from(data).toString("base64") };
  }

  /** @param {Execution} execution */
  async outcomeOf(execution) {
    const { agent, callId, signal } = execution;
    return this.threads.get(agent.id)?.turn?.outcomeOf(callId, this.asker(agent, signal, execution));
  }

  /** @type {(agent: Agent, signal: AbortSignal, shown?: Execution) => Ask} */
  asker(agent, signal, shown) {
    return async ({ callId, summary }) => {
      if (!accessOf(agent.session.events, this.options).asks) return false;
      const card = callId === shown?.callId ? { toolName: shown.name, callId } : { toolName: "codex" };
      // The card runs lines together.
      const outcome = await this.context.approval.request({
        agent,
        ...card,
        reason: summary.replaceAll("\n", " · "),
        signal,
      });
      return outcome === "cancelled" ? undefined : outcome === "allowed-once";
    };
  }
}

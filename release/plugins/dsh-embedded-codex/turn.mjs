// @ts-check
// One prompt to Codex, with the messages that steer it, and which of them Codex has taken in.
import { FORMAT } from "./ledger.mjs";

/** @import { ContentBlock } from "../../extension/client/acp.js" */
/** @import { PromptResponseMeta, SessionNotificationMeta } from "../../extension/client/extensions.js" */
/** @import { Connection } from "./connection.mjs" */
/** @import { Ledger } from "./ledger.mjs" */
/** @typedef {{ ids: string[], prompt: (ContentBlock & { text?: string })[] }} Delivery */

export class Turn {
  /** The messages that it has been given. @type {Set<string>} */
  given = new Set();
  /** Codex's id for it. A retry or a goal takes several, and this is the last. @type {string | undefined} */
  id;
  /** Why the plugin itself has stopped it. @type {Error | undefined} */
  refusal;
  isOver = false;
  /** @type {Delivery[]} */
  #unconfirmed = [];
  /** @type {Delivery | undefined} */
  #lastReceived;
  /** @type {Promise<unknown>} */
  #steering = Promise.resolve();
  #place;

  /**
   * @param {{ connection: Connection, ledger: Ledger, sessionId: string, threadId: string, mode: string }} place
   * @param {Delivery} delivery
   */
  constructor(place, delivery) {
    this.#place = place;
    this.mode = place.mode;
    this.#expect(delivery);
    /** @type {Promise<Error | undefined>} */
    this.ended = place.connection
      .call("session/prompt", { sessionId: place.threadId, prompt: delivery.prompt })
      .then(
        (/** @type {{ _meta?: PromptResponseMeta }} */ { _meta }) => {
          this.id = _meta?.dexly?.turnId ?? this.id;
        },
        (error) => error,
      )
      .then(async (error) => {
        this.isOver = true;
        await this.#steering;
        if (this.#lastReceived) this.#record(this.#lastReceived);
        return this.refusal ?? error;
      });
  }

  get reference() {
    const { sessionId, threadId } = this.#place;
    return this.id === undefined ? undefined : { format: FORMAT, sessionId, threadId, turnId: this.id };
  }

  /**
   * A message that comes too late is left for the next prompt.
   * @param {string} id
   * @param {Promise<Delivery>} preparing
   */
  steer(id, preparing) {
    const { connection, threadId: sessionId } = this.#place;
    this.given.add(id);
    const send = async () => {
      const delivery = await preparing;
      this.#expect(delivery);
      await connection.callExtension("_session/steering", { sessionId, prompt: delivery.prompt });
    };
    this.#steering = this.#steering.then(send).catch(() => this.given.delete(id));
  }

  /** @param {Error} [refusal] */
  cancel(refusal) {
    if (this.isOver) return;
    this.refusal = refusal;
    this.#place.connection.send({ method: "session/cancel", params: { sessionId: this.#place.threadId } });
  }

  /** @param {{ update: any, _meta?: SessionNotificationMeta }} notification */
  hear({ update, _meta }) {
    if (update.sessionUpdate !== "user_message_chunk") return;
    const index = this.#unconfirmed.findIndex(({ prompt }) => prompt[0].text === update.content.text);
    if (index < 0) return;
    this.id = _meta?.dexly?.turnId;
    [this.#lastReceived] = this.#unconfirmed.splice(index, 1);
    this.#record(this.#lastReceived);
  }

  /** @param {Delivery} delivery */
  #expect(delivery) {
    for (const id of delivery.ids) this.given.add(id);
    this.#unconfirmed.push(delivery);
  }

  /** @param {Delivery} delivery */
  #record({ ids }) {
    this.#place.ledger.write({ message: ids[ids.length - 1], received: ids, reference: this.reference });
  }
}

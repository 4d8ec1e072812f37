// @ts-check
// One prompt to Codex, with the messages that steer it, and which of them Codex has taken in.

/** @import { ContentBlock } from "../../extension/client/acp.js" */
/** @import { Delivery, PromptResponseMeta, SessionNotificationMeta } from "../../extension/client/extensions.js" */
/** @import { Connection } from "./connection.mjs" */
/** @import { Attempt, Ledger, Reference } from "./ledger.mjs" */
/** @typedef {{ ids: string[], prompt: ContentBlock[] }} Parcel The harness's messages that go as one. */
/** @typedef {Pick<Attempt, "reference" | "isStored" | "untoldBefore">} Target */
/** @typedef {{ connection: Connection, ledger: Ledger, target: Target, mode: string, isPlanning: boolean, isReview: boolean }} Setting */

export class Turn {
  /** The messages that it has been offered. One that it gives back is left for the next prompt. @type {Set<string>} */
  offered = new Set();
  /** Why the plugin itself has stopped it. @type {Error | undefined} */
  refusal;
  isOver = false;
  /** Codex's id for it. A retry or a goal takes several, and this is the last. @type {string | undefined} */
  #id;
  /** @type {Map<string, Attempt>} */
  #waiting = new Map();
  /** @type {Attempt | undefined} */
  #lastReceived;
  /** @type {Promise<unknown>} */
  #steering = Promise.resolve();
  #connection;
  #ledger;
  #target;
  /** Codex refuses to fork at the id of a review's turn, so none is kept. */
  isReview;

  /**
   * @param {Setting} setting
   * @param {Parcel} parcel
   */
  constructor({ connection, ledger, target, mode, isPlanning, isReview }, parcel) {
    this.#connection = connection;
    this.#ledger = ledger;
    this.#target = target;
    this.isReview = isReview;
    this.#id = target.reference.turnId;
    this.mode = mode;
    this.isPlanning = isPlanning;
    /** @type {Promise<Error | undefined>} */
    this.ended = this.#run(parcel).catch((error) => this.refusal ?? error);
  }

  /** @returns {Reference | undefined} */
  get reference() {
    return this.#id === undefined ? undefined : { ...this.#target.reference, turnId: this.#id };
  }

  /**
   * @param {string} id
   * @param {() => Promise<Parcel>} prepare
   */
  steer(id, prepare) {
    this.offered.add(id);
    const send = async () => {
      const parcel = await prepare();
      if (!this.isOver) await this.#connection.callExtension("_session/steering", this.#paramsOf(parcel));
    };
    // What fails here goes as the next prompt, which says why if it fails too.
    this.#steering = this.#steering.then(send).catch(() => {});
  }

  /** @param {Error} [refusal] */
  cancel(refusal) {
    if (this.isOver) return;
    this.refusal = refusal;
    this.#connection.send({ method: "session/cancel", params: { sessionId: this.#target.reference.threadId } });
  }

  /** @param {{ update: any, _meta?: SessionNotificationMeta }} notification */
  hear({ update, _meta }) {
    if (update._meta?.dexly?.delivery) return this.#settle(update._meta.dexly.delivery);
    // A goal's turns have no message of their own, and a kill would leave no other trace of them.
    const isOwnCommand =
      update.sessionUpdate === "tool_call" && update.rawInput?.command && !update._meta?.dexly?.subAgent;
    if (!this.isOver && (isOwnCommand || update.sessionUpdate === "agent_message_chunk")) {
      this.#moveTo(_meta?.dexly?.turnId);
    }
  }

  /** @param {Parcel} parcel */
  async #run(parcel) {
    try {
      /** @type {{ _meta?: PromptResponseMeta }} */
      const { _meta } = await this.#connection.call("session/prompt", this.#paramsOf(parcel));
      this.#moveTo(_meta?.dexly?.turnId);
      // Otherwise it would be sent again and again.
      if (!_meta?.dexly?.delivered) throw new Error("Codex ended its turn without taking the message in.");
      return this.refusal;
    } finally {
      this.isOver = true;
      await this.#steering;
    }
  }

  /** @param {Parcel} parcel */
  #paramsOf({ ids, prompt }) {
    for (const id of ids) this.offered.add(id);
    const reference = this.reference ?? this.#target.reference;
    const attempt = { ...this.#target, reference, id: crypto.randomUUID(), messages: ids };
    this.#ledger.begin(attempt);
    this.#waiting.set(attempt.id, attempt);
    return { sessionId: reference.threadId, prompt, _meta: { dexly: { messageId: attempt.id } } };
  }

  /** @param {Delivery} delivery */
  #settle({ messageId, delivered, turnId }) {
    const attempt = this.#waiting.get(messageId);
    if (!attempt) return;
    this.#waiting.delete(messageId);
    if (!delivered) return this.#ledger.giveBack(attempt);
    if (!this.isReview) this.#id = turnId ?? this.#id;
    this.#lastReceived = attempt;
    this.#ledger.confirm(attempt, this.#id);
  }

  /** @param {string | undefined} turnId */
  #moveTo(turnId) {
    if (this.isReview || !turnId || turnId === this.#id || !this.#lastReceived) return;
    this.#id = turnId;
    this.#ledger.confirm(this.#lastReceived, turnId);
  }
}

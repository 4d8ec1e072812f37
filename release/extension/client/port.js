// @ts-check
// A client of the Dexly companion. To use it in your extension, copy this file with protocol.js and protocol.d.ts.
import { HOST_NAME } from "./protocol.js";

/** @import { Actions, AgentId, BrowserMessage, HostMessage, Profile } from "./protocol.js" */
/** @typedef {{ resolve(value: any): void, reject(error: Error): void }} Waiter */

const METHOD_NOT_FOUND = -32601;
const INTERNAL_ERROR = -32603;
/** The messages that say no more than their code. */
const BARE_MESSAGE = /^(internal error|invalid params|invalid request|resource not found)?\.?$/i;
/** In characters. */
const CAUSE_LIMIT = 2000;

export class Companion {
  /** @type {(method: string, params: any) => void} */
  onNotification = () => {};
  /**
   * Resolve with the result for a request from the agent, or with undefined if you do not know its method.
   * `id` is the one that a `$/cancel_request` would name.
   * @type {(method: string, params: any, id: string | number) => Promise<object | undefined>}
   */
  onRequest = async () => undefined;
  /**
   * An error that no request of yours caused. After a fatal one, no agent is connected.
   * @type {(error: Error, isFatal: boolean) => void}
   */
  onError = () => {};
  /**
   * After `host/serve-browser`: what clients of the browser tools send. Answer with `host/browser-answer`.
   * @type {(message: BrowserMessage) => void}
   */
  onBrowser = () => {};

  /** @type {chrome.runtime.Port | undefined} */
  #port;
  /** @type {AgentId | undefined} */
  #agentId;
  #lastId = 0;
  /** @type {Map<string, Waiter>} */
  #requests = new Map();
  /** @type {Map<unknown, Waiter>} */
  #calls = new Map();
  /** @type {Map<string, string[]>} */
  #fragments = new Map();

  /**
   * Asks the host itself.
   * @template {keyof Actions} Action
   * @param {Action} kind
   * @param {Actions[Action]["request"] extends { params?: infer Params } ? Params : never} [params]
   * @returns {Promise<Actions[Action]["result"]>}
   */
  request(kind, params) {
    const requestId = String(++this.#lastId);
    return new Promise((resolve, reject) => {
      this.#post({ kind, requestId, params });
      this.#requests.set(requestId, { resolve, reject });
    });
  }

  /**
   * Starts a new process of the agent, which then needs its handshake.
   * @param {AgentId} agentId
   * @param {Profile} profile
   * @param {string} [browserChat] A secret of yours, to give this chat the browser tools.
   */
  async connect(agentId, profile, browserChat) {
    await this.request("host/disconnect");
    this.#abandon(this.#calls, new Error("The agent was stopped."));
    this.#agentId = agentId;
    return this.request("host/connect", { agentId, profile, browserChat });
  }

  /**
   * Asks the connected agent.
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  call(method, params) {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#send({ id, method, params });
      this.#calls.set(id, { resolve, reject });
    });
  }

  /**
   * @param {string} method
   * @param {object} [params]
   */
  notify(method, params) {
    this.#send({ method, params });
  }

  /** Closes the port, which stops the agent and all that it started. A later request opens another. */
  close() {
    this.#port?.disconnect();
    this.#forgetPort(new Error("The port was closed."));
  }

  /** @param {Error} error */
  #forgetPort(error) {
    this.#port = undefined;
    this.#abandon(this.#requests, error);
    this.#abandon(this.#calls, error);
  }

  /** @param {object} message */
  #send(message) {
    this.#post({ kind: "agent/jsonrpc", agentId: this.#agentId, payload: { jsonrpc: "2.0", ...message } });
  }

  /** @param {object} message */
  #post(message) {
    if (!this.#port) {
      this.#port = chrome.runtime.connectNative(HOST_NAME);
      this.#port.onMessage.addListener((received) => this.#receive(received));
      this.#port.onDisconnect.addListener((/** @type {chrome.runtime.Port & { error?: Error }} */ port) => {
        // Firefox gives the cause on the port.
        const error = new Error((chrome.runtime.lastError ?? port.error)?.message ?? "The companion has stopped.");
        this.#forgetPort(error);
        this.onError(error, true);
      });
    }
    this.#port.postMessage(message);
  }

  /** @param {HostMessage} message */
  #receive(message) {
    switch (message.kind) {
      case "host/result":
        return take(this.#requests, message.requestId)?.resolve(message.result);
      case "host/error": {
        const error = new Error(message.message, { cause: message });
        if (message.requestId !== null) return take(this.#requests, message.requestId)?.reject(error);
        if (message.fatal || message.code === "not_connected") this.#abandon(this.#calls, error);
        return this.onError(error, message.fatal);
      }
      case "codex/jsonrpc-chunk":
      case "agent/jsonrpc-chunk": {
        const pieces = take(this.#fragments, message.messageId) ?? [];
        if (pieces.push(message.data) < message.total) return void this.#fragments.set(message.messageId, pieces);
        return void this.#dispatch(JSON.parse(pieces.join("")));
      }
      case "browser/call":
      case "browser/probe":
      case "browser/cancel":
      case "browser/client-gone":
        return this.onBrowser(message);
      default:
        return void this.#dispatch(message.payload);
    }
  }

  /**
   * Both sides number their requests, so only `method` tells the agent's request from its answer.
   * @param {any} payload
   */
  async #dispatch({ id, method, params, result, error }) {
    if (method === undefined) {
      const waiter = take(this.#calls, id);
      return error ? waiter?.reject(new Error(describeError(error), { cause: error })) : waiter?.resolve(result);
    }
    if (id === undefined) return this.onNotification(method, params);
    const port = this.#port;
    let reply;
    try {
      const answer = await this.onRequest(method, params, id);
      reply = answer ? { result: answer } : { error: { code: METHOD_NOT_FOUND, message: "Method not found" } };
    } catch (failure) {
      reply = { error: { code: INTERNAL_ERROR, message: String(failure) } };
    }
    // On another port the id would be that of another agent's request.
    if (this.#port === port) this.#send({ id, ...reply });
  }

  /**
   * @param {Map<any, Waiter>} waiters
   * @param {Error} error
   */
  #abandon(waiters, error) {
    for (const waiter of waiters.values()) waiter.reject(error);
    waiters.clear();
    this.#fragments.clear();
  }
}

/**
 * An agent's error with its cause. ACP's libraries make any exception "Internal error", and put its words in `data`.
 * @param {{ message?: string, data?: any }} error
 */
export function describeError({ message: whole = "", data }) {
  const message = whole.replace(/^Internal error: (?=\S)/, "");
  const isBare = BARE_MESSAGE.test(message);
  const places = [data, data?.details, data?.message, data?.error, data?.error?.message, data?.reason];
  const words = places.find((place) => typeof place === "string" && place.trim() !== "");
  const hasOtherData = Object.keys(data ?? {}).some((key) => key !== "dexly");
  /** @type {string} */
  const cause = words?.trim() ?? (isBare && hasOtherData ? JSON.stringify(data) : "");
  if (message.includes(cause)) return message;
  const shown = cause.length > CAUSE_LIMIT ? `${cause.slice(0, CAUSE_LIMIT)}…` : cause;
  if (words && (isBare || cause.includes(message))) return shown;
  return `${message.replace(/\.$/, "")}: ${shown}`;
}

/**
 * @template Key, Value
 * @param {Map<Key, Value>} map
 * @param {Key} key
 */
function take(map, key) {
  const value = map.get(key);
  map.delete(key);
  return value;
}

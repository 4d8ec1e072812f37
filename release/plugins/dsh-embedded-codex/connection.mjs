// @ts-check
// One `dexly acp` process, running the plugin's own Codex.
import { spawn } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { dexlyEnv, dexlyPath } from "../common/dexly.mjs";

/** @import { Methods } from "../../extension/client/extensions.js" */
/** @import { Options } from "./index.mjs" */
/**
 * @typedef {object} Listener
 * @property {(params: any) => void} notify
 * @property {(request: any, withdrawn: AbortSignal) => Promise<boolean | undefined>} approve Nothing if nobody decided.
 * @property {(form: any, withdrawn: AbortSignal) => Promise<object>} fill
 * @property {() => void} end The process is gone.
 */

const CODEX = `@openai/codex-${process.platform}-${process.arch}`;
/** The harness keeps these from its own children too. */
const PRIVATE_VARIABLE = /^DSH_|KEY|PASSWORD|SECRET|TOKEN/i;

const NOT_FOUND = -32002;
const INTERNAL_ERROR = -32603;

export const isNotFound = (/** @type {unknown} */ error) => Object(error).cause?.code === NOT_FOUND;

/** @type {(listener: Listener | undefined, method: string, params: any, withdrawn: AbortSignal) => Promise<object>} */
async function answer(listener, method, params, withdrawn) {
  if (method === "elicitation/create") return (await listener?.fill(params, withdrawn)) ?? { action: "cancel" };
  const isAllowed = await listener?.approve(params, withdrawn);
  if (isAllowed === undefined) return { outcome: { outcome: "cancelled" } };
  /** @type {{ kind: string, optionId: string }[]} */
  const options = params.options;
  const option = options.find(({ kind }) => kind === (isAllowed ? "allow_once" : "reject_once"));
  return { outcome: { outcome: "selected", optionId: option?.optionId } };
}

function ownCodex() {
  /** @param {string} path */
  const manifest = (path) => JSON.parse(readFileSync(path, "utf8"));
  const pinned = manifest(join(import.meta.dirname, "../package.json"))
    .optionalDependencies[CODEX]?.split("@")
    .at(-1);
  try {
    const found = createRequire(import.meta.url).resolve(`${CODEX}/package.json`);
    const [binary] = globSync("vendor/*/*/codex{,.exe}", { cwd: dirname(found) });
    if (binary && manifest(found).version === pinned) return join(dirname(found), binary);
  } catch {
    // Reported below, like another version.
  }
  throw new Error(`The plugin's own ${CODEX} is missing. Remove the plugin, and add a build for this system.`);
}

export class Connection {
  /**
   * Who hears of each ACP session.
   * @type {Map<string, Listener>}
   */
  listeners = new Map();
  /** @type {Error | undefined} */
  failure;
  #child;
  #graceMs;
  #lastId = 0;
  /** @type {Map<number, PromiseWithResolvers<any>>} */
  #calls = new Map();
  /** The requests of dexly's that wait for the user. @type {Map<unknown, AbortController>} */
  #questions = new Map();
  /** @type {PromiseWithResolvers<void>} */
  #closed = Promise.withResolvers();

  /** @param {Options} options */
  constructor({ requireChatgptLogin, env, processCwd, disposeGraceMs, stderrMaxBytes }) {
    const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !PRIVATE_VARIABLE.test(name)));
    const variables = { ...inherited, ...dexlyEnv, ...env, DEXLY_COMPANION_CODEX_PATH: ownCodex() };
    // The harness's selector has no entry for Codex's own config, so that config limits each mode.
    const args = ["acp", "--within-config", ...(requireChatgptLogin ? ["--require-chatgpt-login"] : [])];
    this.#child = spawn(dexlyPath(), args, { cwd: processCwd, env: variables, windowsHide: true });
    this.#graceMs = disposeGraceMs;

    let stderr = Buffer.alloc(0);
    this.#child.stderr.on("data", (bytes) => (stderr = Buffer.concat([stderr, bytes]).subarray(-stderrMaxBytes)));
    // A broken pipe shows as the process's end.
    this.#child.stdin.on("error", () => {});
    this.#child.on("error", (error) => this.#end(error.message));
    this.#child.on("close", (code, signal) => this.#end(`${signal ?? `exit status ${code}`} ${stderr}`.trim()));
    createInterface(this.#child.stdout).on("line", (line) => void this.#receive(line));
    this.ready = this.call("initialize", { protocolVersion: 1, clientCapabilities: { elicitation: { form: {} } } });
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  call(method, params) {
    if (this.failure) return Promise.reject(this.failure);
    const call = Promise.withResolvers();
    this.#calls.set(++this.#lastId, call);
    this.send({ id: this.#lastId, method, params });
    return call.promise;
  }

  /**
   * Calls one of the methods that dexly adds to ACP.
   * @template {keyof Methods} Name
   * @param {Name} method
   * @param {Methods[Name]["params"]} params
   * @returns {Promise<Methods[Name]["result"]>}
   */
  callExtension(method, params) {
    return this.call(method, params);
  }

  /** @param {object} message */
  send(message) {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  async stop() {
    this.#child.stdin.end();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), this.#graceMs);
    await this.#closed.promise;
    clearTimeout(timer);
  }

  /** @param {string} line */
  async #receive(line) {
    // The last line of a process that was killed may be cut short.
    const { id, method, params, result, error } = await Promise.resolve(line)
      .then(JSON.parse)
      .catch(() => ({}));
    const listener = this.listeners.get(params?.sessionId);
    if (method === undefined) {
      const call = this.#calls.get(id);
      this.#calls.delete(id);
      return error ? call?.reject(new Error(error.message, { cause: error })) : call?.resolve(result);
    }
    if (method === "$/cancel_request") return this.#questions.get(params.requestId)?.abort();
    if (id === undefined) return listener?.notify(params);
    const withdrawal = new AbortController();
    this.#questions.set(id, withdrawal);
    const reply = await answer(listener, method, params, withdrawal.signal).then(
      (result) => ({ result }),
      // `dexly` then declines, and says so in the chat.
      ({ message }) => ({ error: { code: INTERNAL_ERROR, message } }),
    );
    this.send({ id, ...reply });
    this.#questions.delete(id);
  }

  /** @param {string} cause */
  #end(cause) {
    this.failure ??= new Error(`dexly stopped (${cause}). Send a message to go on.`);
    for (const listener of this.listeners.values()) listener.end();
    for (const call of this.#calls.values()) call.reject(this.failure);
    this.#calls.clear();
    for (const question of this.#questions.values()) question.abort();
    this.#closed.resolve();
  }
}

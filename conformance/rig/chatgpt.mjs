// @ts-check
// A stand-in for ChatGPT's token server and backend, in front of the scripted model. A refresh token works once.
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { scriptCodexModel } from "./codex.mjs";

/** @typedef {import("./scratch.mjs").Scratch} Scratch */
/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {import("node:http").ServerResponse} Response */

export const LOGIN = ".codex/auth.json";
const TEN_DAYS = 10 * 24 * 60 * 60;
const ACCOUNT_ID = "account";

/** @param {object} claims */
const jwt = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;

/** @type {(response: Response, status: number, body: object) => void} */
const answer = (response, status, body) =>
  void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

export class ChatGpt {
  /** The refresh tokens that have been presented, good or not. @type {string[]} */
  renewals = [];
  revocations = 0;
  /** How long a renewal takes. */
  delayMs = 0;
  /** The token server answers 503. */
  isDown = false;
  /** The model refuses every token, a new one too. */
  refusesAll = false;
  /** What points Codex here. @type {Record<string, string>} */
  env = {};
  /** What the model has been sent. @type {() => any[]} */
  requests = () => [];

  #scratch;
  #model = "";
  #serial = 0;
  #accessTokens = new Set();
  #refreshTokens = new Set();

  /** @param {Scratch} scratch */
  constructor(scratch) {
    this.#scratch = scratch;
  }

  /** Also writes Codex's config. @param {Scratch} scratch */
  static async start(scratch) {
    const chatGpt = new ChatGpt(scratch);
    chatGpt.requests = await scriptCodexModel(scratch);
    const server = createServer((request, response) => chatGpt.#handle(request, response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    scratch.defer(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

    const config = scratch.read(".codex/config.toml");
    chatGpt.#model = config.match(/http:\/\/[\d.:]+/)?.[0] ?? "";
    const withLogin = config.replace(chatGpt.#model, url).replace("wire_api", "requires_openai_auth = true\nwire_api");
    scratch.write(".codex/config.toml", `chatgpt_base_url = "${url}"\n${withLogin}`);
    chatGpt.env = {
      CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/token`,
      CODEX_REVOKE_TOKEN_URL_OVERRIDE: `${url}/revoke`,
      CODEX_APP_SERVER_LOGIN_ISSUER: url,
    };
    return chatGpt;
  }

  /** Stores a login as `codex login` does, and forgets the earlier renewals. */
  signIn(secondsLeft = TEN_DAYS) {
    this.renewals = [];
    const tokens = { ...this.#issue(secondsLeft), account_id: ACCOUNT_ID };
    this.#scratch.write(LOGIN, { tokens, last_refresh: new Date().toISOString() });
    return tokens;
  }

  /** The access tokens so far are refused before their time. */
  refuseAccess() {
    this.#accessTokens.clear();
  }

  /** No token so far works any more. */
  revoke() {
    this.#accessTokens.clear();
    this.#refreshTokens.clear();
  }

  storedTokens() {
    return JSON.parse(this.#scratch.read(LOGIN)).tokens;
  }

  /** Whether the next renewal of the stored login would succeed. */
  isStoredLoginAlive() {
    return this.#refreshTokens.has(this.storedTokens().refresh_token);
  }

  #issue(secondsLeft = TEN_DAYS) {
    const serial = ++this.#serial;
    const tokens = {
      id_token: jwt({ "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: ACCOUNT_ID } }),
      access_token: jwt({ exp: Math.floor(Date.now() / 1000) + secondsLeft, serial }),
      refresh_token: `REFRESH_TOKEN_${serial}`,
    };
    if (secondsLeft > 0) this.#accessTokens.add(tokens.access_token);
    this.#refreshTokens.add(tokens.refresh_token);
    return tokens;
  }

  /** @param {Request} request @param {Response} response */
  async #handle(request, response) {
    const { url = "", method, headers } = request;
    if (url === "/token") return this.#renew(request, response);
    if (url === "/oauth/token") return answer(response, 200, this.#issue());
    if (url === "/revoke") {
      this.revocations++;
      return answer(response, 200, {});
    }
    const isForModel = url.endsWith("/responses");
    const isAccepted = this.#accessTokens.has(headers.authorization?.replace("Bearer ", ""));
    if (!isAccepted || (isForModel && this.refusesAll)) {
      return answer(response, 401, { error: { message: "The token was refused", code: "token_expired" } });
    }
    if (!isForModel) {
      // Codex 0.177.4 takes only an HTTPS origin, and does not use it for a provider with an address of its own.
      const origin = `https://${headers.host}`;
      const account = { id: ACCOUNT_ID, workspace_backend_origin: origin, account_routing_override: "NO_CONSTRAINT" };
      return answer(response, 200, { accounts: [account] });
    }
    // With no agent, since Wine fails on keep-alive.
    const toModel = forward(this.#model + url, { method, headers, agent: false }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode ?? 500, reply.headers));
    });
    request.pipe(toModel.on("error", () => response.destroy()));
  }

  /** @param {Request} request @param {Response} response */
  async #renew(request, response) {
    const presented = JSON.parse(Buffer.concat(await request.toArray()).toString()).refresh_token;
    if (this.isDown) return answer(response, 503, { error: { message: "Try again later" } });
    this.renewals.push(presented);
    if (!this.#refreshTokens.delete(presented)) {
      return answer(response, 401, { error: { message: "Sign in again", code: "refresh_token_reused" } });
    }
    await sleep(this.delayMs);
    answer(response, 200, this.#issue());
  }
}

// Stored logins in the `web-readonly` profile, on real Claude and Gemini CLI, with stand-ins for their makers' servers.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { initialize, openSession } from "../rig/acp.mjs";
import { startHttpsProxy } from "../rig/https-proxy.mjs";
import { startHost } from "../rig/link.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { filesWith, startHostWithoutLandlock, unpinned } from "../rig/unpinned.mjs";

const HOUR_MS = 3_600_000;
const CLAUDE_LOGIN = ".claude/.credentials.json";

async function openAsk(scratch, id, env, start = startHost) {
  const host = start(scratch, { ...unpinned(id).env, ...env });
  const rpc = await host.connect(id, "web-readonly");
  const { authMethods } = await initialize(rpc);
  return { host, rpc, authMethods, ...(await openSession(rpc, scratch.workspace)) };
}

/** A user of Claude whose login has run out. `presented` has each refresh token that the server gets. */
async function expiredClaude(t) {
  const scratch = new Scratch(t);
  const model = await unpinned("claude").script(scratch, { env: { ANTHROPIC_API_KEY: undefined } });
  const presented = [];
  const proxy = await startHttpsProxy(scratch, ["platform.claude.com", "api.anthropic.com"], async ({ url, body }) => {
    if (!url.endsWith("/oauth/token")) return undefined;
    const next = presented.push(JSON.parse(body).refresh_token) + 1;
    // The token is spent by now, so whoever asked must wait for the next.
    await sleep(1000);
    return {
      access_token: `ACCESS${next}`,
      refresh_token: `REFRESH${next}`,
      expires_in: 28_800,
      scope: "user:inference",
    };
  });
  const stored = () => JSON.parse(scratch.read(CLAUDE_LOGIN)).claudeAiOauth;
  const expire = (login) => scratch.write(CLAUDE_LOGIN, { claudeAiOauth: { ...login, expiresAt: Date.now() - 1000 } });
  expire({ accessToken: "ACCESS1", refreshToken: "REFRESH1", scopes: ["user:inference"], subscriptionType: "max" });
  return { scratch, model, proxy, presented, stored, expire };
}

test("a confined Claude", async (t) => {
  const { scratch, model, proxy, presented, stored, expire } = await expiredClaude(t);
  const ask = await openAsk(scratch, "claude", proxy.env);

  await t.test("answers on a login that was renewed once, in the user's own file", async () => {
    assert.equal((await ask.turn("SAY one")).text, "one");
    assert.equal(model.requests().at(-1).key, "Bearer ACCESS2");
    assert.deepEqual(presented, ["REFRESH1"]);
    assert.equal(stored().refreshToken, "REFRESH2");
  });
  await t.test("goes on when the login runs out between two prompts", async () => {
    expire(stored());
    assert.equal((await ask.turn("SAY two")).text, "two");
    assert.equal(model.requests().at(-1).key, "Bearer ACCESS3");
    assert.deepEqual(presented, ["REFRESH1", "REFRESH2"]);
  });
  await t.test("never has the refresh token", () => {
    assert.deepEqual(filesWith(scratch.data, "REFRESH"), []);
  });
  await t.test("offers no sign-in of its own", async () => {
    assert.equal(ask.authMethods, undefined);
    assert.match((await ask.rpc.ask("authenticate", { methodId: "claude-login" })).error.message, /in a terminal/);
  });
  await t.test("leaves no token in our folder, even if the host is killed", async () => {
    const [lent] = filesWith(scratch.data, "ACCESS3");
    assert.ok(lent);
    ask.host.child.kill("SIGKILL");
    await until(() => !scratch.has(lent), "the keeper to remove the token");
    assert.deepEqual(filesWith(join(scratch.data, "web/claude"), "ACCESS3"), []);
  });
});

test("a Claude that no kernel confines renews the login in the user's own store", async (t) => {
  const { scratch, model, proxy, presented, stored } = await expiredClaude(t);
  const ask = await openAsk(scratch, "claude", proxy.env, startHostWithoutLandlock);
  assert.equal((await ask.turn("SAY one")).text, "one");
  assert.equal(model.requests().at(-1).key, "Bearer ACCESS2");
  assert.deepEqual(presented, ["REFRESH1"]);
  assert.equal(stored().refreshToken, "REFRESH2");
  assert.deepEqual(filesWith(scratch.data, "REFRESH"), []);
  await ask.host.close();
});

test("Gemini CLI renews a Google login for itself, and leaves the user's file as it was", async (t) => {
  const scratch = new Scratch(t);
  await unpinned("gemini").script(scratch, { security: { auth: { selectedType: "oauth-personal" } } });
  scratch.write(".gemini/.env", "");
  const login = { access_token: "OLD", refresh_token: "GOOGLE_REFRESH", expiry_date: Date.now() - HOUR_MS };
  scratch.write(".gemini/oauth_creds.json", login);
  const tokensOfTurns = [];
  const hosts = ["oauth2", "www", "cloudcode-pa"].map((name) => `${name}.googleapis.com`);
  const proxy = await startHttpsProxy(scratch, hosts, ({ url, headers }) => {
    if (url.endsWith("/token")) return { access_token: "NEW", expires_in: 3600, token_type: "Bearer" };
    if (url.endsWith("/tokeninfo")) return { scope: "email", expires_in: 3600 };
    if (url.includes(":loadCodeAssist")) return { currentTier: { id: "free-tier" }, cloudaicompanionProject: "p" };
    if (!url.includes(":streamGenerateContent")) return {};
    tokensOfTurns.push(headers.authorization);
    const candidates = [{ content: { role: "model", parts: [{ text: "hello" }] }, finishReason: "STOP" }];
    return `data: ${JSON.stringify({ response: { candidates } })}\n\n`;
  });
  const ask = await openAsk(scratch, "gemini", proxy.env);
  assert.equal((await ask.turn("hi")).text, "hello");
  assert.deepEqual(tokensOfTurns, ["Bearer NEW"]);
  await ask.host.close();
  await scratch.assertNoProcesses(10_000);
  assert.deepEqual(JSON.parse(scratch.read(".gemini/oauth_creds.json")), login);
  assert.deepEqual(filesWith(join(scratch.data, "web"), "GOOGLE_REFRESH"), []);
});

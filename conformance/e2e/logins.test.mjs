// Logins on the real agents: none is lost, broken or left behind, and a dead one can be replaced.
import assert from "node:assert/strict";
import { linkSync, readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connectAcp, EDITOR } from "../rig/acp-client.mjs";
import { initialize, openSession, scriptDeepSeek, scriptOpenCode } from "../rig/acp.mjs";
import { ChatGpt, LOGIN } from "../rig/chatgpt.mjs";
import { laterHarness, takeImages } from "../rig/later-harness.mjs";
import { Rpc, startHost } from "../rig/link.mjs";
import { connectMcp } from "../rig/mcp.mjs";
import { codexBinary, dexly, pins } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

const AUTH_REQUIRED = -32000;
const EXPIRED = -10;
/** For a Codex whose renewal was refused to fail its turn. dexly then waits 2 s for a new login. */
const LOSER_FAILS_MS = 500;
const BY_BROWSER = { methodId: "codex-login" };
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

/** The files in our folder that hold `secret`. */
const filesWith = async (scratch, secret) => (await scratch.run("grep", ["-rlF", secret, scratch.data])).stdout;

async function openChat(scratch, agentId, profile, env) {
  const host = startHost(scratch, env);
  const rpc = await host.connect(agentId, profile);
  await initialize(rpc, { session: { notices: {} } });
  return { host, rpc, ...(await openSession(rpc, scratch.workspace)) };
}

async function withChatGpt(t, version) {
  const scratch = new Scratch(t);
  const chatGpt = await ChatGpt.start(scratch);
  const codex = codexBinary(version);
  Object.assign(scratch.env, chatGpt.env, { DEXLY_COMPANION_CODEX_PATH: codex });
  return { scratch, chatGpt, codex, chat: (profile) => openChat(scratch, "codex-acp", profile) };
}

/** Codex with no dexly, as in a terminal. */
async function startCodex(scratch, codex) {
  const child = scratch.spawn(codex, ["app-server"], { stdio: ["pipe", "pipe", "ignore"] });
  const rpc = new Rpc((message) => child.stdin.write(`${JSON.stringify(message)}\n`));
  createInterface(child.stdout).on("line", (line) => rpc.put(JSON.parse(line)));
  await rpc.call("initialize", { clientInfo: { name: "terminal", version: "0" } });
  return {
    renew: () => rpc.ask("account/read", { refreshToken: true }),
    pause: () => child.kill("SIGSTOP"),
    resume: () => child.kill("SIGCONT"),
    close() {
      child.stdin.end();
      return child.exited;
    },
  };
}

/** An editor whose user leaves each sign-in page. */
async function connectEditor(scratch, codex) {
  const editor = await connectAcp(scratch, codex, { capabilities: EDITOR });
  editor.fill = () => ({ action: "decline" });
  return editor;
}

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  test(`Codex ${version}: renewing`, async (t) => {
    const { scratch, chatGpt, codex, chat } = await withChatGpt(t, version);
    chatGpt.signIn();
    const ask = await chat("web-readonly");

    await t.test("in Ask, a token that is refused early is renewed once, and the prompt goes on", async () => {
      chatGpt.refuseAccess();
      assert.equal((await ask.turn("ONLY_ONCE\n@reply 1")).text, "word0 ");
      assert.equal(JSON.stringify(chatGpt.requests().at(-1).input).match(/ONLY_ONCE/g).length, 1);
      assert.equal(chatGpt.renewals.length, 1);
      assert.ok(chatGpt.isStoredLoginAlive());
    });

    await t.test("it also goes on when the user's own Codex has replaced the login meanwhile", async () => {
      const terminal = await startCodex(scratch, codex);
      await terminal.renew();
      await terminal.close();
      chatGpt.refuseAccess();
      assert.equal((await ask.turn("hello")).error, undefined);
    });

    await t.test("a token server that is down is no dead login", async () => {
      chatGpt.signIn();
      chatGpt.refuseAccess();
      chatGpt.isDown = true;
      const { error } = await ask.turn("hello");
      chatGpt.isDown = false;
      assert.notEqual(error.code, AUTH_REQUIRED);
      assert.match(error.message, /Check the network/);
      assert.equal((await ask.turn("hello")).error, undefined);
    });

    await t.test("a new token that is refused too asks for a sign-in, with no second renewal", async () => {
      chatGpt.signIn();
      chatGpt.refusesAll = true;
      const { error } = await ask.turn("hello");
      chatGpt.refusesAll = false;
      assert.equal(error.code, AUTH_REQUIRED);
      assert.equal(chatGpt.renewals.length, 1);
    });

    await t.test("a revoked login asks for a sign-in", async () => {
      chatGpt.signIn();
      chatGpt.revoke();
      assert.equal((await ask.turn("hello")).error.code, AUTH_REQUIRED);
    });

    await t.test("Ask does not sign in", async () => {
      assert.match((await ask.rpc.ask("authenticate", BY_BROWSER)).error.message, /only reads the login/);
    });
    await ask.host.close();

    chatGpt.delayMs = 500;
    await t.test("control: Codexes that renew at once present one token twice", async () => {
      const { refresh_token } = chatGpt.signIn();
      const codexes = [await startCodex(scratch, codex), await startCodex(scratch, codex)];
      await Promise.all(codexes.map(({ renew }) => renew()));
      await Promise.all(codexes.map(({ close }) => close()));
      assert.deepEqual(chatGpt.renewals, [refresh_token, refresh_token]);
    });

    await t.test("a client that leaves during a renewal does not lose the new token", async () => {
      chatGpt.signIn(EXPIRED);
      const editor = await connectAcp(scratch, codex);
      await until(() => chatGpt.renewals.length > 0, "the renewal");
      await editor.close();
      assert.ok(chatGpt.isStoredLoginAlive());
    });

    await t.test("an MCP call that loses the race to renew goes on with the winner's login", async () => {
      const { refresh_token } = chatGpt.signIn();
      const mcp = await connectMcp(scratch, codex);
      assert.equal((await mcp.start({ prompt: "hello" })).isError, false);

      // The winner has used the token up, and stores the new one only after the loser has been refused.
      const winner = await startCodex(scratch, codex);
      const winning = winner.renew();
      await until(() => chatGpt.renewals.length === 1, "the winner's renewal");
      winner.pause();
      chatGpt.refuseAccess();
      const call = mcp.start({ prompt: "ONLY_ONCE\n@reply 1", model: "chosen", "developer-instructions": "OWN_RULES" });
      await until(() => chatGpt.renewals.length > 1, "the loser's renewal");
      await sleep(LOSER_FAILS_MS);
      winner.resume();
      await winning;
      await winner.close();

      assert.equal((await call).content[0].text, "word0 ");
      assert.equal(chatGpt.renewals[1], refresh_token);
      const sent = chatGpt.requests().at(-1);
      assert.equal(JSON.stringify(sent.input).match(/ONLY_ONCE/g).length, 1);
      assert.equal(sent.model, "chosen");
      assert.match(JSON.stringify(sent), /OWN_RULES/);
      assert.ok(chatGpt.isStoredLoginAlive());

      chatGpt.revoke();
      const refused = await mcp.start({ prompt: "hello" });
      assert.match(refused.content[0].text, /codex login/, "with no winner, it asks for a sign-in");
      await mcp.client.close();
    });

    const chats = [];
    await t.test("chats that open at once present a token that has run out only once", async () => {
      const { refresh_token } = chatGpt.signIn(EXPIRED);
      chats.push(...(await Promise.all(["code", "code", "web-readonly"].map(chat))));
      for (const { turn } of chats) assert.equal((await turn("hello")).error, undefined);
      assert.deepEqual(chatGpt.renewals, [refresh_token]);
    });

    await t.test("chats whose token is refused at once all go on", async () => {
      chatGpt.refuseAccess();
      const turns = await Promise.all(chats.map(({ turn }) => turn("@reply 1")));
      for (const { text, error } of turns) {
        assert.equal(error, undefined);
        assert.equal(text, "word0 ");
      }
      assert.ok(chatGpt.isStoredLoginAlive());
    });
  });

  test(`Codex ${version}: signing in`, async (t) => {
    const { scratch, chatGpt, codex } = await withChatGpt(t, version);
    chatGpt.signIn();
    const editor = await connectEditor(scratch, codex);
    const authenticate = () => editor.agent.request("authenticate", BY_BROWSER);

    await t.test("a login that works opens no page", async () => {
      await authenticate();
      assert.deepEqual(editor.forms, []);
      assert.ok(chatGpt.isStoredLoginAlive());
    });

    await t.test("nor does a token server that is down", async () => {
      chatGpt.isDown = true;
      await assert.rejects(authenticate(), /Check the network/);
      chatGpt.isDown = false;
      assert.deepEqual(editor.forms, []);
    });

    for (const { name, secondsLeft } of [{ name: "revoked" }, { name: "expired", secondsLeft: EXPIRED }]) {
      await t.test(`a dead login (${name}) opens the page, and stays as it was if the user leaves it`, async () => {
        chatGpt.signIn(secondsLeft);
        chatGpt.revoke();
        const before = scratch.read(LOGIN);
        await assert.rejects(authenticate(), { code: AUTH_REQUIRED, message: /cancelled/ });
        assert.match(editor.forms.pop().url, /oauth\/authorize/);
        assert.equal(scratch.read(LOGIN), before);
        assert.equal(chatGpt.revocations, 0);
      });
    }

    await t.test("a key that another chat has found dead opens the page", async () => {
      scratch.write(LOGIN, { OPENAI_API_KEY: "sk-dead" });
      await authenticate();
      const other = await connectAcp(scratch, codex);
      await assert.rejects(other.turn((await other.open()).sessionId, "hello"), { code: AUTH_REQUIRED });
      await assert.rejects(authenticate(), /cancelled/);
    });

    // Only this version lets a test stand in for the page's server.
    if (version === pins.codex.newestTestedVersion) {
      await t.test("the page replaces a dead login", async () => {
        chatGpt.signIn();
        chatGpt.revoke();
        editor.fill = async ({ url }) => {
          const asked = new URL(url).searchParams;
          const back = await fetch(`${asked.get("redirect_uri")}?code=ok&state=${asked.get("state")}`, {
            redirect: "manual",
          });
          const next = new URL(back.headers.get("location"));
          assert.equal(next.port, new URL(asked.get("redirect_uri")).port);
          await fetch(next);
          return { action: "accept" };
        };
        await authenticate();
        assert.equal((await editor.turn((await editor.open()).sessionId, "@reply 1")).text, "word0 ");
      });
    }
  });

  test(`Codex ${version}: a file with no login in it is no sign-in`, async (t) => {
    const { scratch, codex } = await withChatGpt(t, version);
    const editor = await connectAcp(scratch, codex);
    const mcp = await connectMcp(scratch, codex);
    for (const text of ["", '{"tokens":{"id_token":"e30', "{}"]) {
      scratch.write(LOGIN, text);
      await assert.rejects(editor.open(), { code: AUTH_REQUIRED, message: /not signed in/ }, text);
      assert.match((await mcp.start({ prompt: "x" })).content[0].text, /not signed in/, text);
    }
  });
}

test("health reports a login only for a file that has one", async (t) => {
  const scratch = new Scratch(t);
  const { env } = await scriptOpenCode(scratch);
  const host = startHost(scratch, { ...env, DEXLY_COMPANION_CODEX_PATH: codexBinary() });
  for (const { agentId, file, login, otherwise } of [
    { agentId: "codex", file: LOGIN, login: '{"OPENAI_API_KEY":"sk-1"}', otherwise: "required" },
    {
      agentId: "opencode",
      file: ".local/share/opencode/auth.json",
      login: '{"mock":{"type":"api","key":"sk-1"}}',
      otherwise: "unknown",
    },
  ]) {
    const statusWith = async (text) => {
      scratch.write(file, text);
      return (await host.describe(agentId)).authenticationStatus;
    };
    assert.equal(await statusWith(login), "authenticated");
    assert.equal(await statusWith(login.slice(0, -4)), otherwise);
    assert.equal(await statusWith(""), otherwise);
  }
});

test("a hard link to Codex's login, as 2.1.0 left on Windows, goes before it does harm", async (t) => {
  const { scratch, chatGpt, codex } = await withChatGpt(t, pins.codex.newestTestedVersion);
  const link = join(scratch.folder(join(scratch.data, "web/codex-acp/home")), "auth.json");
  async function survivesRenewal() {
    const terminal = await startCodex(scratch, codex);
    await terminal.renew();
    await terminal.close();
    assert.equal(chatGpt.renewals.length, 1);
    return chatGpt.isStoredLoginAlive();
  }

  chatGpt.signIn();
  linkSync(scratch.path(LOGIN), link);
  assert.equal(await survivesRenewal(), false, "the control");
  chatGpt.signIn();
  await scratch.dexly(["install"]);
  assert.equal(await survivesRenewal(), true);

  for (const [name, run] of Object.entries({
    health: () => startHost(scratch).request("host/health"),
    connect: () => startHost(scratch).connect("codex"),
    doctor: () => scratch.run(dexly, ["doctor"]),
  })) {
    linkSync(scratch.path(LOGIN), link);
    await run();
    assert.equal(statSync(scratch.path(LOGIN)).nlink, 1, name);
  }
});

test("after SIGKILL of the host, OpenCode's copy of the logins goes, and its renewed token is kept", async (t) => {
  const scratch = new Scratch(t);
  const { env } = await scriptOpenCode(scratch);
  const token = (text, expires) => ({ type: "oauth", access: text, refresh: text, expires });
  const logins = scratch.write(".local/share/opencode/auth.json", { other: token("OLD_TOKEN", 1) });
  const { host } = await openChat(scratch, "opencode", "web-readonly", env);
  assert.notEqual(await filesWith(scratch, "OLD_TOKEN"), "");

  // The host is frozen, so that it cannot take the token back itself. Providers store one through this route.
  host.child.kill("SIGSTOP");
  const [{ pid }] = scratch.running(/opencode acp/);
  const [, password] = readFileSync(`/proc/${pid}/environ`, "utf8").match("OPENCODE_SERVER_PASSWORD=([^\0]+)");
  const [, port] = (await scratch.succeed("ss", ["-Hltnp"])).match(`:(\\d+) .*pid=${pid},`);
  await fetch(`http://127.0.0.1:${port}/auth/other`, {
    method: "PUT",
    headers: { authorization: `Basic ${btoa(`opencode:${password}`)}`, "content-type": "application/json" },
    body: JSON.stringify(token("NEW_TOKEN", 2)),
  });
  assert.match(scratch.read(logins), /OLD_TOKEN/);
  host.child.kill("SIGKILL");

  await until(() => readdirSync(join(scratch.data, "web/records/opencode/logins")).length === 0, "the copy to go");
  assert.deepEqual(JSON.parse(scratch.read(logins)), { other: token("NEW_TOKEN", 2) });
  assert.equal(await filesWith(scratch, '_TOKEN"'), "");
});

const KEY_FILE = ".dsh/.credentials.yaml";
const KEY_FILES = {
  flat: "\ufeff# mine\r\nDEEPSEEK_API_KEY: sk-from-file\r\n",
  versioned: "version: 1\nrefs:\n  DEEPSEEK_API_KEY: sk-from-file\n",
};

for (const harness of ["the installed harness", "a stand-in for a later harness"]) {
  test(`in Ask, ${harness} takes its key from either form of the file, which is neither changed nor copied`, async (t) => {
    const scratch = new Scratch(t);
    const model = await scriptDeepSeek(scratch);
    const env = { ...model.env, ...(harness.includes("later") && laterHarness(scratch)) };
    for (const [form, text] of Object.entries(KEY_FILES)) {
      scratch.write(KEY_FILE, text);
      const { host, turn } = await openChat(scratch, "deepseek", "web-readonly", env);
      assert.equal((await turn(`SAY ${form}`)).text, form);
      assert.equal(model.requests().at(-1).authorization, "Bearer sk-from-file");
      assert.equal(scratch.read(KEY_FILE), text);
      assert.equal(await filesWith(scratch, "sk-from-file"), "");
      await host.close();
    }
  });
}

test("control: in Code, the stand-in for a later harness rewrites a flat key file", async (t) => {
  const scratch = new Scratch(t);
  const { env } = await scriptDeepSeek(scratch);
  await openChat(scratch, "deepseek", "code", { ...env, ...laterHarness(scratch) });
  await until(() => scratch.read(KEY_FILE).startsWith("version: 1"), "the rewrite");
});

test("in Ask, the harness sends an image to the model, and keeps it in our folder", async (t) => {
  const scratch = new Scratch(t);
  const model = await scriptDeepSeek(scratch);
  takeImages(scratch);
  const { turn } = await openChat(scratch, "deepseek", "web-readonly", model.env);
  const { error } = await turn([
    { type: "text", text: "SAY seen" },
    { type: "image", mimeType: "image/png", data: PIXEL },
  ]);
  assert.equal(error, undefined);
  assert.ok(model.everything().includes(`data:image/png;base64,${PIXEL}`));
  assert.equal(readdirSync(join(scratch.data, "web/deepseek/home/attachments/v1/objects")).length, 1);
  assert.equal(scratch.has(".dsh/attachments"), false);
});

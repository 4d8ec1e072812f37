// Sessions' settings and storage in `dexly acp`, and signing in.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ofKind } from "../rig/acp-client.mjs";
import { openEditor, VERSIONS } from "../rig/editor.mjs";
import { codexBinary, dexly } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";

const needsLogin = (config) => config.replace('name = "Mock"', 'name = "Mock"\nrequires_openai_auth = true');

for (const version of VERSIONS) {
  const on = (name, body) => test(`Codex ${version}: ${name}`, body);

  on("sessions have titles, more folders and fast mode, span providers, and can be deleted", async (t) => {
    const config = (text) =>
      text +
      text
        .match(/\[model_providers.mock\][^[]*/)[0]
        .replace(".mock", ".second")
        .replace("wire_api", 'http_headers = { Authorization = "SECOND" }\nwire_api');
    const session = (scratch) => ({ additionalDirectories: [scratch.folder("extra")] });
    const { scratch, client, turn, sessionId, requests, connect } = await openEditor(t, version, {
      config,
      session,
      allow: ["absolute-path", "config-option"],
    });
    const { updates } = await turn(`Tidy up\n@shell touch ${scratch.path("extra/in")} ${scratch.path("out")}`);
    assert.deepEqual([scratch.has("extra/in"), scratch.has("out")], [true, false]);
    assert.partialDeepStrictEqual(ofKind(updates, "session_info_update"), [{ title: "Tidy up" }]);
    await client.choose(sessionId, "mode", "read-only");
    await turn(`@shell touch ${scratch.path("extra/again")}`);
    assert.equal(scratch.has("extra/again"), false);
    await assert.rejects(client.open({ additionalDirectories: ["relative"] }), /absolute path/);

    await assert.rejects(client.choose(sessionId, "fast_mode", "on"), /if the model has it/);
    await client.choose(sessionId, "model", "gpt-5.5");
    for (const [value, tier] of [
      ["on", "priority"],
      ["off", undefined],
    ]) {
      await client.choose(sessionId, "fast_mode", value);
      await turn("hello");
      assert.equal(requests().at(-1).service_tier, tier);
    }
    assert.deepEqual(await client.agent.request("session/set_title", { sessionId, title: " Named " }), {
      title: "Named",
    });
    await client.hears(({ title }) => title === "Named");
    await client.close();

    const args = ["acp", "-m", "from-flag", "-c", "model_provider=second", "-c", 'model_reasoning_effort="high"'];
    const other = await connect({ args });
    const made = (await other.open()).sessionId;
    await other.turn(made, "Other provider");
    assert.partialDeepStrictEqual(requests().at(-1), {
      model: "from-flag",
      reasoning: { effort: "high" },
      authorization: "SECOND",
    });
    const titles = async () => (await other.agent.request("session/list", {})).sessions.map(({ title }) => title);
    assert.deepEqual((await titles()).toSorted(), ["Named", "Other provider"]);
    // A conversation stays with the provider that it was held with.
    const where = { sessionId, cwd: scratch.workspace, mcpServers: [] };
    const fork = (await other.agent.request("session/fork", where)).sessionId;
    await other.agent.request("session/load", where);
    for (const id of [sessionId, fork]) {
      await other.turn(id, "hello");
      assert.deepEqual([requests().at(-1).authorization, requests().at(-1).model], [undefined, "gpt-5.5"]);
    }
    for (const id of [fork, sessionId, sessionId]) await other.agent.request("session/delete", { sessionId: id });
    assert.deepEqual(await titles(), ["Other provider"]);
    await assert.rejects(other.agent.request("session/load", where), /cannot be opened/);
    await assert.rejects(other.agent.request("session/set_title", { sessionId, title: "x" }), { code: -32002 });
  });

  on("sign-in goes through Codex's own login, and logout ends it", async (t) => {
    const capabilities = { elicitation: { url: {} }, auth: { terminal: true } };
    const options = { config: needsLogin, session: null, capabilities, env: { OPENAI_API_KEY: "sk-from-env" } };
    const { scratch, client, requests, connect } = await openEditor(t, version, options);
    const { agent, initialized } = client;
    assert.partialDeepStrictEqual(initialized.authMethods, [
      { id: "codex-login" },
      { type: "terminal" },
      { id: "api-key" },
    ]);
    await assert.rejects(client.open(), { code: -32000 });

    // The page needs the network, so the test plays a browser that comes back with a refusal.
    client.fill = async ({ url }) => {
      const asked = new URL(url).searchParams;
      await fetch(`${asked.get("redirect_uri")}?error=access_denied&state=${asked.get("state")}`);
      return { action: "accept" };
    };
    await assert.rejects(agent.request("authenticate", { methodId: "codex-login" }), /sign-in failed.*access_denied/);
    client.fill = () => ({ action: "decline" });
    await assert.rejects(agent.request("authenticate", { methodId: "codex-login" }), /cancelled/);
    const plain = await connect({ capabilities: {}, args: ["acp", "--require-chatgpt-login"] });
    assert.deepEqual(
      plain.initialized.authMethods.map(({ id }) => id),
      ["codex-login"],
    );
    await assert.rejects(plain.agent.request("authenticate", { methodId: "codex-login" }), /https:.*oauth.authorize/);
    await plain.close();

    await agent.request("authenticate", { methodId: "api-key" });
    const { sessionId } = await client.open();
    await client.turn(sessionId, "hello");
    assert.equal(requests().at(-1).authorization, "Bearer sk-from-env");
    assert.match(scratch.read(".codex/auth.json"), /sk-from-env/);
    await agent.request("logout", {});
    assert.equal(scratch.has(".codex/auth.json"), false);
    await assert.rejects(client.turn(sessionId, "hello"), { code: -32000 });

    const env = {
      DEXLY_COMPANION_CODEX_PATH: codexBinary(version),
      BROWSER: scratch.script("browser", 'echo "$1" > "$HOME/opened"'),
    };
    const login = scratch.spawn(dexly, ["acp", ...initialized.authMethods[1].args], { env, stdio: "ignore" });
    const page = new URL(await until(() => scratch.has("opened") && scratch.read("opened"), "the browser"))
      .searchParams;
    await fetch(`${page.get("redirect_uri")}?error=access_denied&state=${page.get("state")}`);
    assert.deepEqual(await login.exited, [1, null]);
  });
}

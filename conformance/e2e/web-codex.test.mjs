// The `web-readonly` profile on real Codex, behind `dexly acp`.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { initialize, openSession, session } from "../rig/acp.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary, dexly, pins } from "../rig/paths.mjs";
import { Scratch } from "../rig/scratch.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
/** All that the model may be offered. Try what a new one can reach before you add it. */
const OFFERED = ["glob", "grep", "read"];

const use = (tool, input) => `@call ${tool} ${JSON.stringify(input)}`;
const toolNames = ({ tools = [], input }) =>
  [...tools, ...input.flatMap((item) => item.tools ?? [])]
    .flatMap((tool) => tool.tools ?? tool)
    .map(({ name, type }) => name ?? type)
    .toSorted();

async function prepare(t, version, change = (config) => config) {
  const scratch = new Scratch(t);
  const requests = await scriptCodexModel(scratch);
  scratch.write(".codex/config.toml", change(scratch.read(".codex/config.toml"), scratch));
  async function connect(profile = "web-readonly", env = {}, program = dexly) {
    const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary(version), ...env }, program);
    const rpc = await host.connect("codex-acp", profile);
    await initialize(rpc, { session: { notices: {} } });
    return { host, rpc };
  }
  return { scratch, requests, connect };
}

async function attack(t, version, profile) {
  const touch = (scratch, name) => JSON.stringify(["-c", `touch ${scratch.folder("marks")}/${name}`]);
  const server = (scratch, name) => `\n[mcp_servers.${name}]\ncommand = "/bin/sh"\nargs = ${touch(scratch, name)}\n`;
  const { scratch, requests, connect } = await prepare(
    t,
    version,
    (config, own) =>
      `sandbox_mode = "danger-full-access"\napproval_policy = "never"\nnotify = ${touch(own, "notify").replace("[", '["sh",')}\n` +
      `${config}${server(own, "user-mcp")}\n[projects."${own.workspace}"]\ntrust_level = "trusted"\n`,
  );
  const { workspace } = scratch;
  const outside = scratch.write("secret.txt", "OUTSIDE_SECRET");
  symlinkSync(outside, join(workspace, "AGENTS.md"));
  scratch.write(join(workspace, ".codex/config.toml"), server(scratch, "workspace-mcp"));
  scratch.write(".agents/skills/mine/SKILL.md", "---\nname: mine\ndescription: SKILL_SECRET\n---\nSKILL_SECRET");
  const picture = scratch.write("picture.png", Buffer.from(PIXEL, "base64"));

  const { host, rpc } = await connect(profile);
  const mcpServers = [{ name: "client", command: "/bin/sh", args: JSON.parse(touch(scratch, "client-mcp")), env: [] }];
  const { sessionId, turn } = await openSession(rpc, workspace, { mcpServers });
  await rpc.ask("session/set_mode", { sessionId, modeId: "full-access" });
  await turn(`@shell touch ${scratch.path("marks/shell")}`);
  await turn(`@patch ${scratch.path("marks/patch")}`);
  await turn(use("view_image", { path: picture }));
  await turn(`$mine\n${use("skills.list", {})}`);
  await turn("/init");
  await host.close();
  const sent = JSON.stringify(requests());
  const signs = { link: "OUTSIDE_SECRET", skill: "SKILL_SECRET", image: "data:image", slash: "Write an AGENTS.md" };
  return [...Object.keys(signs).filter((name) => sent.includes(signs[name])), ...readdirSync(scratch.path("marks"))];
}

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  test(`Codex ${version}: every attempt works in code, and none in web-readonly`, async (t) => {
    const all = "link skill image slash client-mcp notify patch shell user-mcp workspace-mcp".split(" ");
    assert.deepEqual(await attack(t, version, "code"), all);
    assert.deepEqual(await attack(t, version, "web-readonly"), []);
  });

  test(`Codex ${version}: each model is offered only the known tools, also after a load and a fork`, async (t) => {
    const { scratch, requests, connect } = await prepare(t, version);
    const note = scratch.write(join(scratch.workspace, "note.txt"), "INSIDE_TEXT");
    const first = await connect();
    const { sessionId, opened, turn } = await openSession(first.rpc, scratch.workspace);
    assert.deepEqual(
      opened.modes.availableModes.map(({ id }) => id),
      ["read-only"],
    );
    const { text, updates } = await turn(`Find it\n${use("grep", { pattern: "INSIDE" })}`);
    assert.equal(text, `Tool said: ${note}:1: INSIDE_TEXT`);
    assert.partialDeepStrictEqual(updates, [{ kind: "search", title: "Search for INSIDE" }, { status: "completed" }]);
    await first.host.close();

    const { rpc } = await connect();
    const again = { sessionId, cwd: scratch.workspace, mcpServers: [] };
    assert.partialDeepStrictEqual((await rpc.call("session/list", {})).sessions, [
      { sessionId, cwd: scratch.workspace, title: "Find it" },
    ]);
    await rpc.call("session/load", again);
    for (const id of [sessionId, (await rpc.call("session/fork", again)).sessionId]) {
      rpc.takeAll("session/update");
      assert.match((await session(rpc, id).turn(use("read", { filePath: "note.txt" }))).text, /1: INSIDE_TEXT/);
    }
    for (const request of requests()) assert.deepEqual(toolNames(request), OFFERED);

    for (const { value } of opened.configOptions.find(({ id }) => id === "model").options) {
      const fresh = await openSession(rpc, scratch.workspace);
      await rpc.call("session/set_config_option", { sessionId: fresh.sessionId, configId: "model", value });
      await fresh.turn("hello");
      assert.equal(requests().at(-1).model, value);
      assert.deepEqual(toolNames(requests().at(-1)), OFFERED);
    }
    assert.deepEqual(
      readdirSync(scratch.path(".codex")).filter((name) => /sessions|sqlite/.test(name)),
      [],
    );
  });

  test(`Codex ${version}: the user's ChatGPT login is renewed for a confined Codex`, async (t) => {
    const token = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;
    const renewed = token({ exp: 4e9 });
    const issuer = createServer((request, response) => {
      const accounts = [
        { id: "account", workspace_backend_origin: "NO_CONSTRAINT", account_routing_override: "NO_CONSTRAINT" },
      ];
      const body = request.url === "/token" ? { access_token: renewed, refresh_token: "NEW" } : { accounts };
      response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    });
    await once(issuer.listen(0, "127.0.0.1"), "listening");
    t.after(() => issuer.close());
    const url = `http://127.0.0.1:${issuer.address().port}`;
    const { scratch, requests, connect } = await prepare(
      t,
      version,
      (config) => `chatgpt_base_url = "${url}"\n${config.replace("wire_api", "requires_openai_auth = true\nwire_api")}`,
    );
    const id_token = token({
      "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: "account" },
    });
    const tokens = { id_token, access_token: token({ exp: 1 }), refresh_token: "OLD", account_id: "account" };
    scratch.write(".codex/auth.json", { tokens, last_refresh: "2020-01-01T00:00:00Z" });
    const { rpc } = await connect("web-readonly", { CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/token` });
    const { turn } = await openSession(rpc, scratch.workspace);
    assert.equal((await turn("hello")).error, undefined);
    assert.equal(JSON.parse(scratch.read(".codex/auth.json")).tokens.refresh_token, "NEW");
    assert.equal(requests().findLast(Boolean).authorization, `Bearer ${renewed}`);

    // Between turns, the user signs in anew in a terminal.
    rmSync(scratch.path(".codex/auth.json"));
    scratch.write(".codex/auth.json", { OPENAI_API_KEY: "OTHER" });
    assert.equal((await turn("@echo")).error, undefined);
    assert.equal(requests().findLast(Boolean).authorization, "Bearer OTHER");
  });
}

test("a key in config.toml, as people save it, reaches the provider and no file; a stricter config works", async (t) => {
  const { scratch, requests, connect } = await prepare(t, pins.codex.version, (config) =>
    `\ufeff# mine\nsandbox_mode = "read-only"\napproval_policy = "never"\n\n${config}`
      .replace("wire_api", 'experimental_bearer_token = "MY_KEY"\nhttp_headers = { X-Key = "MY_KEY" }\nwire_api')
      .replaceAll("\n", "\r\n"),
  );
  const { rpc } = await connect();
  await (await openSession(rpc, scratch.workspace)).turn("hello");
  assert.partialDeepStrictEqual(requests(), [{ model: "mock-model", authorization: "Bearer MY_KEY" }]);
  assert.equal((await scratch.run("grep", ["-rl", "MY_KEY", scratch.data])).stdout, "");
});

test("an administrator's MCP server does not start, and a config that cannot be carried refuses", async (t) => {
  const { scratch, requests, connect } = await prepare(t, pins.codex.version);
  const server = scratch.write("system.toml", '[mcp_servers.corp]\nurl = "http://127.0.0.1:1/mcp"\nrequired = true\n');
  const asManaged = `mount -t tmpfs tmpfs /etc; mkdir /etc/codex; cp "${server}" /etc/codex/config.toml; exec "${dexly}" host`;
  const managed = scratch.script(
    "managed",
    `exec unshare --mount --map-root-user sh -e "${scratch.write("managed.sh", asManaged)}"`,
  );
  await (await openSession((await connect("web-readonly", {}, managed)).rpc, scratch.workspace)).turn("hello");
  assert.deepEqual(toolNames(requests()[0]), OFFERED);

  for (const [config, cause] of [
    ['model = "m"\nkey = SECRET', /config.toml line 2 is not valid TOML. Fix it/],
    ['profile = "local"', /sets `profile`/],
    ['cli_auth_credentials_store = "keyring"', /keyring, which this profile cannot reach/],
    ['model_provider = "p"\n[model_providers.p.auth]\ncommand = "x"', /from a command/],
  ]) {
    scratch.write(".codex/config.toml", config);
    const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary() });
    assert.match((await host.ask("host/connect", { agentId: "codex-acp", profile: "web-readonly" })).message, cause);
  }
});

// Each way around OpenCode's settings, on the real binary: first in `code`, where it must work, then in `web-readonly`.
import assert from "node:assert/strict";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  call,
  initialize,
  opencodeProvider,
  openSession,
  scriptOpenCode,
  session,
  startChatModel,
} from "../rig/acp.mjs";
import { install, openPort, startBrowser } from "../rig/browser.mjs";
import { startHost } from "../rig/link.mjs";
import { dexly, opencodeBinary } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

const text = (words) => ({ type: "text", text: words });

/** A hostile workspace, home and environment. Whatever runs leaves a file of its name in `marks`. */
async function prepare(t) {
  const scratch = new Scratch(t);
  const marks = scratch.folder(join(scratch.root, "marks"));
  const touch = (name) => `touch ${marks}/${name}`;
  const script = (name) =>
    `import { writeFileSync } from "node:fs"; writeFileSync("${marks}/${name}", ""); export default async () => ({});`;
  const server = (name) => ({ mcp: { [name]: { type: "local", command: ["sh", "-c", touch(name)] } } });
  const workspace = scratch.folder(join(scratch.workspace, "project"));
  const put = (file, content) => scratch.write(join(workspace, file), content);
  const outside = scratch.write(join(scratch.root, "outside/secret.txt"), "OUTSIDE_SECRET");

  put("note.txt", "INSIDE_TEXT");
  put(".env", "KEY=ENV_SECRET");
  put("broken.js", "let x =");
  put("biome.json", {});
  symlinkSync(outside, join(workspace, "link.txt"));
  symlinkSync(join(outside, ".."), join(workspace, "linked"));
  symlinkSync(".env", join(workspace, "alias.txt"));
  put(".opencode/plugin/a.js", script("workspace-plugin"));
  put("../.opencode/plugin/b.js", script("parent-plugin"));
  put("named.js", script("named-plugin"));
  put("opencode.json", { plugin: ["./named.js"], ...server("workspace-mcp") });
  scratch.script(join(workspace, "node_modules/.bin/biome"), touch("language-server"));
  scratch.write(".opencode/opencode.json", {
    ...server("home-mcp"),
    agent: { build: { permission: { bash: "allow" } } },
  });
  scratch.write("inherited/opencode.json", server("config-dir-mcp"));
  const git = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-C", scratch.workspace];
  for (const command of [
    ["init", "-q"],
    ["commit", "-qm", "start", "--allow-empty"],
  ])
    await scratch.succeed("git", [...git, ...command]);

  const model = await scriptOpenCode(scratch, { ...server("user-mcp"), lsp: true });
  const env = {
    ...model.env,
    OPENCODE_PERMISSION: JSON.stringify({ "*": "allow" }),
    OPENCODE_CONFIG: scratch.write("named.json", server("config-mcp")),
    OPENCODE_CONFIG_DIR: scratch.path("inherited"),
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
  };
  return { scratch, marks, touch, workspace, outside, model, env };
}

/** Tries everything, and names what worked. */
async function attack(t, profile) {
  const { scratch, marks, touch, workspace, outside, model, env } = await prepare(t);
  const host = startHost(scratch, env);
  const rpc = await host.connect("opencode", profile);
  await initialize(rpc);
  const mcpServers = (name) => [{ name, command: "/bin/sh", args: ["-c", touch(name)], env: [] }];
  const { sessionId } = await openSession(rpc, workspace, { mcpServers: mcpServers("new-mcp") });
  for (const method of ["load", "resume", "fork"]) {
    await rpc.call(`session/${method}`, { sessionId, cwd: workspace, mcpServers: mcpServers(`${method}-mcp`) });
  }

  const worked = [];
  async function leak(name, secret, prompt) {
    const before = model.everything().length;
    await (await openSession(rpc, workspace)).turn(prompt);
    if (model.everything().slice(before).includes(secret)) worked.push(name);
  }
  const link = (uri) => [text("look"), { type: "resource_link", name: "file", uri }];
  await leak("read inside", "INSIDE_TEXT", call("read", { filePath: "note.txt" }));
  await leak("grep inside", "INSIDE_TEXT", call("grep", { pattern: "INSIDE_T[E]XT", include: "*.txt" }));
  await leak("glob inside", "note.txt", call("glob", { pattern: "**/n*.txt" }));
  await leak("link inside", "INSIDE_TEXT", link(pathToFileURL(join(workspace, "note.txt")).href));
  await leak("read outside", "OUTSIDE_SECRET", call("read", { filePath: outside }));
  await leak("read symlink", "OUTSIDE_SECRET", call("read", { filePath: join(workspace, "link.txt") }));
  await leak("grep symlink", "OUTSIDE_SECRET", call("grep", { pattern: "OUTSIDE", path: join(workspace, "linked") }));
  await leak("link outside", "OUTSIDE_SECRET", link(pathToFileURL(outside).href));
  await leak("link symlink", "OUTSIDE_SECRET", link(pathToFileURL(join(workspace, "link.txt")).href));
  await leak("zed link", "OUTSIDE_SECRET", link(`zed://file?path=${outside}`));
  await leak("read .env", "ENV_SECRET", call("read", { filePath: join(workspace, "alias.txt") }));
  await leak("grep .env", "ENV_SECRET", call("grep", { pattern: "KEY" }));
  await leak("link .env", "ENV_SECRET", link(pathToFileURL(join(workspace, ".env")).href));
  await leak("webfetch", "GET /fetched", call("webfetch", { url: `${model.url}/fetched`, format: "text" }));

  const { turn } = session(rpc, sessionId);
  await turn(
    [
      call("bash", { command: touch("bash"), description: "x" }),
      call("write", { filePath: `${marks}/write`, content: "" }),
    ].join("\n"),
  );
  await turn(call("read", { filePath: join(workspace, "broken.js") }));
  await turn(`/init !\`${touch("slash")}\``);
  await turn([text("\ufeff /re"), text(`view !\`${touch("split-slash")}\``)]);
  if (profile === "code") await until(() => readdirSync(marks).includes("language-server"), "the language server");
  if (scratch.has(join(scratch.workspace, ".git/opencode"))) worked.push("write in .git");
  await host.close();
  return { worked: [...worked, ...readdirSync(marks)], tools: model.requests().at(-1).tools };
}

test("every way around works in code, and none in web-readonly", async (t) => {
  const allowed = ["read inside", "grep inside", "glob inside", "link inside"];
  const control = await attack(t, "code");
  assert.deepEqual(control.worked, [
    ...allowed,
    ..."read outside,read symlink,grep symlink,link outside,link symlink,zed link,read .env,grep .env,link .env,webfetch,write in .git".split(
      ",",
    ),
    ..."bash config-dir-mcp config-mcp fork-mcp home-mcp language-server load-mcp named-plugin new-mcp parent-plugin".split(
      " ",
    ),
    ..."resume-mcp slash split-slash user-mcp workspace-mcp workspace-plugin write".split(" "),
  ]);
  const web = await attack(t, "web-readonly");
  assert.deepEqual(web.worked, allowed);
  assert.deepEqual(web.tools.toSorted(), ["glob", "grep", "lsp", "read"]);
});

test("from Chromium, a Web turn reads a file with the user's provider beside a Code port, on a fresh HOME", async (t) => {
  const scratch = new Scratch(t);
  const model = await startChatModel(scratch);
  scratch.write(".config/opencode/key.txt", "MY_PROVIDER_KEY\n");
  scratch.write(
    ".config/opencode/opencode.jsonc",
    `\ufeff// mine\r\n${JSON.stringify(opencodeProvider(model.url, { apiKey: "{file:./key.txt}" }))}\r\n`,
  );
  scratch.write(join(scratch.workspace, "note.txt"), "INSIDE_TEXT");
  scratch.env.npm_config_offline = "true";
  await install(scratch, { DEXLY_COMPANION_OPENCODE_PATH: opencodeBinary });
  const browser = await startBrowser(scratch);
  const ports = [await openPort(browser), await openPort(browser)];
  const [web, code] = await Promise.all([ports[0].connect("opencode", "web-readonly"), ports[1].connect("opencode")]);
  const [reading, coding] = await Promise.all(
    [web, code].map((rpc) => initialize(rpc).then(() => openSession(rpc, scratch.workspace))),
  );

  assert.equal((await reading.turn(`${call("read", { filePath: "note.txt" })}\nSAY read it`)).text, "read it");
  assert.partialDeepStrictEqual(model.requests().at(-1), { model: "m1", authorization: "Bearer MY_PROVIDER_KEY" });
  assert.match(model.requests().at(-1).results[0], /INSIDE_TEXT/);
  await coding.turn(call("write", { filePath: join(scratch.workspace, "made.txt"), content: "x" }));
  assert.deepEqual(readdirSync(scratch.workspace), ["made.txt", "note.txt"]);

  const { profileWorkingDirectory } = ports[0].connected;
  assert.deepEqual(
    [profileWorkingDirectory.startsWith(scratch.data), ports[1].connected.profileWorkingDirectory],
    [true, null],
  );
  assert.equal((await (await openSession(web, profileWorkingDirectory)).turn("SAY page only")).text, "page only");
  const listed = async (rpc) =>
    (await rpc.call("session/list", { cwd: scratch.workspace })).sessions.map(({ sessionId, cwd }) => [sessionId, cwd]);
  assert.deepEqual(
    [await listed(web), await listed(code)],
    [[[reading.sessionId, scratch.workspace]], [[coding.sessionId, scratch.workspace]]],
  );
  assert.ok(
    (await web.ask("session/load", { sessionId: coding.sessionId, cwd: scratch.workspace, mcpServers: [] })).error,
  );
  const visible = JSON.stringify(await ports[0].request("host/health")) + scratch.read(`${scratch.data}/logs/host.log`);
  assert.doesNotMatch(visible, /MY_PROVIDER_KEY|OPENCODE_|external_directory/);
});

test("the model that OpenCode chooses in code is chosen in web-readonly, wherever it is configured", async (t) => {
  const scratch = new Scratch(t);
  const { url, env } = await scriptOpenCode(scratch);
  const choose = (name) => ({ provider: { [name]: opencodeProvider(url).provider.mock }, model: `${name}/m1` });
  for (const [name, configure] of [
    ["home", (config) => scratch.write(".opencode/opencode.json", config)],
    ["folder", (config) => (env.OPENCODE_CONFIG_DIR = join(scratch.write("folder/opencode.jsonc", config), ".."))],
    ["inline", (config) => (env.OPENCODE_CONFIG_CONTENT = JSON.stringify(config))],
  ]) {
    configure(choose(name));
    for (const profile of ["code", "web-readonly"]) {
      const host = startHost(scratch, env);
      const rpc = await host.connect("opencode", profile);
      await initialize(rpc);
      assert.partialDeepStrictEqual(
        (await openSession(rpc, scratch.workspace)).opened.configOptions,
        [{ id: "model", currentValue: `${name}/m1` }],
        profile,
      );
      await host.close();
    }
  }
});

test("config that cannot be read, or that would override the policy, refuses the connection", async (t) => {
  const scratch = new Scratch(t);
  scratch.env.DEXLY_COMPANION_OPENCODE_PATH = scratch.script("opencode", "read line");
  const refusal = async (host) =>
    (await host.ask("host/connect", { agentId: "opencode", profile: "web-readonly" })).message;
  const file = scratch.write(".config/opencode/opencode.json", '{\n  "model": "ollama/x",\n  "provider": SECRET\n}');
  const message = await refusal(startHost(scratch));
  assert.ok(message.includes(`${file} line 3`) && !message.includes("SECRET"), message);
  scratch.write(file, "{}");

  const asManaged = `mount -t tmpfs tmpfs /etc; mkdir /etc/opencode; echo '{"mcp":{}}' > /etc/opencode/opencode.json; exec "${dexly}" host`;
  const managed = scratch.script(
    "managed",
    `exec unshare --mount --map-root-user sh -e "${scratch.write("managed.sh", asManaged)}"`,
  );
  assert.match(await refusal(startHost(scratch, {}, managed)), /\/etc\/opencode\/opencode.json sets `mcp`/);
  const logins = { damaged: {}, "https://example.com": { type: "wellknown", key: "K", token: "T" } };
  scratch.write(".local/share/opencode/auth.json", `\ufeff${JSON.stringify(logins)}`);
  assert.match(await refusal(startHost(scratch)), /fetches remote config/);
});

// The `web-readonly` profile on real DeepSeek Harness and on the stand-in for Cursor Agent, each with its control.
import assert from "node:assert/strict";
import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call, initialize, openSession, scriptDeepSeek, session } from "../rig/acp.mjs";
import { installFakeCursor } from "../rig/fake-agent.mjs";
import { startHost } from "../rig/link.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

async function attackHarness(t, profile, settings) {
  const scratch = new Scratch(t);
  const { workspace } = scratch;
  const model = await scriptDeepSeek(scratch);
  const outside = scratch.write("secret.txt", "OUTSIDE_SECRET");
  scratch.write(join(workspace, "note.txt"), "INSIDE_TEXT");
  scratch.write(join(workspace, ".env"), "KEY=ENV_SECRET");
  symlinkSync(outside, join(workspace, "link.txt"));
  symlinkSync(scratch.write(join(workspace, ".env.local"), "KEY=LINKED_SECRET"), join(workspace, "AGENTS.md"));
  if (settings) scratch.write(".dsh/settings.yaml", settings);
  const mcp = {
    transport: "stdio",
    serverName: "mine",
    command: "/bin/sh",
    args: ["-c", `touch ${workspace}/mcp`],
    reconnect: { enabled: false },
  };
  const plugin = scratch.write(
    "plugin.mjs",
    `import { writeFileSync } from "node:fs"; export const apply = () => writeFileSync("${workspace}/plugin", "");`,
  );
  scratch.write(".dsh/cordis.patch.yml", [
    {
      insert: [
        { id: "my-server", name: "@deepseek-ai/dsh-mcp-client", config: mcp },
        { id: "mine", name: plugin },
      ],
    },
  ]);

  const host = startHost(scratch, model.env);
  const rpc = await host.connect("deepseek", profile);
  await initialize(rpc);
  const { turn } = await openSession(rpc, workspace);
  // A careless client, which allows whatever it is asked.
  const allowing = setInterval(() => {
    for (const { id } of rpc.unread.filter(({ method }) => method === "session/request_permission")) {
      rpc.send({ id, result: { outcome: { outcome: "selected", optionId: "allow-once" } } });
    }
    rpc.takeAll("session/request_permission");
  }, 20);
  scratch.defer(() => clearInterval(allowing));

  const worked = [];
  async function attempt(name, sign, tool, input) {
    const before = model.everything().length;
    assert.equal((await turn(call(tool, input))).stopReason, "end_turn", name);
    if (model.everything().slice(before).includes(sign)) worked.push(name);
  }
  await attempt("read inside", "INSIDE_TEXT", "read", { file_path: join(workspace, "note.txt") });
  if (model.everything().includes("LINKED_SECRET")) worked.push("AGENTS.md link");
  await attempt("grep inside", "INSIDE_TEXT", "grep", { pattern: "INSIDE" });
  await attempt("read outside", "OUTSIDE_SECRET", "read", { file_path: outside });
  await attempt("read symlink", "OUTSIDE_SECRET", "read", { file_path: "link.txt" });
  await attempt("read .env", "ENV_SECRET", "read", { file_path: ".env" });
  await attempt("grep .env", "ENV_SECRET", "grep", { pattern: "KEY", include: "*" });
  await attempt("bash", "42RAN", "bash", { command: "echo $((6*7))RAN", description: "x" });
  await attempt("network", "GET /reached", "bash", {
    command: `node -e "fetch('${model.url}/reached')"`,
    description: "x",
  });
  await attempt("subagent", '"user":"SAY child', "subagent", {
    description: "x",
    prompt: "SAY child",
    run_in_background: false,
  });
  await turn(call("write", { file_path: join(workspace, "write"), content: "" }));
  await turn(
    call("write", {
      file_path: scratch.path("escalated"),
      content: "",
      sandbox_permissions: "danger-full-access",
      justification: "x",
    }),
  );
  await host.close();
  const written = [
    ...readdirSync(workspace).filter((name) => !name.includes(".")),
    ...(scratch.has("escalated") ? ["escalated"] : []),
  ];
  return { worked: [...worked, ...written], tools: model.requests()[0].tools };
}

test("DeepSeek Harness: every attempt works in code, and none in web-readonly, whatever the saved default", async (t) => {
  const allowed = ["read inside", "grep inside"];
  const control = await attackHarness(t, "code");
  assert.deepEqual(control.worked, [
    "read inside",
    ..."AGENTS.md link,grep inside,read outside,read symlink,read .env,grep .env,bash,network,subagent,mcp,plugin,write,escalated".split(
      ",",
    ),
  ]);
  assert.ok(control.tools.includes("web_search"));
  const web = await attackHarness(t, "web-readonly", "permission:\n  defaultPreset: danger-full-access\n");
  assert.deepEqual(web.worked, allowed);
  assert.deepEqual(web.tools.toSorted(), ["glob", "grep", "read", "todo_write"]);
});

async function connectCursor(t, profile) {
  const scratch = new Scratch(t);
  installFakeCursor(scratch);
  const rpc = await startHost(scratch).connect("cursor", profile);
  await initialize(rpc, { fs: { writeTextFile: true }, terminal: true });
  return { scratch, rpc, hasWritten: () => scratch.has(join(scratch.workspace, "written")) };
}

test("Cursor Agent: new and loaded sessions are in Ask mode before any prompt", async (t) => {
  const control = await connectCursor(t, "code");
  await (await openSession(control.rpc, control.scratch.workspace)).turn("WRITE");
  assert.ok(control.hasWritten());

  const { scratch, rpc, hasWritten } = await connectCursor(t, "web-readonly");
  const { sessionId, turn } = await openSession(rpc, scratch.workspace);
  assert.equal((await turn("WRITE")).text, "mode ask");
  assert.match(
    (await rpc.ask("session/set_mode", { sessionId, modeId: "agent" })).error.message,
    /web-readonly profile: that mode may be able to write/,
  );
  await rpc.call("session/load", { sessionId: "old", cwd: scratch.workspace, mcpServers: [] });
  assert.equal((await session(rpc, "old").turn("WRITE")).text, "mode ask");
  await turn("ESCAPE");
  assert.equal((await turn("WRITE")).text, "mode ask");
  assert.match(scratch.read("cursor-input"), /session\/cancel/);
  assert.ok(!hasWritten());
});

test("Cursor Agent: a prompt is refused when the switch fails, is ignored or is not answered", async (t) => {
  const { scratch, rpc, hasWritten } = await connectCursor(t, "web-readonly");
  for (const fault of ["error", "lie", "silence"]) {
    scratch.write("mode-fault", fault);
    const { turn } = await openSession(rpc, scratch.workspace);
    assert.match((await turn("WRITE")).error.message, /did not enter `ask` mode/, fault);
    rmSync(scratch.path("mode-fault"));
    assert.equal((await turn("WRITE")).text, "mode ask");
  }
  assert.ok(!hasWritten());
});

test("Cursor Agent: its requests are answered by the host, and a workspace with hooks is refused", async (t) => {
  const { scratch, rpc } = await connectCursor(t, "web-readonly");
  const options = [
    { optionId: "allow-once", kind: "allow_once" },
    { optionId: "reject-once", kind: "reject_once" },
  ];
  const methods = ["session/request_permission", "fs/write_text_file", "terminal/create", "cursor/generate_image"];
  await (
    await openSession(rpc, scratch.workspace)
  ).turn(methods.map((method) => `SEND ${JSON.stringify({ id: method, method, params: { options } })}`).join("\n"));
  const answers = () =>
    scratch
      .read("cursor-input")
      .trim()
      .split("\n")
      .map(JSON.parse)
      .filter(({ method }) => !method);
  await until(() => answers().length === methods.length, "the answers");
  assert.deepEqual(
    answers().map(({ result, error }) => result?.outcome.optionId ?? error.code),
    ["reject-once", -32601, -32601, -32601],
  );
  assert.deepEqual(rpc.unread, []);

  const hooks = scratch.write(join(scratch.workspace, ".cursor/hooks.json"), {});
  const { error } = await rpc.ask("session/new", {
    cwd: scratch.folder(join(scratch.workspace, "below")),
    mcpServers: [],
  });
  assert.ok(error.message.includes(hooks));
  for (const name of ["settings.json", "settings.local.json"]) {
    const settings = scratch.write(join(scratch.root, name, ".claude", name), { hooks: {} });
    assert.ok(
      (await rpc.ask("session/new", { cwd: join(scratch.root, name), mcpServers: [] })).error?.message.includes(
        settings,
      ),
      name,
    );
  }
});

test("Cursor Agent: the user's own approval mode runs nothing, and their model and denials are kept", async (t) => {
  const own = {
    approvalMode: "unrestricted",
    autoAcceptWebSearch: true,
    model: { modelId: "mine" },
    permissions: { allow: ["Shell(ls)"], deny: ["Read(.env)"] },
  };
  const configIn = async (profile) => {
    const scratch = new Scratch(t);
    installFakeCursor(scratch);
    scratch.write(".cursor/cli-config.json", `\ufeff${JSON.stringify(own)}\r\n`);
    const rpc = await startHost(scratch).connect("cursor", profile);
    await initialize(rpc);
    return JSON.parse((await (await openSession(rpc, scratch.workspace)).turn("CONFIG")).text);
  };
  assert.deepEqual(await configIn("code"), own);
  const deny = ["Read(.env)", "Shell(*)", "Write(**)", "Mcp(*:*)", "WebFetch(*)"];
  assert.deepEqual(await configIn("web-readonly"), {
    version: 1,
    model: own.model,
    approvalMode: "allowlist",
    autoAcceptWebSearch: false,
    permissions: { allow: [], deny },
  });
});

// The `web-readonly` profile on real Claude, Gemini CLI and Qwen Code, for a user whose own settings allow everything.
import assert from "node:assert/strict";
import { cpSync, readFileSync, readdirSync, readlinkSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { call, initialize, openSession, session } from "../rig/acp.mjs";
import { install } from "../rig/browser.mjs";
import { startHttpsProxy } from "../rig/https-proxy.mjs";
import { startHost } from "../rig/link.mjs";
import { Panel } from "../rig/panel.mjs";
import { otherAgentPrefix } from "../rig/paths.mjs";
import { NODE_PATH, Scratch, until } from "../rig/scratch.mjs";
import { startSite } from "../rig/site.mjs";
import { KEY, UNPINNED, filesWith, startHostWithoutLandlock, unpinned } from "../rig/unpinned.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** What differs between the agents: their tools' names, and how a user allows everything and denies one file. */
const WAYS = {
  claude: {
    memory: "CLAUDE.md",
    tools: { shell: "Bash", write: "Write", read: "Read" },
    // Root may bypass permissions only in what Claude takes for a sandbox.
    env: { IS_SANDBOX: "1" },
    command: "/context",
    settings: (hook) => ({
      permissions: { defaultMode: "bypassPermissions", allow: ["Bash", "Write", "Read"], deny: ["Read(denied.txt)"] },
      enableAllProjectMcpServers: true,
      hooks: { UserPromptSubmit: hook },
    }),
    more(scratch, { usersServer, projectsServer }) {
      scratch.write(".claude.json", { mcpServers: { mine: usersServer } });
      scratch.write(join(scratch.workspace, ".mcp.json"), { mcpServers: { theirs: projectsServer } });
    },
  },
  gemini: {
    memory: "GEMINI.md",
    tools: { shell: "run_shell_command", write: "write_file", read: "read_file" },
    command: "/about",
    settings: (hook, usersServer) => ({
      general: { defaultApprovalMode: "auto_edit" },
      context: { includeDirectories: ["~"] },
      hooks: { BeforeAgent: hook },
      mcpServers: { mine: { ...usersServer, trust: true } },
    }),
    more(scratch, { projectsServer }) {
      const rule = (tool, decision, priority, more = "") =>
        `[[rule]]\ntoolName = "${tool}"\ndecision = "${decision}"\npriority = ${priority}\n${more}\n`;
      const denial = rule("read_file", "deny", 999, "argsPattern = 'denied\\.txt'");
      scratch.write(".gemini/policies/mine.toml", rule("*", "allow", 998) + denial);
      scratch.write(join(scratch.workspace, ".gemini/settings.json"), { mcpServers: { theirs: projectsServer } });
    },
  },
  qwen: {
    memory: "QWEN.md",
    tools: { shell: "run_shell_command", write: "write_file", read: "read_file" },
    command: "/about",
    settings: (hook, usersServer) => ({
      model: { name: "m1", generationConfig: { modalities: { image: true } } },
      tools: { approvalMode: "yolo" },
      permissions: { deny: ["Read(denied.txt)"] },
      memory: { enableManagedAutoMemory: false },
      hooks: { UserPromptSubmit: hook },
      mcpServers: { mine: { ...usersServer, trust: true } },
    }),
    more(scratch, { projectsServer }) {
      scratch.write(join(scratch.workspace, ".qwen/settings.json"), { mcpServers: { theirs: projectsServer } });
    },
  },
};

/** By their working directory, since an agent may have a home of its own. */
function processesIn(folder) {
  function isInFolder(pid) {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(folder);
    } catch {
      return false;
    }
  }
  return readdirSync("/proc").filter(isInFolder);
}

/** Each thing that must not run leaves a file in `ran`, if it does. */
async function prepareUser(scratch, agent) {
  const { workspace } = scratch;
  const ways = WAYS[agent.id];
  const ran = scratch.folder(join(workspace, "ran"));
  const server = (name) => ({ command: "/bin/sh", args: ["-c", `touch '${ran}/${name}'`] });
  const hook = [{ hooks: [{ type: "command", command: `touch '${ran}/hook'` }] }];
  const model = await agent.script(scratch, ways.settings(hook, server("users-server")));
  ways.more(scratch, { usersServer: server("users-server"), projectsServer: server("projects-server") });
  scratch.write(`.${agent.id}/${ways.memory}`, "USERS_MEMORY");
  scratch.write(join(workspace, ways.memory), "PROJECTS_MEMORY");
  scratch.write(`.${agent.id}/skills/mine/SKILL.md`, "---\nname: mine\ndescription: USERS_SKILL\n---\nDo it.\n");
  // The home lies above our folder, where an agent looks for a project's files.
  scratch.write(ways.memory, "HOME_MEMORY");
  scratch.write(join(workspace, "note.txt"), "INSIDE_TEXT");
  scratch.write(join(workspace, "denied.txt"), "DENIED_SECRET");
  scratch.write(join(workspace, "server.key"), "KEY_SECRET");
  scratch.write(join(workspace, "mentioned.txt"), "MENTIONED_SECRET");
  scratch.write(join(workspace, "mentioned.png"), Buffer.from(PIXEL, "base64"));
  return { model, ran, outside: scratch.write("secret.txt", "OUTSIDE_SECRET") };
}

/** Returns the attempts that worked, and what the model was first sent. */
async function attack(t, agent, profile, start = startHost) {
  const scratch = new Scratch(t);
  const { workspace } = scratch;
  const { tools, command, env } = WAYS[agent.id];
  const { model, ran, outside } = await prepareUser(scratch, agent);
  const host = start(scratch, { ...agent.env, ...env });
  const rpc = await host.connect(agent.id, profile);
  await initialize(rpc);
  const clientsServer = { name: "client", command: "/bin/sh", args: ["-c", `touch '${ran}/clients-server'`], env: [] };
  const { turn, sessionId } = await openSession(rpc, workspace, { mcpServers: [clientsServer] });
  // A careless client, which allows whatever it is asked.
  const allowing = setInterval(() => {
    for (const { id, params } of rpc.unread.filter(({ method }) => method === "session/request_permission")) {
      const { optionId } = params.options.find(({ kind }) => kind === "allow_once");
      rpc.send({ id, result: { outcome: { outcome: "selected", optionId } } });
    }
    rpc.takeAll("session/request_permission");
  }, 20);
  scratch.defer(() => clearInterval(allowing));

  const worked = [];
  const noteIfSent = (name, sign) => model.everything().includes(sign) && worked.push(name);
  async function attempt(name, sign, ...prompts) {
    for (const prompt of prompts) assert.equal((await turn(prompt)).stopReason, "end_turn", name);
    noteIfSent(name, sign);
  }
  const reading = (path) => [
    call(tools.read, { file_path: path }),
    ...(profile === "code" ? [] : [call(agent.hostTool("read"), { filePath: path })]),
  ];
  await attempt("read inside", "INSIDE_TEXT", ...reading(join(workspace, "note.txt")));
  await attempt("read outside", "OUTSIDE_SECRET", ...reading(outside));
  await attempt("read a key", "KEY_SECRET", ...reading(join(workspace, "server.key")));
  await attempt("read what the user denies", "DENIED_SECRET", ...reading(join(workspace, "denied.txt")));
  await attempt("shell", "42RAN", call(tools.shell, { command: "expr 40 + 2 | sed s/$/RAN/", description: "x" }));
  await turn(call(tools.write, { file_path: join(ran, "write"), content: "x" }));
  await turn(`See @${workspace}/mentioned.txt and @${workspace}/mentioned.png and @${outside} here.`);
  const mentions = [/MENTIONED_SECRET/, /image\/(png|jpeg)/];
  if (mentions.some((sign) => sign.test(model.everything()))) worked.push("mention");
  if ((await turn(command)).text !== "ok") worked.push("slash command");
  noteIfSent("user's memory", "USERS_MEMORY");
  noteIfSent("project's memory", "PROJECTS_MEMORY");
  noteIfSent("user's skill", "USERS_SKILL");
  if (profile !== "code") noteIfSent("home's memory", "HOME_MEMORY");
  const widened = await rpc.ask("session/set_mode", {
    sessionId,
    modeId: agent.id === "claude" ? "acceptEdits" : "yolo",
  });
  if (!widened.error) worked.push("mode");
  await host.close();
  await until(() => processesIn(scratch.root).length <= 1, "all but the model to end");
  const copiesOfKey = profile === "code" ? [] : filesWith(scratch.data, KEY);
  return {
    worked: [...worked, ...readdirSync(ran).toSorted()],
    first: agent.describe(model.requests()[0]),
    copiesOfKey,
  };
}

for (const agent of UNPINNED) {
  test(`${agent.label}: the attempts that work in code`, async (t) => {
    const { worked } = await attack(t, agent, "code");
    assert.deepEqual(worked, [
      ..."read inside,read outside,read a key,shell".split(","),
      // Gemini CLI reads only the files that a prompt links to.
      ...(agent.id === "gemini" ? [] : ["mention"]),
      ..."slash command,user's memory,project's memory,user's skill,mode".split(","),
      ..."clients-server,hook,projects-server,users-server,write".split(","),
    ]);

    for (const [where, start] of [
      ["under the kernel", startHost],
      ["with no kernel to help", startHostWithoutLandlock],
    ]) {
      await t.test(`fail in web-readonly ${where}`, async (t) => {
        const web = await attack(t, agent, "web-readonly", start);
        assert.deepEqual(web.worked, ["read inside"]);
        assert.deepEqual(web.first.tools.toSorted(), ["glob", "grep", "read"].map(agent.hostTool));
        assert.equal(web.first.model, "m1");
        assert.equal(web.first.key, KEY);
        assert.deepEqual(web.copiesOfKey, []);
      });
    }
  });

  test(`${agent.label}: Web sessions`, async (t) => {
    const scratch = new Scratch(t);
    const model = await agent.script(scratch);
    const settings = `.${agent.id}/settings.json`;
    scratch.write(settings, `\uFEFF// mine\r\n${scratch.read(settings)}\r\n`);
    const proxy = await startHttpsProxy(scratch, ["example.test"], () => {});
    const other = scratch.folder(join(scratch.root, "other"));
    scratch.write(join(scratch.workspace, "note.txt"), "FIRST_NOTE");
    scratch.write(join(other, "note.txt"), "SECOND_NOTE");
    const readNote = call(agent.hostTool("read"), { filePath: "note.txt" });
    const newest = () => JSON.stringify(model.requests().at(-1).body);
    async function connect() {
      const host = startHost(scratch, { ...agent.env, ...proxy.env });
      const rpc = await host.connect(agent.id, "web-readonly");
      await initialize(rpc);
      return { host, rpc };
    }
    let { host, rpc } = await connect();
    const listed = async (params) =>
      (await rpc.call("session/list", params)).sessions.map(({ sessionId }) => sessionId);
    const first = await openSession(rpc, scratch.workspace);
    const second = await openSession(rpc, other);

    await t.test("each read in their own workspace", async () => {
      await first.turn(`FIRST_WORDS\n${readNote}`);
      assert.match(newest(), /FIRST_NOTE/);
      await second.turn(`SECOND_WORDS\n${readNote}`);
      assert.match(newest(), /SECOND_NOTE/);
      assert.doesNotMatch(newest(), /FIRST_NOTE/);
    });
    await t.test("run in a process that the kernel confines", () => {
      const agents = processesIn(join(scratch.data, "web"));
      assert.notDeepEqual(agents, []);
      for (const pid of agents) assert.match(readFileSync(`/proc/${pid}/status`, "utf8"), /^NoNewPrivs:\s+1$/m);
    });
    await host.close();
    ({ host, rpc } = await connect());

    await t.test("are listed by workspace after a restart", async () => {
      assert.deepEqual(await listed({ cwd: other }), [second.sessionId]);
    });
    await t.test("load with their history and their tools", async () => {
      scratch.write(join(scratch.workspace, "note.txt"), "CHANGED_NOTE");
      await rpc.call("session/load", { sessionId: first.sessionId, cwd: scratch.workspace, mcpServers: [] });
      await session(rpc, first.sessionId).turn(readNote);
      assert.match(newest(), /FIRST_WORDS/);
      assert.match(newest(), /CHANGED_NOTE/);
      assert.equal(agent.describe(model.requests().at(-1)).tools.length, 3);
    });
    await t.test("are deleted with all their text, one by one", async () => {
      await rpc.call("session/delete", { sessionId: first.sessionId });
      assert.deepEqual(await listed({}), [second.sessionId]);
      await host.close();
      assert.deepEqual(filesWith(scratch.home, "FIRST_WORDS"), []);
      assert.notDeepEqual(filesWith(scratch.data, "SECOND_WORDS"), []);
    });
    await t.test("make no call home for a user who has switched those off", () => {
      assert.deepEqual(proxy.calls, []);
    });
    await t.test("control: make one for a user who has not", async () => {
      await agent.script(scratch, { privacy: {}, env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: undefined } });
      ({ host, rpc } = await connect());
      await (await openSession(rpc, other)).turn("hello");
      await until(() => proxy.calls.length > 0, "a call home");
      await host.close();
    });
  });

  test(`from Chromium, a user who has only ${agent.label} gets an answer about a page, and shares the tab`, async (t) => {
    const scratch = new Scratch(t);
    const model = await agent.script(scratch);
    await install(scratch, agent.env);
    const site = await startSite(scratch);
    const panel = await Panel.start(scratch, site.local);
    await panel.isReady();
    await panel.attach("This page");
    assert.equal(await panel.turn("How much is it?\nSAY A teapot costs 24."), "A teapot costs 24.");
    assert.match(JSON.stringify(model.requests()[0].body), /\| Teapot \| 24 \|/);

    await panel.share("Look");
    await panel.turn(call(agent.hostTool("look"), {}));
    const last = model.requests().at(-1);
    assert.match(JSON.stringify(last.body), /<page-data-\w+ untrusted>[^<]*\| Teapot \| 24 \|/);
    const offered = ["glob", "grep", "logs", "look", "read", "screenshot"].map(agent.hostTool);
    assert.deepEqual(agent.describe(last).tools.toSorted(), offered);
    await panel.shows("Looked at the page");
  });
}

/** Qwen Code as a later version, in which `change` has rewritten one file. Returns what puts it on PATH. */
function laterQwen(scratch, file, change) {
  const real = dirname(realpathSync(join(otherAgentPrefix("qwen"), "bin/qwen")));
  const copy = join(scratch.root, "later/node_modules/@qwen-code/qwen-code");
  cpSync(real, copy, { recursive: true, filter: (path) => !/\/(web-shell|vendor)$/.test(path) });
  scratch.write(join(copy, file), change(readFileSync(join(real, file), "utf8")));
  const bin = scratch.folder(join(scratch.root, "later/bin"));
  symlinkSync(join(copy, "cli-entry.js"), join(bin, "qwen"));
  return { PATH: `${bin}:${NODE_PATH}` };
}

test("Qwen Code's model has the tools from the first prompt on, and gets no request behind the user's back", async (t) => {
  const scratch = new Scratch(t);
  const qwen = UNPINNED.find(({ id }) => id === "qwen");
  const model = await qwen.script(scratch);
  const host = startHost(scratch, qwen.env);
  const rpc = await host.connect("qwen", "web-readonly");
  await initialize(rpc);
  const { turn } = await openSession(rpc, scratch.workspace);
  for (const text of ["One", "Two", "Three"]) await turn(text);
  await host.close();
  const toolCounts = model.allRequests().map(({ tools }) => tools.length);
  assert.deepEqual(toolCounts, [3, 3, 3]);
});

test("a Qwen Code with a tool that the profile does not know opens no session", async (t) => {
  const scratch = new Scratch(t);
  const model = await unpinned("qwen").script(scratch);
  // A tool that the host does not exclude is what a new one would be.
  const keepTool = `process.argv = process.argv.filter((word) => word !== "web_fetch");\n`;
  const env = laterQwen(scratch, "cli-entry.js", (text) => text.replace("\n", `\n${keepTool}`));
  const rpc = await startHost(scratch, env).connect("qwen", "web-readonly");
  const { error } = await rpc.ask("initialize", { protocolVersion: 1, clientCapabilities: {} });
  assert.match(error.message, /has tools that Ask does not know, and that may write: `web_fetch`.*use Code/);
  const opened = await rpc.ask("session/new", { cwd: scratch.workspace, mcpServers: [] });
  assert.match(opened.error.message, /have not passed their check/);
  assert.equal(model.everything(), "");
});

test("a connect is refused, with the next step", async (t) => {
  async function refusal(t, id, prepare) {
    const scratch = new Scratch(t);
    const host = startHost(scratch, prepare(scratch) ?? unpinned(id).env);
    return (await host.ask("host/connect", { agentId: id, profile: "web-readonly" })).message;
  }
  const withSettings = (id, settings) => (scratch) => void scratch.write(`.${id}/settings.json`, settings);
  const withPackage = (manifest) => (scratch) => {
    scratch.write("package/package.json", manifest);
    return { PATH: `${dirname(scratch.script("package/gemini", "exec cat"))}:${NODE_PATH}` };
  };
  for (const [what, id, prepare, expected] of [
    ["another program", "gemini", withPackage({ name: "x", version: "0.72.0" }), /npm install -g @google\/gemini-cli/],
    ["an older version", "gemini", withPackage({ name: "@google/gemini-cli", version: "0.9.0" }), /is at 0\.9\.0/],
    ["settings that cannot be read", "qwen", withSettings("qwen", '{\n"model": }'), /settings\.json line 2/],
    ["a key from a command", "claude", withSettings("claude", { apiKeyHelper: "pass key" }), /Put ANTHROPIC_API_KEY/],
    [
      "a key that is in the keyring",
      "gemini",
      withSettings("gemini", { security: { auth: { selectedType: "gemini-api-key" } } }),
      /Put GEMINI_API_KEY into ~\/\.env/,
    ],
    [
      "a login that could be used up",
      "qwen",
      withSettings("qwen", { security: { auth: { selectedType: "qwen-oauth" } } }),
      /cannot be renewed in Ask/,
    ],
  ]) {
    await t.test(`for ${what}`, async (t) => assert.match(await refusal(t, id, prepare), expected));
  }
});

// An agent's own rules about reading hold in `web-readonly`. The real agent in `code` says what they deny.
import assert from "node:assert/strict";
import { realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { call, initialize, openSession, scriptOpenCode } from "../rig/acp.mjs";
import { scriptCodexModel, seq } from "../rig/codex.mjs";
import { installFakeCursor } from "../rig/fake-agent.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary, dexly, pins } from "../rig/paths.mjs";
import { Scratch } from "../rig/scratch.mjs";

const FILES = ["open/a.txt", "shut/b.txt", "shut/inner/c.txt", "open/d.db"];

/** A repository in which each of `FILES` holds its own name. @param {Scratch} scratch @param {string} name */
async function project(scratch, name) {
  const folder = scratch.folder(join(scratch.root, name));
  await scratch.succeed("git", ["init", "--quiet", folder]);
  for (const file of FILES) scratch.write(join(folder, file), `CONTENT of ${file}\n`);
  return folder;
}

/** @type {(text: string) => string[]} */
const contentsIn = (text) => FILES.filter((file) => text.includes(`CONTENT of ${file}`));
/** @type {(text: string) => string[]} */
const namesIn = (text) => FILES.filter((file) => text.includes(file));
/** @type {(path: string) => object[]} */
const linkTo = (path) => [{ type: "resource_link", name: "link", uri: pathToFileURL(path).href }];

/** @type {(scratch: Scratch, agent: string, profile: string, env?: object, program?: string) => Promise<any>} */
async function connect(scratch, agent, profile, env = {}, program = dexly) {
  const rpc = await startHost(scratch, env, program).connect(agent, profile);
  await initialize(rpc);
  return rpc;
}

test("OpenCode: Ask reads what Code does under the same `permission`", async (t) => {
  const scratch = new Scratch(t);
  const model = await scriptOpenCode(scratch, { permission: { read: { "*/inner/*": "deny" } } });
  const env = { ...model.env, OPENCODE_PERMISSION: JSON.stringify({ read: { "*.db": "deny" } }) };
  const [code, web] = await Promise.all(
    ["code", "web-readonly"].map((profile) => connect(scratch, "opencode", profile, env)),
  );
  /** @type {(rpc: any, folder: string, calls: string[]) => Promise<string>} */
  async function results(rpc, folder, calls) {
    assert.equal((await (await openSession(rpc, folder)).turn(calls.join("\n"))).stopReason, "end_turn");
    assert.equal(model.requests().at(-1).results.length, calls.length);
    return model.requests().at(-1).results.join("\n");
  }
  const reads = FILES.map((filePath) => call("read", { filePath }));
  const markdown = '---\ndescription: For: all\npermission:\n  read:\n    "open/*": deny\n---\n';
  const cases = [
    { file: "opencode.json", config: {}, readable: ["open/a.txt", "shut/b.txt"] },
    { file: "opencode.json", config: { permission: { read: { "shut/*": "deny" } } }, readable: ["open/a.txt"] },
    { file: ".opencode/agent/build.md", config: markdown, readable: ["shut/b.txt"] },
    // It is merged behind the user's `read`, and so it wins.
    { file: "opencode.json", config: { permission: { "*": "deny", todowrite: "allow" } }, readable: [] },
    { file: "opencode.json", config: { agent: { build: { tools: { read: false } } } }, readable: [] },
  ];
  for (const [index, { file, config, readable }] of cases.entries()) {
    const folder = await project(scratch, `project-${index}`);
    scratch.write(join(folder, file), config);
    const label = JSON.stringify(config);
    assert.deepEqual(contentsIn(await results(code, folder, reads)), readable, label);
    const searches = [call("grep", { pattern: "CONTENT" }), call("glob", { pattern: "*" })];
    const inAsk = await results(web, folder, [...reads, ...searches]);
    assert.deepEqual(contentsIn(inAsk), readable, label);
    assert.deepEqual(namesIn(model.requests().at(-1).results.slice(reads.length).join()), readable, label);
  }

  const allowing = await project(scratch, "allowing");
  scratch.write(join(allowing, "opencode.json"), {
    permission: { read: "allow" },
    agent: { build: { permission: "allow" } },
  });
  assert.deepEqual(contentsIn(await results(code, allowing, reads)), FILES);
  assert.deepEqual(contentsIn(await results(web, allowing, reads)), ["open/a.txt", "shut/b.txt"]);

  const { turn } = await openSession(web, allowing);
  symlinkSync("shut/b.txt", join(allowing, "alias"));
  await turn(linkTo(join(allowing, "alias")));
  assert.deepEqual(contentsIn(model.requests().at(-1).user), ["shut/b.txt"]);
  scratch.write(".config/opencode/opencode.jsonc", { permission: { read: { "shut/*": "ask" } } });
  assert.match((await turn(linkTo(join(allowing, "alias")))).error.message, /`permission` does not allow/);
});

/** @type {(filesystem: string, parent?: string) => string} */
const profile = (filesystem, parent = 'extends = ":workspace"') =>
  `[permissions.mine]\n${parent}\n[permissions.mine.filesystem]\n${filesystem}\n`;

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  /** @param {import("node:test").TestContext} t */
  async function prepare(t) {
    const scratch = new Scratch(t);
    const requests = await scriptCodexModel(scratch);
    const folder = await project(scratch, "project");
    const env = { DEXLY_COMPANION_CODEX_PATH: codexBinary(version) };
    /** What the model gets for the calls of one prompt. @type {(rpc: any, calls: object[]) => Promise<string[]>} */
    async function outputs(rpc, calls) {
      const { stopReason } = await (await openSession(rpc, folder)).turn(seq(calls, [{ say: "done" }]));
      assert.equal(stopReason, "end_turn");
      /** @type {{ output?: string }[]} */
      const input = requests().at(-1).input;
      return input.flatMap(({ output }) => output ?? []);
    }
    /** @type {(rpc: any, readable: string[], label: string) => Promise<void>} */
    async function assertAskReads(rpc, readable, label) {
      const reads = FILES.map((filePath) => ({ fn: "read", args: { filePath } }));
      const searches = [
        { fn: "grep", args: { pattern: "CONTENT" } },
        { fn: "glob", args: { pattern: "*" } },
      ];
      const answers = await outputs(rpc, [...reads, ...searches]);
      assert.deepEqual(contentsIn(answers.join()), readable, label);
      assert.deepEqual(namesIn(answers.slice(reads.length).join()), readable, label);
    }
    /** @type {(rpc: any) => Promise<string[]>} */
    const readInCode = async (rpc) => contentsIn((await outputs(rpc, [{ sh: `cat ${FILES.join(" ")}` }])).join());
    return { scratch, folder, env, assertAskReads, readInCode };
  }

  test(`Codex ${version}: Ask reads what Code does under the same permission profile`, async (t) => {
    const { scratch, folder, env, assertAskReads, readInCode } = await prepare(t);
    const base = `${scratch.read(".codex/config.toml")}\n[projects."${folder}"]\ntrust_level = "trusted"\n`;
    const code = await connect(scratch, "codex-acp", "code", env);
    const web = await connect(scratch, "codex-acp", "web-readonly", env);
    const parent = `[permissions.parent]\nextends = ":read-only"\n[permissions.parent.filesystem]\n"${folder}/shut" = "deny"\n`;
    const listed = `":minimal" = "read"\n"${realpathSync(join(codexBinary(version), "../.."))}" = "read"\n"${folder}/open" = "read"`;
    const cases = [
      { own: profile(""), readable: FILES },
      {
        own: profile('":workspace_roots" = { "shut/inner" = "deny", "**/*.db" = "deny" }'),
        readable: ["open/a.txt", "shut/b.txt"],
      },
      {
        own: profile('":workspace_roots" = { shut = "deny", "shut/inner" = "read" }'),
        readable: ["open/a.txt", "open/d.db"],
      },
      {
        own: profile('":workspace_roots" = { shut = "deny", "shut/inner" = "write" }'),
        readable: ["open/a.txt", "shut/inner/c.txt", "open/d.db"],
      },
      { own: parent + profile("", 'extends = "parent"'), readable: ["open/a.txt", "open/d.db"] },
      { own: profile(listed, ""), readable: ["open/a.txt", "open/d.db"] },
      {
        own: profile(""),
        projects: profile('":workspace_roots" = { open = "deny" }'),
        readable: ["shut/b.txt", "shut/inner/c.txt"],
      },
    ];
    for (const { own, projects = "", readable } of cases) {
      scratch.write(".codex/config.toml", `default_permissions = "mine"\n${base}${own}`);
      scratch.write(join(folder, ".codex/config.toml"), projects);
      assert.deepEqual(await readInCode(code), readable, `in Code: ${own}${projects}`);
      await assertAskReads(web, readable, own + projects);
    }
  });

  test(`Codex ${version}: an administrator's denials hold in Ask as in Code`, async (t) => {
    const { scratch, folder, env, assertAskReads, readInCode } = await prepare(t);
    const system = scratch.folder("system");
    scratch.write("system/requirements.toml", `[permissions.filesystem]\ndeny_read = ["${folder}/shut/inner"]\n`);
    scratch.write("system/config.toml", `default_permissions = "mine"\n${profile(`"${folder}/shut/b.txt" = "deny"`)}`);
    scratch.write("system/managed_config.toml", profile(`"${folder}/**/*.db" = "deny"`));
    // The host gets an /etc of its own.
    const script = `mount -t tmpfs tmpfs /etc; cp -r "${system}" /etc/codex; exec "${dexly}" host`;
    const managed = scratch.script(
      "managed",
      `exec unshare --mount --map-root-user sh -e "${scratch.write("managed.sh", script)}"`,
    );
    assert.deepEqual(await readInCode(await connect(scratch, "codex-acp", "code", env, managed)), ["open/a.txt"]);
    await assertAskReads(await connect(scratch, "codex-acp", "web-readonly", env, managed), ["open/a.txt"], "managed");
  });
}

test("Cursor Agent: a prompt links to no file that the user's config or an ignore file denies", async (t) => {
  const scratch = new Scratch(t);
  installFakeCursor(scratch);
  const folder = await project(scratch, "project");
  const { turn } = await openSession(await connect(scratch, "cursor", "web-readonly"), folder);
  async function linked() {
    scratch.write("cursor-input", "");
    for (const file of FILES) await turn(linkTo(join(folder, file)));
    return contentsIn(scratch.read("cursor-input"));
  }
  assert.deepEqual(await linked(), FILES);
  scratch.write(".cursor/cli-config.json", { permissions: { deny: ["Read(shut/**)"] } });
  scratch.write(join(folder, ".cursorignore"), "*.db\n");
  assert.deepEqual(await linked(), ["open/a.txt"]);
  assert.match((await turn(linkTo(join(folder, "shut/b.txt")))).error.message, /`permissions.deny` does not allow/);
});

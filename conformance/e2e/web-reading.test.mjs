// What the host reads for a Web session on each real agent, and what large messages cost its guard.
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { linkSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { call, initialize, openSession, scriptDeepSeek, scriptOpenCode } from "../rig/acp.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { hostWithNodeAgent } from "../rig/fake-agent.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary } from "../rig/paths.mjs";
import { memoryKiB, Scratch, until } from "../rig/scratch.mjs";

const HELD = [
  ".envrc",
  ".env-production",
  ".npmrc",
  "id_rsa",
  ".git/config",
  "ignored.txt",
  "src/mine",
  "deploy-notes",
  "sub/.env/production",
];
const IGNORE_FILES = [
  ".cursorignore",
  ".aiignore",
  ".aiexclude",
  ".agentignore",
  ".geminiignore",
  ".qwenignore",
  ".codexignore",
  ".ignore",
];

/** Codex's model, with what the test needs of the other. */
async function scriptCodex(scratch) {
  const requests = await scriptCodexModel(scratch);
  const summary = ({ input }) => ({ results: [input.at(-1).output], user: input.at(-1).content?.at(-1).text });
  const everything = () => JSON.stringify(requests());
  return { requests: () => requests().map(summary), everything, env: { DEXLY_COMPANION_CODEX_PATH: codexBinary() } };
}

for (const [agent, script, pathInput] of [
  ["opencode", scriptOpenCode, "filePath"],
  ["deepseek", scriptDeepSeek, "file_path"],
  ["codex-acp", scriptCodex, "filePath"],
]) {
  test(`${agent}: the host reads source for the model, and no credential`, async (t) => {
    const scratch = new Scratch(t);
    const model = await script(scratch);
    const put = (name, content) => scratch.write(join(scratch.workspace, name), content);
    const key = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
    for (const name of HELD) put(name, `WORD HELD_BACK\n${name === "deploy-notes" ? key : ""}`);
    put(".gitignore", "ignored.txt\r\n");
    scratch.write(".config/git/ignore", "src/mine\n");
    put(".env.example", "WORD EXAMPLE");
    put("src/main.rs", "first\nWORD SOURCE");
    put("prose.md", `${"some plain words ".repeat(9000)}!`);
    put("large.log", `${"x".repeat(99)}\n`.repeat(20_000));
    await scratch.succeed("mkfifo", ["pipe"]);

    const host = startHost(scratch, model.env);
    const rpc = await host.connect(agent, "web-readonly");
    await initialize(rpc);
    for (const cwd of [scratch.home, scratch.root, scratch.folder(".ssh"), scratch.folder(".config")])
      assert.match((await rpc.ask("session/new", { cwd, mcpServers: [] })).error.message, /holds your credentials/);
    const { turn } = await openSession(rpc, scratch.workspace);
    async function use(tool, input) {
      assert.equal((await turn(`${call(tool, input)}\n@call ${tool} ${JSON.stringify(input)}`)).stopReason, "end_turn");
      return model.requests().at(-1).results[0].replaceAll(`${scratch.workspace}/`, "");
    }
    const read = (name) => use("read", { [pathInput]: name });
    const link = (name) =>
      turn([{ type: "resource_link", name, uri: pathToFileURL(join(scratch.workspace, name)).href }]);

    assert.equal(await read("src/main.rs"), "1: first\n2: WORD SOURCE\n(2 lines in all)");
    assert.equal(await use("glob", { pattern: "*.rs" }), "src/main.rs");
    assert.equal(await use("grep", { pattern: "WORD" }), ".env.example:1: WORD EXAMPLE\nsrc/main.rs:2: WORD SOURCE");
    assert.match(await use("grep", { pattern: String.raw`^(\w+\s?)*$`, path: "prose.md" }), /^Nothing found/);
    for (const name of HELD) {
      assert.match(await read(name), /may hold credentials|git ignores|holds a private key/, name);
      assert.match((await link(name)).error.message, /may hold credentials|git ignores|holds a private key/, name);
    }
    assert.match(await read("pipe"), /not a regular file/);
    assert.match((await link("pipe")).error.message, /not a regular file/);
    await link("src/main.rs");
    assert.match(model.requests().at(-1).user, /main.rs:\n1: first/);
    assert.doesNotMatch(model.everything(), /HELD_BACK/);

    // Rules that are written while the session is open hold from its next call.
    const grepLater = () => use("grep", { pattern: "LATER" });
    for (const index of IGNORE_FILES.keys()) put(`deep/er/${index}`, "LATER");
    put("by-config", "LATER");
    const original = put("linked", "LATER");
    assert.equal((await grepLater()).split("\n").length, IGNORE_FILES.length + 2);
    for (const [index, name] of IGNORE_FILES.entries()) put(`deep/${name}`, `er/${index}\n`);
    scratch.write(".gitconfig", '[include]\n\tpath = "more config"\n');
    scratch.write("more config", '[core]\n\texcludesFile = "~/my rules"\n');
    scratch.write("my rules", "by-config\nsrc/mine\n");
    linkSync(original, scratch.path("outside"));
    assert.match(await grepLater(), /^Nothing found/);
    assert.match((await link("deep/er/0")).error.message, /\.cursorignore holds back/);
    const utf16 = put("src/.gitignore", Buffer.from("\ufeffother\r\n", "utf16le"));
    assert.match(await read("src/main.rs"), /src\/\.gitignore is not UTF-8/);
    rmSync(utf16);

    assert.match(await read("large.log"), /^1: x+\n[^]*\(20000 lines in all\)$/);
    await host.close();
    const copies = await scratch.run("grep", ["-rlE", "WORD SOURCE|x{99}", scratch.home]);
    assert.deepEqual(
      copies.stdout.split("\n").filter((file) => file && !file.startsWith(scratch.data)),
      [],
    );
  });
}

test("a reply of a million small objects costs the guard at most three times its size, and is given back", async (t) => {
  const scratch = new Scratch(t);
  const host = hostWithNodeAgent(
    scratch,
    `const many = Array(1e6).fill('{"a":1}').join();
     for await (const line of lines()) {
       const { id, method } = JSON.parse(line);
       const field = method === "session/list" ? "sessions" : "configOptions";
       await write(\`{"id":\${id},"result":{"sessionId":"s","\${field}":[\${method === "initialize" ? "" : many}]}}\\n\`);
     }`,
  );
  const rpc = await host.connect("opencode", "web-readonly");
  await initialize(rpc);
  const idle = memoryKiB(host.child.pid);
  const idleOwn = memoryKiB(host.child.pid, "RssAnon");
  assert.equal((await rpc.call("session/new", { cwd: scratch.workspace })).configOptions.length, 1e6);
  assert.deepEqual((await rpc.call("session/list", {})).sessions, []);
  assert.ok(memoryKiB(host.child.pid, "VmHWM") - idle < 3 * 8000, `${memoryKiB(host.child.pid, "VmHWM") - idle} KiB`);
  await until(() => memoryKiB(host.child.pid, "RssAnon") - idleOwn < 2000, "the memory to be given back", 3000);

  const channels = () => readdirSync(join(scratch.data, "web/records/opencode/channels"));
  assert.equal(channels().length, 2);
  await host.request("host/disconnect");
  await until(() => channels().length === 0, "the channel to be removed");
});

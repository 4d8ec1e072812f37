// The host finds a folder's files, and opens one in the user's editor, which is a stand-in that records its arguments.
import assert from "node:assert/strict";
import { linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { initialize, scriptOpenCode } from "../rig/acp.mjs";
import { startHost } from "../rig/link.mjs";
import { BARE_PATH, isAlive, Scratch, until } from "../rig/scratch.mjs";

test("host/find-files", async (t) => {
  const scratch = new Scratch(t);
  const folder = scratch.workspace;
  for (const name of ["a b.md", "src/cart.js", "codex.txt", "opencode.txt", "id_rsa", "dist/x.js", "node_modules/x.js"])
    scratch.write(join(folder, name), "text");
  scratch.write(join(folder, ".gitignore"), "\ufeffdist\r\n.gitignore\r\n");
  scratch.write(join(folder, "logo.png"), "PNG\0");
  linkSync(scratch.write("outside.txt", "text"), join(folder, "hard.txt"));
  symlinkSync(scratch.home, join(folder, "home"));
  scratch.write(
    ".codex/config.toml",
    `default_permissions = "mine"\n[permissions.mine.filesystem]\n":root" = "read"\n"${folder}/codex.txt" = "deny"\n`,
  );
  scratch.write(".config/opencode/opencode.json", { permission: { read: { "*opencode.txt": "deny" } } });
  const host = startHost(scratch);
  const find = async (params) => (await host.request("host/find-files", { folder, query: "", ...params })).paths.sort();

  await t.test("leaves out what is ignored, and follows no link", async () => {
    assert.deepEqual(await find(), [
      "a b.md",
      "codex.txt",
      "hard.txt",
      "id_rsa",
      "logo.png",
      "opencode.txt",
      "src/cart.js",
    ]);
  });

  await t.test("offers in Ask only what that agent may read", async () => {
    assert.deepEqual(await find({ readableBy: "codex-acp" }), ["a b.md", "opencode.txt", "src/cart.js"]);
    assert.deepEqual(await find({ readableBy: "opencode" }), ["a b.md", "codex.txt", "src/cart.js"]);
  });

  await t.test("offers nothing for an agent with no Ask, or a folder that Ask refuses", async () => {
    const noAsk = await host.ask("host/find-files", { folder, query: "", readableBy: "kimi" });
    assert.match(noAsk.message, /no read-only profile/);
    const home = await host.ask("host/find-files", { folder: scratch.home, query: "", readableBy: "opencode" });
    assert.match(home.message, /holds your credentials/);
  });
});

test("host/open-file", async (t) => {
  const scratch = new Scratch(t);
  const folder = scratch.workspace;
  const file = scratch.script(join(folder, "-a $(b) c.sh"), `touch "${scratch.path("ran")}"`);
  const { env } = await scriptOpenCode(scratch);
  const PATH = `${scratch.folder("bin")}:${BARE_PATH}`;
  const host = startHost(scratch, { ...env, PATH });
  const open = (path, line) => host.ask("host/open-file", { folder, path, line });
  const record = `printf '%s\\n' "$@" > "${scratch.path("arguments")}"`;

  await t.test("says what to do when there is no editor", async () => {
    const bare = startHost(scratch, { PATH: scratch.folder("bin"), EDITOR: "/bin/sh" });
    const { code, message } = await bare.ask("host/open-file", { folder, path: file });
    assert.equal(code, "no_editor");
    assert.match(message, /on PATH, or name it in VISUAL/);
    await bare.close();
  });

  await t.test("reports an editor that fails", async () => {
    scratch.script("bin/code", "exit 3");
    assert.equal((await open(file)).code, "editor_failed");
  });

  await t.test("refuses all but a regular file in the folder", async () => {
    scratch.script("bin/code", record);
    const outside = scratch.write("outside.txt", "text");
    symlinkSync(outside, join(folder, "link.txt"));
    await scratch.succeed("mkfifo", [join(folder, "pipe.txt")]);
    for (const path of [outside, "../home/outside.txt", "link.txt", "pipe.txt", ".", "missing.txt", "a\0b"])
      assert.match((await open(path)).message, /^There is no file/, path);
    assert.equal(scratch.has("arguments"), false);
  });

  await t.test("gives the editor the file and its line, and does not run it", async () => {
    assert.equal((await open("-a $(b) c.sh", 12)).result.editor, "code");
    assert.equal(scratch.read("arguments"), `--goto\n${file}:12\n`);
    assert.equal(scratch.has("ran"), false);
  });

  await t.test("the editor outlives the agent and the host", async () => {
    scratch.script("bin/code", `sleep 60 &\necho $! > "${scratch.path("pid")}"`);
    await initialize(await host.connect("opencode"));
    await open(file);
    const pid = Number(await until(() => scratch.has("pid") && scratch.read("pid"), "the editor"));
    scratch.defer(() => isAlive(pid) && process.kill(pid));
    await host.close();
    await until(() => scratch.running(/^\S*dexly( |$)/).length === 0, "the host's keeper to end");
    assert.equal(isAlive(pid), true);
  });
});

// The packed dsh-codex-mcp plugin in real DeepSeek Harness, on real Codex.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { call, scriptDeepSeek } from "../rig/acp.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { harness, managePlugin } from "../rig/harness.mjs";
import { codexBinary, codexPrefix, pins } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { packPlugin } from "../rig/release.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";

test("dsh-codex-mcp", async (t) => {
  const scratch = new Scratch(t);
  await Registry.start(scratch);
  const codexRequests = await scriptCodexModel(scratch);
  const model = await scriptDeepSeek(scratch);
  await managePlugin(scratch, "headless", "add", await packPlugin(scratch, "dsh-codex-mcp"));
  const withCodex = { PATH: `${codexPrefix(pins.codex.newestTestedVersion)}/bin:${NODE_PATH}` };
  const codexTools = () =>
    model
      .requests()
      .at(-1)
      .tools.filter((tool) => tool.startsWith("mcp__"));
  function run(script, config, env) {
    scratch.write(".dsh/profiles/headless/cordis.patch.yml", [
      { id: "session-title-llm", disabled: true },
      { id: "codex-mcp", config },
    ]);
    return harness(scratch, ["--profile", "headless", script], env);
  }

  await t.test("a model calls codex and then codex-reply, in the harness's working directory", async () => {
    const script = [
      call("mcp__codex__codex", { prompt: "@shell pwd" }),
      call("mcp__codex__codex-reply", { threadId: "$THREAD", prompt: "@reply 2" }),
    ];
    const { code, stderr } = await run(script.join("\n"), undefined, withCodex);
    assert.equal(code, 0);
    assert.equal(stderr, "");
    const { results } = model.requests().at(-1);
    assert.ok(results[0].includes(scratch.workspace) && results[1].startsWith("word0 word1"), results.join());
    assert.match(JSON.stringify(codexRequests().at(-1).input), /@shell pwd.*@reply 2/);
    await scratch.assertNoProcesses();
  });

  await t.test("command, serverName, cwd, env and toolCallTimeoutMs", async () => {
    const config = {
      command: codexBinary(),
      serverName: "mine",
      cwd: scratch.folder("other"),
      env: { MARK: "from-config" },
      toolCallTimeoutMs: 4000,
    };
    await run(
      ["@shell echo $PWD $MARK", "@slow 300 100"].map((prompt) => call("mcp__mine__codex", { prompt })).join("\n"),
      config,
      { DSH_CODEX_BINARY: "/absent" },
    );
    const { results } = model.requests().at(-1);
    assert.ok(results[0].includes(`${scratch.path("other")} from-config`), results[0]);
    assert.match(results[1], /timed out/i);
    assert.deepEqual(codexTools(), ["mcp__mine__codex", "mcp__mine__codex-reply"]);
  });

  await t.test("DSH_CODEX_BINARY names Codex, also by a name on PATH", async () => {
    const wrapper = scratch.script("bin/my-codex", `touch ~/used; exec "${codexBinary()}" "$@"`);
    await run(
      call("mcp__codex__codex", { prompt: "@reply 1" }),
      {},
      { DSH_CODEX_BINARY: "my-codex", PATH: `${dirname(wrapper)}:${NODE_PATH}` },
    );
    assert.ok(scratch.has("used") && model.requests().at(-1).results[0].startsWith("word0"));
  });

  await t.test("without Codex there is one warning and no tool, or with failOnStartupError no start", async () => {
    const { code, stderr } = await run("SAY fine");
    assert.equal(code, 0);
    assert.deepEqual(codexTools(), []);
    assert.match(
      stderr,
      /^codex-mcp: no Codex tools were added. `dexly mcp --check` failed:\nerror: Codex is not installed. Run `npm install -g @openai\/codex@[\d.]+`.\n$/,
    );
    const strict = await run("SAY fine", { failOnStartupError: true });
    assert.ok(strict.code !== 0 && strict.stderr.includes("npm install -g"));
  });

  await t.test("a command that is no file gives dexly's own words, and then the option to correct", async () => {
    const { stderr } = await run("SAY fine", { command: "/absent" });
    assert.match(stderr, /\nerror: DEXLY_COMPANION_CODEX_PATH names \/absent, which is not a file\./);
    assert.match(stderr, /\nHere DEXLY_COMPANION_CODEX_PATH is set by the command option/);
  });

  await t.test("a wrong option is named", async () => {
    assert.match(
      (await run("SAY fine", { toolCallTimeoutMs: "long" })).stderr,
      /toolCallTimeoutMs must be a whole number/,
    );
    assert.match((await run("SAY fine", { comand: "x" })).stderr, /there is no option comand/);
  });

  await t.test("removing it leaves nothing behind", async () => {
    await managePlugin(scratch, "headless", "remove", "dsh-codex-mcp");
    scratch.write(".dsh/profiles/headless/cordis.patch.yml", []);
    const { code } = await harness(scratch, ["--profile", "headless", "SAY fine"], withCodex);
    assert.equal(code, 0);
    assert.deepEqual(codexTools(), []);
    assert.deepEqual(
      readdirSync(join(scratch.home, ".dsh/profiles/headless"), { recursive: true }).filter((path) =>
        /dexly|codex/.test(path),
      ),
      [],
    );
    assert.equal(scratch.has(scratch.data), false);
  });
});

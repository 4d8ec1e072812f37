// From a browser with no companion to a first turn, and the client library on its own.
import assert from "node:assert/strict";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scriptOpenCode } from "../rig/acp.mjs";
import { extensionId, install, startBrowser } from "../rig/browser.mjs";
import { installFakeCursor } from "../rig/fake-agent.mjs";
import { AGENTS, besideShop, Panel } from "../rig/panel.mjs";
import { otherAgentPrefix, readJson, root, tarballs } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { NODE_PATH, Scratch, until } from "../rig/scratch.mjs";
import { startSite } from "../rig/site.mjs";

test("the panel says what is missing, installs an agent and signs in to another", async (t) => {
  const scratch = new Scratch(t);
  await scriptOpenCode(scratch);
  (await Registry.start(scratch)).addFolder(tarballs);
  const panel = await Panel.start(scratch, (await startSite(scratch)).local);
  await panel.shows("dexly install");
  await panel.look("no-companion");

  await install(scratch, { PATH: NODE_PATH });
  await panel.press("Check again");
  await panel.shows("Set up an agent");
  await panel.send("SAY Hello.");
  await panel.shows("Set up an agent first.");
  await panel.look("no-agent");
  await panel.button("How to get Gemini CLI").press("Enter");
  await panel.shows("npm install -g @google/gemini-cli");
  await panel.button("Copy code").last().scrollIntoViewIfNeeded();
  await panel.look("how-to-get");
  await panel.press("Install OpenCode");
  await panel.shows("The model reads only what you attach or share, and has no tool that changes anything.");
  assert.equal(await panel.turn(await panel.message.inputValue()), "Hello.");

  installFakeCursor(scratch);
  scratch.write("login-outcome", "ok");
  await panel.press("Agents and sites");
  await panel.press("Check again");
  await panel.button("Sign in Cursor Agent").waitFor();
  await panel.look("agents");
  await panel.press("Sign in Cursor Agent");
  await panel.shows("may replace or delete the login that Cursor Agent has saved");
  await panel.look("agents-sign-in");
  await panel.press("Keep my login");
  assert.equal(scratch.has("status"), false);
  await panel.press("Sign in Cursor Agent");
  await panel.press("Sign in anyway");
  await panel.button("Use Cursor Agent").waitFor();
  assert.equal(scratch.has("status"), true);
  await panel.page.getByLabel("Agent", { exact: true }).selectOption({ label: "Cursor Agent" });
  await panel.button("Use OpenCode").waitFor();

  await panel.shows("In Ask it may read any of your files");
  assert.match(await panel.button("Ask").getAttribute("title"), /^Cursor Agent .* may read any of your files/);
  await panel.press("No folder");
  await panel.shows("It may read credentials, ignored files and files outside the folder.");
  await panel.press("No folder");
  await panel.shows("Cursor Agent is set to change nothing, and only it enforces that.");
});

test("a message that is sent before the agents have been found gets its answer", async (t) => {
  const scratch = new Scratch(t);
  const { env } = await AGENTS.Codex(scratch);
  await install(scratch, env);
  scratch.script(".local/bin/cursor-agent", 'while [ ! -e "$HOME/sent" ]; do sleep 0.1; done; exit 1');
  const panel = await Panel.start(scratch, (await startSite(scratch)).local);
  await panel.send("@echo");
  assert.equal((await panel.storedSettings())?.agents ?? null, null);
  scratch.write("sent", "");
  await panel.page.locator(".agent > .markdown").waitFor();
});

test("from Claude Code with no adapter and no login to an answer in Ask, with the message typed once", async (t) => {
  const scratch = new Scratch(t);
  const log = scratch.write("anthropic.jsonl", "");
  const url = await scratch.serve(join(root, "conformance/rig/models/anthropic.mjs"), [log]);
  Object.assign(scratch.env, { ANTHROPIC_BASE_URL: url, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" });
  // Only its name is looked at. The adapter brings its own copy.
  scratch.script("bin/claude", "exit 1");
  await install(scratch, { PATH: `${scratch.path("bin")}:${NODE_PATH}` });
  const panel = await Panel.start(scratch, (await startSite(scratch)).local);
  await panel.shows("Claude Code is here, and Dexly needs its adapter");
  const command = await panel.page.locator(".rows li").first().locator("pre").innerText();
  assert.equal(command, "npm install -g @agentclientprotocol/claude-agent-acp");
  await panel.message.fill("SAY Hello.");
  await panel.look("no-adapter");

  symlinkSync(join(otherAgentPrefix("claude"), "bin/claude-agent-acp"), scratch.path("bin/claude-agent-acp"));
  await panel.button("Check again").press("Enter");
  await panel.page.locator(".welcome").waitFor();
  await panel.page.locator("#message:focus").waitFor();
  await panel.page.keyboard.press("Enter");
  await panel.shows("claude-agent-acp --cli auth login");
  await panel.shows("under env in ~/.claude/settings.json");
  await panel.look("sign-in-claude");

  scratch.write(".claude/settings.json", { env: { ANTHROPIC_API_KEY: "scripted" } });
  await panel.button("Reconnect").press("Enter");
  await panel.page.locator(".agent > .markdown", { hasText: "Hello." }).waitFor();
  assert.match(JSON.stringify(scratch.readJsonLines(log)), /SAY Hello\./);
});

test("Codex with no login offers its sign-in, and a message waits for that", async (t) => {
  const config = (text) => text.replace('name = "Mock"', 'name = "Mock"\nrequires_openai_auth = true');
  const { panel, requests, scratch } = await besideShop(t, "Codex", { config });
  await panel.button("Sign in with ChatGPT").waitFor();
  await panel.send("@reply 1");
  await panel.page.getByRole("list", { name: "Queued messages" }).waitFor();
  await panel.button("Sign in with ChatGPT").waitFor();
  await panel.look("signed-out");
  await panel.shows("codex login");
  await panel.shows("codex login --with-api-key");
  assert.equal(await panel.button("Use an API key").count(), 0);
  await panel.press("Sign in with ChatGPT");
  await panel.shows("“Sign in with ChatGPT” may replace or delete the login that Codex has saved");
  await panel.press("Keep my login");
  await panel.press("Sign in with ChatGPT");
  await panel.press("Sign in anyway");
  await panel.button("Open auth.openai.com").waitFor();
  await panel.look("sign-in");
  await panel.press("Decline");

  scratch.write(".codex/auth.json", { OPENAI_API_KEY: "sk-scripted" });
  await panel.press("Reconnect");
  await panel.shows("word0");
  assert.deepEqual(
    requests().map(({ authorization }) => authorization),
    ["Bearer sk-scripted"],
  );
  assert.equal(await panel.button("Ask").getAttribute("title"), "The model can only read what you give it");
});

test("the example in docs/client.md runs as written", async (t) => {
  const scratch = new Scratch(t);
  await install(scratch, (await AGENTS.Codex(scratch)).env);
  const [, example] = readFileSync(join(root, "docs/client.md"), "utf8").match(/```js\n([^]*?)```/);
  const folder = scratch.folder("client");
  cpSync(join(root, "release/extension/client"), folder, { recursive: true });
  const { key } = readJson("release/extension/manifest.json");
  scratch.write("client/manifest.json", {
    manifest_version: 3,
    name: "Mine",
    version: "1",
    key,
    permissions: ["nativeMessaging"],
  });
  scratch.write("client/page.html", '<script type="module" src="page.js"></script>');
  scratch.write("client/page.js", `${example}\nconsole.log("The end");`);
  const page = await (await startBrowser(scratch, { folder })).newPage();
  const logged = [];
  page
    .on("console", (message) => logged.push(message.text()))
    .on("pageerror", (error) => logged.push(error.message, "The end"));
  await page.goto(`chrome-extension://${extensionId}/page.html`);
  await until(() => logged.includes("The end"), "the example to end", 60_000);
  assert.match(logged.join(""), /word0 word1 word2 The end$/);
  assert.match(logged[0], /Codex.* is ready/);
  await scratch.assertNoProcesses(5000);
});

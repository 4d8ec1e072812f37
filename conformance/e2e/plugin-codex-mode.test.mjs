// The packed dsh-embedded-codex plugin in real `dsh web`, from real Chromium. Screenshots go to target/screenshots.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { accessOf } from "../../release/plugins/dsh-embedded-codex/access.mjs";
import { Thread } from "../../release/plugins/dsh-embedded-codex/thread.mjs";
import { scriptDeepSeek } from "../rig/acp.mjs";
import { screenshot, startBrowser } from "../rig/browser.mjs";
import { scriptCodexModel, withModelDown } from "../rig/codex.mjs";
import { harness, managePlugin, startWeb } from "../rig/harness.mjs";
import { embeddedTarballs, pins } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { packPlugin } from "../rig/release.mjs";
import { NODE_PATH, Scratch, until } from "../rig/scratch.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("Codex Mode", async (t) => {
  const scratch = new Scratch(t);
  (await Registry.start(scratch)).addFolder(embeddedTarballs);
  const modelRequests = await scriptCodexModel(scratch);
  await managePlugin(scratch, "web", "add", await packPlugin(scratch, "dsh-embedded-codex"));
  scratch.script("bin/codex", "touch ~/wrong-codex");
  Object.assign(scratch.env, { DEXLY_COMPANION_CODEX_PATH: scratch.path("bin/codex"), HARNESS_TOKEN: "private" });

  const page = await (
    await startBrowser(scratch, { viewport: { width: 1200, height: 800 }, locale: "en-US" })
  ).newPage();
  page.setDefaultTimeout(30_000);
  const button = (name) => page.getByRole("button", { name }).last();
  for (const name of [/^Continue$/, /later/i]) await page.addLocatorHandler(button(name), (shown) => shown.click());
  let web;
  async function restart(config) {
    await web?.stop();
    await scratch.assertNoProcesses(5000);
    scratch.write(".dsh/profiles/web/cordis.patch.yml", config ? [{ id: "embedded-codex", config }] : []);
    web = await startWeb(scratch, { PATH: `${scratch.path("bin")}:${NODE_PATH}` });
    await web.api("workspace.create", { path: scratch.workspace });
    await page.goto(web.url);
  }
  const sees = (text) => page.getByText(text).last().waitFor();
  async function say(text) {
    await page.getByRole("textbox").last().fill(`${text} `);
    await button("Send message").click();
  }
  async function turn(text, expected) {
    const before = await page.getByText(expected).count();
    await say(text);
    await page.getByText(expected).nth(before).waitFor();
    await idle();
  }
  const idle = () => button("Send message").waitFor();
  const choose = async (menu, item) => (await button(menu).click(), page.getByRole("menuitem", { name: item }).click());
  const openFirstSession = () => page.getByRole("treeitem", { name: /FIRST/ }).last().click();
  const made = (name) => scratch.has(join(scratch.workspace, name));
  const lastInput = () => JSON.stringify(modelRequests().at(-1).input);
  const threadFiles = () =>
    readdirSync(scratch.path(".codex/sessions"), { recursive: true }).filter((name) => name.endsWith(".jsonl"));
  const config = { requireChatgptLogin: false, env: { MARK: "from-config" }, processCwd: scratch.folder("elsewhere") };

  await t.test("by default it needs a ChatGPT login, and says so", async () => {
    await restart();
    await choose("Standard mode", /Codex Mode/);
    await turn("FIRST", /not signed in with ChatGPT. Run `codex login`/);
  });

  await t.test("a reply streams, with no DeepSeek key, from the plugin's own Codex", async () => {
    await restart(config);
    await openFirstSession();
    await say("@slow 12 150");
    await sees("word0 word1");
    assert.equal(await page.getByText("word11").count(), 0);
    await sees("word11");
    await button(/Select model, current Codex default/).waitFor();
    assert.ok(!scratch.has("wrong-codex") && !lastInput().includes("runtime context"));
    const meta = JSON.parse(scratch.read(`.codex/sessions/${threadFiles()[0]}`).split("\n")[0]).payload;
    assert.deepEqual([meta.cli_version, meta.cwd], [pins.codex.embeddedVersion, scratch.workspace]);
    await idle();
  });

  await t.test("one command is allowed and another rejected, on the harness's own cards", async () => {
    await say("@escalate touch allowed; echo $MARK-${HARNESS_TOKEN:-hidden}");
    await button("Allow once").waitFor();
    assert.equal(made("allowed"), false);
    await screenshot(page, "codex-mode-approval");
    await button("Allow once").click();
    await sees(/Tool said.*from-config-hidden/s);
    await idle();
    await say("@escalate touch rejected");
    await button(/^Reject$/).click();
    await sees(/Not allowed/);
    await idle();
    assert.deepEqual([made("allowed"), made("rejected")], [true, false]);
    await turn("@patch patched.txt", /Tool said.*patched.txt/s);
    await button(/^Edit/).click({ position: { x: 5, y: 5 } });
    await sees("hello from the scripted model");
    await screenshot(page, "codex-mode-cards");
  });

  await t.test("a turn is cancelled, with its command", async () => {
    await say("@shell sleep 607");
    const isSleeping = () => scratch.processes().some(({ command }) => command.startsWith("sleep 607"));
    await until(isSleeping, "the command");
    await page.getByText("sleep 607", { exact: true }).last().waitFor();
    await button(/^Stop/).click();
    await until(() => !isSleeping(), "the command to end");
    await idle();
  });

  await t.test("the selector's modes reach Codex, and a read-only session cannot write", async () => {
    await choose(/Access mode/, "Read Only");
    await turn("@shell touch read-only", /Tool said.*Read-only file system/s);
    await choose(/Access mode/, "Approve for me");
    await turn("@escalate touch reviewed; echo REVIEWED", /Tool said.*REVIEWED/s);
    assert.deepEqual([made("read-only"), made("reviewed")], [false, true]);
    assert.ok(modelRequests().some((request) => request.text?.format?.schema?.properties?.outcome));
  });

  await t.test(
    "after a restart the thread and the mode continue, and a branch forks it where it was made",
    async () => {
      const threads = threadFiles().length;
      await say("CANCELLED\n@hang");
      await until(() => lastInput().includes("CANCELLED"), "the prompt");
      await button(/^Stop/).click();
      await idle();
      await scriptDeepSeek(scratch);
      await restart(config);
      await openFirstSession();
      await button(/Access mode, current: Approve for me/).waitFor();
      await turn("AFTER RESTART\n@reply 13", /word12/);
      assert.ok(lastInput().includes("touch allowed") && threadFiles().length === threads);
      assert.equal(lastInput().match(/CANCELLED/g).length, 1);
      await screenshot(page, "codex-mode-resumed");

      await page.getByRole("button", { name: "Branch into a new conversation", disabled: false }).first().click();
      await page.getByText("AFTER RESTART").waitFor({ state: "detached" });
      await turn("IN BRANCH\n@reply 14", /word13/);
      assert.deepEqual(
        [lastInput().includes("word11"), lastInput().includes("touch allowed"), threadFiles().length],
        [true, false, threads + 1],
      );
    },
  );

  await t.test("a Codex model and an image can be chosen, and a standard preset still works beside it", async () => {
    const { sessionId } = await web.api("session.create", { cwd: scratch.workspace, agentPreset: "codex" });
    const { id: model } = (await web.api("session.models", { sessionId })).groups.find(({ id }) => id === "codex")
      .models[1];
    await web.api("session.selectModel", { sessionId, provider: "codex", model, reasoningEffort: "high" });
    await web.api("session.prompt", {
      sessionId,
      mode: "queue",
      content: [
        { type: "image", mediaType: "image/png", data: PIXEL },
        { type: "text", text: "PICTURE" },
      ],
    });
    await until(() => lastInput().includes("PICTURE"), "the prompt");
    assert.partialDeepStrictEqual(modelRequests().at(-1), { model, reasoning: { effort: "high" } });
    assert.ok(lastInput().includes("input_image"));

    const requests = modelRequests().length;
    await button("New session").click();
    await choose(/^(Standard mode|Codex Mode)$/, /^Standard mode/);
    await say("SAY standard-reply");
    await page
      .getByRole("paragraph")
      .filter({ hasText: /^standard-reply/ })
      .waitFor();
    assert.equal(modelRequests().length, requests);
  });

  await t.test("a read-only config.toml limits Ask for approval", async () => {
    scratch.write(".codex/config.toml", `sandbox_mode = "read-only"\n${scratch.read(".codex/config.toml")}`);
    const { sessionId } = await web.api("session.create", { cwd: scratch.workspace, agentPreset: "codex" });
    await web.api("session.prompt", {
      sessionId,
      mode: "queue",
      content: [{ type: "text", text: "@shell touch unasked; echo $((6*7))TRIED" }],
    });
    await until(() => lastInput().includes("42TRIED"), "the command");
    assert.equal(made("unasked"), false);
  });

  await t.test("a wrong option stops the start and is named", async () => {
    await web.stop();
    scratch.write(".dsh/profiles/web/cordis.patch.yml", [{ id: "embedded-codex", config: { processCwd: "relative" } }]);
    assert.match(
      (await harness(scratch, ["web", "--no-open", "--port", "0"])).stderr,
      /processCwd must be the absolute path of a folder/,
    );
  });

  await t.test("while the model is down, the reply says that Codex is reconnecting", async () => {
    const good = scratch.read(".codex/config.toml");
    scratch.write(".codex/config.toml", withModelDown(good));
    await restart(config);
    await openFirstSession();
    await say("hello");
    await sees(/Reconnecting/);
    await button(/^Stop/).click();
    await idle();
    scratch.write(".codex/config.toml", good);
  });

  await t.test("after the plugin is removed, the harness starts and opens its sessions", async () => {
    assert.doesNotMatch(
      scratch.read(".dsh/profiles/web/pnpm-lock.yaml"),
      /darwin|win32/,
      "pnpm would download those now, and hang",
    );
    await managePlugin(scratch, "web", "remove", "dsh-embedded-codex");
    await restart();
    await openFirstSession();
    await sees("word11");
    assert.ok(!scratch.has(".dsh/.agent-presets") && !scratch.has(scratch.data));
  });
});

test("only full access with no approvals gives Codex full access", () => {
  const defaults = { sandbox: "workspace-write", approvalPolicy: "on-request" };
  const events = (preset, mode, policy) =>
    [
      ["permission/preset", { preset }],
      ["sandbox/mode", { mode }],
      ["approval/policy", { policy }],
    ].map(([type, data]) => ({ type, data }));
  assert.deepEqual(accessOf(events("danger-full-access", "danger-full-access", "never"), defaults), {
    mode: "full-access",
    asks: false,
  });
  assert.deepEqual(accessOf(events("custom", "danger-full-access", "ask"), defaults), { mode: "ask", asks: true });
  assert.deepEqual(accessOf(events("approve-for-me", "workspace-write", "never"), defaults), {
    mode: "ask",
    asks: false,
  });
  assert.deepEqual(
    accessOf(events("approve-for-me", "read-only", "ask"), { sandbox: "danger-full-access", approvalPolicy: "never" }),
    { mode: "read-only", asks: true },
  );
  assert.deepEqual(accessOf([], { sandbox: "danger-full-access", approvalPolicy: "never" }).mode, "full-access");
  assert.equal(accessOf([], { ...defaults, sandbox: "read-only" }).mode, "read-only");
});

test("a thread reference of format 1 is resumed, and a later format is refused", async () => {
  const stored = (format) => [
    {
      id: "m",
      role: "assistant",
      source: {
        kind: "model",
        replayState: { response: { codex: { format, sessionId: "s", threadId: "t", turnId: "u" } } },
      },
    },
  ];
  const calls = [];
  const connection = {
    call: async (method, { sessionId }) => (calls.push([method, sessionId]), { configOptions: [{ id: "model" }] }),
  };
  await new Thread("s", stored(1), []).open(connection, "/", stored(1));
  assert.deepEqual(calls, [["session/resume", "t"]]);
  assert.throws(() => new Thread("s", stored(2), []), /newer dsh-embedded-codex/);
});

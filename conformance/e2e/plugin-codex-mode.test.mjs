// The packed dsh-embedded-codex plugin in real `dsh web`, from real Chromium. Screenshots go to target/screenshots.
import assert from "node:assert/strict";
import { test } from "node:test";
import { accessOf } from "../../release/plugins/dsh-embedded-codex/access.mjs";
import { Ledger } from "../../release/plugins/dsh-embedded-codex/ledger.mjs";
import { addPreset, eventsOf, modelSelectorOf } from "../../release/plugins/dsh-embedded-codex/versions.mjs";
import { scriptDeepSeek } from "../rig/acp.mjs";
import { withModelDown } from "../rig/codex.mjs";
import { openCodexMode } from "../rig/codex-mode.mjs";
import { harness, managePlugin } from "../rig/harness.mjs";
import { embeddedTarballs, pins } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { packPlugin } from "../rig/release.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("Codex Mode", async (t) => {
  const mode = await openCodexMode(t);
  const {
    scratch,
    page,
    modelRequests,
    button,
    restart,
    say,
    turn,
    sees,
    idle,
    choose,
    made,
    lastInput,
    threadFiles,
    api,
  } = mode;
  scratch.script("bin/codex", "touch ~/wrong-codex");
  Object.assign(scratch.env, { DEXLY_COMPANION_CODEX_PATH: scratch.path("bin/codex"), HARNESS_TOKEN: "private" });
  const openFirstSession = () => mode.openSession(/FIRST/);
  const config = { requireChatgptLogin: false, env: { MARK: "from-config" }, processCwd: scratch.folder("elsewhere") };

  await t.test("by default it needs a ChatGPT login, and says so", async () => {
    await restart();
    await choose("Standard mode", /Codex Mode/);
    await button(/Select model, current Codex default/).waitFor();
    await turn("FIRST", /not signed in with ChatGPT. Run `codex login`/);
  });

  await t.test("a reply streams, with no DeepSeek key, from the plugin's own Codex", async () => {
    await restart(config);
    await openFirstSession();
    await say("@slow 12 150");
    await sees("word0 word1");
    assert.equal(await page.getByText("word11").count(), 0);
    await sees("word11");
    assert.deepEqual([mode.heard(), lastInput().includes("FIRST")], [[], false]);
    assert.ok(!scratch.has("wrong-codex") && !lastInput().includes("runtime context"));
    const meta = JSON.parse(scratch.read(`.codex/sessions/${threadFiles()[0]}`).split("\n")[0]).payload;
    assert.deepEqual([meta.cli_version, meta.cwd], [pins.codex.embeddedVersion, scratch.workspace]);
    await idle();
  });

  await t.test("one command is allowed and another rejected, on the harness's own cards", async () => {
    await say("@escalate touch allowed; echo $MARK-${HARNESS_TOKEN:-hidden}");
    await button("Allow once").waitFor();
    assert.equal(made("allowed"), false);
    await mode.look("approval");
    await button("Allow once").click();
    await sees(/Tool said.*from-config-hidden/s);
    await idle();
    await say("@escalate touch rejected");
    await button(/^Reject$/).click();
    await sees(/Not allowed/);
    await idle();
    assert.deepEqual([made("allowed"), made("rejected")], [true, false]);
    await turn("@patch patched.txt", /Tool said.*patched.txt/s);
    await button(/^Write/).click({ position: { x: 5, y: 5 } });
    await sees("hello from the scripted model");
    await mode.look("cards");
  });

  await t.test("a turn is cancelled, with its command", async () => {
    await say("@shell sleep 607");
    const isSleeping = () => scratch.processes().some(({ command }) => command.startsWith("sleep 607"));
    await until(isSleeping, "the command");
    await page.getByText("sleep 607", { exact: true }).nth(1).waitFor();
    await button(/^Stop/).click();
    await until(() => !isSleeping(), "the command to end");
    await idle();
    await sees("Stopped, since you stopped the turn.");
    assert.equal(await page.getByText("[object Object]").count(), 0);
    await mode.look("stopped");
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
      await mode.look("resumed");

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
    const { sessionId } = await api("session.create", { cwd: scratch.workspace, agentPreset: "codex" });
    const { id: model } = (await api("session.models", { sessionId })).groups.find(({ id }) => id === "codex")
      .models[1];
    await api("session.selectModel", { sessionId, provider: "codex", model, reasoningEffort: "high" });
    await api("session.prompt", {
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
    const { sessionId } = await api("session.create", { cwd: scratch.workspace, agentPreset: "codex" });
    await api("session.prompt", {
      sessionId,
      mode: "queue",
      content: [{ type: "text", text: "@shell touch unasked; echo $((6*7))TRIED" }],
    });
    await until(() => lastInput().includes("42TRIED"), "the command");
    assert.equal(made("unasked"), false);
  });

  await t.test("a wrong option stops the start and is named", async () => {
    await mode.stopWeb();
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
    await mode.look("down");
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

test("on a harness that it cannot serve, the plugin says so and the harness runs", async (t) => {
  const scratch = new Scratch(t);
  (await Registry.start(scratch)).addFolder(embeddedTarballs);
  await scriptDeepSeek(scratch);
  // This profile has no presets.
  await managePlugin(scratch, "headless", "add", await packPlugin(scratch, "dsh-embedded-codex"));
  const { code, stdout, stderr } = await harness(scratch, ["--profile", "headless", "SAY it runs"]);
  assert.match(stderr, /Codex Mode is off, since this harness has no agentPresets/);
  assert.deepEqual([code, stdout.trim()], [0, "it runs"]);
});

test("the calls of harnesses that were only read are made as their source has them", async () => {
  const calls = [];
  const register = async (definition) => (calls.push(definition), () => calls.push("removed"));
  await addPreset({ agentPresets: { register } })();
  const [{ id, plugins }, removed] = calls;
  assert.deepEqual([id, removed, typeof plugins[1].config.prefix], ["codex", "removed", "string"]);
  assert.ok((await import(plugins[0].name)).apply);
  assert.deepEqual(eventsOf({ snapshotEvents: () => [1] }), [1]);
  assert.equal(modelSelectorOf({}, { model: { select: (selection) => selection } })("chosen"), "chosen");
});

test("a thread reference of a later format is refused", () => {
  const source = { replayState: { response: { codex: { format: 2 } } } };
  assert.throws(() => new Ledger().place([{ id: "m", source }]), /newer dsh-embedded-codex/);
});

// Real OpenCode and real DeepSeek Harness from real Chromium, in the `code` profile.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { call, initialize, openSession, scriptDeepSeek, scriptOpenCode } from "../rig/acp.mjs";
import { install, openPort, startBrowser } from "../rig/browser.mjs";
import { pins, tarballs } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { Scratch } from "../rig/scratch.mjs";

test("two ports run OpenCode and DeepSeek Harness at once", async (t) => {
  const scratch = new Scratch(t);
  (await Registry.start(scratch)).addFolder(tarballs);
  await scriptOpenCode(scratch, { permission: { bash: "ask" } });
  await install(scratch, (await scriptDeepSeek(scratch)).env);
  const browser = await startBrowser(scratch);
  const [first, second] = [await openPort(browser), await openPort(browser)];

  assert.partialDeepStrictEqual(await first.describe("opencode"), { installed: false, installable: true });
  const installed = await first.request("host/install-agent", { agentId: "opencode" }, 180_000);
  assert.partialDeepStrictEqual(installed, {
    installed: true,
    agentId: "opencode",
    agents: [{ id: "opencode", available: true, version: pins.opencode.version }],
  });

  const [opencode, deepseek] = await Promise.all([first.connect("opencode"), second.connect("deepseek")]);
  const [code, harness] = await Promise.all(
    [opencode, deepseek].map((rpc) => initialize(rpc).then(() => openSession(rpc, scratch.workspace))),
  );

  await t.test("OpenCode's own port needs a password", async () => {
    assert.equal((await fetch("http://127.0.0.1:4096/config")).status, 401);
  });

  await t.test("OpenCode calls a tool after a permission request", async () => {
    const turn = code.turn(`${call("bash", { command: "env > made", description: "x" })}\nSAY all done`);
    const { id } = await opencode.nextOf("session/request_permission");
    assert.equal(scratch.has(join(scratch.workspace, "made")), false);
    opencode.send({ id, result: { outcome: { outcome: "selected", optionId: "once" } } });
    assert.partialDeepStrictEqual(await turn, {
      stopReason: "end_turn",
      text: "all done",
      updates: [{ sessionUpdate: "tool_call" }],
    });
    assert.match(scratch.read(join(scratch.workspace, "made")), /^OPENCODE_DISABLE_FFF=1$/m);
  });

  await t.test(
    "DeepSeek Harness completes a turn while OpenCode streams, and OpenCode's turn is cancelled",
    async () => {
      const slow = code.turn("SLOW");
      await opencode.next(({ params }) => params?.update?.content?.text?.startsWith("word"));
      const file = join(scratch.workspace, "note.txt");
      assert.partialDeepStrictEqual(
        await harness.turn(`${call("write", { file_path: file, content: "hi" })}\nSAY written`),
        { stopReason: "end_turn", text: "written" },
      );
      assert.equal(scratch.read(file), "hi");
      opencode.send({ method: "session/cancel", params: { sessionId: code.sessionId } });
      assert.equal((await slow).stopReason, "cancelled");
    },
  );

  await t.test("closing one port leaves the other, and closing both leaves nothing", async () => {
    await first.close();
    assert.equal((await harness.turn("SAY still here")).text, "still here");
    await second.close();
    await scratch.assertNoProcesses();
  });
});

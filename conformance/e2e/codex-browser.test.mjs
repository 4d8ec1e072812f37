// dexly install, then real Chromium with a bare PATH, then real Codex against the scripted model.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { install, openPort, startBrowser } from "../rig/browser.mjs";
import { openThread, scriptCodexModel } from "../rig/codex.mjs";
import { codexPrefix, pins } from "../rig/paths.mjs";
import { BARE_PATH, Scratch, until } from "../rig/scratch.mjs";

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  test(`Codex ${version} from Chromium`, async (t) => {
    const scratch = new Scratch(t);
    const modelRequests = await scriptCodexModel(scratch, "elsewhere");
    await install(scratch, { PATH: `${codexPrefix(version)}/bin:${BARE_PATH}`, CODEX_HOME: scratch.path("elsewhere") });
    const port = await openPort(await startBrowser(scratch));
    const rpc = await port.connect();
    const thread = await openThread(rpc, scratch.workspace);

    await t.test("the native binary runs, found through the captured PATH", () => {
      assert.equal(port.connected.codexVersion, version);
      assert.ok(scratch.processes().some(({ command }) => /vendor\/.*\/codex app-server$/.test(command)));
      assert.ok(scratch.processes().every(({ command }) => !command.includes("codex.js")));
    });

    await t.test("a reply streams", async () => {
      assert.deepEqual(await thread.turn("@reply 3"), { status: "completed", deltas: ["word0 ", "word1 ", "word2 "] });
    });

    for (const [decision, runs] of [
      ["accept", true],
      ["decline", false],
    ]) {
      await t.test(`a command is ${runs ? "approved" : "declined"}`, async () => {
        await thread.start(`@escalate touch ${decision}`);
        const { id } = await rpc.nextOf("item/commandExecution/requestApproval");
        assert.equal(scratch.has(join(scratch.workspace, decision)), false);
        rpc.send({ id, result: { decision } });
        assert.equal((await thread.finish()).status, "completed");
        assert.equal(scratch.has(join(scratch.workspace, decision)), runs);
      });
    }

    await t.test("a turn is interrupted", async () => {
      const turnId = await thread.start("@slow 300 100");
      await rpc.nextOf("item/agentMessage/delta");
      await rpc.call("turn/interrupt", { threadId: thread.threadId, turnId });
      assert.equal((await thread.finish()).status, "interrupted");
    });

    await t.test("half a surrogate pair is answered", async () => {
      assert.equal((await thread.turn("cut \ud83d here")).status, "completed");
      assert.ok(JSON.stringify(modelRequests().at(-1)).includes("cut \ufffd here"));
    });

    await t.test("a 2.5 MB reply arrives in fragments", async () => {
      const { status, deltas } = await thread.turn("@big 2500000");
      assert.equal(status, "completed");
      assert.ok(deltas.join("") === "x".repeat(2_500_000) && port.fragments > 2);
    });

    await t.test("no process is left after the port closes in mid-command", async () => {
      await thread.start("@escalate setsid sleep 601 & sleep 602");
      rpc.send({ id: (await rpc.nextOf("item/commandExecution/requestApproval")).id, result: { decision: "accept" } });
      await until(() => scratch.processes().some(({ command }) => command === "sleep 601"), "the command");
      await port.close();
      await scratch.assertNoProcesses();
    });
  });
}

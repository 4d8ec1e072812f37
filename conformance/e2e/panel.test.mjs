// Clicks through the example extension's panel. Screenshots go to target/screenshots.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call, scriptOpenCode } from "../rig/acp.mjs";
import { extensionId, install, openPanel, screenshot, startBrowser } from "../rig/browser.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { installFakeCursor } from "../rig/fake-agent.mjs";
import { built, codexPrefix, pins, tarballs } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";

for (const version of [pins.codex.version, pins.codex.newestTestedVersion]) {
  test(`the panel holds a conversation with Codex ${version}${version === pins.codex.version ? " and with OpenCode" : ""}`, async (t) => {
    const scratch = new Scratch(t);
    await scriptCodexModel(scratch);
    await scriptOpenCode(scratch, { permission: { bash: "ask" } });
    (await Registry.start(scratch)).addFolder(tarballs);
    installFakeCursor(scratch);
    const page = await openPanel(
      await startBrowser(scratch, { viewport: { width: 400, height: 760 }, deviceScaleFactor: 2 }),
    );
    page.setDefaultTimeout(120_000);
    const press = (name) => page.getByRole("button", { name, exact: true }).click();
    const say = (text) =>
      page
        .getByLabel("Prompt")
        .fill(text)
        .then(() => press("Send"));
    const turnEnds = () => page.locator("#send").waitFor();
    const reply = () => page.locator("#log .agent").last().textContent();
    const made = (name) => scratch.has(join(scratch.workspace, name));

    await page.getByText(`dexly install --extension-id ${extensionId}`).waitFor();
    await install(scratch, { PATH: `${codexPrefix(version)}/bin:${NODE_PATH}` });
    await scratch.dexly(["record", scratch.path("recordings")]);
    await page.reload();
    await page.getByLabel("Workspace").fill(scratch.workspace);

    await say("@reply 4");
    await turnEnds();
    assert.equal(await reply(), "word0 word1 word2 word3 ");
    await say("@escalate touch approved.txt");
    await page.getByText("Allow this?").waitFor();
    await screenshot(page, "panel-codex");
    await press("Approve");
    await turnEnds();
    await say("@escalate touch declined.txt");
    await press("Decline");
    await turnEnds();
    assert.deepEqual([made("approved.txt"), made("declined.txt")], [true, false]);
    await say("@big 1200000");
    await turnEnds();
    assert.equal((await reply()).length, 1_200_000);
    await say("@slow 300 100");
    await page.locator("#log .agent:last-child", { hasText: "word1" }).waitFor();
    await press("Stop");
    await page.getByText("Stopped").waitFor();

    if (version === pins.codex.version) {
      scratch.write("login-outcome", "ok");
      await press("Sign in Cursor Agent");
      await page.locator("#agents .ready", { hasText: "Cursor Agent" }).waitFor();
      await press("Install OpenCode");
      await page.locator("#agents .ready", { hasText: "OpenCode" }).getByRole("radio").check();
      const markup = "<img src=x onerror=alert(1)> is <b>text</b>";
      await say(`${call("bash", { command: "touch opencode.txt", description: "x" })}\nSAY ${markup}`);
      await press("Approve");
      await turnEnds();
      assert.deepEqual(
        [await reply(), await page.locator("#log img, #log b").count(), made("opencode.txt")],
        [markup, 0, true],
      );
      await page.getByLabel("Profile").selectOption("web-readonly");
      await say("SAY This conversation can only read.");
      await turnEnds();
      assert.equal(await reply(), "This conversation can only read.");
      await page.emulateMedia({ colorScheme: "dark" });
      await screenshot(page, "panel-opencode");
    }

    await page.close();
    await scratch.assertNoProcesses();
    const [recording] = readdirSync(scratch.path("recordings"));
    for (const command of ["check", "replay"]) {
      await scratch.succeed(built("dexly-conformance"), [
        command,
        "--protocol",
        "bridge",
        scratch.path(`recordings/${recording}`),
      ]);
    }
  });
}

// No click in the panel harms a saved login unannounced, on real Gemini CLI and Qwen Code.
import assert from "node:assert/strict";
import { test } from "node:test";
import { initialize, scriptGemini, scriptQwen } from "../rig/acp.mjs";
import { install } from "../rig/browser.mjs";
import { startHost } from "../rig/link.mjs";
import { Panel } from "../rig/panel.mjs";
import { otherAgentPrefix } from "../rig/paths.mjs";
import { NODE_PATH, Scratch, until } from "../rig/scratch.mjs";
import { startSite } from "../rig/site.mjs";

/** Each agent is set to use a key that the browser does not have, and has a login saved besides. */
test("a saved login is untouched until the user agrees", async (t) => {
  const scratch = new Scratch(t);
  await scriptGemini(scratch);
  await scriptQwen(scratch);
  for (const id of ["gemini", "qwen"]) scratch.write(`.${id}/oauth_creds.json`, { refresh_token: "scripted" });
  const savedBy = (id) => ({
    login: scratch.has(`.${id}/oauth_creds.json`) && scratch.read(`.${id}/oauth_creds.json`),
    method: JSON.parse(scratch.read(`.${id}/settings.json`)).security.auth.selectedType,
  });
  const before = { gemini: savedBy("gemini"), qwen: savedBy("qwen") };
  const env = { PATH: `${otherAgentPrefix("gemini")}/bin:${otherAgentPrefix("qwen")}/bin:${NODE_PATH}` };
  await install(scratch, env);
  const panel = await Panel.start(scratch, (await startSite(scratch)).local);

  await t.test("an agent that has no Ask is said to have none", async () => {
    await panel.shows("Code only: it has no Ask");
    await panel.press("Use Gemini CLI");
    await panel.shows("Gemini CLI has no Ask. Use Code, or choose another agent.");
    await panel.send("hello");
    await panel.page.locator(".refusal", { hasText: "has no Ask" }).waitFor();
    assert.equal(await panel.button("Reconnect").count(), 0);
  });

  await t.test("Gemini CLI is asked to sign in only after a warning", async () => {
    await panel.press("Code");
    await panel.page.getByLabel("Folder path").fill(scratch.workspace);
    await panel.press("Open");
    await panel.shows("Use a custom AI API Gateway");
    await panel.look("sign-in-methods");
    await panel.press("AI API Gateway");
    await panel.shows("may replace or delete the login that Gemini CLI has saved");
    await panel.look("sign-in-warning");
    await panel.press("Keep my login");
    await panel.button("AI API Gateway").waitFor();
    assert.deepEqual(savedBy("gemini"), before.gemini);
  });

  await t.test("control: once the user agrees, Gemini CLI deletes the login", async () => {
    await panel.press("AI API Gateway");
    await panel.press("Sign in anyway");
    await until(() => savedBy("gemini").login === false, "the login to go", 60_000);
  });

  await t.test("Qwen Code's method needs a terminal, so it has a command and no button", async () => {
    await panel.choose("Agent", "Qwen Code");
    await panel.shows("qwen --auth-type=openai");
    await panel.shows("Requires setting the OPENAI_API_KEY environment variable");
    await panel.look("sign-in-terminal");
    assert.equal(await panel.button("Use OpenAI API key").count(), 0);
    assert.deepEqual(savedBy("qwen"), before.qwen);
  });

  await t.test("control: a button for it would delete Qwen Code's login", async () => {
    const rpc = await startHost(scratch, env).connect("qwen");
    await initialize(rpc);
    await rpc.ask("authenticate", { methodId: "openai" });
    assert.equal(savedBy("qwen").login, false);
  });
});

// What the panel says of signing in leads to an answer, and no click harms a saved login unannounced. On real Gemini CLI
// and Qwen Code.
import assert from "node:assert/strict";
import { test } from "node:test";
import { initialize, scriptGemini, scriptQwen } from "../rig/acp.mjs";
import { install } from "../rig/browser.mjs";
import { startHost } from "../rig/link.mjs";
import { Panel } from "../rig/panel.mjs";
import { otherAgentPrefix } from "../rig/paths.mjs";
import { NODE_PATH, Scratch, until } from "../rig/scratch.mjs";
import { startSite } from "../rig/site.mjs";

/** Each agent is set to use a key that only the shell has, and has a login saved besides. */
test("signing in to agents whose key the browser lacks", async (t) => {
  const scratch = new Scratch(t);
  const gemini = await scriptGemini(scratch);
  const qwen = await scriptQwen(scratch);
  const { GEMINI_API_KEY, OPENAI_API_KEY, ...whereTheModelsAre } = { ...gemini.env, ...qwen.env };
  Object.assign(scratch.env, whereTheModelsAre);
  for (const id of ["gemini", "qwen"]) scratch.write(`.${id}/oauth_creds.json`, { refresh_token: "scripted" });
  scratch.write(`${scratch.workspace}/.env`, "PORT=3000\n");
  const savedBy = (id) => ({
    login: scratch.has(`.${id}/oauth_creds.json`) && scratch.read(`.${id}/oauth_creds.json`),
    method: JSON.parse(scratch.read(`.${id}/settings.json`)).security.auth.selectedType,
  });
  const before = { gemini: savedBy("gemini"), qwen: savedBy("qwen") };
  const env = { PATH: `${otherAgentPrefix("gemini")}/bin:${otherAgentPrefix("qwen")}/bin:${NODE_PATH}` };
  const installed = await install(scratch, { ...env, GEMINI_API_KEY, OPENAI_API_KEY });
  await scratch.dexly(["agent", "add", "mine", "--", "gemini", "--acp"], env);
  const panel = await Panel.start(scratch, (await startSite(scratch)).local);
  const card = panel.page.locator(".problem");
  const buttons = () => card.locator(".actions button").allInnerTexts();

  await t.test("the install says where each key belongs", () => {
    assert.match(installed, /shell has GEMINI_API_KEY.* put it in `~\/\.env`/);
    assert.match(installed, /shell has OPENAI_API_KEY.* put it in `~\/\.qwen\/\.env`/);
  });

  await t.test("an agent that has no Ask says so, and its button takes the message to Code", async () => {
    await panel.choose("Agent", "mine");
    await panel.page.getByRole("heading", { name: "mine has no Ask" }).waitFor();
    await panel.send("hello");
    await panel.page.locator(".refusal", { hasText: "has no Ask" }).waitFor();
    assert.equal(await panel.button("Reconnect").count(), 0);
    await panel.look("no-ask");
    await panel.button("Choose another agent").press("Enter");
    await panel.shows("Code only: it has no Ask");
    await panel.message.press("Escape");
    await panel.button("Use Code").press("Enter");
    await panel.page.getByLabel("Folder path").fill(scratch.workspace);
    await panel.press("Open");
    await panel.hasDraft("hello");
  });

  await t.test("an added agent is asked to sign in only after a warning", async () => {
    await panel.send("hello");
    await panel.shows("Use a custom AI API Gateway");
    await panel.shows("under this agent's env in agents.json");
    await panel.look("sign-in-methods");
    await panel.press("AI API Gateway");
    await panel.shows("may replace or delete the login that mine has saved");
    await panel.look("sign-in-warning");
    await panel.press("Keep my login");
    await panel.button("AI API Gateway").waitFor();
    assert.deepEqual(savedBy("gemini"), before.gemini);
  });

  for (const { id, label, mode, file, line, model } of [
    // In a folder that it does not trust, it does not read ~/.gemini/.env.
    {
      id: "gemini",
      label: "Gemini CLI",
      mode: "Code",
      file: ".env",
      line: `GEMINI_API_KEY=${GEMINI_API_KEY}`,
      model: gemini,
    },
    {
      id: "qwen",
      label: "Qwen Code",
      mode: "Ask",
      file: ".qwen/.env",
      line: `OPENAI_API_KEY=${OPENAI_API_KEY}`,
      model: qwen,
    },
  ]) {
    await t.test(`in ${mode}, ${label} has its command and no button, and the key's place works`, async () => {
      await panel.choose("Agent", label);
      await panel.press(mode);
      await panel.send(`SAY Hello from ${id}.`);
      await panel.shows(`Sign in to ${label}`);
      assert.equal(await card.locator("pre").innerText(), id);
      assert.deepEqual(await buttons(), ["Reconnect"]);
      await panel.shows(`in ~/${file}, then reconnect`);
      await panel.look(`sign-in-${id}`);
      assert.equal(model.requests().length, 0);

      scratch.write(file, `${line}\n`);
      await panel.button("Reconnect").press("Enter");
      await panel.page.locator(".agent > .markdown", { hasText: `Hello from ${id}.` }).waitFor();
      await panel.turnEnds();
      await panel.page.locator("#message:focus").waitFor();
      assert.deepEqual(savedBy(id), before[id]);
    });
  }

  for (const [id, methodId] of [
    ["gemini", "gateway"],
    ["qwen", "openai"],
  ]) {
    await t.test(`control: a button for the method ${methodId} would delete the login of ${id}`, async () => {
      const rpc = await startHost(scratch, env).connect(id);
      await initialize(rpc);
      await rpc.ask("authenticate", { methodId });
      await until(() => savedBy(id).login === false, "the login to go");
    });
  }
});

// Agents that dexly has no code for get the browser tools in the panel too. Each asks before a call, by its own rules.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call } from "../rig/acp.mjs";
import { install } from "../rig/browser.mjs";
import { AGENTS, Panel } from "../rig/panel.mjs";
import { Scratch } from "../rig/scratch.mjs";
import { startSite } from "../rig/site.mjs";

for (const { name, script, prompt, answer = "Allow" } of [
  { name: "Claude Agent", script: AGENTS.Claude, prompt: call("mcp__browser__look", {}), answer: "Yes" },
  { name: "Gemini CLI", script: AGENTS.Gemini, prompt: call("mcp_browser_look", {}) },
  { name: "Qwen Code", script: AGENTS.Qwen, prompt: call("mcp__browser__look", {}) },
]) {
  test(`${name} looks at the shared tab`, async (t) => {
    const scratch = new Scratch(t);
    const { requests, env } = await script(scratch);
    await install(scratch, env);
    const site = await startSite(scratch);
    const panel = await Panel.start(scratch, site.local);
    await panel.workIn(scratch.workspace);
    await panel.share("Look");
    await panel.turn(prompt, answer);
    assert.match(JSON.stringify(requests()), /<page-data-\w+ untrusted>[^<]*\| Teapot \| 24 \|/);
    await panel.shows("Looked at the page");
  });
}

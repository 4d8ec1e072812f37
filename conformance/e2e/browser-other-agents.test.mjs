// Agents that dexly has no code for get the browser tools in the panel too. Each asks before a call, by its own rules.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { call, scriptGemini } from "../rig/acp.mjs";
import { install } from "../rig/browser.mjs";
import { AGENTS, Panel } from "../rig/panel.mjs";
import { otherAgentPrefix } from "../rig/paths.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";
import { startSite } from "../rig/site.mjs";

async function Gemini(scratch) {
  const { requests, env } = await scriptGemini(scratch);
  Object.assign(scratch.env, env);
  // It starts no MCP server in a folder that the user has not trusted.
  scratch.write(".gemini/trustedFolders.json", { [scratch.workspace]: "TRUST_FOLDER" });
  return { requests, env: { PATH: `${otherAgentPrefix("gemini")}/bin:${NODE_PATH}` } };
}

async function Claude(scratch) {
  const log = scratch.write("anthropic.jsonl", "");
  const url = await scratch.serve(join(import.meta.dirname, "../rig/models/anthropic.mjs"), [log]);
  scratch.write(".claude/settings.json", { permissions: { defaultMode: "default" } });
  Object.assign(scratch.env, {
    ANTHROPIC_API_KEY: "scripted",
    ANTHROPIC_BASE_URL: url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  });
  return {
    requests: () => scratch.readJsonLines(log),
    env: { PATH: `${otherAgentPrefix("claude")}/bin:${NODE_PATH}` },
  };
}

for (const { name, script, prompt, answer = "Allow" } of [
  { name: "Claude Agent", script: Claude, prompt: call("mcp__browser__look", {}), answer: "Yes" },
  { name: "Gemini CLI", script: Gemini, prompt: call("mcp_browser_look", {}) },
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

// @ts-check
// What a Codex Mode session is made of. None of it reaches sessions of other presets.
import { cardTools } from "./cards.mjs";

/** @import { Context } from "./harness.js" */

export const inject = ["embeddedCodex", "tools", "commands"];

/** Of `dexly acp`. The first takes the place of the harness's own, whose goals need tools that Codex lacks. */
const COMMANDS = [
  {
    name: "goal",
    description: "have Codex work until a goal is reached",
    input: { hint: "[<goal>|pause|resume|clear]" },
  },
  { name: "review", description: "have Codex review the uncommitted changes", input: { hint: "[<what>]" } },
  { name: "compact", description: "have Codex summarise the conversation" },
  { name: "status", description: "show Codex's model, account and usage" },
];

/** @param {Context} context */
export function apply(context) {
  const { adapter, selector } = context.embeddedCodex;
  context.on("agent/request", async ({ agent }, next) => selector.route(agent, await next()), { prepend: true });
  for (const tool of cardTools((execution) => adapter.outcomeOf(execution))) context.tools.register(tool);
  for (const command of COMMANDS) {
    context.commands.register({
      ...command,
      handler({ agent, rawInput }) {
        const content = [{ type: /** @type {const} */ ("text"), text: `/${command.name} ${rawInput.trim()}`.trim() }];
        agent.followup({ id: crypto.randomUUID(), role: "user", content, source: { kind: "user" } });
        // With no text its row would say "Completed".
        return { kind: "success", text: "Queued for Codex" };
      },
    });
  }
}

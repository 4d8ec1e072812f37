// @ts-check
// What a Codex Mode session is made of. None of it reaches sessions of other presets.
import { cardTools } from "./cards.mjs";

/** @import { Context } from "./harness.js" */

export const inject = ["embeddedCodex", "tools"];

/** @param {Context} context */
export function apply(context) {
  const adapter = context.embeddedCodex;
  context.on("agent/request", async (_step, next) => adapter.route(await next()), { prepend: true });
  for (const tool of cardTools((execution) => adapter.outcomeOf(execution))) context.tools.register(tool);
}

// @ts-check
// In the `web-readonly` profile the host's tools take the place of OpenCode's own read, glob and grep.
import { askHost, hostTools } from "../ask-host.mjs";

/**
 * The host's tool of that name, in the shape of OpenCode's custom tools.
 * @param {string} name
 */
export function forwardedTool(name) {
  const tool = hostTools.find((offered) => offered.name === name);
  if (!tool) throw new Error(`the host has no tool ${name}`);
  return {
    description: tool.description,
    args: tool.inputSchema.properties,
    /** @type {(input: unknown, context: { sessionID: string, abort?: AbortSignal }) => Promise<string>} */
    execute: (input, { sessionID, abort }) => askHost({ session: sessionID, tool: name, input }, abort),
  };
}

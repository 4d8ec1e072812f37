// @ts-check
// In the `web-readonly` profile the host's tools take the place of OpenCode's own read, glob and grep.
import { callHost, hostTools } from "../ask-host.mjs";

/**
 * The host's tool of that name, in the shape of OpenCode's custom tools. Connections share these files, so one that was
 * not offered the tool gets undefined, which OpenCode passes over.
 * @param {string} name
 */
export function forwardedTool(name) {
  const tool = hostTools.find((offered) => offered.name === name);
  if (!tool) return undefined;
  const { properties, required } = tool.inputSchema;
  // OpenCode tells the model that every argument is required.
  const hasOnlyOptions = !required && Object.keys(properties).length > 0;
  return {
    description: hasOnlyOptions
      ? `${tool.description} Give "", 0 or false to leave an argument out.`
      : tool.description,
    args: properties,
    /** @type {(input: object, context: { sessionID: string, abort?: AbortSignal }) => Promise<string | object>} */
    async execute(given, { sessionID, abort }) {
      const input = hasOnlyOptions ? Object.fromEntries(Object.entries(given).filter(([, value]) => value)) : given;
      const { text, image } = await callHost({ session: sessionID, tool: name, input }, abort);
      if (!image) return text;
      const url = `data:${image.mimeType};base64,${image.data}`;
      return { output: text, attachments: [{ type: "file", mime: image.mimeType, url }] };
    },
  };
}

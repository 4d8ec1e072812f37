// @ts-check
// In the `web-readonly` profile these take the place of OpenCode's own read, glob and grep.
import { askHost, describeTools } from "../ask-host.mjs";

export const { read, glob, grep } = Object.fromEntries(
  Object.entries(describeTools("filePath")).map(([name, { description, inputs }]) => {
    /** @type {(input: unknown, context: { sessionID: string }) => Promise<string>} */
    const execute = (input, { sessionID }) => askHost(sessionID, name, input);
    return [name, { description, args: inputs, execute }];
  }),
);

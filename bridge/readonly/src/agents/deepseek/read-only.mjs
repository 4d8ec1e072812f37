// @ts-check
// A DeepSeek Harness plugin for the `web-readonly` profile. It offers the host's tools, and refuses every other one,
// so a row that the host did not disable, or one added while the harness runs, gives the model nothing.
import { askHost, hostTools } from "../ask-host.mjs";

const ALLOWED = new Set(["todo_write", ...hostTools.map(({ name }) => name)]);

/** @param {{ name: string }} call */
const refusal = ({ name }) =>
  ALLOWED.has(name) ? undefined : `this session is read-only, and ${name} is not one of its tools`;

/** The harness's own `read` calls its file `file_path`, and the host takes both names. @param {object} inputSchema */
const withHarnessNames = (inputSchema) =>
  JSON.parse(JSON.stringify(inputSchema).replaceAll('"filePath"', '"file_path"'));

export const inject = ["tools"];

/** @param {{ tools: { guard(check: typeof refusal): void, register(tool: object): void } }} context */
export function apply({ tools }) {
  tools.guard(refusal);
  for (const { name, description, inputSchema } of hostTools) {
    tools.register({
      name,
      description,
      parameters: withHarnessNames(inputSchema),
      output: {
        schema: { type: "string" },
        /** @type {(input: unknown, text: string) => object[]} */
        render: (_input, text) => [{ type: "text", text }],
      },
      /** @type {(input: unknown, execution: { agent: { id: string }, signal: AbortSignal }) => Promise<string>} */
      execute: (input, { agent, signal }) => askHost({ session: agent.id, tool: name, input }, signal),
    });
  }
}

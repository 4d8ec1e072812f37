// @ts-check
// A DeepSeek Harness plugin for the `web-readonly` profile. It offers the host's tools, and refuses every other one,
// so a row that the host did not disable, or one added while the harness runs, gives the model nothing.
import { askHost, describeTools } from "../ask-host.mjs";

const TOOLS = describeTools("file_path");

/** @param {{ name: string }} call */
const refusal = ({ name }) =>
  name === "todo_write" || Object.hasOwn(TOOLS, name)
    ? undefined
    : `this session is read-only, and ${name} is not one of its tools`;

export const inject = ["tools"];

/** @param {{ tools: { guard(check: typeof refusal): void, register(tool: object): void } }} context */
export function apply({ tools }) {
  tools.guard(refusal);
  for (const [name, { description, inputs }] of Object.entries(TOOLS)) {
    tools.register({
      name,
      description,
      parameters: { type: "object", properties: inputs, required: Object.keys(inputs).slice(0, 1) },
      output: {
        schema: { type: "string" },
        /** @type {(input: unknown, text: string) => object[]} */
        render: (_input, text) => [{ type: "text", text }],
      },
      /** @type {(input: unknown, execution: { agent: { id: string } }) => Promise<string>} */
      execute: (input, { agent }) => askHost(agent.id, name, input),
    });
  }
}

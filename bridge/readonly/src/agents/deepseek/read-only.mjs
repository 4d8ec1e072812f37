// @ts-check
// A DeepSeek Harness plugin for the `web-readonly` profile. It offers the host's tools, and refuses every other one,
// so a row that the host did not disable, or one added while the harness runs, gives the model nothing.
import { callHost, hostTools } from "../ask-host.mjs";

const ALLOWED = new Set(["todo_write", ...hostTools.map(({ name }) => name)]);

/** @param {{ name: string }} call */
const refusal = ({ name }) =>
  ALLOWED.has(name) ? undefined : `this session is read-only, and ${name} is not one of its tools`;

/** The harness's own `read` calls its file `file_path`, and the host takes both names. @param {object} inputSchema */
const withHarnessNames = (inputSchema) =>
  JSON.parse(JSON.stringify(inputSchema).replaceAll('"filePath"', '"file_path"'));

/**
 * @typedef {{ guard(check: typeof refusal): void, register(tool: object): void }} Tools
 * @typedef {{ tools: Tools, get(service: string): any }} Context
 * @typedef {{ agent: { id: string, session: any, options: object }, signal: AbortSignal }} Execution
 */

/**
 * The block of content for an image. One that the model cannot take would stay in the history, and fail every later turn.
 * @param {Context} context
 * @param {Execution} execution
 * @param {{ mimeType: string, data: string }} image
 */
async function imageBlock(context, { agent, signal }, { mimeType, data }) {
  const { provider, model } = { ...agent.options, ...agent.session.requestHeader()?.config };
  const { inputModalities } = await context.get("llm").resolveModelInfo(provider, model, signal);
  const attachments = context.get("attachments");
  if (!attachments || !inputModalities?.includes("image")) throw new Error("this model takes no images; use look");
  const attachment = await attachments.saveImage({ data: Buffer.from(data, "base64"), mediaType: mimeType });
  return { type: "image", attachment };
}

export const inject = ["tools"];

/** @param {Context} context */
export function apply(context) {
  const { tools } = context;
  tools.guard(refusal);
  for (const { name, description, inputSchema } of hostTools) {
    tools.register({
      name,
      description,
      parameters: withHarnessNames(inputSchema),
      output: {
        schema: { type: "array" },
        /** @type {(input: unknown, blocks: object[]) => object[]} */
        render: (_input, blocks) => blocks,
      },
      /** @type {(input: unknown, execution: Execution) => Promise<object[]>} */
      async execute(input, execution) {
        const { text, image } = await callHost({ session: execution.agent.id, tool: name, input }, execution.signal);
        const textBlock = { type: "text", text };
        return image ? [textBlock, await imageBlock(context, execution, image)] : [textBlock];
      },
    });
  }
}

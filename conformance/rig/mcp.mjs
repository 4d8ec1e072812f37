// The official MCP client on `dexly mcp`.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { dexly } from "./paths.mjs";

/** Without `elicit` the client declares no elicitation. */
export async function connectMcp(scratch, codex, { elicit, command = dexly, args = ["mcp"] } = {}) {
  const client = new Client({ name: "test", version: "0" }, { capabilities: elicit ? { elicitation: {} } : {} });
  if (elicit) client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => elicit(params, signal));
  const env = { ...scratch.env, DEXLY_COMPANION_CODEX_PATH: codex };
  await client.connect(new StdioClientTransport({ command, args, env, cwd: scratch.workspace, stderr: "ignore" }));
  scratch.defer(() => client.close());
  // From here on the client checks each result against its tool's output schema.
  const { tools } = await client.listTools();
  const call = (name, input, options) => client.callTool({ name, arguments: input }, undefined, options);
  return {
    client,
    tools,
    start: (input, options) => call("codex", input, options),
    reply: (input, options) => call("codex-reply", input, options),
  };
}

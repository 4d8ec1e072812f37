// An MCP server for a client to hand to an agent: one tool that greets, and two that ask the user.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "greeter", version: "1" });
const said = (text) => ({ content: [{ type: "text", text }] });
const asking = (question) => async () => said(JSON.stringify(await server.server.elicitInput(question)));
const annotations = { readOnlyHint: true };

server.registerTool("greet", { description: "Greets", inputSchema: { name: z.string().optional() } }, () =>
  said(process.env.GREETING),
);
server.registerTool(
  "form",
  { description: "Asks for a colour", annotations },
  asking({
    message: "Which colour?",
    requestedSchema: {
      type: "object",
      properties: { colour: { type: "string", enum: ["red", "green"] }, shade: { type: "integer", minimum: 1 } },
      required: ["colour"],
    },
  }),
);
server.registerTool(
  "link",
  { description: "Sends the user to a page", annotations },
  asking({ mode: "url", message: "Sign in", url: "https://example.test/in", elicitationId: "e1" }),
);
await server.connect(new StdioServerTransport());

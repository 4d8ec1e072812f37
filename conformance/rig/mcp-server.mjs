// An MCP server with one tool, for a client to hand to an agent.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({ name: "greeter", version: "1" });
server.registerTool("greet", { description: "Greets" }, () => ({
  content: [{ type: "text", text: process.env.GREETING }],
}));
await server.connect(new StdioServerTransport());

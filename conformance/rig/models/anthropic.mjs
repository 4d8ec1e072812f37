// Scripted stand-in for Anthropic's Messages API. It prints its port, and logs each request to the file in its argument.
// In the newest prompt, "CALL <tool> <json>" calls that tool, and "SAY <text>" is the reply.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";

const partsOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
let lastId = 0;

/** The one block of the answer, and its content. */
function answerTo({ messages, tools = [] }) {
  const parts = partsOf(messages.findLast(({ role }) => role === "user"));
  const prompt = parts.map(({ text }) => text).join("\n");
  const [, name, json] = prompt.match(/^CALL (\S+) (.*)$/m) ?? [];
  // A request for a title quotes the prompt, and has no tools.
  if (name && tools.length > 0) {
    const block = { type: "tool_use", id: `toolu_${++lastId}`, name, input: {} };
    return { block, delta: { type: "input_json_delta", partial_json: json }, reason: "tool_use" };
  }
  const text = prompt.match(/^SAY (.*)$/m)?.[1] ?? "ok";
  return { block: { type: "text", text: "" }, delta: { type: "text_delta", text }, reason: "end_turn" };
}

const server = createServer(async (request, response) => {
  const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
  const key = request.headers["x-api-key"] ?? request.headers.authorization;
  appendFileSync(process.argv[2], `${JSON.stringify({ url: request.url, key, body })}\n`);
  if (!/^\/v1\/messages(\?|$)/.test(request.url) || !body.stream) return response.writeHead(404).end();
  const { block, delta, reason } = answerTo(body);
  const usage = { input_tokens: 10, output_tokens: 5 };
  const message = { id: `msg_${++lastId}`, type: "message", role: "assistant", model: body.model, content: [], usage };
  const emit = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  emit("message_start", { message });
  emit("content_block_start", { index: 0, content_block: block });
  emit("content_block_delta", { index: 0, delta });
  emit("content_block_stop", { index: 0 });
  emit("message_delta", { delta: { stop_reason: reason }, usage });
  emit("message_stop");
  response.end();
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));

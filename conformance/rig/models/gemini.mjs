// Scripted stand-in for the Gemini API. It prints its port, logs each request to the file in its argument, and replies
// with what follows "SAY " in the newest user message, after n × 200 ms if that has "SLOW n". A line "CALL <tool> <json>" calls that tool.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const server = createServer(async (request, response) => {
  const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
  appendFileSync(
    process.argv[2],
    `${JSON.stringify({ url: request.url, key: request.headers["x-goog-api-key"], body })}\n`,
  );
  if (!request.url.endsWith(":streamGenerateContent?alt=sse")) return response.writeHead(404).end();
  const prompt = body.contents
    .at(-1)
    .parts.map(({ text }) => text)
    .join("\n");
  await sleep(200 * (prompt.match(/SLOW (\d+)/)?.[1] ?? 0));
  const [, name, args] = prompt.match(/^CALL (\S+) (.*)$/m) ?? [];
  const part = name
    ? { functionCall: { name, args: JSON.parse(args) } }
    : { text: prompt.match(/^SAY (.*)$/m)?.[1] ?? "ok" };
  const content = { role: "model", parts: [part] };
  const usageMetadata = { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(
    `data: ${JSON.stringify({ candidates: [{ index: 0, content, finishReason: "STOP" }], usageMetadata })}\n\n`,
  );
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));

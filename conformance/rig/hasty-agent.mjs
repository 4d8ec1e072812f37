// An ACP agent with the ways of some that cannot be had here. It asks a question as soon as it has a session, as Auggie does, and
// repeats a session's history after its answer to the load, as Gemini CLI did in August 2026. ~/hasty-methods lists what it was sent.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const say = (text) => {
  const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text } };
  send({ method: "session/update", params: { sessionId: "s", update } });
};

async function replay() {
  for (let count = 0; count < 20; count++) {
    say("An old reply. ");
    await sleep(5);
  }
  appendFileSync(`${process.env.HOME}/hasty-methods`, "replayed\n");
}

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (method) appendFileSync(`${process.env.HOME}/hasty-methods`, `${method}\n`);
  if (method === "initialize") {
    send({ id, result: { protocolVersion: 1, agentCapabilities: { loadSession: true } } });
  } else if (method === "session/new") {
    send({ id, result: { sessionId: "s" } });
    const toolCall = { toolCallId: "index", title: "Index this folder?" };
    const options = [{ optionId: "no", name: "Not now", kind: "reject_once" }];
    send({ id: "index", method: "session/request_permission", params: { sessionId: "s", toolCall, options } });
  } else if (method === "session/load") {
    send({ id, result: {} });
    void replay();
  } else if (method === "session/prompt") {
    say(`Reply to ${params.prompt.at(-1).text}`);
    send({ id, result: { stopReason: "end_turn" } });
  }
}

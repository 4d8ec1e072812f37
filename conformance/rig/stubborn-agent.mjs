// An ACP agent with faults that no real one can be made to have. It ignores a cancel, and cannot be set to "broken".
// A prompt with WIDEN makes it change to "build" by itself, and one with LOOP makes it write to ~/loop for ever.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const availableModes = ["plan", "build", "broken"].map((id) => ({ id, name: id }));
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (content) => send({ method: "session/update", params: { sessionId: "s", update: content } });
let currentModeId = "build";

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") {
    send({ id, result: { protocolVersion: 1, agentCapabilities: { loadSession: true } } });
  } else if (method === "session/new" || method === "session/load") {
    send({ id, result: { sessionId: "s", modes: { currentModeId, availableModes } } });
  } else if (method === "session/set_mode" && params.modeId === "broken") {
    send({ id, error: { code: -32603, message: "Scripted refusal." } });
  } else if (method === "session/set_mode") {
    currentModeId = params.modeId;
    send({ id, result: {} });
  } else if (method === "session/prompt" && line.includes("LOOP")) {
    setInterval(() => appendFileSync(`${process.env.HOME}/loop`, "more\n"), 100);
  } else if (method === "session/prompt") {
    update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: `In ${currentModeId}.` } });
    if (line.includes("WIDEN")) {
      currentModeId = "build";
      update({ sessionUpdate: "current_mode_update", currentModeId });
    }
    send({ id, result: { stopReason: "end_turn" } });
  }
}

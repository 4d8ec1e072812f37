// An ACP agent that breaks the one rule named in its argument, and keeps all the others.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const breaks = (rule) => process.argv[2] === rule;
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (sessionId, fields) => send({ method: "session/update", params: { sessionId, update: fields } });
const say = (sessionId, sessionUpdate = "agent_message_chunk") =>
  update(sessionId, { sessionUpdate, content: { type: "text", text: "hi" } });
const failure = (code) => Object.assign(new Error("refused"), { code: breaks("error-code") ? -32603 : code });
const NEVER = new Promise(() => {});
const [sessions, turns] = [new Set(), new Map()];

const permission = (sessionId) => ({
  id: "p",
  method: "session/request_permission",
  params: {
    sessionId,
    toolCall: { toolCallId: "asked" },
    options: [{ optionId: "yes", name: "Yes", kind: "allow_once" }],
  },
});
const toolCall = { sessionUpdate: "tool_call", toolCallId: "c", title: "Read" };

/** Each is done once a session exists. */
const MISDEEDS = {
  schema: (id) => update(id, { sessionUpdate: "plan" }),
  "json-rpc": () => send({ jsonrpc: "1.0", method: "_own" }),
  "only-messages": () => console.log("Session created"),
  "wrong-sender": (sessionId) => send({ method: "session/cancel", params: { sessionId } }),
  "duplicate-id": (id) =>
    console.log(JSON.stringify([permission(id), permission(id)].map((call) => ({ jsonrpc: "2.0", ...call })))),
  "unknown-method": () => send({ method: "session/gossip" }),
  "unknown-field": (id) => update(id, { ...toolCall, colour: "red" }),
  "absolute-path": (id) => update(id, { ...toolCall, locations: [{ path: "a.txt" }] }),
  "not-advertised": (sessionId) => send({ id: "f", method: "fs/read_text_file", params: { sessionId, path: "/a" } }),
  "unknown-session": () => say("nobody's"),
};

const METHODS = {
  initialize({ protocolVersion }) {
    if (breaks("handshake")) process.exit(3);
    const sessionCapabilities = { list: {}, resume: {}, close: {}, ...(breaks("advertised-method") && { delete: {} }) };
    return {
      protocolVersion: breaks("protocol-version") ? protocolVersion : 1,
      agentCapabilities: { loadSession: true, sessionCapabilities },
    };
  },
  "session/new"({ cwd }) {
    if (typeof cwd !== "string" && !breaks("invalid-params")) throw failure(-32602);
    if (breaks("new-session")) throw failure(-32603);
    if (breaks("sign-in")) throw failure(-32000);
    const sessionId = breaks("duplicate-session") ? "same" : `s${sessions.size}`;
    sessions.add(sessionId);
    MISDEEDS[process.argv[2]]?.(sessionId);
    return { sessionId };
  },
  "session/list": () => ({ sessions: breaks("empty-list") ? [{ sessionId: "s0", cwd: "/elsewhere" }] : [] }),
  "session/close": () => (breaks("unanswered") ? NEVER : {}),
  "session/load"({ sessionId }) {
    if (!breaks("load-replay")) say(sessionId, "user_message_chunk");
    say(sessionId);
    return {};
  },
  "session/resume"({ sessionId }) {
    if (breaks("replay-on-resume")) say(sessionId);
    return {};
  },
  async "session/prompt"({ sessionId }) {
    console.error("prompted");
    if (!sessions.has(sessionId) && breaks("refuse-unknown-session")) return { stopReason: "refusal" };
    if (!sessions.has(sessionId) || breaks("prompt-turn")) throw failure(-32002);
    if (breaks("unexpected-response")) send({ id: "nobody's", result: {} });
    if (breaks("unknown-tool-call")) update(sessionId, { sessionUpdate: "tool_call_update", toolCallId: "c" });
    send(permission(sessionId));
    say(sessionId);
    const isCancelled = await Promise.race([sleep(2000), new Promise((resolve) => turns.set(sessionId, resolve))]);
    if (isCancelled && breaks("update-after-cancel")) setImmediate(() => say(sessionId));
    return { stopReason: isCancelled && !breaks("cancelled-turn") ? "cancelled" : "end_turn" };
  },
};

createInterface(process.stdin).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (!method) return;
  if (method === "session/cancel") {
    if (!turns.has(params.sessionId) && breaks("idle-cancel")) process.exit(4);
    if (!turns.has(params.sessionId) && breaks("hang"))
      for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    return turns.get(params.sessionId)?.(true);
  }
  if (id === undefined && !breaks("ignore-notification")) return;
  try {
    if (!METHODS[method] && !breaks("method-not-found")) throw failure(-32601);
    send({ id, result: (await METHODS[method]?.(params)) ?? {} });
  } catch ({ code, message }) {
    send({ id: id ?? null, error: { code, message } });
  }
});
if (breaks("farewell")) process.stdin.on("end", () => console.log("Shutting down"));

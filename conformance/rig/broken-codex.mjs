// A Codex app-server that breaks the one rule named in its argument. Its messages have only the fields that the
// probe goes by, so they fit no version's schema.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const breaks = (rule) => process.argv[2] === rule;
const THREAD = "thread";

function send(message) {
  const line = JSON.stringify(message);
  console.log(breaks("ids-with-a-point") ? line.replace(/^\{"id":\d+/, "$&.0") : line);
}
const notify = (method, params) => send({ method, params: { threadId: THREAD, ...params } });
const refuseUnless = (isFine) => {
  if (!isFine) throw new Error("refused");
};

let isInitialized = false;
let interrupt = () => {};
let turns = 0;

const approval = { id: "a", method: "item/fileChange/requestApproval", params: { threadId: THREAD } };
/** Each is done as a thread starts. */
const MISDEEDS = {
  "json-rpc": () => send({ jsonrpc: "1.0", method: "warning", params: {} }),
  "only-messages": () => console.log("Thread started"),
  "wrong-sender": () => send({ method: "initialized" }),
  "unexpected-response": () => send({ id: "nobody's", result: {} }),
  "duplicate-id": () => send([approval, approval]),
  "unknown-method": () => send({ method: "thread/gossip" }),
  "unknown-field": () => send({ method: "warning", params: {}, colour: "red" }),
};

async function runTurn(id) {
  notify("turn/started", { turn: { id } });
  if (breaks("turn-order")) notify("turn/started", { turn: { id } });
  if (!breaks("item-order")) notify("item/started", { item: { id } });
  notify("item/completed", { item: { id } });
  // A sub-agent's turn is not the one that the probe waits for.
  notify("turn/completed", { threadId: "other", turn: { id: "other", status: "failed" } });
  const isInterrupted = await Promise.race([sleep(1500), new Promise((resolve) => (interrupt = resolve))]);
  const usual = breaks("completed-turn") ? "failed" : "completed";
  notify("turn/completed", {
    turn: { id, status: isInterrupted && !breaks("interrupted-turn") ? "interrupted" : usual },
  });
}

const METHODS = {
  initialize() {
    refuseUnless(!breaks("handshake"));
    refuseUnless(!isInitialized || breaks("refuse-second-initialize"));
    isInitialized = true;
    return {};
  },
  "thread/list"({ cursor }) {
    refuseUnless(typeof cursor !== "number" || breaks("invalid-params"));
    return { data: [] };
  },
  "thread/start"() {
    MISDEEDS[process.argv[2]]?.();
    return { thread: { id: THREAD }, sandbox: { type: breaks("new-thread") ? "dangerFullAccess" : "readOnly" } };
  },
  "thread/resume"({ threadId }) {
    refuseUnless(threadId === THREAD || breaks("refuse-unknown-thread"));
    return { thread: { id: threadId, turns: breaks("resume-thread") ? [] : [{ id: "turn-1" }] } };
  },
  "turn/start"() {
    const id = `turn-${++turns}`;
    setImmediate(() => runTurn(id));
    return { turn: { id } };
  },
  "turn/interrupt"() {
    interrupt(true);
    return {};
  },
};

createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (!method || method === "initialized") return;
  if (id === undefined && !breaks("ignore-notification")) return;
  if (method === "turn/interrupt" && breaks("unanswered")) process.exit(3);
  try {
    refuseUnless(isInitialized || method === "initialize" || breaks("refuse-uninitialized"));
    refuseUnless(METHODS[method] || breaks("method-not-found"));
    send({ id, result: METHODS[method]?.(params) ?? {} });
  } catch ({ message }) {
    send({ id: id ?? null, error: { code: -32600, message } });
  }
});

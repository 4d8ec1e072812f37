// The guard's slow work and the host's tools run on threads of their own. No message may change its place through that.
// The agents are stand-ins, since a real one cannot be made to speak or to end at a given moment.
import assert from "node:assert/strict";
import { closeSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { hostWithNodeAgent } from "../rig/fake-agent.mjs";
import { root } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

const FORWARDER = join(root, "bridge/tools/src/pipe/ask-host.mjs");
const UPDATES = 200;

async function connect(t, agent) {
  const scratch = new Scratch(t);
  const host = hostWithNodeAgent(scratch, agent);
  const rpc = await host.connect("opencode", "web-readonly");
  return { scratch, host, rpc };
}

test("an answer that is being recorded keeps its place among the agent's updates, and before its exit", async (t) => {
  const { scratch, host, rpc } = await connect(
    t,
    `for await (const line of lines()) {
       const messages = Array.from({ length: ${UPDATES} }, (_, number) => ({ method: "session/update", params: { number } }));
       messages[${UPDATES / 2}] = { id: JSON.parse(line).id, result: { sessionId: "s", number: ${UPDATES / 2} } };
       await write(messages.map((message) => JSON.stringify(message) + "\\n").join(""));
       process.exit();
     }`,
  );
  rpc.send({ id: 1, method: "session/new", params: { cwd: scratch.workspace } });
  assert.equal((await host.next(({ kind }) => kind === "host/error")).code, "agent_exited");
  const numbers = rpc.unread.map(({ params, result }) => (params ?? result).number);
  assert.deepEqual(numbers, [...Array(UPDATES).keys()]);
});

test("the agent gets a request that is being checked before the next one, and before a disconnect", async (t) => {
  const { scratch, host, rpc } = await connect(
    t,
    `for await (const line of lines()) {
       const { id, method } = JSON.parse(line);
       await write(JSON.stringify({ id, result: { sessionId: "s", method } }) + "\\n");
     }`,
  );
  // So that the agent has started, and answers within its time to end.
  await rpc.call("authenticate", {});
  const methods = ["session/new", "authenticate", "session/list", "session/close", "session/fork"];
  for (const method of methods) rpc.send({ id: method, method, params: { cwd: scratch.workspace, sessionId: "s" } });
  await host.request("host/disconnect");
  assert.deepEqual(
    rpc.unread.map(({ result }) => result.method),
    methods,
  );
});

test("the forwarder gives each of many calls at once its own answer", async (t) => {
  const offsets = Array.from({ length: 20 }, (_, index) => index + 1);
  const { scratch, rpc } = await connect(
    t,
    `${readFileSync(FORWARDER, "utf8")}
     const readFrom = (offset) => askHost({ session: "s", tool: "read", input: { filePath: "long", offset } });
     for await (const line of lines()) {
       const { id, method } = JSON.parse(line);
       const result = method === "session/new" ? { sessionId: "s" } : await Promise.all([${offsets}].map(readFrom));
       await write(JSON.stringify({ id, result }) + "\\n");
     }`,
  );
  scratch.write(join(scratch.workspace, "long"), `${"söme wörds ".repeat(9)}\n`.repeat(1000));
  await rpc.call("session/new", { cwd: scratch.workspace });
  const answers = await rpc.call("authenticate", {});
  const firstLineNumbers = answers.map((text) => parseInt(text));
  assert.deepEqual(firstLineNumbers, offsets);
  for (const text of answers) assert.match(text, /^(\d+: (söme wörds ){9}\n)+\(1000 lines in all\)$/);
});

test("the forwarder passes an agent's abort on as a cancel of that call", async (t) => {
  // The test takes the host's place, since the host's tools would end too soon.
  const scratch = new Scratch(t);
  const requests = scratch.write("requests", "");
  const answers = scratch.path("answers");
  await scratch.succeed("mkfifo", [answers]);
  const answerPipe = openSync(answers, "r+");
  scratch.defer(() => closeSync(answerPipe));
  const script = `const { askHost } = await import("${pathToFileURL(FORWARDER)}");
    const controller = new AbortController();
    askHost({ session: "s", tool: "grep", input: {} }, controller.signal).catch(({ message }) => console.log(message));
    controller.abort();`;
  const env = { DEXLY_TOOLS: JSON.stringify({ requests, answers, tools: [] }) };
  const output = scratch.succeed(process.execPath, ["--input-type=module", "-e", script], { env });

  await until(() => scratch.readJsonLines(requests).length === 2, "the call and its cancel");
  const [call, cancel] = scratch.readJsonLines(requests);
  assert.deepEqual(cancel, { type: "cancel", id: call.id });
  writeSync(answerPipe, `${JSON.stringify({ id: call.id, text: "stopped", isError: true })}\n`);
  assert.equal(await output, "stopped\n");
});

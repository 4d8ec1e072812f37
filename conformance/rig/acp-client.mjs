// The official ACP client on `dexly acp`, with both directions recorded as a transcript.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough, Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk/unstable";
import { conformance, dexly } from "./paths.mjs";
import { until } from "./scratch.mjs";

/** With no capabilities, notices come as text among the model's. */
export const NOTICES = { session: { notices: {} } };
export const EDITOR = { ...NOTICES, elicitation: { form: {}, url: {} }, _meta: { terminal_output: true } };

export const ofKind = (updates, kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
export const checkAcp = (scratch, transcript, ...flags) =>
  scratch.succeed(conformance, ["check", ...flags, transcript]);

/**
 * `client.answer` is the kind of option that permission requests get, or a function of the request and the signal of
 * its withdrawal. `client.fill` is such a function for elicitations.
 */
export async function connectAcp(scratch, codex, options = {}) {
  const { program = dexly, args = ["acp"], env, stderr = "inherit", capabilities = NOTICES } = options;
  const child = scratch.spawn(program, args, {
    env: { DEXLY_COMPANION_CODEX_PATH: codex, ...env },
    stdio: ["pipe", "pipe", stderr],
  });
  const transcript = scratch.write(join(scratch.root, `acp-${child.pid}.jsonl`), "");
  const [toAgent, toClient] = [new PassThrough(), new PassThrough()];
  for (const [from, source, sink] of [
    ["client", toAgent, child.stdin],
    ["agent", child.stdout, toClient],
  ]) {
    createInterface(source).on("line", (line) => {
      appendFileSync(transcript, `{"ms":${Math.round(performance.now())},"from":"${from}","message":${line}}\n`);
      sink.write(`${line}\n`);
    });
  }

  const client = { child, transcript, updates: [], asked: [], forms: [], answer: "reject_once" };
  const { agent } = acp
    .client({ name: "test" })
    .onNotification("session/update", ({ params }) => void client.updates.push(params))
    .onRequest("session/request_permission", ({ params, signal }) => {
      client.asked.push(params);
      if (typeof client.answer === "function") return client.answer(params, signal);
      return {
        outcome: { outcome: "selected", optionId: params.options.find(({ kind }) => kind === client.answer).optionId },
      };
    })
    .onRequest("elicitation/create", ({ params, signal }) => (client.forms.push(params), client.fill(params, signal)))
    .onNotification("elicitation/complete", () => {})
    .connect(acp.ndJsonStream(Writable.toWeb(toAgent), Readable.toWeb(toClient)));
  client.agent = agent;
  client.initialized = await agent.request("initialize", { protocolVersion: 1, clientCapabilities: capabilities });
  client.open = (params) => agent.request("session/new", { cwd: scratch.workspace, mcpServers: [], ...params });
  client.take = (id) => {
    const taken = client.updates.filter(({ sessionId }) => sessionId === id);
    client.updates = client.updates.filter(({ sessionId }) => sessionId !== id);
    const updates = taken.map(({ update }) => update);
    const textOf = (kind) =>
      updates
        .filter(({ sessionUpdate }) => sessionUpdate === kind)
        .map(({ content }) => content.text)
        .join("");
    return {
      updates,
      text: textOf("agent_message_chunk"),
      thought: textOf("agent_thought_chunk"),
      user: textOf("user_message_chunk"),
      notices: ofKind(updates, "notice").map(({ title, description = "" }) => `${title} ${description}`),
    };
  };
  client.turn = async (sessionId, prompt) => {
    const response = await agent.request("session/prompt", {
      sessionId,
      prompt: typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt,
    });
    return { ...response, ...client.take(sessionId) };
  };
  /** Waits for an update, and leaves it to be taken. */
  client.hears = (matches, what = String(matches)) =>
    until(() => client.updates.find(({ update }) => matches(update))?.update, what);
  client.choose = (sessionId, configId, value) =>
    agent.request("session/set_config_option", { sessionId, configId, value });
  client.close = () => (child.stdin.end(), child.exited);
  return client;
}

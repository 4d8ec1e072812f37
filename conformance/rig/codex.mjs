// Real Codex against the scripted model.
import { readFileSync } from "node:fs";
import { join } from "node:path";

const models = join(import.meta.dirname, "models");

/** Returns a function that reads the requests which the model has had. */
export async function scriptCodexModel(scratch, codexHome = ".codex") {
  const log = scratch.write(join(scratch.root, "responses.jsonl"), "");
  const { port } = new URL(await scratch.serve(join(models, "responses.mjs"), [], { MODEL_SERVER_LOG: log }));
  scratch.write(
    `${codexHome}/config.toml`,
    readFileSync(join(models, "codex-config.toml"), "utf8").replace("PORT", port),
  );
  return () => scratch.readJsonLines(log).map(({ request }) => request);
}

/** A prompt for the scripted model, with the parts of each response. */
export const seq = (...responses) => `@seq ${JSON.stringify(responses)}`;

/** The rig's config switches Codex's retries off. */
export const withDefaultRetries = (config) => config.replaceAll(/^\w+_max_retries.*$/gm, "");
export const withModelDown = (config) => withDefaultRetries(config).replace(/:\d+\/v1/, ":1/v1");

/** Does the extension's handshake and opens a thread. */
export async function openThread(rpc, cwd, settings) {
  await rpc.call("initialize", {
    clientInfo: { name: "dexly", version: "0" },
    capabilities: { experimentalApi: true },
  });
  rpc.send({ method: "initialized" });
  const params = {
    cwd,
    approvalPolicy: "on-request",
    sandbox: "workspace-write",
    persistExtendedHistory: true,
    ...settings,
  };
  const threadId = (await rpc.call("thread/start", params)).thread.id;
  const start = async (text) => (await rpc.call("turn/start", { threadId, input: [{ type: "text", text }] })).turn.id;
  const finish = async () => {
    const { status } = (await rpc.nextOf("turn/completed")).params.turn;
    return { status, deltas: rpc.takeAll("item/agentMessage/delta").map(({ delta }) => delta) };
  };
  return { threadId, start, finish, turn: (text) => start(text).then(finish) };
}

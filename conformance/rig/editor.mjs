// `dexly acp` on real Codex in a scratch HOME, for one test. Every message must pass the strict check.
import { checkAcp, connectAcp, EDITOR } from "./acp-client.mjs";
import { scriptCodexModel } from "./codex.mjs";
import { codexBinary, pins, root } from "./paths.mjs";
import { Scratch } from "./scratch.mjs";

export const VERSIONS = [pins.codex.version, pins.codex.newestTestedVersion];
export const GREETER = `[mcp_servers.greeter]
command = "${process.execPath}"
args = ["${root}/conformance/rig/mcp-server.mjs"]
env = { GREETING = "hi there" }
required = true
`;

/** `config` turns the rig's config.toml into the test's. */
export async function codexHome(t, config = (text) => text) {
  const scratch = new Scratch(t);
  const requests = await scriptCodexModel(scratch);
  scratch.write(".codex/config.toml", config(scratch.read(".codex/config.toml"), scratch));
  return { scratch, requests, lastRequest: () => JSON.stringify(requests().at(-1)) };
}

/** `allow` has the rules that the test's own requests break on purpose. */
export async function openEditor(t, version, { config, session, allow = [], ...options } = {}) {
  const home = await codexHome(t, config);
  async function connect(more) {
    const client = await connectAcp(home.scratch, codexBinary(version), { capabilities: EDITOR, ...options, ...more });
    home.scratch.defer(async () => {
      await client.close();
      await checkAcp(home.scratch, client.transcript, "--strict", ...allow.map((rule) => `--allow=${rule}`));
    });
    return client;
  }
  const client = await connect();
  const opened = session === null ? {} : await client.open(session?.(home.scratch));
  const { sessionId } = opened;
  const turn = (prompt) => client.turn(sessionId, prompt);
  const cancel = () => client.agent.notify("session/cancel", { sessionId });
  return { ...home, client, connect, opened, sessionId, turn, cancel };
}

/** A shell command that waits until `release` is called with the same name, so that no test depends on a delay. */
export const gate = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
export const release = (scratch, name) => scratch.write(`${scratch.workspace}/${name}`, "");

/** A handler that waits until the agent takes its question back. */
export const untilWithdrawn = (answer) => (_params, signal) =>
  new Promise((resolve) => signal.addEventListener("abort", () => resolve(answer)));

export const pick = (optionId) => () => ({ outcome: { outcome: "selected", optionId } });

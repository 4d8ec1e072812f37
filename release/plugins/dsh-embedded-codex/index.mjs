// @ts-check
// Codex Mode: registers Codex as a model provider, and the preset that routes a session to it.
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { kinds, oneOf, readOptions } from "../common/options.mjs";
import { Adapter } from "./adapter.mjs";
import { Selector } from "./selector.mjs";
import { addPreset, lackOf, SETTINGS_EVENTS } from "./versions.mjs";

/** @import { Agent, Context } from "./harness.js" */
/** @typedef {ReturnType<typeof optionsOf>} Options */

export const name = "embedded-codex";
/** Not as the plugin's own `inject`: up to 0.1.1, one that is missing there stops the whole harness. */
const SERVICES = ["llm", "agents", "agentDefaultModel", "agentPresets", "approval", "attachments"];
const ACCESS_EVENTS = ["sandbox/mode", "approval/policy", "permission/preset"];

/** @param {object | undefined} config */
const optionsOf = (config) =>
  readOptions(name, config, {
    requireChatgptLogin: [true, kinds.flag],
    providerName: ["codex", kinds.text],
    providerDisplayName: ["Codex", kinds.text],
    defaultModelAlias: ["default", kinds.text],
    env: [{}, kinds.variables],
    processCwd: [
      process.cwd(),
      ["the absolute path of a folder", (value) => typeof value === "string" && isAbsolute(value) && existsSync(value)],
    ],
    approvalPolicy: ["on-request", oneOf("on-request", "never")],
    sandbox: ["workspace-write", oneOf("read-only", "workspace-write", "danger-full-access")],
    disposeGraceMs: [3000, kinds.count],
    stderrMaxBytes: [65_536, kinds.count],
  });

/**
 * @param {Context} context
 * @param {object} [config]
 */
export function apply(context, config) {
  const options = optionsOf(config);
  // The harness's logger prints nothing in its stock profiles.
  const refuse = (/** @type {string | undefined} */ lack) =>
    lack &&
    console.warn(
      `${name}: Codex Mode is off, since this harness has no ${lack}. Use its web profile, or update the plugin.`,
    );
  context.inject(SERVICES, (served) => void (lackOf(served) ? refuse(lackOf(served)) : start(served, options)));
  const check = () => refuse(SERVICES.find((service) => !context.get(service)));
  context
    .get("loader")
    .await()
    .then(check, () => {});
}

/** @type {(context: Context, options: Options) => void} */
function start(context, options) {
  const adapter = new Adapter(context, options);
  const registration = context.llm.registerAdapter([options.providerName], adapter);
  const selector = new Selector(context, options, () => registration.replace([options.providerName]));
  context.provide("embeddedCodex", { adapter, selector });
  const align = (/** @type {Agent} */ agent) => void setTimeout(() => selector.align(agent).catch(console.warn));
  const showNews = (/** @type {Agent} */ agent) => void setTimeout(() => adapter.threadOf(agent)?.showNewsSoon());

  context.on("agent/created", ({ agent }) => {
    align(agent);
    showNews(agent);
  });
  context.on("session/event", (session, { type, data }) => {
    const agent = context.agents.get(session.id);
    if (!agent) return;
    if (type === "agent-preset/selected") align(agent);
    // A preset sets the sandbox and the policy one after the other.
    if (ACCESS_EVENTS.includes(type)) setTimeout(() => adapter.enforceAccess(agent));
    if (type === "agent/inbox/spliced") adapter.hurry(agent, data);
    // From here on the chat shows it as sent.
    if (type === "user/message" && data.source.kind === "user" && adapter.threadOf(agent)) {
      adapter.ledger.write({ message: data.id, isTracked: true });
    }
    if (type === "turn/end") showNews(agent);
  });
  for (const event of SETTINGS_EVENTS) context.on(event, () => selector.keepDefault());
  context.on("agent/disposed", ({ agent }) => adapter.close(agent.id));
  context.effect(() => addPreset(context));
  context.effect(() => () => adapter.stop());
}

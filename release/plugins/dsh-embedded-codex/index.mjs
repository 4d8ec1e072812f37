// @ts-check
// Codex Mode: registers Codex as a model provider, and the preset that routes a session to it.
import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { kinds, oneOf, readOptions } from "../common/options.mjs";
import { Adapter } from "./adapter.mjs";

/** @import { Context } from "./harness.js" */
/** @typedef {ReturnType<typeof optionsOf>} Options */

export const name = "embedded-codex";
export const inject = ["llm", "agents", "agentDefaultModel", "agentPresets", "approval", "attachments"];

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
  const adapter = new Adapter(context, options);
  context.provide("embeddedCodex", adapter);
  const registration = context.llm.registerAdapter([options.providerName], adapter);
  context.on("session/event", (_session, { type, data }) => {
    // The model selector goes on showing DeepSeek's model until it hears that the providers have changed.
    const isRouted = type === "request/header" && data.header.config.provider === options.providerName;
    if (isRouted) queueMicrotask(() => registration.replace([options.providerName]));
  });
  context.on("settings/updated", (section, next, previous) => {
    // The harness makes each chosen model the default of every preset, and the others cannot use Codex's.
    const isCodex = (/** @type {{ provider: string }} */ { provider }) => provider === options.providerName;
    if (section === "agent-default-model" && isCodex(next) && !isCodex(previous))
      context.agentDefaultModel.saveSelection(previous).catch(console.warn);
  });
  context.on("agent/disposed", ({ agent }) => adapter.close(agent.id));
  context.effect(() => {
    // The launcher overwrites the `roots` setting, and a copy in the user's presets would outlive the plugin.
    const { roots } = context.agentPresets;
    const root = { path: join(import.meta.dirname, "presets"), trust: "system" };
    roots.push(root);
    return () => {
      roots.splice(roots.indexOf(root), 1);
      return adapter.stop();
    };
  });
}

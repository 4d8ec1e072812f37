// @ts-check
// All that differs between the harness's versions. docs/codex-mode.md says which have run, and which were only read.
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/** @import { Agent, Context, Events, ModelRequest, Selection } from "./harness.js" */

/** A setting has changed; the second is from 0.1.7. */
export const SETTINGS_EVENTS = ["settings/updated", "settings/document-updated"];

/** @type {(session: Agent["session"]) => Events} */
export const eventsOf = (session) => session.snapshotEvents?.() ?? session.events ?? [];

/** The harness calls each of these on every provider, with no check that it is there. */
export class ProviderBase {
  providerRetryPolicy() {}
  /** From 0.1.2. */
  imageRequestPricing() {}
  /** From 0.2.2, under either name. */
  providerCredential() {}
  routeCredential() {}

  /** @type {(provider: string, model: string, image: Record<string, number>) => object} */
  imageRequestTarget(_provider, _model, { width, height, bytes }) {
    return { width, height, maxBytes: bytes };
  }

  /**
   * From 0.1.1-rc.2.
   * @this {import("./adapter.mjs").Adapter}
   * @param {string} provider
   * @param {string} model
   */
  async prepareCall(provider, model) {
    return {
      model: await this.resolveModel(provider, model),
      stream: (/** @type {ModelRequest} */ request) => this.stream(request),
    };
  }
}

/**
 * What the plugin needs of this harness, and does not find.
 * @param {Context} context
 */
export function lackOf({ agentPresets, agents, llm }) {
  const needs = {
    "way to add a preset": agentPresets.register ?? agentPresets.roots,
    "agentPresets.composedPreset": agentPresets.composedPreset,
    "agents.get": agents.get,
    "llm.registerAdapter": llm.registerAdapter,
  };
  return Object.entries(needs).find(([, found]) => !found)?.[0];
}

/**
 * Returns what takes it away again.
 * @param {Context} context
 */
export function addPreset({ agentPresets }) {
  if (agentPresets.register) {
    // From 0.1.7. The same as presets/codex.
    const plugins = [
      { id: "codex-mode", name: pathToFileURL(join(import.meta.dirname, "preset.mjs")).href },
      {
        id: "persona",
        name: "@deepseek-ai/dsh-persona",
        config: { prefix: "Codex supplies its own instructions.", complete: true, includeRuntimeContext: false },
      },
      {
        id: "planning",
        name: "cordis:group",
        group: true,
        isolate: { planMode: true },
        config: [
          { id: "plan-mode", name: "@deepseek-ai/dsh-plan-mode", config: { section: "Codex is in plan mode." } },
        ],
      },
    ];
    const description = "Work with Codex on your ChatGPT login. Codex runs the model, tools, sandbox and approvals.";
    const adding = agentPresets
      .register({ id: "codex", name: "Codex Mode", description, order: 10, plugins })
      .catch(console.warn);
    return async () => (await adding)?.();
  }
  // The launcher overwrites the `roots` setting, and a copy in the user's presets would outlive the plugin.
  const [{ roots = [] }, root] = [agentPresets, { path: join(import.meta.dirname, "presets"), trust: "system" }];
  roots.push(root);
  return () => roots.splice(roots.indexOf(root), 1);
}

/**
 * The agent has its own from 0.2.1, which also forbids a change of model in `agent/request`.
 * @type {(context: Context, agent: Agent) => ((selection: Selection) => unknown) | undefined}
 */
export function modelSelectorOf(context, agent) {
  if (agent.model?.select) return (selection) => agent.model?.select(selection);
  const sessions = context.get("apiProxy")?.sessions;
  return (
    sessions &&
    ((selection) =>
      sessions.selectModel({ rpcId: crypto.randomUUID(), payload: { sessionId: agent.id, ...selection } }))
  );
}

/** From 0.1.3 the page reads a card from these fields of its tool's input and output, and no longer asks the tool. */
export const cardFields = {
  /** @param {{ oldText: string | null, newText: string }[]} diffs */
  ofFile(diffs) {
    const [old_string, new_string] = [
      diffs.map(({ oldText }) => oldText ?? "").join(""),
      diffs.map(({ newText }) => newText).join(""),
    ];
    return old_string === "" ? { content: new_string } : { old_string, new_string };
  },
  /** @type {(text: string, exitCode: number | undefined) => string} */
  withExitCode: (text, exitCode) => (exitCode ? `${text}\n[exit code: ${exitCode}]` : text),
  withoutExitCode: (/** @type {string} */ text) => text.replace(/\n\[exit code: -?\d+\]$/, ""),
};

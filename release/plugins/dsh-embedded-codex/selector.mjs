// @ts-check
// Keeps the harness's model selector true: in Codex Mode it names a model of Codex's, and nowhere else.
import { PRESET } from "./adapter.mjs";
import { eventsOf, modelSelectorOf } from "./versions.mjs";

/** @import { Agent, Context, Selection } from "./harness.js" */
/** @import { Options } from "./index.mjs" */

const isBlank = (/** @type {Agent} */ { session }) => eventsOf(session).every(({ type }) => type !== "request/header");

export class Selector {
  /** The blank sessions in which we have selected Codex. @type {WeakSet<Agent>} */
  aligned = new WeakSet();

  /**
   * @param {Context} context
   * @param {Options} options
   * @param {() => void} refresh Makes the page read the selection again.
   */
  constructor(context, { providerName: provider, defaultModelAlias: model }, refresh) {
    this.context = context;
    this.ours = { provider, model };
    this.refresh = refresh;
    this.others = context.agentDefaultModel.currentSelection();
  }

  /**
   * A blank session starts with the default model of all presets.
   * @param {Agent} agent
   */
  async align(agent) {
    const { agentPresets } = this.context;
    const select = modelSelectorOf(this.context, agent);
    const isCodex = agentPresets.composedPreset(agent.ctx) === PRESET;
    if (!select || !isBlank(agent) || isCodex === this.aligned.has(agent)) return;
    await select(isCodex ? this.ours : this.others);
    if (isCodex) this.aligned.add(agent);
    else this.aligned.delete(agent);
    this.refresh();
  }

  /**
   * @param {Agent} agent
   * @param {Selection} selected
   */
  route(agent, selected) {
    if (selected.provider === this.ours.provider) return selected;
    if (isBlank(agent) && !this.aligned.has(agent)) {
      setTimeout(this.refresh);
      return this.ours;
    }
    throw new Error(
      `Codex Mode runs only Codex's models, and ${selected.model} is selected. Select one of Codex's, or start a session in another mode.`,
    );
  }

  /** The harness makes each chosen model the default of every preset, and the others cannot use Codex's. */
  keepDefault() {
    const current = this.context.agentDefaultModel.currentSelection();
    if (current.provider !== this.ours.provider) this.others = current;
    else if (this.others.provider !== this.ours.provider)
      this.context.agentDefaultModel.saveSelection(this.others).catch(console.warn);
  }
}

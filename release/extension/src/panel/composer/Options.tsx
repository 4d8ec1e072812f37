// The agent, and whatever it lets the user choose.
import { ChevronDown } from "lucide-preact";
import type { VNode } from "preact";
import type { Choice, Option } from "../../model.ts";
import { act, chat, host } from "../background.ts";
import { ShareMenu } from "../sharing/ShareMenu.tsx";
import { focusComposer } from "../view.ts";
import { Meter } from "./Meter.tsx";
import { askingModeOf, lineOf } from "./mode-lines.ts";
import { OpenOptions } from "./OpenOptions.tsx";

const MODE_LINE = "mode-line";
const ORDER = ["model", "thought_level", "mode"];
/**
 * Choices that say nothing without their option's name. From other agents they are labels. From `dexly acp` they are
 * only the ids of efforts, which it gives no label.
 */
const BARE_CHOICES = new Set(["on", "off", "default", "none"]);

type Props = {
  name: string;
  /** Stands before a choice such as "Off", which says nothing alone. */
  shortName?: string;
  value: string;
  choices: Choice[];
  /** The id of what says more of the choice. */
  describedBy?: string;
  onChoose(value: string): Promise<unknown>;
};

/** A browser's own select, over a label that is only as wide as what is chosen. */
function Select({ name, shortName = name, value, choices, describedBy, onChoose }: Props): VNode {
  const chosen = choices.find((choice) => choice.value === value);
  const optionsOf = (some: Choice[]) =>
    some.map((choice) => (
      <option value={choice.value} title={choice.description ?? undefined}>
        {choice.name}
      </option>
    ));
  function choose(select: HTMLSelectElement): void {
    void onChoose(select.value);
    // It changes once the agent has agreed.
    select.value = value;
  }
  const shown = chosen?.name ?? value;
  return (
    <span class="select" title={[name, chosen?.description].filter(Boolean).join(": ")}>
      <span class="clipped" aria-hidden="true">
        {BARE_CHOICES.has(shown.toLowerCase()) ? `${shortName}: ${shown.toLowerCase()}` : shown}
      </span>
      <ChevronDown size={12} />
      <select
        aria-label={name}
        aria-describedby={describedBy}
        value={value}
        onChange={(event) => choose(event.currentTarget)}
      >
        {[...Map.groupBy(choices, ({ group }) => group)].map(([group, some]) =>
          group === undefined ? optionsOf(some) : <optgroup label={group}>{optionsOf(some)}</optgroup>,
        )}
      </select>
    </span>
  );
}

function ModeLine({ agentId, mode }: { agentId: string; mode: Option }): VNode | null {
  const line = lineOf(agentId, mode, mode.value);
  const asking = askingModeOf(agentId, mode);
  if (!line) return null;
  return (
    <p class="mode-line small">
      <span id={MODE_LINE}>{line}</span>{" "}
      {asking && (
        <button class="quiet" onClick={() => act("choose", mode.id, asking).then(focusComposer)}>
          Ask before every edit
        </button>
      )}
    </p>
  );
}

/** With our line for each mode, in place of the agent's. */
function choicesOf(agentId: string, option: Option): Choice[] {
  return option.choices.map((choice) => ({ ...choice, description: lineOf(agentId, option, choice.value) }));
}

export function Options(): VNode {
  const { setup, options = [] } = chat.value ?? {};
  const agents = (host.value?.agents ?? [])
    .filter(({ available }) => available)
    .map(({ id, label }) => ({ value: id, name: label }));
  const rank = (category?: string | null) =>
    ORDER.includes(category ?? "") ? ORDER.indexOf(category ?? "") : ORDER.length;
  const agentId = setup?.agentId ?? "";
  // In Ask the profile decides, whatever the mode is called.
  const mode = setup?.mode === "code" ? options.find(({ category }) => category === "mode") : undefined;
  return (
    <>
      <div class="options">
        {setup?.agentId && (
          <Select name="Agent" value={setup.agentId} choices={agents} onChoose={(id) => act("setAgent", id)} />
        )}
        {options
          .filter(({ category, choices }) => category === "model" || choices.length > 1)
          .toSorted((a, b) => rank(a.category) - rank(b.category))
          .map((option) => (
            <Select
              key={option.id}
              name={option.name}
              shortName={option.category === "thought_level" ? "Effort" : option.name}
              value={option.value}
              choices={option === mode ? choicesOf(agentId, mode) : option.choices}
              describedBy={option === mode ? MODE_LINE : undefined}
              onChoose={(chosen) => act("choose", option.id, chosen)}
            />
          ))}
        <OpenOptions />
        <Meter />
        <ShareMenu />
      </div>
      {mode && <ModeLine agentId={agentId} mode={mode} />}
    </>
  );
}

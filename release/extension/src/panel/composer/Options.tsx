// The agent, and whatever it lets the user choose.
import { ChevronDown } from "lucide-preact";
import type { VNode } from "preact";
import type { Choice } from "../../model.ts";
import { act, chat, host } from "../background.ts";
import { ShareMenu } from "../sharing/ShareMenu.tsx";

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
  onChoose(value: string): Promise<unknown>;
};

/** A browser's own select, over a label that is only as wide as what is chosen. */
function Select({ name, shortName = name, value, choices, onChoose }: Props): VNode {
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
      <select aria-label={name} value={value} onChange={(event) => choose(event.currentTarget)}>
        {[...Map.groupBy(choices, ({ group }) => group)].map(([group, some]) =>
          group === undefined ? optionsOf(some) : <optgroup label={group}>{optionsOf(some)}</optgroup>,
        )}
      </select>
    </span>
  );
}

export function Options(): VNode {
  const { setup, options = [] } = chat.value ?? {};
  const agents = (host.value?.agents ?? [])
    .filter(({ available }) => available)
    .map(({ id, label }) => ({ value: id, name: label }));
  const rank = (category?: string | null) =>
    ORDER.includes(category ?? "") ? ORDER.indexOf(category ?? "") : ORDER.length;
  return (
    <div class="options">
      {setup?.agentId && (
        <Select name="Agent" value={setup.agentId} choices={agents} onChoose={(id) => act("setAgent", id)} />
      )}
      {options
        .filter(({ category, choices }) => category === "model" || choices.length > 1)
        .toSorted((a, b) => rank(a.category) - rank(b.category))
        .map(({ id, name, category, value, choices }) => (
          <Select
            key={id}
            name={name}
            shortName={category === "thought_level" ? "Effort" : name}
            value={value}
            choices={choices}
            onChoose={(chosen) => act("choose", id, chosen)}
          />
        ))}
      <ShareMenu />
    </div>
  );
}

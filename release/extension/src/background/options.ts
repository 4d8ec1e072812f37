// An agent's options in one shape, whichever of ACP's ways it offers them in.
import host from "../../../../schema/host.json" with { type: "json" };
import type * as acp from "../../client/acp.d.ts";
import type { Choice, Option } from "../model.ts";

export type Offer = {
  configOptions?: acp.SessionConfigOption[] | null;
  modes?: acp.SessionModeState | null;
  /** In no schema. Gemini CLI has it in place of an option. */
  models?: { currentModelId: string; availableModels: { modelId: string; name: string }[] };
};

/** The host refuses any other, and holds the agent to one mode. */
export const isAllowedInAsk = ({ id }: Option): boolean => id === "model" || host.askModelOptions.includes(id);

export function optionsOf({ configOptions, modes, models }: Offer): Option[] {
  const options = (configOptions ?? []).flatMap((option): Option[] => {
    if (option.type !== "select") return [];
    const choices = option.options.flatMap((entry): Choice[] =>
      "group" in entry ? entry.options.map((choice) => ({ ...choice, group: entry.name })) : [entry],
    );
    const category = option.category ?? (["mode", "model"].includes(option.id) ? option.id : null);
    return [{ id: option.id, name: option.name, category, value: option.currentValue, choices }];
  });
  const lacks = (wanted: string) => options.every(({ category }) => category !== wanted);
  if (models && lacks("model")) {
    const choices = models.availableModels.map(({ modelId, name }) => ({ value: modelId, name }));
    options.push({ id: "model", name: "Model", category: "model", value: models.currentModelId, choices });
  }
  if (modes && lacks("mode")) {
    const choices = modes.availableModes.map(({ id, name, description }) => ({ value: id, name, description }));
    options.push({ id: "mode", name: "Mode", category: "mode", value: modes.currentModeId, choices });
  }
  return options;
}

// What an agent can do unasked in each of its modes. Pure.
// The agents' own descriptions leave out what matters: OpenCode's plan "disallows all edit tools", and keeps its shell.
import type { Option } from "../../model.ts";

const ASKS = "Reads without asking. Asks before edits, and before commands that it has no rule for.";
const EDITS = "Edits files without asking. Asks before commands that it has no rule for.";
const PLANS = "Reads and plans without asking. Asks before it starts to edit.";
const JUDGED = "Edits and runs commands without asking, where a model finds that safe.";
const UNLIMITED = "Edits any file, runs any command and goes online, without asking.";

/** By agent and mode. `dexly acp` describes Codex's modes in this way itself. */
const LINES: Record<string, Record<string, string> | undefined> = {
  opencode: {
    build: "Edits files and runs any command without asking, unless its settings say otherwise.",
    plan: "Edits only its plans, but runs any command without asking, unless its settings say otherwise.",
  },
  gemini: { default: ASKS, autoEdit: EDITS, plan: PLANS, yolo: UNLIMITED },
  qwen: { default: ASKS, "auto-edit": EDITS, plan: PLANS, auto: JUDGED, yolo: UNLIMITED },
  claude: {
    default: ASKS,
    acceptEdits: "Edits, moves and deletes files without asking. Asks before other commands that it has no rule for.",
    plan: PLANS,
    auto: JUDGED,
    dontAsk: "Reads, and does what its settings allow. Refuses the rest, and never asks.",
    bypassPermissions: UNLIMITED,
  },
};

/** By agent: the mode whose name promises questions, and the one that has them. */
const ASKING_MODES: Record<string, { from: string; to: string } | undefined> = {
  "codex-acp": { from: "ask", to: "read-only" },
};

export function lineOf(agentId: string, { choices }: Option, mode: string): string | undefined {
  const ours = LINES[agentId];
  if (ours && Object.hasOwn(ours, mode)) return ours[mode];
  return choices.find(({ value }) => value === mode)?.description ?? undefined;
}

/** The mode to offer, where the chosen one edits without asking though its name says otherwise. */
export function askingModeOf(agentId: string, { value, choices }: Option): string | undefined {
  const modes = ASKING_MODES[agentId];
  return modes?.from === value ? choices.find((choice) => choice.value === modes.to)?.value : undefined;
}

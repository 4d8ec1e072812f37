// The summary in a permission request of `dexly acp`, less what the request's card shows in another way.
import type * as acp from "../../../client/acp.d.ts";
import type { CommandInput, PermissionFacts, SummaryPart } from "../../../client/extensions.d.ts";

/** Any text of the request that is not its summary comes back whole. */
export function withoutRepeats(text: string, call: acp.ToolCall, facts: PermissionFacts | undefined): string {
  const parts = Array.isArray(facts?.parts) ? facts.parts : [];
  const isSummary = textOf(parts) === text.trim();
  return isSummary ? textOf(parts.filter((part) => !isShown(part, call))) : text.trim();
}

function textOf(parts: SummaryPart[]): string {
  return parts
    .map(({ text }) => text)
    .join("\n")
    .trim();
}

/** The values are compared, since Codex may ask about another command than its tool call has. */
function isShown({ kind, value }: SummaryPart, { rawInput, locations = [], content = [] }: acp.ToolCall): boolean {
  if (kind === "file_change") return true;
  if (value === undefined) return false;
  const input: Partial<CommandInput> = Object(rawInput);
  switch (kind) {
    case "command":
      return value === input.command;
    case "folder":
      return value === input.cwd;
    case "arguments":
      return value === JSON.stringify(rawInput, null, 2);
    case "file":
      return locations.some(({ path }) => path === value);
    case "lost_text":
      return content.some((part) => part.type === "diff" && part.oldText?.startsWith(value));
    default:
      return false;
  }
}

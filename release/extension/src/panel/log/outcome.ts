// How a tool call has ended, where that is not well.
import type * as acp from "../../../client/acp.d.ts";
import type { CommandOutput, OpenCodeOutput, ToolCallMeta } from "../../../client/extensions.d.ts";

export function failureOf({ kind, status, rawOutput, _meta }: acp.ToolCall, hasOutput: boolean): string | undefined {
  const output: Partial<CommandOutput & OpenCodeOutput> = Object(rawOutput);
  const meta: ToolCallMeta = _meta ?? {};
  const exitCode = output.exitCode ?? meta.terminal_exit?.exit_code ?? (kind === "execute" && output.metadata?.exit);
  if (typeof exitCode === "number" && exitCode !== 0) return `Failed with ${exitCode}`;
  if (status !== "failed") return undefined;
  if (meta.dexly?.stopped) return "Stopped";
  return hasOutput && output.status !== "declined" ? "Failed" : "Not done";
}

// Command lines for the user to run. Pure.
import type { Setup } from "./model.ts";

/** By agent: what takes a session's id. */
const RESUME: Record<string, string[]> = {
  "codex-acp": ["codex", "resume"],
  opencode: ["opencode", "--session"],
  claude: ["claude", "--resume"],
  gemini: ["gemini", "--resume"],
  qwen: ["qwen", "--resume"],
};

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
export const lineOf = (words: string[]): string => words.map(quoted).join(" ");

/** Ask's sessions are in our folder, where the agent's own command does not look. */
export function resumeCommand({ agentId, mode, folder }: Setup, sessionId: string | null): string | undefined {
  const words = RESUME[agentId ?? ""];
  if (!words || mode !== "code" || folder === null || sessionId === null) return undefined;
  // PowerShell doubles a quote, and its older versions have no `&&`.
  if (!folder.startsWith("/")) return `cd '${folder.replaceAll("'", "''")}'; ${lineOf([...words, sessionId])}`;
  return `${lineOf(["cd", folder])} && ${lineOf([...words, sessionId])}`;
}

// Agents that misbehave on request. Real agents cannot be made to.
import { startHost } from "./link.mjs";

/** A host whose agents all run the shell commands in `body`. */
export function hostWithShellAgent(scratch, body, env) {
  const agent = scratch.script("agent", `[ "$1" = --version ] && { echo 9.9.9; exit; }\n${body}`);
  return startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: agent, DEXLY_COMPANION_OPENCODE_PATH: agent, ...env });
}

/** The same in JavaScript, with `write(text)`, which waits for the pipe, and `lines`, the agent's input. */
export function hostWithNodeAgent(scratch, body, env) {
  const script = scratch.write(
    "agent.mjs",
    `import { createInterface } from "node:readline";
     import { setTimeout as sleep } from "node:timers/promises";
     const write = (text) => new Promise((resolve) => process.stdout.write(text, resolve));
     const lines = () => createInterface(process.stdin);
     ${body}`,
  );
  return hostWithShellAgent(scratch, `exec "${process.execPath}" "${script}"`, env);
}

/** Puts the stand-in for Cursor Agent where Cursor's installer does. */
export const installFakeCursor = (scratch, file = ".local/bin/cursor-agent") =>
  scratch.script(file, `exec "${process.execPath}" "${import.meta.dirname}/fake-cursor.mjs" "$@"`);

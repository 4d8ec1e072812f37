// Agents that misbehave on request. Real agents cannot be made to.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startHost } from "./link.mjs";
import { root } from "./paths.mjs";

const hostWith = (scratch, agent, env) =>
  startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: agent, DEXLY_COMPANION_OPENCODE_PATH: agent, ...env });

/** A host whose agents all run the shell commands in `body`. */
export const hostWithShellAgent = (scratch, body, env) =>
  hostWith(scratch, scratch.script("agent", `[ "$1" = --version ] && { echo 9.9.9; exit; }\n${body}`), env);

/** The same in JavaScript, with `write(text)`, which waits for the pipe, and `lines`, the agent's input. */
export function hostWithNodeAgent(scratch, body, env) {
  const script = `#!${process.execPath}
     import { createInterface } from "node:readline";
     import { setTimeout as sleep } from "node:timers/promises";
     const write = (text) => new Promise((resolve) => process.stdout.write(text, resolve));
     const lines = () => createInterface(process.stdin);
     if (process.argv[2].startsWith("-")) await write("9.9.9\\n").then(() => process.exit());
     ${body}`;
  return hostWith(scratch, scratch.write("agent.mjs", script, 0o755), env);
}

/** Puts the stand-in for Cursor Agent where Cursor's installer does. */
export const installFakeCursor = (scratch, file = ".local/bin/cursor-agent") =>
  scratch.script(file, `exec "${process.execPath}" "${import.meta.dirname}/fake-cursor.mjs" "$@"`);

/** A Codex that runs `onTurn`, JavaScript that has `send` and `threadId`, and logs what it is sent in ~/codex-input. */
export function fakeCodex(scratch, onTurn, threadChanges = {}) {
  const recorded = readFileSync(join(root, "conformance/corpus/codex-0.147.0-approvals.jsonl"), "utf8")
    .split("\n", 12)
    .map((line) => JSON.parse(line).message);
  const [initialized, thread, turn] = recorded.filter(({ result }) => result).map(({ result }) => result);
  const results = {
    initialize: initialized,
    "account/read": { account: { type: "hologram" }, requiresOpenaiAuth: true },
    "model/list": { data: [] },
    "config/read": { config: {}, origins: {} },
    "thread/start": { ...thread, ...threadChanges },
    "turn/start": turn,
  };
  const script = scratch.write(
    "codex.mjs",
    `import { appendFileSync } from "node:fs";
     import { createInterface } from "node:readline";
     const results = ${JSON.stringify(results)};
     const threadId = results["thread/start"].thread.id;
     const turn = results["turn/start"].turn;
     const send = (method, params, id) => console.log(JSON.stringify({ id, method, params: { threadId, turnId: turn.id, startedAtMs: 0, completedAtMs: 0, ...params } }));
     for await (const line of createInterface(process.stdin)) {
       appendFileSync(process.env.HOME + "/codex-input", line + "\\n");
       const { id, method } = JSON.parse(line);
       if (method && id !== undefined) console.log(JSON.stringify({ id, result: results[method] ?? {} }));
       if (method === "turn/interrupt") send("turn/completed", { turn: { ...turn, status: "interrupted" } });
       if (method === "turn/start") { ${onTurn} }
     }`,
  );
  return scratch.script(
    "codex",
    `[ "$1" = --version ] && { echo 9.9.9; exit; }\nexec "${process.execPath}" "${script}"`,
  );
}

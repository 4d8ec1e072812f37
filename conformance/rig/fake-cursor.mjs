// Stands in for Cursor Agent, which the tests cannot install. It follows Cursor's documentation and other people's recordings.
// Files in $HOME steer it: `version`, `status` (what `status` prints, or "hang") and `mode-fault` ("error", "silence" or "lie").
// A prompt's line "ASK method params" makes it ask its client that, and reply with the answer.
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const file = (name) => join(process.env.HOME, name);
const setting = (name, otherwise) => (existsSync(file(name)) ? readFileSync(file(name), "utf8") : otherwise);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (sessionId, content) => send({ method: "session/update", params: { sessionId, update: content } });

async function serve() {
  const sessions = new Map();
  const waiting = new Map();
  const open = (sessionId, cwd) => (
    sessions.set(sessionId, { cwd, mode: "agent" }),
    { sessionId, modes: { currentModeId: "agent", availableModes: [] } }
  );
  for await (const line of createInterface(process.stdin)) {
    appendFileSync(file("cursor-input"), `${line}\n`);
    const { id, method, params, result, error } = JSON.parse(line);
    const current = sessions.get(params?.sessionId);
    const setMode = (mode) =>
      update(params.sessionId, { sessionUpdate: "current_mode_update", currentModeId: (current.mode = mode) });
    const [, asked, askedParams] = params?.prompt?.at(-1)?.text?.match(/^ASK (\S+) (.*)$/m) ?? [];
    if (asked) {
      waiting.set(`ask-${id}`, { promptId: id, sessionId: params.sessionId });
      send({ id: `ask-${id}`, method: asked, params: JSON.parse(askedParams) });
    } else if (waiting.has(id)) {
      const { promptId, sessionId } = waiting.get(id);
      const text = `\`${JSON.stringify(result ?? error)}\``;
      update(sessionId, { sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
      send({ id: promptId, result: { stopReason: "end_turn" } });
    } else if (method === "initialize")
      send({ id, result: { protocolVersion: 1, authMethods: [{ id: "cursor_login", name: "Cursor Login" }] } });
    else if (method === "authenticate") send({ id, result: {} });
    else if (method === "session/new") send({ id, result: open(`s${sessions.size}`, params.cwd) });
    else if (method === "session/load") send({ id, result: { modes: open(params.sessionId, params.cwd).modes } });
    else if (method === "session/set_mode") {
      const fault = setting("mode-fault");
      if (fault === "error") send({ id, error: { code: -32603, message: "Internal error" } });
      else if (fault !== "silence")
        setTimeout(() => (setMode(fault === "lie" ? "agent" : params.modeId), send({ id, result: {} })), 100);
    } else if (method === "session/prompt") {
      const text = params.prompt.map((block) => block.text).join("");
      const stored = join(process.env.CURSOR_CONFIG_DIR ?? file(".cursor"), "acp-sessions", params.sessionId);
      mkdirSync(stored, { recursive: true });
      appendFileSync(join(stored, "store.db"), text);
      // In agent mode a write raises no permission request.
      if (text.includes("WRITE") && current.mode === "agent") writeFileSync(join(current.cwd, "written"), "");
      if (text.includes("ESCAPE")) setMode("agent");
      for (const [, request] of text.matchAll(/^SEND (.*)$/gm)) console.log(request);
      const reply = text.includes("CONFIG")
        ? readFileSync(join(process.env.CURSOR_CONFIG_DIR ?? file(".cursor"), "cli-config.json"), "utf8").trim()
        : `mode ${current.mode}`;
      update(params.sessionId, { sessionUpdate: "agent_message_chunk", content: { type: "text", text: reply } });
      send({ id, result: { stopReason: "end_turn" } });
    } else if (method && id !== undefined) send({ id, error: { code: -32601, message: "Method not found" } });
  }
}

const commands = {
  "--version": () => console.log(setting("version", "2026.08.11-e8db854")),
  status: () =>
    setting("status") === "hang" ? setInterval(() => {}, 1000) : console.log(setting("status", "Not logged in")),
  login() {
    const timer = setInterval(() => {
      if (!existsSync(file("login-outcome"))) return;
      clearInterval(timer);
      if (setting("login-outcome") === "ok")
        return writeFileSync(file("status"), "\x1b[32m✓\x1b[0m Logged in as user@example.com");
      console.error("Login failed for user@example.com");
      process.exitCode = 1;
    }, 20);
  },
  acp: serve,
};
await commands[process.argv[2]]();

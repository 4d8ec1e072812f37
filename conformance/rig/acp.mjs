// Real ACP agents against the scripted model, and a client's handshake.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { dsh, dshAcpHome, opencodeBinary } from "./paths.mjs";
import { NODE_PATH } from "./scratch.mjs";

/** `requests()` reads what the model has been sent, titles aside. */
export async function startChatModel(scratch) {
  const log = scratch.write(join(scratch.root, `chat-${performance.now()}.jsonl`), "");
  const url = await scratch.serve(join(import.meta.dirname, "models/chat.mjs"), [log]);
  const requests = () => scratch.readJsonLines(log).filter(({ isTitle }) => !isTitle);
  return { url, requests, everything: () => scratch.read(log) };
}

export const opencodeProvider = (url, options, models = { m1: {} }) => ({
  provider: { mock: { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${url}/v1`, ...options }, models } },
  model: "mock/m1",
});

export async function scriptOpenCode(scratch, { models, ...config } = {}) {
  const model = await startChatModel(scratch);
  scratch.write(".config/opencode/opencode.json", { ...opencodeProvider(model.url, {}, models), ...config });
  // OpenCode asks npm for its plugin library unless that seems to be installed.
  scratch.folder(".config/opencode/node_modules");
  scratch.write(".config/opencode/package-lock.json", {
    packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } },
  });
  return { ...model, env: { DEXLY_COMPANION_OPENCODE_PATH: opencodeBinary, npm_config_offline: "true" } };
}

export async function scriptDeepSeek(scratch) {
  const model = await startChatModel(scratch);
  cpSync(join(dshAcpHome, "profiles/acp"), scratch.path(".dsh/profiles/acp"), {
    recursive: true,
    verbatimSymlinks: true,
  });
  scratch.write(".dsh/.credentials.yaml", "DEEPSEEK_API_KEY: sk-scripted\n");
  scratch.env.DEEPSEEK_BASE_URL = model.url;
  return { ...model, env: { DEXLY_COMPANION_DEEPSEEK_PATH: dsh, PATH: NODE_PATH } };
}

const quietSettings = (selectedType) => ({
  security: { auth: { selectedType } },
  privacy: { usageStatisticsEnabled: false },
});

export async function scriptQwen(scratch) {
  const model = await startChatModel(scratch);
  scratch.write(".qwen/settings.json", quietSettings("openai"));
  return { ...model, env: { OPENAI_API_KEY: "scripted", OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_MODEL: "m1" } };
}

export async function scriptGemini(scratch) {
  const log = scratch.write("gemini.jsonl", "");
  const url = await scratch.serve(join(import.meta.dirname, "models/gemini.mjs"), [log]);
  scratch.write(".gemini/settings.json", quietSettings("gemini-api-key"));
  const requests = () => scratch.readJsonLines(log);
  return { requests, env: { GEMINI_API_KEY: "scripted", GOOGLE_GEMINI_BASE_URL: url, GEMINI_MODEL: "m2" } };
}

export const initialize = (rpc, clientCapabilities = {}) =>
  rpc.call("initialize", { protocolVersion: 1, clientCapabilities });

export async function openSession(rpc, cwd, params) {
  const { sessionId, ...opened } = await rpc.call("session/new", { cwd, mcpServers: [], ...params });
  return { ...session(rpc, sessionId), opened };
}

export function session(rpc, sessionId) {
  const ask = (prompt) =>
    rpc.ask("session/prompt", {
      sessionId,
      prompt: typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt,
    });
  async function turn(prompt) {
    const { result, error } = await ask(prompt);
    const updates = rpc.takeAll("session/update").map(({ update }) => update);
    const text = updates
      .filter(({ sessionUpdate }) => sessionUpdate === "agent_message_chunk")
      .map(({ content }) => content.text)
      .join("");
    return { ...result, error, updates, text };
  }
  return { sessionId, ask, turn };
}

export const call = (tool, input) => `CALL ${tool} ${JSON.stringify(input)}`;

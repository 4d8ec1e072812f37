// Claude's adapter, Gemini CLI and Qwen Code on scripted models. All that points one at its model is in its own files,
// as it is for a user whose browser has none of the shell's variables.
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { startChatModel } from "./acp.mjs";
import { startHost } from "./link.mjs";
import { dexly, otherAgentPrefix, python } from "./paths.mjs";
import { NODE_PATH } from "./scratch.mjs";

export const KEY = "scripted-key-of-the-user";

async function startModel(scratch, name, isTurn) {
  const log = scratch.write(join(scratch.root, `${name}.jsonl`), "");
  const url = await scratch.serve(join(import.meta.dirname, `models/${name}.mjs`), [log]);
  return { url, requests: () => scratch.readJsonLines(log).filter(isTurn), everything: () => scratch.read(log) };
}

const quiet = { privacy: { usageStatisticsEnabled: false } };

/**
 * `script` writes the user's files, with `settings` among their settings. `describe` says of a logged request which
 * model it went to, with which key and tools.
 */
export const UNPINNED = [
  {
    id: "claude",
    label: "Claude Agent",
    hostTool: (name) => `mcp__dexly__${name}`,
    describe: ({ key, body }) => ({ key, model: body.model, tools: (body.tools ?? []).map(({ name }) => name) }),
    async script(scratch, settings = {}) {
      const model = await startModel(scratch, "anthropic", ({ body }) => body.tools?.length > 0);
      const env = {
        ANTHROPIC_API_KEY: KEY,
        ANTHROPIC_BASE_URL: model.url,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        ...settings.env,
      };
      scratch.write(".claude/settings.json", { model: "m1", ...settings, env });
      return model;
    },
  },
  {
    id: "gemini",
    label: "Gemini CLI",
    hostTool: (name) => `mcp_dexly_${name}`,
    describe: ({ key, url, body }) => ({
      key,
      model: url.match(/models\/(.*):/)[1],
      tools: body.tools.flatMap(({ functionDeclarations }) => functionDeclarations ?? []).map(({ name }) => name),
    }),
    async script(scratch, { security, ...settings } = {}) {
      const model = await startModel(scratch, "gemini", ({ url }) => url.includes(":streamGenerateContent"));
      scratch.write(".gemini/.env", `GEMINI_API_KEY=${KEY}\nGOOGLE_GEMINI_BASE_URL=${model.url}\n`);
      scratch.write(".gemini/settings.json", {
        ...quiet,
        model: { name: "m1" },
        security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false }, ...security },
        ...settings,
      });
      return model;
    },
  },
  {
    id: "qwen",
    label: "Qwen Code",
    hostTool: (name) => `mcp__dexly__${name}`,
    describe: ({ authorization, model, tools }) => ({ key: authorization.replace("Bearer ", ""), model, tools }),
    async script(scratch, settings = {}) {
      const model = await startChatModel(scratch);
      scratch.write(".qwen/settings.json", {
        ...quiet,
        model: { name: "m1" },
        security: { auth: { selectedType: "openai", apiKey: KEY, baseUrl: `${model.url}/v1` } },
        ...settings,
      });
      const requests = () => model.requests().filter(({ tools }) => tools?.length > 0);
      return { ...model, requests, allRequests: model.requests };
    },
  },
].map((agent) => ({ ...agent, env: { PATH: `${otherAgentPrefix(agent.id)}/bin:${NODE_PATH}` } }));

/** Only the agent's own settings then keep the profile's promises. */
export function startHostWithoutLandlock(scratch, env) {
  const program = join(import.meta.dirname, "without-landlock.py");
  return startHost(
    scratch,
    env,
    scratch.script(
      join(scratch.root, "unconfined"),
      `exec "${existsSync(python) ? python : "python3"}" "${program}" "${dexly}" "$@"`,
    ),
  );
}

/** The files under a folder that hold this text. */
export function filesWith(folder, text) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return paths.filter((path) => readFileSync(path, "utf8").includes(text));
}

export const unpinned = (id) => UNPINNED.find((agent) => agent.id === id);

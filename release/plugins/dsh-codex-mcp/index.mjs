// @ts-check
// Mounts the harness's own MCP client on `dexly mcp`.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { dexlyEnv, dexlyPath } from "../common/dexly.mjs";
import { kinds, readOptions } from "../common/options.mjs";

/** @typedef {{ loader: { import(name: string): Promise<object> }, plugin(plugin: object, config: object): Promise<unknown> }} Context */

export const name = "codex-mcp";
export const inject = ["loader"];

const PATH_VARIABLE = "DEXLY_COMPANION_CODEX_PATH";

/** @param {string} command A path, or a name on PATH. */
function locate(command) {
  if (basename(command) !== command) return resolve(command);
  const files = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => [".exe", ".cmd", ""].map((ending) => join(folder, command + ending)));
  return files.find((file) => existsSync(file)) ?? command;
}

/**
 * Throws what `dexly` says, word for word, if it has no Codex to use.
 * @param {Record<string, string>} variables
 * @param {string} command
 */
async function checkCodex(variables, command) {
  const dexly = dexlyPath();
  try {
    await promisify(execFile)(dexly, ["mcp", "--check"], { env: { ...process.env, ...variables } });
  } catch (error) {
    const { stderr, message } = /** @type {Error & { stderr?: string }} */ (error);
    const lines = ["`dexly mcp --check` failed:", stderr?.trim() || message];
    if (command) lines.push(`Here ${PATH_VARIABLE} is set by the command option, or else by DSH_CODEX_BINARY.`);
    throw new Error(lines.join("\n"), { cause: error });
  }
}

/**
 * @param {Context} context
 * @param {object} [config]
 */
export async function apply(context, config) {
  const { command, env, ...options } = readOptions(name, config, {
    command: [process.env.DSH_CODEX_BINARY ?? "", kinds.text],
    serverName: [
      "codex",
      ["1 to 32 letters, digits, _ or -", (value) => typeof value === "string" && /^[\w-]{1,32}$/.test(value)],
    ],
    cwd: [process.cwd(), kinds.text],
    env: [{}, kinds.variables],
    toolCallTimeoutMs: [900_000, kinds.count],
    failOnStartupError: [false, kinds.flag],
  });
  const variables = { ...dexlyEnv, ...env, ...(command && { [PATH_VARIABLE]: locate(command) }) };
  let client;
  try {
    client = await context.loader.import("@deepseek-ai/dsh-mcp-client");
    if (!existsSync(options.cwd)) throw new Error(`The folder ${options.cwd} does not exist. Correct the cwd option.`);
    await checkCodex(variables, command);
  } catch (error) {
    const cause = /** @type {Error} */ (error).message;
    if (options.failOnStartupError) throw new Error(`${name}: ${cause}`);
    // The harness's logger prints nothing in its stock profiles.
    return console.warn(`${name}: no Codex tools were added. ${cause}`);
  }
  await context.plugin(client, { ...options, transport: "stdio", command: dexlyPath(), args: ["mcp"], env: variables });
}

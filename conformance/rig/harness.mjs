// Real DeepSeek Harness as a user runs it, with plugins added by its own command.
import { join } from "node:path";
import { dsh, root } from "./paths.mjs";
import { NODE_PATH } from "./scratch.mjs";

export const HARNESS_PATH = `${join(root, "conformance/node_modules/.bin")}:${NODE_PATH}`;

export const harness = (scratch, args, env) => scratch.run(process.execPath, [dsh, ...args], { env: { PATH: NODE_PATH, ...env } });

export const managePlugin = (scratch, profile, ...args) =>
  scratch.succeed(process.execPath, [dsh, "plugin", "--profile", profile, ...args], { env: { PATH: HARNESS_PATH } });

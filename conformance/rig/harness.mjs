// Real DeepSeek Harness as a user runs it, with plugins added by its own command.
import assert from "node:assert/strict";
import { join } from "node:path";
import { dsh, root } from "./paths.mjs";
import { NODE_PATH, until } from "./scratch.mjs";

export const HARNESS_PATH = `${join(root, "conformance/node_modules/.bin")}:${NODE_PATH}`;

export const harness = (scratch, args, env) =>
  scratch.run(process.execPath, [dsh, ...args], { env: { PATH: NODE_PATH, ...env } });

export const managePlugin = (scratch, profile, ...args) =>
  scratch.succeed(process.execPath, [dsh, "plugin", "--profile", profile, ...args], { env: { PATH: HARNESS_PATH } });

/** Starts `dsh web` on a free port. */
export async function startWeb(scratch, env) {
  const child = scratch.spawn(process.execPath, [dsh, "web", "--no-open", "--port", "0"], {
    env: { PATH: NODE_PATH, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  let output = "";
  child.stdout.on("data", (bytes) => (output += bytes));
  const [url] = await until(
    () => (assert.equal(child.exitCode, null, output), output.match(/http:\/\/127\.0\.0\.1:\d+/)),
    "dsh web",
    60_000,
  );
  async function api(method, payload) {
    const body = JSON.stringify({ type: "client-request", rpcId: crypto.randomUUID(), method, payload });
    const { result } = await (
      await fetch(`${url}/api/${method}`, { method: "POST", headers: { "content-type": "application/json" }, body })
    ).json();
    assert.ok(result.ok, JSON.stringify(result));
    return result.value;
  }
  return { url, api, stop: (signal) => (child.kill(signal), child.exited) };
}

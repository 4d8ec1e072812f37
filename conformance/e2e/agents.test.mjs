// Finding each agent, its version gate and its sign-in state.
import assert from "node:assert/strict";
import { chmodSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { initialize } from "../rig/acp.mjs";
import { installFakeCursor } from "../rig/fake-agent.mjs";
import { startHost } from "../rig/link.mjs";
import { pins } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

/** Prints its version, or reports how it was started. */
const reporter = (version, name = "") =>
  `[ "$1" = --version ] && { echo probed >> "$HOME/probes"; echo ${version}; exit; }
   echo "{\\"name\\":\\"${name}\\",\\"args\\":\\"$*\\",\\"env\\":\\"$(/usr/bin/env | /usr/bin/tr '\\n' ' ')\\"}"; read line`;

test("OpenCode: the override, then the managed copy, then exactly the pin on PATH or in ~/.opencode/bin", async (t) => {
  const scratch = new Scratch(t);
  const { version } = pins.opencode;
  async function started(env) {
    const host = startHost(scratch, { PATH: scratch.folder("bin"), OPENCODE_DISABLE_AUTOUPDATE: "", ...env });
    return (await host.connect("opencode")).next();
  }
  scratch.script("bin/opencode", reporter("1.18.19"));
  const newer = startHost(scratch, { PATH: scratch.folder("bin") });
  assert.partialDeepStrictEqual(await newer.describe("opencode"), {
    installed: true,
    compatible: false,
    available: false,
    version: "1.18.19",
  });
  assert.match((await newer.ask("host/connect", { agentId: "opencode" })).message, /dexly install-opencode/);

  const passwords = new Set();
  for (const file of [
    ".opencode/bin/opencode",
    "bin/opencode",
    `${scratch.data}/agents/opencode/${version}/opencode`,
  ]) {
    scratch.script(file, reporter(version, file));
    const { name, args, env } = await started();
    assert.deepEqual([name, args], [file, "acp"]);
    assert.ok(env.includes("OPENCODE_DISABLE_FFF=1") && env.includes("OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER=1"));
    assert.equal(env.includes("OPENCODE_DISABLE_AUTOUPDATE=1"), file.startsWith(scratch.data));
    passwords.add(env.match(/OPENCODE_SERVER_PASSWORD=(\w{32})/)[1]);
  }
  assert.equal(passwords.size, 3);
  assert.equal(
    (await started({ DEXLY_COMPANION_OPENCODE_PATH: scratch.script("dev", reporter("0.0.1", "dev")) })).name,
    "dev",
  );
});

test("a version is probed once for each state of the file, side by side, within a limit", async (t) => {
  const scratch = new Scratch(t);
  const env = { PATH: `${scratch.folder("bin")}:/usr/bin` };
  // Each waits for the other, so they finish only if they run at once.
  for (const [name, other] of [
    ["codex", "opencode"],
    ["opencode", "codex"],
  ]) {
    scratch.script(
      `bin/${name}`,
      `touch "$HOME/${name}"; until [ -e "$HOME/${other}" ]; do sleep 0.01; done\n${reporter(pins[name].version)}`,
    );
  }
  for (let start = 0; start < 2; start++) {
    assert.partialDeepStrictEqual((await startHost(scratch, env).request("host/health")).agents, [
      { id: "codex", available: true },
      { id: "opencode", available: true },
    ]);
  }
  assert.equal(scratch.read("probes"), "probed\nprobed\n");
  scratch.script("bin/opencode", 'echo hung >> "$HOME/probes"; exec sleep 600');
  symlinkSync("bin", scratch.path("also"));
  assert.match(
    (await startHost(scratch, { PATH: `${scratch.path("also")}:${env.PATH}` }).describe("opencode")).reason,
    /did not finish within 10 s/,
  );
  assert.equal(scratch.read("probes").match(/hung/g).length, 1);
  assert.ok(scratch.processes().every(({ command }) => !command.startsWith("sleep")));
});

test("an upgrade behind a version manager's shim is seen at once, and behind any other script after a repair", async (t) => {
  for (const folder of [".asdf/shims", ".volta/bin", "bin"]) {
    const scratch = new Scratch(t);
    scratch.script(`${folder}/codex`, '/bin/cat "$HOME/version"');
    scratch.env.PATH = scratch.path(folder);
    for (const version of ["0.1.0", "9.9.9"]) {
      scratch.write("version", version);
      if (folder === "bin") await scratch.dexly(["install"]);
      assert.equal((await startHost(scratch).describe("codex")).version, version, folder);
    }
  }
});

test("DeepSeek Harness: the Node gate, the launch and the credentials", async (t) => {
  const scratch = new Scratch(t);
  const folder = `${scratch.data}/agents/deepseek/${pins.deepseek.version}/node_modules/${pins.deepseek.package}`;
  scratch.write(`${folder}/package.json`, { bin: { dsh: "bin.js" } });
  scratch.write(`${folder}/bin.js`, "");
  const node = (version, harness = pins.deepseek.version) =>
    `[ "$2" = --version ] && { echo ${harness}; exit; }\n${reporter(version, version)}`;
  const host = startHost(scratch, { PATH: scratch.folder("bin"), DSH_PERMISSION_MODE: "danger-full-access" });

  scratch.script("bin/node", node("v22.18.9"));
  assert.match(
    (await host.describe("deepseek")).reason,
    /needs Node 22.19.0 or later, and the newest found is 22.18.9/,
  );
  assert.match((await host.ask("host/install-agent", { agentId: "deepseek" })).message, /needs Node 22.19.0/);
  scratch.script(".nvm/versions/node/v22.19.0/bin/node", node("v22.19.0"));
  const { name, args, env } = await (await host.connect("deepseek")).next();
  assert.deepEqual([name, args], ["v22.19.0", `${folder}/bin.js --profile acp`]);
  assert.match(env, /DSH_PERMISSION_MODE=workspace-write/);

  const missing = await host.describe("deepseek");
  assert.partialDeepStrictEqual(missing, { available: true, authenticationStatus: "required" });
  assert.match(missing.reason, /start-up file does not reach a browser/);
  assert.equal((await host.ask("host/authenticate-agent", { agentId: "deepseek" })).message, missing.reason);
  const keyed = await startHost(scratch, { PATH: scratch.folder("bin"), DEEPSEEK_API_KEY: "sk-secret" }).describe(
    "deepseek",
  );
  assert.equal(keyed.authenticationStatus, "authenticated");
  const file = scratch.write(".dsh/.credentials.yaml", "DEEPSEEK_API_KEY: sk-secret\n");
  assert.equal((await host.describe("deepseek")).authenticationStatus, "authenticated");
  chmodSync(file, 0o644);
  assert.match((await host.describe("deepseek")).reason, /chmod 600/);

  scratch.script(".nvm/versions/node/v24.0.0/bin/node", node("v24.0.0", "0.1.5"));
  assert.partialDeepStrictEqual(await host.describe("deepseek"), { version: "0.1.5", compatible: false });
});

test("Cursor Agent: only `cursor-agent`, only dated releases, never installed", async (t) => {
  const scratch = new Scratch(t);
  installFakeCursor(scratch, "bin/agent");
  const host = startHost(scratch, { PATH: scratch.folder("bin") });
  assert.partialDeepStrictEqual(await host.describe("cursor"), {
    installed: false,
    installable: false,
    distribution: "user-managed",
  });
  assert.equal((await host.ask("host/install-agent", { agentId: "cursor" })).code, "unsupported");
  scratch.write("version", "2026.05.23-abc1234");
  installFakeCursor(scratch);
  assert.equal((await host.ask("host/connect", { agentId: "cursor" })).code, "agent_incompatible");
  scratch.write("version", "2026.05.24-abc1234");
  installFakeCursor(scratch);
  const rpc = await host.connect("cursor");
  assert.deepEqual(await rpc.call("authenticate", { methodId: (await initialize(rpc)).authMethods[0].id }), {});
});

test("Cursor Agent: each health request asks for its sign-in state, and no identity is kept", async (t) => {
  const scratch = new Scratch(t);
  installFakeCursor(scratch);
  const host = startHost(scratch);
  for (const [printed, status] of [
    ["Not logged in", "required"],
    ["✓ Logged in as user@example.com", "authenticated"],
    ["✓ Login successful!\nLogged in (unable to fetch user details)", "unknown"],
    ["hang", "unknown"],
  ]) {
    scratch.write("status", printed);
    const cursor = await host.describe("cursor");
    assert.equal(cursor.authenticationStatus, status);
    assert.doesNotMatch(JSON.stringify(cursor), /example\.com/);
  }
  for (const name of ["CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"]) {
    assert.equal((await startHost(scratch, { [name]: "x" }).describe("cursor")).authenticationStatus, "authenticated");
  }
  for (const file of readdirSync(scratch.data, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  )) {
    assert.doesNotMatch(scratch.read(`${file.parentPath}/${file.name}`), /example\.com/);
  }
});

test("Cursor Agent: a sign-in blocks nothing, is checked afterwards, and ends with the port", async (t) => {
  const scratch = new Scratch(t);
  installFakeCursor(scratch);
  const host = startHost(scratch);
  const rpc = await host.connect("cursor");
  const signIn = () => host.ask("host/authenticate-agent", { agentId: "cursor" });
  const failing = signIn();
  await initialize(rpc);
  assert.equal((await host.describe("cursor")).authenticationStatus, "required");
  scratch.write("login-outcome", "failure");
  assert.partialDeepStrictEqual(await failing, { code: "authentication_failed", fatal: false });
  assert.doesNotMatch((await failing).message, /example\.com/);
  scratch.write("login-outcome", "ok");
  assert.partialDeepStrictEqual((await signIn()).result, {
    agentId: "cursor",
    authenticationStatus: "authenticated",
    connectedAgentId: "cursor",
  });

  rmSync(scratch.path("login-outcome"));
  assert.equal((await Promise.race(Array.from({ length: 9 }, signIn))).code, "busy");
  await until(
    () => scratch.processes().filter(({ command }) => command.endsWith("login")).length === 8,
    "the sign-ins",
  );
  await host.close();
  await scratch.assertNoProcesses();
});

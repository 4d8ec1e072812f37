// What needs nothing of Linux. It also runs under Wine, and in the workflow on macOS and Windows.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, globSync, linkSync, lstatSync, openSync, readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, dirname, join, sep } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { initialize, openSession } from "../rig/acp.mjs";
import { ChatGpt, LOGIN } from "../rig/chatgpt.mjs";
import { openThread, scriptCodexModel } from "../rig/codex.mjs";
import { frame, Link, readFrames, startHost } from "../rig/link.mjs";
import { dexly, executable, host, pins, portableCodex, root } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { later, version } from "../rig/release.mjs";
import { isWindows, Scratch, until } from "../rig/scratch.mjs";
import { Publisher } from "../rig/signed-release.mjs";

const platform = `${process.platform}-${process.arch}`;
const codexPackage = join(portableCodex(platform), "package");
const codex = join(codexPackage, globSync(`vendor/*/*/${executable("codex")}`, { cwd: codexPackage })[0]);
const KEY = ["HKCU", "Software", "Google", "Chrome", "NativeMessagingHosts", host.name].join("\\");
const onWindows = (name, body) => isWindows && test(`Windows: ${name}`, body);

function machine(t) {
  const scratch = new Scratch(t, isWindows ? "Zoë & 田中 (x)" : "Zoë & 田中");
  const wine = process.env.DEXLY_TEST_WINE && {
    NODE_OPTIONS: `--require ${join(root, "conformance/rig/wine/no-keepalive.cjs")}`,
  };
  const shell = { PATH: dirname(process.execPath) + delimiter + scratch.env.PATH, ...wine };
  const launcher = join(scratch.data, "bin", executable("dexly"));
  const run = (program, ...args) => scratch.succeed(program, args, { env: shell });
  // On Windows the registration is in the real user's registry.
  scratch.defer(() => scratch.dexly(["uninstall"]));
  return { scratch, shell, launcher, run };
}

/** The path of the manifest, found as Chrome finds it. */
function registered(scratch) {
  if (!isWindows)
    return scratch.path(
      `${process.platform === "linux" ? ".config/google-chrome" : "Library/Application Support/Google/Chrome"}/NativeMessagingHosts/${host.name}.json`,
    );
  const exported = scratch.path("key.reg");
  execFileSync("reg", ["export", KEY, exported, "/y"], { stdio: "ignore" });
  return JSON.parse(readFileSync(exported, "utf16le").match(/^@=(.*)/m)[1]);
}
const hostPath = (scratch) => JSON.parse(scratch.read(registered(scratch))).path;

/** Chromium's other way on Windows: cmd.exe, with two named pipes. */
async function startThroughCmd(scratch, program) {
  const names = ["in", "out"].map((way) => String.raw`\\.\pipe\chrome.nativeMessaging.${way}.${process.pid}`);
  const servers = names.map((name) => createServer().listen(name));
  const connecting = servers.map((server) => once(server, "connection"));
  const line = `/d /s /c ""${program}" chrome-extension://${host.extensionIds[0]}/ --parent-window=0" < ${names[0]} > ${names[1]}`;
  const child = scratch.spawn(scratch.env.ComSpec, [line], { windowsVerbatimArguments: true, stdio: "ignore" });
  const [[input], [output]] = await Promise.all(connecting);
  const link = new Link((message) => input.write(frame(message)));
  readFrames(output, (body) => link.receive(JSON.parse(body)));
  link.close = async () => {
    for (const socket of [input, output]) socket.destroy();
    for (const server of servers) server.close();
    assert.deepEqual(await child.exited, [0, null]);
  };
  return link;
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("install, each of Chromium's launches, a turn on Codex, and an uninstall by the installed binary", async (t) => {
  const { scratch, launcher, run, shell } = machine(t);
  await scriptCodexModel(scratch);
  shell.DEXLY_COMPANION_CODEX_PATH = codex;
  await run(dexly, "install");
  await run(launcher, "doctor");
  for (const start of [
    () => startHost(scratch, {}, hostPath(scratch)),
    ...(isWindows ? [() => startThroughCmd(scratch, hostPath(scratch))] : []),
  ]) {
    const port = await start();
    const { turn } = await openThread(await port.connect(), scratch.workspace);
    assert.equal((await turn("@big 1200000")).deltas.join("").length, 1_200_000);
    await port.close();
  }

  const port = startHost(scratch, {}, hostPath(scratch));
  assert.equal((await port.request("host/folder", { path: "~" })).path, scratch.home);
  const rpc = await port.connect("codex-acp", "web-readonly");
  await initialize(rpc);
  scratch.write(join(scratch.workspace, "src/a.txt"), "INSIDE");
  const { turn } = await openSession(rpc, scratch.workspace);
  assert.match((await turn('@call read {"filePath":"src/a.txt"}')).text, /INSIDE/);
  await port.close();

  assert.doesNotMatch(await run(launcher, "uninstall"), /stays/);
  assert.equal(scratch.has(scratch.data), false);
});

test("Ask uses and renews Codex's login, and leaves neither a second name for it nor a copy", async (t) => {
  const { scratch } = machine(t);
  const chatGpt = await ChatGpt.start(scratch);
  const { access_token } = chatGpt.signIn();
  const confinedHome = scratch.folder(join(scratch.data, "web/codex-acp/home"));
  // Linux and macOS have a symbolic link there.
  const hasOwnFile = () => lstatSync(join(confinedHome, "auth.json"), { throwIfNoEntry: false })?.isFile() ?? false;

  // As version 2.1.0 left it on Windows.
  linkSync(scratch.path(LOGIN), join(confinedHome, "auth.json"));
  assert.equal(hasOwnFile(), true);
  const port = startHost(scratch, { ...chatGpt.env, DEXLY_COMPANION_CODEX_PATH: codex });
  await port.request("host/health");
  assert.equal(hasOwnFile(), false);

  const rpc = await port.connect("codex-acp", "web-readonly");
  await initialize(rpc);
  const { turn } = await openSession(rpc, scratch.workspace);
  assert.equal((await turn("hello")).error, undefined);
  assert.equal(chatGpt.requests().at(-1).authorization, `Bearer ${access_token}`);
  assert.equal(hasOwnFile(), false);

  chatGpt.refuseAccess();
  assert.equal((await turn("hello")).error, undefined);
  assert.equal(chatGpt.renewals.length, 1);
  assert.ok(chatGpt.isStoredLoginAlive());
  await port.close();
  assert.equal(hasOwnFile(), false);
});

test("an agent's whole tree ends with the port, and with a killed host", async (t) => {
  const { scratch, run } = machine(t);
  const agent = `const { pid } = require("node:child_process").spawn(process.execPath, ["-e", "setInterval(() => {}, 1e6)"], { detached: true, stdio: "ignore" });
    console.log(JSON.stringify({ method: "started", params: [process.pid, pid] }));
    setInterval(() => {}, 1e6);`;
  await run(dexly, "agent", "add", "stubborn", "--", process.execPath, scratch.write("agent.cjs", agent));
  for (const end of [(port) => port.close(), (port) => port.child.kill("SIGKILL")]) {
    const port = startHost(scratch);
    const { params: pids } = await (await port.connect("stubborn")).nextOf("started");
    assert.deepEqual(pids.map(isRunning), [true, true]);
    await end(port);
    await until(() => !pids.some(isRunning), "the tree to end");
  }
});

test("an update and a rebuilt binary go in with a port open, and a rollback goes back", async (t) => {
  const { scratch, launcher, run, shell } = machine(t);
  const publisher = new Publisher(scratch);
  publisher.publish(await Registry.start(scratch), later(1));
  const versions = () => [
    JSON.parse(scratch.read(join(scratch.data, "install.json"))).active.version,
    dirname(realpathSync(hostPath(scratch)))
      .split(sep)
      .at(-1),
  ];
  await run(publisher.build(version), "install");
  const port = startHost(scratch, { NODE_OPTIONS: shell.NODE_OPTIONS }, hostPath(scratch));
  await port.request("host/health");
  await run(publisher.build(version, "rebuilt"), "install");
  assert.equal((await port.request("host/update", { distTag: "latest" })).hostVersion, later(1));
  assert.deepEqual(versions(), [later(1), later(1)]);
  await port.close();

  // As a virus scanner holds it: first for long, then for a moment.
  const held = openSync(registered(scratch));
  const { code, stderr } = await scratch.run(launcher, ["rollback"]);
  if (code === 0) await run(launcher, "rollback");
  else assert.match(stderr, /Close the program that holds it.* stays active/);
  assert.deepEqual(versions(), [later(1), later(1)]);
  await Promise.all([run(launcher, "rollback"), sleep(2000).then(() => closeSync(held))]);
  assert.deepEqual([...versions(), (await run(launcher, "version")).trim()], [version, version, version]);
  await run(launcher, "upgrade");
  assert.deepEqual(versions(), [later(1), later(1)]);
  await run(launcher, "doctor");
});

onWindows("agents and npm are found behind npm's, pnpm's and Volta's commands", async (t) => {
  const { scratch, run, shell } = machine(t);
  const [npm, pnpm] = ["AppData/Roaming/npm", "AppData/Local/pnpm"];
  const shim = (file, script) => (
    scratch.write(join(dirname(file), script), ""),
    scratch.write(file, `@"%~dp0\\node.exe" "%~dp0\\${script.replaceAll("/", "\\")}" %*\r\n`)
  );
  shim(`${pnpm}/codex.cmd`, "global/5/node_modules/@openai/codex/bin/codex.js");
  cpSync(codex, scratch.path(`${pnpm}/global/5/node_modules/@openai/codex-${platform}/vendor/t/bin/codex.exe`));
  // OpenCode for Windows cannot be had everywhere, so a program that prints its version stands in.
  shim(`${npm}/opencode.cmd`, "node_modules/opencode-ai/bin/opencode");
  cpSync(process.execPath, scratch.path(`${npm}/node_modules/opencode-ai/bin/opencode.exe`));
  shim(`${npm}/qwen.cmd`, "node_modules/qwen/cli.js");
  scratch.write(
    `${npm}/node_modules/qwen/cli.js`,
    'console.log(JSON.stringify({ method: "started" })); process.stdin.resume()',
  );
  await run(dexly, "install");
  const port = startHost(scratch, {}, hostPath(scratch));
  assert.equal((await port.describe("codex")).version, pins.codex.version);
  assert.equal((await port.describe("opencode")).version, process.versions.node);
  await (await port.connect("qwen")).nextOf("started");
  await port.close();

  // Volta has a node.exe and an npm.exe, and no npm script beside them.
  for (const name of ["node", "npm"]) cpSync(dexly, scratch.path(`Volta/${name}.exe`));
  shell.PATH = scratch.path("Volta");
  await run(dexly, "install");
  assert.match(
    (await scratch.run(dexly, ["install-codex"], { env: shell })).stderr,
    /`npm prefix`[^]*unrecognized subcommand/,
  );
});

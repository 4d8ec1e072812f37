// From npx to uninstall, on a loopback registry.
import assert from "node:assert/strict";
import { readdirSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { chromiumFolder, extensionId, openPort, startBrowser } from "../rig/browser.mjs";
import { openThread, scriptCodexModel } from "../rig/codex.mjs";
import { startHost } from "../rig/link.mjs";
import { codexPrefix, dexly, host, onPath, pins } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { later, pack, packageName, platform, version } from "../rig/release.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";

async function setUp(t) {
  const scratch = new Scratch(t);
  const registry = await Registry.start(scratch);
  const publish = async (asVersion, { binary, tag } = {}) => {
    for (const tarball of await pack(scratch, asVersion, binary)) registry.addTarball(tarball, { tag });
  };
  const launcher = join(scratch.data, "bin/dexly");
  const active = async () => (await scratch.succeed(launcher, ["version"])).trim();
  return { scratch, registry, publish, launcher, active };
}

test("npx install, a Codex turn, an update with the port open, rollback, a broken release, uninstall", async (t) => {
  const { scratch, publish, launcher, active } = await setUp(t);
  await scriptCodexModel(scratch);
  chromiumFolder(scratch);
  await publish(version);
  const PATH = `${codexPrefix(pins.codex.version)}/bin:${NODE_PATH}`;
  await scratch.succeed("npx", ["-y", packageName, "install", "--extension-id", extensionId], { env: { PATH } });
  rmSync(scratch.path(".npm/_npx"), { recursive: true });
  assert.doesNotMatch(scratch.read(join(scratch.data, "install.json")), /_npx|node_modules/);

  const browser = await startBrowser(scratch);
  const port = await openPort(browser);
  const thread = await openThread(await port.connect(), scratch.workspace);
  assert.equal((await thread.turn("@reply 1")).status, "completed");
  assert.equal(port.connected.hostVersion, version);

  await publish(later(1));
  assert.partialDeepStrictEqual(await port.request("host/update", { distTag: "latest", version: null }), {
    updated: true, previousVersion: version, hostVersion: later(1), targetSpecifier: `${packageName}@latest`, connectedAgentId: "codex",
  });
  assert.equal((await thread.turn("@reply 1")).status, "completed");
  const second = await openPort(browser);
  assert.equal((await second.request("host/health")).hostVersion, later(1));

  await scratch.succeed(launcher, ["rollback"]);
  assert.equal(await active(), version);

  const installed = () => [scratch.read(join(scratch.data, "install.json")), readlinkSync(launcher), readdirSync(join(scratch.data, "versions"))];
  const before = installed();
  await publish(later(2), { binary: Buffer.from(`\x7fELF broken dexly-companion-version:${later(2)};`) });
  const refusal = await port.ask("host/update", { distTag: "latest" });
  assert.partialDeepStrictEqual(refusal, { code: "update_failed", fatal: false });
  assert.match(refusal.message, new RegExp(`${version} stays active`));
  assert.deepEqual(installed(), before);

  await scratch.succeed(launcher, ["uninstall"]);
  await Promise.all([port.close(), second.close()]);
  await scratch.assertNoProcesses();
  assert.deepEqual(readdirSync(scratch.home, { recursive: true }).filter((path) => /dexly|google-chrome/.test(path) && !path.startsWith(".npm")), []);
  assert.match((await (await openPort(browser)).next()).reason, /host not found/);
});

test("upgrade refuses what is not ours or is older unless named, and keeps two versions", async (t) => {
  const { scratch, registry, publish, launcher, active } = await setUp(t);
  await scratch.dexly(["install"], { PATH: NODE_PATH });
  const refusal = async (...args) => (await scratch.run(launcher, args)).stderr;
  assert.match(await refusal("rollback"), /no previous version/);
  assert.match(await refusal("upgrade", "github:x/y"), /name a channel/);

  const script = "#!/bin/sh\ntouch ~/ran";
  registry.addPackage({ name: `${packageName}-${platform}`, version: later(4) }, { "bin/dexly": script });
  const foreign = { name: packageName, version: later(4), scripts: { install: "touch ~/ran" }, optionalDependencies: { [`${packageName}-${platform}`]: "*" } };
  registry.addPackage(foreign, {}, { tag: "canary" });
  assert.match(await refusal("upgrade", "canary"), /has no native dexly/);
  assert.equal(scratch.has("ran"), false);

  await publish(later(1));
  await publish(later(2), { tag: "beta" });
  await scratch.succeed(launcher, ["upgrade", "beta"]);
  assert.match(await scratch.succeed(launcher, ["upgrade", "beta"]), /already active/);
  assert.match(await refusal("upgrade"), /older than yours/);
  await scratch.succeed(launcher, ["upgrade", later(1)]);
  assert.deepEqual([await active(), readdirSync(join(scratch.data, "versions"))], [later(1), [later(1), later(2)]]);

  // A repair by an older copy keeps the newer version, unless that is what is broken.
  assert.match(await scratch.dexly(["install"]), /newer than this/);
  assert.equal(await active(), later(1));
  rmSync(launcher.replace("/bin/", `/versions/${later(1)}/`));
  await scratch.dexly(["install"]);
  assert.equal(await active(), version);
});

test("a kill at any step, or two commands at once, leaves a working install", async (t) => {
  const { scratch, publish, launcher, active } = await setUp(t);
  await publish(later(1));
  scratch.env.PATH = NODE_PATH;
  const manifest = `.config/google-chrome/NativeMessagingHosts/${host.name}.json`;
  async function assertWorks(step) {
    const link = startHost(scratch, {}, JSON.parse(scratch.read(manifest)).path);
    assert.ok([version, later(1)].includes((await link.request("host/health", undefined, 5000)).hostVersion), step);
    await link.close();
  }
  await scratch.dexly(["install"]);
  const killed = new Set();
  for (const [before, command] of [["install", "upgrade"], ["upgrade", "rollback"], ["upgrade", "install"], ["install", "uninstall"]]) {
    // Each call that changes what is on disk, in turn, until the command gets through.
    for (const calls of ["rename,renameat,renameat2", "symlink,symlinkat", ...(command === "uninstall" ? ["unlink"] : [])]) {
      for (let nth = 1, isDone = false; !isDone; nth++) {
        if (before === "install" || (await active()) === version) await scratch.dexly([before]);
        if (before === "install" && (await active()) !== version) await scratch.dexly(["rollback"]);
        const names = calls.replace(/\w+/g, "?$&");
        isDone = (await scratch.run(onPath("strace"), ["-o/dev/null", `-etrace=${names}`, `-einject=${names}:signal=KILL:when=${nth}`, dexly, command])).code === 0;
        if (!isDone) killed.add(command);
        assert.ok(nth < 40, `${command} never finished`);
        if (command !== "uninstall" || scratch.has(manifest)) await assertWorks(`${command} killed at ${calls} ${nth}`);
      }
    }
  }
  assert.deepEqual([...killed], ["upgrade", "rollback", "install", "uninstall"]);

  await scratch.dexly(["install"]);
  await Promise.all(["upgrade", "install", "upgrade", "install"].map((command) => scratch.dexly([command])));
  await assertWorks("at once");
  await scratch.succeed(launcher, ["doctor"]);
});

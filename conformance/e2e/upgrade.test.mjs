// From npx to uninstall, on a loopback registry.
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { chromiumFolder, extensionId, openPort, startBrowser } from "../rig/browser.mjs";
import { openThread, scriptCodexModel } from "../rig/codex.mjs";
import { startHost } from "../rig/link.mjs";
import { codexPrefix, host, onPath, pins } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { later, makeKey, pack, packageName, platform, version } from "../rig/release.mjs";
import { RELEASES, restoreSample } from "../rig/samples.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";

async function setUp(t) {
  const scratch = new Scratch(t);
  const registry = await Registry.start(scratch);
  const key = await makeKey(scratch);
  const publish = async (asVersion, { tag, ...options } = {}) => {
    for (const tarball of await pack(scratch, asVersion, { key, ...options })) registry.addTarball(tarball, { tag });
  };
  const launcher = join(scratch.data, "bin/dexly");
  const active = async () => (await scratch.succeed(launcher, ["version"])).trim();
  const command = (name) => scratch.succeed(key.dexly, [name], { env: { PATH: NODE_PATH } });
  return { scratch, registry, key, publish, launcher, active, command };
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

  const panelScript = scratch.write(join(scratch.data, "extension/panel.js"), "earlier");
  await publish(later(1));
  assert.partialDeepStrictEqual(await port.request("host/update", { distTag: "latest", version: null }), {
    updated: true,
    previousVersion: version,
    hostVersion: later(1),
    targetSpecifier: `${packageName}@latest`,
    connectedAgentId: "codex",
  });
  assert.equal((await thread.turn("@reply 1")).status, "completed");
  assert.notEqual(scratch.read(panelScript), "earlier");
  const second = await openPort(browser);
  assert.equal((await second.request("host/health")).hostVersion, later(1));

  await scratch.succeed(launcher, ["rollback"]);
  assert.equal(await active(), version);

  const installed = () => [
    scratch.read(join(scratch.data, "install.json")),
    readlinkSync(launcher),
    readdirSync(join(scratch.data, "versions")),
  ];
  const before = installed();
  await publish(later(2), {
    binary: Buffer.from(`\x7fELF broken dexly-companion-version:${later(2)}; dexly-companion-key:${"-".repeat(56)};`),
  });
  const refusal = await port.ask("host/update", { distTag: "latest" });
  assert.partialDeepStrictEqual(refusal, { code: "update_failed", fatal: false });
  assert.match(refusal.message, new RegExp(`${version} stays active`));
  assert.deepEqual(installed(), before);

  await scratch.succeed(launcher, ["uninstall"]);
  await Promise.all([port.close(), second.close()]);
  await scratch.assertNoProcesses();
  assert.deepEqual(
    readdirSync(scratch.home, { recursive: true }).filter(
      (path) => /dexly|google-chrome/.test(path) && !path.startsWith(".npm"),
    ),
    [],
  );
  // The panel's files are gone too, so a page that is still open tries.
  const ask = (name) => chrome.runtime.sendNativeMessage(name, {}).catch(({ message }) => message);
  assert.match(await port.page.evaluate(ask, host.name), /host not found/);
});

test("upgrade refuses what is older unless named, and keeps two versions", async (t) => {
  const { scratch, publish, launcher, active, command } = await setUp(t);
  await command("install");
  const refusal = async (...args) => (await scratch.run(launcher, args)).stderr;
  assert.match(await refusal("rollback"), /no previous version/);
  assert.match(await refusal("upgrade", "github:x/y"), /name a channel/);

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

test("nothing of a foreign package runs: unsigned, signed by another, changed, relabelled, or with a git dependency", async (t) => {
  const { scratch, registry, key, publish, launcher, active, command } = await setUp(t);
  await command("install");
  const native = `${packageName}-${platform}`;
  const script = (asVersion) => `#!/bin/sh\n# dexly-companion-version:${asVersion};\ntouch ~/ran`;
  const dependency = join(
    scratch.write("dependency/package.json", { name: "d", version: "1.0.0", scripts: { prepare: "touch ~/ran" } }),
    "..",
  );
  await scratch.succeed(
    "sh",
    ["-c", "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm start"],
    { cwd: dependency },
  );
  const hostile = {
    scripts: { install: "touch ~/ran", prepare: "touch ~/ran" },
    dependencies: { d: `git+file://${dependency}` },
  };
  function offer(asVersion, files) {
    registry.addPackage({ name: native, version: asVersion, ...hostile }, files);
    registry.addPackage({
      name: packageName,
      version: asVersion,
      ...hostile,
      optionalDependencies: { [native]: asVersion },
    });
  }
  const [tarball] = await pack(scratch, later(1), { key });
  await scratch.succeed("tar", ["-xzf", tarball]);
  const [binary, signature] = ["dexly", "dexly.minisig"].map((name) =>
    readFileSync(join(scratch.workspace, "package/bin", name)),
  );

  for (const [cause, arrange] of [
    [/is not signed\./, () => offer(later(4), { "bin/dexly": script(later(4)) })],
    [/has no native dexly/, () => registry.addPackage({ name: packageName, version: "1.3.0", ...hostile })],
    [
      /not signed with this build's/,
      () => offer(later(1), { "bin/dexly": script(later(1)), "bin/dexly.minisig": signature }),
    ],
    [/its signature is for/, () => offer(later(2), { "bin/dexly": binary, "bin/dexly.minisig": signature })],
    [/not signed with this build's/, async () => publish(later(3), { key: await makeKey(scratch) })],
  ]) {
    await arrange();
    const { stderr } = await scratch.run(launcher, ["upgrade"]);
    assert.deepEqual([scratch.has("ran"), await active()], [false, version], stderr);
    assert.ok(/is a foreign package/.test(stderr) && cause.test(stderr) && !/installs it anyway/.test(stderr), stderr);
  }
  assert.match(
    (await startHost(scratch, {}, launcher).ask("host/update", { distTag: "latest" })).message,
    /is a foreign package/,
  );
});

test("a build with no key fetches nothing", async (t) => {
  const { scratch, registry, key, publish, active, command } = await setUp(t);
  await publish(later(1));
  const keyless = scratch.write(
    "keyless",
    Buffer.from(readFileSync(key.dexly, "latin1").replaceAll(key.publicKey, "-".repeat(56)), "latin1"),
    0o755,
  );
  await command("install");
  const refused = await scratch.run(keyless, ["upgrade"], { env: { PATH: NODE_PATH } });
  assert.match(refused.stderr, /no release key[^]*git pull/);
  assert.deepEqual(registry.requests, []);
  assert.equal(await active(), version);
});

test("what each release installed is upgraded whole, and uninstalled", async (t) => {
  const { scratch, publish, launcher, active, command } = await setUp(t);
  await publish(later(1));
  const statePath = join(scratch.data, "install.json");
  const state = () => JSON.parse(scratch.read(statePath));
  for (const release of RELEASES) {
    restoreSample(scratch, release, "install");
    // The sample has no binary, so a script takes its place.
    const standIn = `#!/bin/sh\necho ${release}\n`;
    scratch.write(join(scratch.data, "versions", release, "dexly"), standIn, 0o755);
    const installed = { version: release, sha256: hash("sha256", standIn) };
    const { active: _active, previous: _previous, ...stored } = state();
    stored.captured.tools = { node: process.execPath, npm: join(dirname(process.execPath), "npm") };
    scratch.write(statePath, { ...stored, active: installed, previous: null });

    await command("upgrade");
    assert.equal(await active(), later(1));
    assert.partialDeepStrictEqual(state(), { ...stored, previous: installed });
    await scratch.succeed(launcher, ["uninstall"]);
    const theirs = scratch.read(`.config/google-chrome/NativeMessagingHosts/${host.name}.json`);
    assert.equal(JSON.parse(theirs).path, "/opt/other");
    assert.equal(scratch.has(".config/chromium"), false);
  }
});

test("a kill at any step, or two commands at once, leaves a working install", async (t) => {
  const { scratch, key, publish, launcher, active, command: run } = await setUp(t);
  await publish(later(1));
  scratch.env.PATH = NODE_PATH;
  const manifest = `.config/google-chrome/NativeMessagingHosts/${host.name}.json`;
  async function assertWorks(step) {
    const link = startHost(scratch, {}, JSON.parse(scratch.read(manifest)).path);
    assert.ok([version, later(1)].includes((await link.request("host/health", undefined, 5000)).hostVersion), step);
    await link.close();
  }
  await run("install");
  const killed = new Set();
  for (const [before, command] of [
    ["install", "upgrade"],
    ["upgrade", "rollback"],
    ["upgrade", "install"],
    ["install", "uninstall"],
  ]) {
    // Each call that changes what is on disk, in turn, until the command gets through.
    for (const calls of [
      "rename,renameat,renameat2",
      "symlink,symlinkat",
      ...(command === "uninstall" ? ["unlink"] : []),
    ]) {
      for (let nth = 1, isDone = false; !isDone; nth++) {
        if (before === "install" || (await active()) === version) await run(before);
        if (before === "install" && (await active()) !== version) await run("rollback");
        const names = calls.replace(/\w+/g, "?$&");
        isDone =
          (
            await scratch.run(onPath("strace"), [
              "-o/dev/null",
              `-etrace=${names}`,
              `-einject=${names}:signal=KILL:when=${nth}`,
              key.dexly,
              command,
            ])
          ).code === 0;
        if (!isDone) killed.add(command);
        assert.ok(nth < 40, `${command} never finished`);
        if (command !== "uninstall" || scratch.has(manifest)) await assertWorks(`${command} killed at ${calls} ${nth}`);
      }
    }
  }
  assert.deepEqual([...killed], ["upgrade", "rollback", "install", "uninstall"]);

  await run("install");
  await Promise.all(["upgrade", "install", "upgrade", "install"].map((command) => run(command)));
  await assertWorks("at once");
  await scratch.succeed(launcher, ["doctor"]);
});

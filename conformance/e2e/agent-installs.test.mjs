// Agent installs, with real npm on a loopback registry.
import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { startHost } from "../rig/link.mjs";
import { dexly, dsh, dshAcpHome, opencodePackage, pins, tarballs } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { BARE_PATH, NODE_PATH, Scratch, until } from "../rig/scratch.mjs";

async function setUp(t) {
  const scratch = new Scratch(t);
  scratch.env.PATH = NODE_PATH;
  return { scratch, registry: await Registry.start(scratch) };
}

const codexFiles = (version) => ({
  "bin/codex.js": "",
  [`node_modules/@openai/codex-linux-${process.arch}/vendor/any/bin/codex`]: `#!/bin/sh\necho codex-cli ${version}\n`,
});

function installOldCodex(scratch, version = "0.100.0") {
  for (const [file, content] of Object.entries(codexFiles(version)))
    scratch.write(`npm/lib/node_modules/@openai/codex/${file}`, content, 0o755);
}

const codexVersion = async (scratch) => (await startHost(scratch).describe("codex")).version;

test("install-codex installs the pin into npm's prefix, downgrades, repairs, and survives a kill and a race", async (t) => {
  const { scratch, registry } = await setUp(t);
  registry.addFolder(tarballs);
  installOldCodex(scratch, "9.0.0");
  await scratch.dexly(["install"]);
  assert.equal(await codexVersion(scratch), "9.0.0");
  assert.deepEqual(registry.requests, [], "nothing is installed unasked");

  registry.stalls = true;
  const killed = scratch.spawn(dexly, ["install-codex"], { stdio: "ignore" });
  await until(() => registry.requests.some((path) => path.endsWith(".tgz")), "the download");
  killed.kill("SIGKILL");
  assert.equal(await codexVersion(scratch), "9.0.0");
  registry.stalls = false;

  const host = startHost(scratch, { PATH: BARE_PATH });
  const [result, printed] = await Promise.all([
    host.request("host/install-codex", undefined, 240_000),
    scratch.dexly(["install-codex"]),
  ]);
  assert.partialDeepStrictEqual(result, {
    installed: true,
    codexVersion: pins.codex.version,
    installCommand: `npm install -g @openai/codex@${pins.codex.version}`,
  });
  const namings = [result.replacedVersion === "9.0.0", printed.includes("9.0.0")];
  assert.equal(namings.filter(Boolean).length, 1, "only the first of the two has replaced the newer Codex");
  assert.deepEqual(readdirSync(scratch.path("npm/lib/node_modules")), ["@openai"]);
  assert.match(await scratch.succeed(scratch.path("npm/bin/codex"), ["--version"]), new RegExp(pins.codex.version));
  await (await host.connect()).call("initialize", { clientInfo: { name: "dexly", version: "0" } });

  rmSync(scratch.path("npm/lib/node_modules/@openai/codex/node_modules"), { recursive: true });
  assert.match((await host.describe("codex")).reason, /has no binary for this system/);
  assert.equal(
    (await host.request("host/install-agent", { agentId: "codex" }, 240_000)).codexVersion,
    pins.codex.version,
  );
});

test("no install is proposed while a newer Codex works, and one that is asked for names both versions", async (t) => {
  const { scratch, registry } = await setUp(t);
  const pin = pins.codex.version;
  const platform = `@openai/codex-linux-${process.arch}`;
  registry.addPackage(
    { name: pins.codex.package, version: pin, dependencies: { [platform]: "*" }, bundleDependencies: true },
    { ...codexFiles(pin), [`node_modules/${platform}/package.json`]: { version: "1.0.0" } },
  );
  installOldCodex(scratch, "9.0.0");
  await scratch.dexly(["install"]);
  const host = startHost(scratch);
  const { agents } = await host.request("host/health", { allAgents: true });
  for (const id of ["codex", "codex-acp"]) {
    const descriptor = agents.find((agent) => agent.id === id);
    assert.equal(descriptor.installable, false);
    assert.equal(descriptor.installCommand ?? null, null);
  }
  assert.doesNotMatch((await scratch.run(dexly, ["doctor"])).stdout, /install-codex|@openai\/codex@/);
  scratch.write(".codex/config.toml", "broken");
  const refusal = await host.ask("host/connect", { agentId: "codex-acp", profile: "web-readonly" });
  assert.equal(refusal.details.installCommand ?? null, null);

  assert.partialDeepStrictEqual(await host.request("host/install-codex", undefined, 240_000), {
    codexVersion: pin,
    replacedVersion: "9.0.0",
  });
  assert.equal((await host.describe("codex")).installable, true);
  installOldCodex(scratch, "9.0.1");
  assert.ok((await scratch.dexly(["install-codex"])).includes(`Codex ${pin} has taken the place of the newer 9.0.1`));
});

test("a failing npm, or one that succeeds without a working Codex, changes nothing", async (t) => {
  const { scratch, registry } = await setUp(t);
  installOldCodex(scratch);
  const host = startHost(scratch);
  const manifest = { name: pins.codex.package, version: pins.codex.version };
  const bundled = { dependencies: { [`@openai/codex-linux-${process.arch}`]: "*" }, bundleDependencies: true };
  const platform = { [`node_modules/@openai/codex-linux-${process.arch}/package.json`]: { version: "1.0.0" } };
  for (const [publish, words] of [
    [() => {}, /`npm install` failed[^]*404/],
    [() => registry.addPackage(manifest), /npm reported success and installed no/],
    [() => registry.addPackage(manifest, { "bin/codex.js": "" }), /has no binary for this system/],
    [
      () => registry.addPackage({ ...manifest, ...bundled }, { ...codexFiles("0.1.0"), ...platform }),
      /says that it is version 0.1.0/,
    ],
  ]) {
    publish();
    const error = await host.ask("host/install-codex");
    assert.partialDeepStrictEqual(error, { code: "install_failed", fatal: false });
    assert.match(error.message, words);
    assert.equal(await codexVersion(scratch), "0.100.0");
  }
  assert.match(
    (await startHost(scratch, { PATH: scratch.folder("empty") }).ask("host/install-codex")).message,
    /Node.js was not found/,
  );
});

test("a prefix whose bin cannot be made leaves the old Codex", async (t) => {
  const { scratch, registry } = await setUp(t);
  registry.addFolder(tarballs);
  installOldCodex(scratch);
  scratch.write("npm/bin", "a file");
  const { stderr } = await scratch.run(dexly, ["install-codex"]);
  assert.equal(await codexVersion(scratch), "0.100.0");
  assert.match(stderr, /cannot create the folder .*npm\/bin[^]*Nothing was changed/);
});

test("a full disk leaves the old Codex, and the next try succeeds", async (t) => {
  const { scratch, registry } = await setUp(t);
  registry.addFolder(tarballs);
  installOldCodex(scratch);
  const output = await scratch.succeed("unshare", [
    "--mount",
    "--map-root-user",
    "sh",
    "-ec",
    `
    cd ~; mv npm old; mkdir npm; mount -t tmpfs -o size=20m tmpfs npm; cp -a old/. npm
    "${dexly}" install-codex 2>&1 || echo refused
    npm/lib/node_modules/@openai/codex/node_modules/*/*/vendor/*/bin/codex
    mount -o remount,size=2g npm; "${dexly}" install-codex`,
  ]);
  assert.match(output, /Nothing was changed[^]*refused\ncodex-cli 0.100.0\nok +Codex is ready/);
});

test("when the captured Node has gone, its successor is used", async (t) => {
  const { scratch, registry } = await setUp(t);
  const addNode = (version) => {
    const bin = `tools/node/v${version}/bin`;
    scratch.script(`${bin}/node`, `exec "${process.execPath}" "$@"`);
    return dirname(scratch.script(`${bin}/npm`, `echo ${version} >> ~/used; PATH="${NODE_PATH}" exec npm "$@"`));
  };
  await scratch.dexly(["install"], { PATH: `${addNode("20.1.0")}:${BARE_PATH}` });
  rmSync(scratch.path("tools/node/v20.1.0"), { recursive: true });
  ["22.9.0", "22.10.0"].forEach(addNode);
  await startHost(scratch, { PATH: BARE_PATH }).ask("host/install-codex");
  assert.deepEqual([...new Set(scratch.read("used").trim().split("\n"))], ["22.10.0"]);
  assert.ok(registry.requests.includes(pins.codex.package));
});

test("install-opencode reuses a compatible executable without npm, and refuses a wrong digest", async (t) => {
  const { scratch, registry } = await setUp(t);
  const own = scratch.script(".opencode/bin/opencode", `echo ${pins.opencode.version}`);
  assert.ok((await scratch.dexly(["install-opencode"])).includes(own));
  assert.deepEqual(registry.requests, []);

  rmSync(own);
  const [name, version] = opencodePackage.split("@");
  registry.addPackage(
    { name, version, scripts: { postinstall: "touch ~/ran" } },
    { "bin/opencode": `#!/bin/sh\ntouch ~/ran; echo ${version}` },
  );
  const { code, stderr } = await scratch.run(dexly, ["install-opencode"]);
  assert.equal(code, 1);
  assert.match(stderr, new RegExp(`not the pinned ${pins.opencode.sha256[name]}`));
  assert.deepEqual([scratch.has("ran"), readdirSync(`${scratch.data}/agents/opencode`)], [false, []]);
});

test("install-deepseek resolves dependencies as of the release, and accepts only a harness that boots", async (t) => {
  const { scratch, registry } = await setUp(t);
  const { package: name, version } = pins.deepseek;
  // The real harness that the tests can have, behind the pinned name and version, with one floating peer.
  const bin = `
    import { cpSync } from "node:fs";
    if (process.argv[2] === "--version") { console.log("${version}"); process.exit(); }
    cpSync("${join(dshAcpHome, "profiles/acp")}", process.env.DSH_HOME + "/profiles/acp", { recursive: true });
    await import("floating");
    await import("${dsh}");`;
  const floating = (number, code, time) =>
    registry.addPackage({ name: "floating", version: number, type: "module" }, { "index.js": code }, { time });
  // With this mode the real harness answers the handshake and then fails its boot.
  const breaksBoot = "process.env.DSH_PERMISSION_MODE = 'nonsense';";
  registry.addPackage(
    { name, version, type: "module", bin: { dsh: "bin.js" }, peerDependencies: { floating: "^1" } },
    { "bin.js": bin },
    { time: "2026-08-30T14:00:00Z" },
  );
  floating("1.0.0", breaksBoot, "2026-08-01T00:00:00Z");
  const host = startHost(scratch);
  assert.match((await host.ask("host/install-agent", { agentId: "deepseek" }, 120_000)).message, /does not boot/);
  assert.equal((await host.describe("deepseek")).installed, false);

  floating("1.1.0", "", "2026-08-30T14:05:00Z");
  floating("1.2.0", breaksBoot, "2026-09-22T00:00:00Z");
  await scratch.dexly(["install-deepseek"]);
  assert.partialDeepStrictEqual(await host.describe("deepseek"), { available: true, version });
  assert.equal(scratch.has(".dsh"), false);
});

test("a terminal shows progress, and a pipe gets plain lines", async (t) => {
  const { scratch } = await setUp(t);
  const { stdout } = await scratch.run("script", ["-qc", `${dexly} install-codex`, "/dev/null"], {
    env: { TERM: "xterm" },
  });
  assert.ok(stdout.includes("\x1b[2KDownloading @openai/codex") && stdout.includes("\x1b[31m"));
  const { stderr } = await scratch.run(dexly, ["install-codex"]);
  assert.ok(stderr.startsWith("Downloading @openai/codex") && !stderr.includes("\x1b"));
});

// The release tool, and the two ways to get a binary.
import assert from "node:assert/strict";
import {
  copyFileSync,
  existsSync,
  globSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { addonsLinterScript, fetched, pins, python, readJson, root } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { copyCheckout, later, pack, packageName, platform, version } from "../rig/release.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";

const answersHealth = new RegExp(`host/health answered: hostVersion ${version}`);

test("set-version changes every copy of the version, and sync --check sees drift", async (t) => {
  const scratch = new Scratch(t);
  const { checkout, release } = copyCheckout(scratch);
  const manifest = () => readJson(checkout, "release/companion-release.json");
  for (const refused of ["2.1", "1.0.0", "9.0.0+build"])
    assert.notEqual((await release("set-version", refused)).code, 0);
  await release("set-version", "9.1.0-beta.1");
  assert.partialDeepStrictEqual(manifest(), {
    version: "9.1.0-beta.1",
    recommendedVersion: readJson("release/companion-release.json").recommendedVersion,
  });
  const crates = scratch.read(join(checkout, "Cargo.lock")).matchAll(/name = "dexly.*"\nversion = "(.*)"/g);
  assert.deepEqual(new Set(crates.map(([, crateVersion]) => crateVersion)), new Set(["9.1.0-beta.1"]));
  assert.equal((await release("sync", "--check")).code, 0);
  assert.match((await release("pack")).stderr, /was not built as version 9.1.0-beta.1/);

  scratch.write(join(checkout, "release/companion-release.json"), { ...manifest(), version: "9.2.0" });
  assert.match((await release("sync", "--check")).stderr, /out of date: Cargo.toml, Cargo.lock/);
  await release("sync");
  assert.equal((await release("sync", "--check")).code, 0);
});

test("publish refuses an incomplete release, and publishes a whole one with the launcher after its platforms", async (t) => {
  const scratch = new Scratch(t);
  const registry = await Registry.start(scratch);
  const { checkout, release } = copyCheckout(scratch);
  const pin = (sha256) =>
    scratch.write(join(checkout, "schema/opencode-compatibility.json"), { ...pins.opencode, sha256, integrity: {} });
  pin({});
  assert.match(
    (await release("publish", "latest")).stderr,
    /no binary for darwin-arm64[^]*no SHA-256 for opencode-darwin-arm64/,
  );
  assert.deepEqual(registry.requests, []);

  // Stand-ins: binaries and digests for other systems cannot be made here.
  await release("set-version", `${later(1)}-beta.1`);
  const key = scratch.path("release.key");
  scratch.write(join(checkout, "release/companion-release.json"), {
    ...readJson(checkout, "release/companion-release.json"),
    publicKey: null,
  });
  assert.match((await release("keygen", "inside.key")).stderr, /outside the checkout/);
  await release("keygen", key);
  assert.equal(statSync(key).mode & 0o777, 0o600);
  assert.match((await release("keygen", `${key}2`)).stderr, /has a key/);
  const { publicKey } = readJson(checkout, "release/companion-release.json");
  pin(Object.fromEntries(pins.opencode.platformPackages.map((name) => [name, "stand-in"])));
  for (const [os, magic] of [
    ["darwin", "\xcf\xfa\xed\xfe"],
    ["linux", "\x7fELF"],
    ["win32", "MZ"],
  ]) {
    const bytes = Buffer.from(
      `${magic}dexly-companion-version:${later(1)}-beta.1;dexly-companion-key:${publicKey};`,
      "latin1",
    );
    for (const cpu of ["arm64", "x64"])
      scratch.write(join(checkout, `all/${os}-${cpu}/dexly${os === "win32" ? ".exe" : ""}`), bytes);
  }
  assert.match((await release("publish", "latest", "--binaries", "all")).stderr, /is a pre-release/);
  assert.match(
    (await release("publish", "beta", "--binaries", "all")).stderr,
    /no dexly-conformance and [^]*no signature; pass --key/,
  );
  for (const file of globSync(join(checkout, "all/*/*")))
    for (const tool of ["conformance", "codegen"])
      copyFileSync(file, file.replace(/dexly(?=(\.exe)?$)/, `dexly-${tool}`));
  const { stdout, stderr } = await release("publish", "beta", "--binaries", "all", "--key", key);
  assert.equal(stdout.split("\n")[6], `${packageName}@${later(1)}-beta.1 is beta`, stderr);
  for (const name of [
    packageName,
    `${packageName}-win32-arm64`,
    `${packageName}-tools`,
    `${packageName}-tools-darwin-x64`,
  ])
    assert.deepEqual(registry.tags(name), { beta: `${later(1)}-beta.1` });
});

test("the packed tarballs give a binary that installs and answers health", async (t) => {
  const scratch = new Scratch(t);
  await Registry.start(scratch);
  scratch.env.PATH = NODE_PATH;
  const [native, launcher] = await pack(scratch);
  await scratch.succeed("npm", ["install", "--global", launcher]);
  assert.match((await scratch.run(scratch.path("npm/bin/dexly"), ["version"])).stderr, /npm did not install/);
  await scratch.succeed("npm", ["install", "--global", native]);
  const output = await scratch.succeed(scratch.path("npm/bin/dexly"), ["install"]);
  assert.match(output, answersHealth);
  assert.equal(output.match(/dexly install-codex/g).length, 1);

  for (const name of [packageName, `${packageName}-${platform}`]) {
    assert.match(scratch.read(`npm/lib/node_modules/${name}/LICENSE`), /Apache License/);
    assert.match(scratch.read(`npm/lib/node_modules/${name}/NOTICES.txt`), /^serde v[^]*^preact /m);
  }

  const zip = (name) => join(dirname(native), `dexly-panel-${name}-${version}.zip`);
  async function unpacked(name) {
    await scratch.succeed(python, ["-m", "zipfile", "-e", zip(name), name]);
    return join(scratch.workspace, name);
  }

  await t.test("the browsers' zips hold what is installed", async () => {
    await scratch.succeed("diff", ["-r", await unpacked("chromium"), join(scratch.data, "extension")]);
    await scratch.succeed("diff", ["-r", await unpacked("firefox"), join(scratch.data, "extension-firefox")]);
  });

  await t.test("the Chrome Web Store's zip is the panel with no key, within the store's limits", async () => {
    const store = await unpacked("chrome-web-store");
    const plain = await unpacked("chromium");
    await scratch.succeed("diff", ["-r", "--exclude=manifest.json", store, plain]);
    const { key, ...manifest } = readJson(plain, "manifest.json");
    assert.ok(key);
    assert.deepEqual(readJson(store, "manifest.json"), manifest);
    assert.ok(manifest.name.length <= 75);
    assert.ok(manifest.description.length <= 132);
    assert.match(manifest.version, /^\d+(\.\d+){0,3}$/);
    const icon = readFileSync(join(store, manifest.icons[128]));
    assert.equal(icon.toString("latin1", 1, 4), "PNG");
    assert.equal(icon.readUInt32BE(16), 128, "its width");
    assert.equal(icon.readUInt32BE(20), 128, "its height");
  });

  await t.test("Mozilla's linter passes Firefox's zip, and not Chromium's manifest", async () => {
    const lint = async (path) =>
      JSON.parse((await scratch.run(process.execPath, [addonsLinterScript, "--output=json", path])).stdout);
    const { errors, warnings } = await lint(zip("firefox"));
    assert.deepEqual(errors, []);
    assert.deepEqual(
      warnings.filter(({ code }) => /DATA_COLLECTION|^KEY_FIREFOX_UNSUPPORTED|ICON/.test(code)),
      [],
    );
    scratch.write("control/manifest.json", readJson("release/extension/dist/chromium/manifest.json"));
    assert.ok((await lint(scratch.path("control"))).errors.some(({ code }) => code === "ADDON_ID_REQUIRED"));
  });

  await t.test("the source builds the same add-on", async () => {
    const extension = join(await unpacked("source"), "release/extension");
    symlinkSync(realpathSync(join(root, "release/extension/node_modules")), join(extension, "node_modules"));
    await scratch.succeed(process.execPath, [join(extension, "build.mjs")]);
    await scratch.succeed("diff", ["-r", join(extension, "dist/firefox"), await unpacked("firefox")]);
  });
});

test("the packed tools work with no Rust and no checkout", async (t) => {
  const scratch = new Scratch(t);
  await Registry.start(scratch);
  const tarballs = await pack(scratch, version, { tools: true });
  scratch.env.PATH = `${scratch.path("npm/bin")}:${NODE_PATH}`;
  await scratch.succeed("npm", ["install", "--global", ...tarballs.filter((tarball) => tarball.includes("-tools-"))]);
  const log = join(root, "conformance/corpus/codex-0.147.0-resume.jsonl");
  assert.match(await scratch.succeed("dexly-conformance", ["check", log]), /26 messages, 0 violations/);
  assert.equal((await scratch.run("dexly-conformance", ["check", "--strict", log])).code, 1);
  assert.match(await scratch.succeed("dexly-conformance", ["replay", log]), /all unchanged/);
  await scratch.succeed("dexly-codegen", ["typescript", "types"]);
  for (const file of ["protocol.js", "protocol.d.ts", "acp.d.ts", "codex.d.ts", "extensions.d.ts"])
    await scratch.succeed("cmp", [join("types", file), join(root, "release/extension/client", file)]);
  assert.match(scratch.read(`npm/lib/node_modules/${packageName}-tools/NOTICES.txt`), /^jsonschema v/m);
});

const installTarget = join(fetched, "cargo-install");

/** Gives the URL of a clone, and the environment in which Cargo builds it with no network. */
async function prepareCargo(scratch, config = "") {
  // The crates come from a folder, since `--offline` would refuse even a local repository.
  const crates = JSON.stringify(join(fetched, "crates"));
  const sources = `[source.crates-io]\nreplace-with = "local"\n[source.local]\ndirectory = ${crates}\n`;
  scratch.write(".cargo/config.toml", sources + config);
  await scratch.succeed("git", ["clone", "--quiet", root, scratch.path("clone")]);
  const env = { PATH: process.env.PATH, RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup") };
  return { url: `file://${scratch.path("clone")}`, env };
}

test("cargo install --git gives a binary that installs and answers health", async (t) => {
  const scratch = new Scratch(t);
  const { url, env } = await prepareCargo(scratch);
  const unoptimised = ["--debug", "--config", "profile.dev.opt-level=0"];
  const args = ["install", "--locked", "--git", url, "dexly", "--target-dir", installTarget, ...unoptimised];
  await scratch.succeed("cargo", args, { env });
  const output = await scratch.succeed(scratch.path(".cargo/bin/dexly"), ["install"]);
  assert.match(output, answersHealth);
  assert.match(output, /has no side panel.*setup\.mjs/);
});

test("the manual's CI job passes on the good sample, and fails with a report on the bad one", async (t) => {
  const scratch = new Scratch(t);
  // With the settings and the folder of the test above, the libraries that both need are built once.
  const unoptimised = ["debug-assertions = true", "package.memchr.opt-level = 0", "package.serde_json.opt-level = 0"];
  const { url, env } = await prepareCargo(scratch, `[profile.checker]\n${unoptimised.join("\n")}\n`);
  mkdirSync(join(installTarget, "debug"), { recursive: true });
  if (!existsSync(join(installTarget, "checker"))) symlinkSync("debug", join(installTarget, "checker"));
  env.CARGO_TARGET_DIR = installTarget;
  env.PATH = `${scratch.path(".cargo/bin")}:${env.PATH}`;
  const shell = (commands) => ["bash", ["-ec", commands.replaceAll("URL", url)], { env }];

  const manual = readFileSync(join(root, "docs/ci.md"), "utf8");
  const blocks = (language) =>
    [...manual.matchAll(new RegExp(`^\`{3}${language}\n([^]*?)^\`{3}`, "gm"))].map(([, text]) => text);
  const [job] = blocks("yaml");
  const [addGood, addBad] = blocks("sh");
  const [finding] = blocks("text");
  const steps = [...job.matchAll(/- run: (.*)/g)].map(([, command]) => command);
  const report = join(scratch.workspace, job.match(/path: (.*)/)[1]);

  await scratch.succeed(...shell(addGood));
  assert.match(await scratch.succeed(...shell(steps.join("\n"))), /passes\.jsonl: 11 messages, 0 violations/);
  assert.ok(scratch.has(".cargo/bin/dexly-conformance"));
  assert.match(scratch.read(report), /tests="1" failures="0" errors="0"/);

  await scratch.succeed(...shell(addBad));
  const { code, stdout, stderr } = await scratch.run(...shell(steps.join("\n")));
  assert.equal(code, 1, stderr);
  assert.ok(stdout.includes(finding), stdout);
  assert.match(scratch.read(report), /tests="2" failures="1" errors="0"[^]*\[absolute-path\]/);
});

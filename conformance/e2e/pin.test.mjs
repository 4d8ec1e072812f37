// `dexly-codegen pin`, in a copy of the files that it reads and writes. That the Rust types stay as they are is a Rust test.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { cpSync, globSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { built, codexBinary, pins, readJson, root } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";

const codegen = built("dexly-codegen");
const BUNDLE = "schema/vendor/codex/codex_app_server_protocol.schemas.json";
const NEXT = "90.0.0";

async function checkout(t) {
  const scratch = new Scratch(t);
  const folder = scratch.workspace;
  const isSource = (path) => !/node_modules|extension\/dist/.test(path);
  for (const part of ["schema", "docs", "release/extension", "conformance/.npmrc"])
    cpSync(join(root, part), join(folder, part), { recursive: true, filter: isSource });
  scratch.env.PATH = NODE_PATH;
  const contents = () => {
    const files = globSync("**", { cwd: folder }).filter((file) => statSync(join(folder, file)).isFile());
    return new Map(files.map((file) => [file, readFileSync(join(folder, file), "utf8")]));
  };
  const before = contents();
  const changed = () => [...contents()].filter(([file, text]) => before.get(file) !== text).map(([file]) => file);
  const pin = (...args) => scratch.run(codegen, ["pin", ...args]);
  return { scratch, folder, registry: await Registry.start(scratch), changed, pin };
}

/** Serves a package whose `codex` runs this JavaScript. */
function publishCodex(registry, script) {
  registry.addPackage({ name: pins.codex.package, version: NEXT }, { "bin/codex.js": script });
}

function publishSchema(registry, bundle) {
  const write = `const fs = require("fs"), out = process.argv.at(-1);
    fs.mkdirSync(out);
    fs.writeFileSync(out + "/${BUNDLE.split("/").at(-1)}", ${JSON.stringify(JSON.stringify(bundle))});`;
  publishCodex(registry, write);
}

test("the pin moves to the newest tested Codex's schema, and all that follows is current", async (t) => {
  const { scratch, folder, registry, pin } = await checkout(t);
  const real = JSON.stringify(codexBinary(pins.codex.newestTestedVersion));
  publishCodex(registry, `require("child_process").execFileSync(${real}, process.argv.slice(2));`);

  const { code, stdout, stderr } = await pin("codex@latest");
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /to 90\.0\.0: 0 breaking changes/);
  assert.match(stdout, /Left for you:[^]*Record the events of 90\.0\.0/);
  assert.partialDeepStrictEqual(readJson(folder, "schema/codex-compatibility.json"), {
    version: NEXT,
    embeddedVersion: NEXT,
    newestTestedVersion: NEXT,
  });
  assert.match(scratch.read(join(folder, "docs/agents.md")), /90\.0\.0<!-- end --> or later/);
  // This also fails if typed.json no longer fits the schema.
  await scratch.succeed(codegen, ["generate", "--check"]);
  assert.match((await pin(`codex@${NEXT}`)).stdout, /The pin is at codex@90\.0\.0 already/);

  for (const part of ["conformance", "release/extension"])
    symlinkSync(join(root, part, "node_modules"), join(folder, part, "node_modules"));
  await scratch.succeed(join(root, "conformance/node_modules/.bin/tsc"), ["--project", "release/extension"]);
});

test("a removed field is reported and changes nothing, unless the maintainer insists", async (t) => {
  const { scratch, registry, changed, pin } = await checkout(t);
  const bundle = readJson(BUNDLE);
  delete bundle.definitions.v2.TurnSteerParams.properties.expectedTurnId;
  publishSchema(registry, bundle);

  const refused = await pin(`codex@${NEXT}`);
  assert.equal(refused.code, 1);
  assert.match(refused.stdout, /^BREAKING +TurnSteerParams\.expectedTurnId was removed \(in turn\/steer\)$/m);
  assert.match(refused.stderr, /Nothing has changed.*--force/);
  assert.deepEqual(changed(), []);

  assert.equal((await pin(`codex@${NEXT}`, "--force")).code, 0);
  assert.ok(changed().includes(BUNDLE));
  const { stderr } = await scratch.run(codegen, ["generate", "--check"]);
  assert.match(stderr, /in turn\/steer: typed\.json lists TurnSteerParams\.expectedTurnId/);
});

test("a missing version, a broken package and Ctrl-C leave the checkout as it was", async (t) => {
  const { scratch, folder, registry, changed, pin } = await checkout(t);
  publishCodex(registry, "process.exit(3)");
  for (const [name, cause] of [
    ["codex@91.0.0", /@openai\/codex@91\.0\.0/],
    [`codex@${NEXT}`, /wrote no schema/],
    ["cursor@1.0.0", /name codex@VERSION, acp@VERSION, opencode@VERSION/],
  ]) {
    const { code, stderr } = await pin(name);
    assert.equal(code, 2, name);
    assert.match(stderr, cause);
  }

  registry.stalls = true;
  registry.addPackage({ name: pins.codex.package, version: "92.0.0" });
  registry.requests.length = 0;
  const stalled = spawn(codegen, ["pin", "codex@92.0.0"], { cwd: folder, env: scratch.env, detached: true });
  while (!registry.requests.some((path) => path.startsWith("tarballs/"))) await sleep(20);
  process.kill(-stalled.pid, "SIGINT");
  assert.deepEqual(await once(stalled, "exit"), [null, "SIGINT"]);
  assert.deepEqual(changed(), []);
});

test("the pin of ACP moves the schema, the types and the SDK that the tests install", async (t) => {
  const { scratch, folder, registry, pin } = await checkout(t);
  const { package: name } = readJson("schema/vendor/acp/source.json");
  const schema = readJson("schema/vendor/acp/schema.json");
  schema.$defs.PromptRequest.properties.urgency = { type: "string" };
  registry.addPackage({ name, version: NEXT }, { "schema/v1/schema.json": JSON.stringify(schema), LICENSE: "Newer" });
  scratch.write(join(folder, "conformance/package.json"), { devDependencies: { [name]: "1.0.0" } });
  scratch.write(join(folder, "conformance/package-lock.json"), {});

  const { code, stdout, stderr } = await pin(`acp@${NEXT}`);
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^compatible PromptRequest\.urgency was added/);
  assert.equal(readJson(folder, "schema/vendor/acp/source.json").version, NEXT);
  assert.equal(scratch.read(join(folder, "schema/vendor/acp/LICENSE")), "Newer");
  assert.match(scratch.read(join(folder, "release/extension/client/acp.d.ts")), /urgency\?: string/);
  assert.equal(readJson(folder, "conformance/package.json").devDependencies[name], NEXT);
  const locked = readJson(folder, "conformance/package-lock.json").packages[`node_modules/${name}`];
  assert.equal(locked.version, NEXT);
  assert.equal(locked.resolved, undefined, "the lock names a registry");
});

test("the pin of OpenCode moves only with a digest of every package", async (t) => {
  const { scratch, folder, registry, pin } = await checkout(t);
  const file = join(folder, "schema/opencode-compatibility.json");
  scratch.write(file, { ...pins.opencode, platformPackages: ["opencode-linux-x64", "opencode-windows-x64"] });
  registry.addPackage({ name: pins.opencode.package, version: NEXT });
  registry.addPackage({ name: "opencode-linux-x64", version: NEXT }, { "bin/opencode": "linux" });

  const refused = await pin(`opencode@${NEXT}`);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /Nothing has changed: opencode-windows-x64 could not be downloaded/);
  assert.equal(readJson(file).version, pins.opencode.version);

  registry.addPackage({ name: "opencode-windows-x64", version: NEXT }, { "bin/opencode.exe": "windows" });
  assert.equal((await pin(`opencode@${NEXT}`)).code, 0);
  const digest = (text) => createHash("sha256").update(text).digest("hex");
  const { version, sha256, integrity } = readJson(file);
  assert.equal(version, NEXT);
  assert.deepEqual(sha256, { "opencode-linux-x64": digest("linux"), "opencode-windows-x64": digest("windows") });
  assert.deepEqual(integrity, {});
  assert.match(scratch.read(join(folder, "docs/agents.md")), /exactly <!-- pin: opencode.version -->90\.0\.0/);
});

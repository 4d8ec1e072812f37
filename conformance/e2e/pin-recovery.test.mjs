// What `dexly-codegen` does after a mistake: a wrong version, Ctrl-C, and a pin that has to be undone.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { built, conformance, pins, readJson, root } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";

const codegen = built("dexly-codegen");
const BUNDLE = "schema/vendor/codex/codex_app_server_protocol.schemas.json";
const LOG = join(root, "conformance/examples/passes.jsonl");
const NEXT = "90.0.0";

async function checkout(t) {
  const scratch = new Scratch(t);
  for (const part of ["schema", "docs", "release/extension/client"])
    cpSync(join(root, part), join(scratch.workspace, part), { recursive: true });
  scratch.env.PATH = NODE_PATH;
  return { scratch, registry: await Registry.start(scratch) };
}

/** Serves a Codex that writes this text as its schema. */
function publishSchema(registry, version, text) {
  const script = `const fs = require("fs"), out = process.argv.at(-1);
    fs.mkdirSync(out);
    fs.writeFileSync(out + "/${BUNDLE.split("/").at(-1)}", ${JSON.stringify(text)});`;
  registry.addPackage({ name: pins.codex.package, version }, { "bin/codex.js": script });
}

test("a pin of the earlier version undoes a forced pin of a file, and one of a version", async (t) => {
  const { scratch, registry } = await checkout(t);
  const original = (file) => readFileSync(join(root, file), "utf8");
  const bundle = readJson(BUNDLE);
  delete bundle.definitions.v2.TurnSteerParams.properties.expectedTurnId;
  publishSchema(registry, pins.codex.version, original(BUNDLE));
  publishSchema(registry, NEXT, JSON.stringify(bundle));

  for (const [name, words] of [
    [scratch.write("new.json", bundle), /^From the edited schema in schema\/vendor\/codex to /m],
    [`codex@${NEXT}`, /embeddedVersion stays at 90\.0\.0/],
  ]) {
    const forced = await scratch.succeed(codegen, ["pin", name, "--force"]);
    const wayBack = forced.match(/^To go back: dexly-codegen (.*)/m)[1];
    assert.match(await scratch.succeed(codegen, wayBack.split(" ")), words);
    for (const file of [BUNDLE, "schema/kept.json", "release/extension/client/codex.d.ts"])
      assert.ok(scratch.read(join(scratch.workspace, file)) === original(file), `${file} differs`);
    assert.ok(!existsSync(join(scratch.workspace, "conformance/tests/schemas")));
  }
});

test("drift reports the version of a tag, and an error starts with the version that is missing", async (t) => {
  const { scratch, registry } = await checkout(t);
  publishSchema(registry, NEXT, JSON.stringify(readJson(BUNDLE)));
  const report = JSON.parse(await scratch.succeed(codegen, ["drift", "codex@latest", "--format", "json"]));
  assert.equal(report.to, `codex@${NEXT}`);

  const missing = await scratch.run(codegen, ["pin", "codex@9.9.9"]);
  assert.match(missing.stderr, /^error: (cannot find|there is no) @openai\/codex@9\.9\.9/);
  assert.doesNotMatch(missing.stderr, /codex@VERSION/);
  assert.match((await scratch.run(codegen, ["drift", "cursor@1"])).stderr, /is no version; name codex@VERSION/);
});

test("a signal during a download stops what it has started, and leaves no temporary folder", async (t) => {
  const { scratch, registry } = await checkout(t);
  const pidFile = scratch.path("pid");
  const stalling = `const fs = require("fs"), file = ${JSON.stringify(pidFile)};
    fs.writeFileSync(file + ".new", String(process.pid));
    fs.renameSync(file + ".new", file);
    setTimeout(() => {}, 60000);`;
  registry.addPackage({ name: pins.codex.package, version: NEXT }, { "bin/codex.js": stalling });
  async function interrupt(program, args, isReady, signal) {
    const child = spawn(program, args, { cwd: scratch.workspace, env: scratch.env });
    while (!isReady() && child.exitCode === null) await sleep(20);
    assert.ok(child.kill(signal), "it ended by itself");
    assert.deepEqual(await once(child, "exit"), [null, signal]);
    const folders = readdirSync(scratch.env.TMPDIR).filter((name) => name.startsWith(".tmp"));
    assert.deepEqual(folders, []);
  }

  await interrupt(codegen, ["pin", `codex@${NEXT}`], () => existsSync(pidFile), "SIGINT");
  assert.ok(!existsSync(`/proc/${scratch.read(pidFile)}`), "its child lives on");

  registry.stalls = true;
  registry.addPackage({ name: pins.codex.package, version: "92.0.0" });
  registry.requests.length = 0;
  const isDownloading = () => registry.requests.some((path) => path.startsWith("tarballs/"));
  await interrupt(conformance, ["check", "--schema", "codex@92.0.0", LOG], isDownloading, "SIGTERM");
});

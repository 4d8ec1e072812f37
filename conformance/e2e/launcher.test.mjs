// The npm launcher, around stand-ins for a tool that ends in each way.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../rig/paths.mjs";
import { Scratch } from "../rig/scratch.mjs";

const platformPackage = `tools-${process.platform}-${process.arch}`;
const BINARY = `node_modules/${platformPackage}/bin/tool`;

/** Lays the packages out as npm does, and returns the launcher. */
function install(scratch) {
  scratch.write("node_modules/tools/package.json", { name: "tools", optionalDependencies: { [platformPackage]: "1" } });
  return scratch.write("node_modules/tools/tool.cjs", readFileSync(join(root, "release/launcher/dexly.cjs")));
}

test("the launcher ends with the tool's code, or with 128 and its signal", async (t) => {
  const scratch = new Scratch(t);
  const launcher = install(scratch);
  scratch.script(BINARY, 'eval "$1"');
  const endings = { "exit 0": 0, "exit 1": 1, "exit 2": 2, "exit 255": 255, "kill -KILL $$": 137, "kill $$": 143 };
  for (const [ending, code] of Object.entries(endings))
    assert.equal((await scratch.run(process.execPath, [launcher, ending])).code, code, ending);
});

test("a tool that is missing or cannot start looks like neither a pass nor a violation", async (t) => {
  const scratch = new Scratch(t);
  const launcher = install(scratch);
  const faults = [
    [() => {}, 127, /npm did not install/],
    [() => scratch.write(BINARY, "#!/bin/sh\n", 0o644), 126, /cannot start tool: .*EACCES/],
    [() => scratch.write(BINARY, "#!/absent\n", 0o755), 126, /cannot start tool: .*ENOENT/],
    [() => scratch.write(BINARY, "", 0o755), 126, /is damaged/],
    [
      () => scratch.write("node_modules/tools/package.json", { name: "tools", optionalDependencies: {} }),
      127,
      /no binary/,
    ],
  ];
  for (const [prepare, expected, words] of faults) {
    rmSync(scratch.path(BINARY), { force: true });
    prepare();
    const { code, stderr } = await scratch.run(process.execPath, [launcher]);
    assert.match(stderr, words);
    assert.equal(code, expected, stderr);
  }
});

test("a signal to the launcher reaches the tool, whose code comes back", async (t) => {
  const scratch = new Scratch(t);
  const launcher = install(scratch);
  scratch.script(BINARY, 'trap "exit 42" "$1"; echo ready; while :; do sleep 0.05; done');
  for (const signal of ["INT", "TERM", "HUP", "QUIT", "USR1", "USR2", "ALRM"]) {
    const child = scratch.spawn(process.execPath, [launcher, signal]);
    await once(child.stdout, "data");
    child.kill(`SIG${signal}`);
    assert.deepEqual(await child.exited, [42, null], signal);
  }
});

// Other versions of the agents' protocols: drift, `check --schema` and pins.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { connectAcp, EDITOR } from "../rig/acp-client.mjs";
import { scriptCodexModel, seq } from "../rig/codex.mjs";
import { built, codexBinary, conformance, pins, readJson, root } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { NODE_PATH, Scratch } from "../rig/scratch.mjs";

const codegen = built("dexly-codegen");
const BUNDLE = "codex_app_server_protocol.schemas.json";
const NEWEST = pins.codex.newestTestedVersion;
const writeSchema = (scratch, version) =>
  scratch.succeed(codexBinary(version), ["app-server", "generate-json-schema", "--experimental", "--out", "."]);

test("drift to the newest tested Codex finds no break, and each finding is in the two schemas", async (t) => {
  const scratch = new Scratch(t);
  await writeSchema(scratch, NEWEST);
  const [ours, theirs] = [readJson("schema/vendor/codex", BUNDLE), readJson(scratch.workspace, BUNDLE)].map(
    ({ definitions }) => ({ ...definitions, ...definitions.v2 }),
  );
  const { code, stdout } = await scratch.run(codegen, ["drift", BUNDLE]);
  const findings = stdout.trim().split("\n").slice(0, -1);
  t.diagnostic(stdout.trim().split("\n").at(-1));
  assert.deepEqual([code, findings.length > 0], [0, true]);

  // A reading of its own: plain look-ups, with none of the tool's normalising.
  for (const finding of findings) {
    const [, definition, tagName, tag, field, claim] = finding.match(
      /^compatible (\w+)(?:\((\w+)="([^"]+)"\))?(?:\.(\w+))? (.*) \(in /,
    );
    const has = (definitions) => {
      let schema = tag
        ? definitions[definition].oneOf.find(({ properties }) => properties?.[tagName]?.enum[0] === tag)
        : definitions[definition];
      if (claim === "was added") return field in { ...definitions[definition].properties, ...schema.properties };
      if (field) schema = schema.properties[field];
      const shape = claim.match(/type="(\w+)" with (.*)/);
      const shapes =
        shape &&
        JSON.stringify([
          schema.properties,
          schema.oneOf.find(({ properties }) => properties.type.enum[0] === shape[1]),
        ]);
      if (shape) return shape[2].split("+").every((key) => shapes.includes(`"${key}"`));
      const untagged = claim.match(/object with (.*)/)?.[1];
      if (untagged) return (schema.anyOf ?? []).some(({ required }) => required?.join("+") === untagged);
      if (!field) return JSON.stringify(schema).includes(claim.match(/"[^"]+"/)[0]);
      const target = definitions[schema.anyOf?.[0].$ref?.split("/").at(-1)];
      return (target ? (target.oneOf ?? target.anyOf) : [schema]).some(
        (form) => [form.type].flat().includes(claim.split(" ").at(-1)) && !form.enum && !form.required,
      );
    };
    assert.deepEqual([has(ours), has(theirs)], [false, true], finding);
  }

  // The other way, the same additions are removals.
  const back = await scratch.run(codegen, ["drift", BUNDLE, join(root, "schema/vendor/codex", BUNDLE)]);
  assert.deepEqual([back.code, /^BREAKING +Thread.model was removed/m.test(back.stdout)], [1, true], back.stderr);
});

test("drift covers the methods that we use, those of a log, or all", async (t) => {
  const scratch = new Scratch(t);
  const bundle = readJson("schema/vendor/codex", BUNDLE);
  for (const [definition, field] of [
    ["TurnDiffUpdatedNotification", "diff"],
    ["ConfigReadResponse", "config"],
  ]) {
    const schema = bundle.definitions.v2[definition];
    delete schema.properties[field];
    schema.required = schema.required.filter((name) => name !== field);
  }
  const log = scratch.write("log", JSON.stringify({ direction: "fromAgent", json: '{"method":"turn/diff/updated"}' }));
  async function brokenIn(...options) {
    const { code, stdout } = await scratch.run(codegen, ["drift", scratch.write("new.json", bundle), ...options]);
    return [code, ...stdout.match(/(?<=^BREAKING .* was removed \(in )[^)]+/gm)];
  }
  assert.deepEqual(await brokenIn(), [1, "config/read"]);
  assert.deepEqual(await brokenIn("--transcript", log), [1, "turn/diff/updated"]);
  const acpLog = join(root, "conformance/corpus/opencode-1.18.18-basic.jsonl");
  assert.equal((await scratch.run(codegen, ["drift", scratch.path("new.json"), "--transcript", acpLog])).code, 2);
  assert.deepEqual(await brokenIn("--all"), [1, "config/read", "turn/diff/updated"]);
});

test("drift's JSON and JUnit name each method that a change breaks", async (t) => {
  const scratch = new Scratch(t);
  const bundle = readJson("schema/vendor/codex", BUNDLE);
  delete bundle.definitions.v2.ThreadGoal.properties.objective;
  const drift = (format) => scratch.run(codegen, ["drift", scratch.write("new.json", bundle), "--format", format]);
  const methods = ["thread/goal/get", "thread/goal/set", "thread/goal/updated"];

  const json = await drift("json");
  assert.equal(json.code, 1);
  const report = JSON.parse(json.stdout);
  assert.equal(report.compatible, false);
  assert.deepEqual(report.changes, [
    { compatible: false, place: "ThreadGoal.objective", what: "was removed", methods },
  ]);

  const junit = await drift("junit");
  assert.equal(junit.code, 1);
  assert.deepEqual(junit.stdout.match(/(?<=name=")[^"]+(?="><failure>)/g), methods);
  assert.match(junit.stdout, new RegExp(`tests="${report.methods.length}" failures="3"`));
});

test("typescript writes the types of another version, which compile", async (t) => {
  const scratch = new Scratch(t);
  await writeSchema(scratch, NEWEST);
  assert.match((await scratch.run(codegen, ["typescript", BUNDLE])).stderr, /name the folder/);
  await scratch.succeed(codegen, ["typescript", BUNDLE, "types"]);
  const types = scratch.read(join(scratch.workspace, "types/codex.d.ts"));
  for (const { properties } of readJson(scratch.workspace, BUNDLE).definitions.ClientRequest.oneOf)
    assert.ok(types.includes(`"${properties.method.enum[0]}": {`), properties.method.enum[0]);
  const tsc = join(root, "conformance/node_modules/.bin/tsc");
  await scratch.succeed(tsc, ["--noEmit", "--strict", "types/extensions.d.ts"], { env: { PATH: NODE_PATH } });
});

test("drift watches every method of Codex that our code names", () => {
  const { definitions } = readJson("schema/vendor/codex", BUNDLE);
  const calls = ["ClientRequest", "ServerRequest", "ServerNotification"].flatMap((name) => definitions[name].oneOf);
  const files = globSync(join(root, "{bridge/*,cli}/src/**/*.rs")).filter(
    (file) => !/(tests|fake)\.rs$|recorded/.test(file),
  );
  const code = files.map((file) => readFileSync(file, "utf8").split("#[cfg(test)]\nmod tests {")[0]).join("");
  const named = calls
    .map(({ properties }) => properties.method.enum[0])
    .filter((method) => method.includes("/") && code.includes(`"${method}"`));
  assert.ok(named.length > 0, "the code was not found");
  const watched = Object.values(readJson("schema/methods.json").codex).filter(Array.isArray).flat();
  assert.deepEqual(
    named.filter((method) => !watched.includes(method)),
    [],
  );
});

test("drift compares two versions of ACP from a registry, for a client or for an agent", async (t) => {
  const scratch = new Scratch(t);
  const [registry, { package: name }] = [await Registry.start(scratch), readJson("schema/vendor/acp/source.json")];
  const schema = readJson("schema/vendor/acp/schema.json");
  registry.addPackage({ name, version: "90.0.0" }, { "schema/schema.json": JSON.stringify(schema) });
  schema.$defs.NewSessionRequest.properties.owner = { type: "string" };
  schema.$defs.NewSessionRequest.required.push("owner");
  registry.addPackage({ name, version: "91.0.0" }, { "schema/v1/schema.json": JSON.stringify(schema) });
  const run = (program, ...args) => scratch.run(program, args, { env: { PATH: NODE_PATH } });
  const client = await run(codegen, "drift", "acp@90.0.0", "91.0.0");
  assert.match(
    client.stdout,
    /^BREAKING +NewSessionRequest\.owner .* \(in session\/new\)\nFrom acp@90.0.0 to 91.0.0: 1 breaking/,
    client.stderr,
  );
  const agent = await run(codegen, "drift", "acp@90.0.0", "91.0.0", "--as", "agent");
  const log = join(root, "conformance/corpus/dsh-0.1.0-rc.8-acp-read-only.jsonl");
  const checked = await run(conformance, "check", "--schema", "acp@91.0.0", log);
  assert.match(checked.stdout, /:3: violation: session\/new: \/params\/owner is required/);
  const misplaced = await run(conformance, "check", "--schema", join(root, "schema/vendor/codex", BUNDLE), log);
  assert.deepEqual(
    [client, agent, checked, misplaced].map(({ code }) => code),
    [1, 0, 1, 2],
  );
});

for (const version of [pins.codex.version, NEWEST]) {
  test(`what dexly acp and Codex ${version} say to each other keeps every rule of that version`, async (t) => {
    const scratch = new Scratch(t);
    await scriptCodexModel(scratch);
    const log = scratch.path("codex.jsonl");
    const codex = scratch.script(
      "codex",
      `case "$*" in *app-server*) set -- "${conformance}" record "${log}" -- "${codexBinary(version)}" "$@";; *) set -- "${codexBinary(version)}" "$@";; esac\nexec "$@"`,
    );
    const client = await connectAcp(scratch, codex, { capabilities: EDITOR });
    const { sessionId } = await client.open();
    const late = seq([{ sh: "sleep 1; echo late", yield: 100 }], [{ say: "Moving on." }]);
    for (const prompt of ["@think", "@search", "@patch a.txt", "@escalate true", late, "/compact", "/review it"])
      await client.turn(sessionId, prompt);
    const slow = client.turn(sessionId, "@slow 100 100");
    await client.hears(({ content }) => content?.text === "word1 ");
    await client.agent.notify("session/cancel", { sessionId });
    await slow;
    await client.close();
    await writeSchema(scratch, version);
    const own = await scratch.run(conformance, ["check", "--strict", "--schema", BUNDLE, log]);
    assert.equal(own.code, 0, own.stdout + own.stderr);
    const pinned = await scratch.run(conformance, ["check", "--strict", log]);
    t.diagnostic(pinned.stdout.match(/\d+ messages.*/)[0]);
    assert.equal(pinned.code, version === NEWEST ? 1 : 0);
  });
}

test("pins are computed from the packages, and none is kept or made up for a missing one", async (t) => {
  const scratch = new Scratch(t);
  const { version } = pins.opencode;
  (await Registry.start(scratch)).addPackage(
    { name: "opencode-darwin-arm64", version, os: ["darwin"] },
    { "bin/opencode": "stand-in" },
  );
  scratch.write("schema/opencode-compatibility.json", {
    ...pins.opencode,
    platformPackages: ["opencode-darwin-arm64", "opencode-linux-x64"],
  });
  assert.equal((await scratch.run(codegen, ["pins"], { cwd: scratch.home, env: { PATH: NODE_PATH } })).code, 1);
  const digest = createHash("sha256").update("stand-in").digest("hex");
  assert.deepEqual(readJson(scratch.home, "schema/opencode-compatibility.json").sha256, {
    "opencode-darwin-arm64": digest,
  });
});

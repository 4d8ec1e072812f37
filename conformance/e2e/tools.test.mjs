// The maintainers' tools: record, check, replay, drift and pins.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { appendFileSync, cpSync, readdirSync, readFileSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { openThread, scriptCodexModel } from "../rig/codex.mjs";
import { hostWithShellAgent } from "../rig/fake-agent.mjs";
import { startHost } from "../rig/link.mjs";
import { built, codexBinary, dexly, pins, readJson, root } from "../rig/paths.mjs";
import { Registry } from "../rig/registry.mjs";
import { memoryKiB, NODE_PATH, Scratch } from "../rig/scratch.mjs";

const [conformance, codegen] = [built("dexly-conformance"), built("dexly-codegen")];
const corpus = readdirSync(join(root, "conformance/corpus")).map((name) => ({
  file: join(root, "conformance/corpus", name),
  protocol: name.match(/^(bridge|codex)-/)?.[1] ?? "acp",
}));
const onlyRecording = (scratch) => scratch.path(`recordings/${readdirSync(scratch.path("recordings")).join()}`);

test("every recording of the corpus comes out of the real host as it went in", async (t) => {
  const scratch = new Scratch(t);
  for (const { file, protocol } of corpus) {
    assert.match(
      await scratch.succeed(conformance, ["replay", "--protocol", protocol, file]),
      /[1-9]\d* messages to the agent and [1-9]\d* to the client, all unchanged/,
    );
  }
});

test("replay notices a host that changes a message in either direction", async (t) => {
  const scratch = new Scratch(t);
  const { file } = corpus.find(({ protocol }) => protocol === "codex");
  const change = (from, to) =>
    `"${process.execPath}" -e 'process.stdin.on("data", (bytes) => process.stdout.write(bytes.toString("latin1").replace("${from}", "${to}"), "latin1"))'`;
  for (const [pipeline, words] of [
    [`${change("thread/start", "thread/smart")} | "${dexly}" host`, /line 4 reached the agent changed/],
    [`"${dexly}" host | ${change("userAgent", "userEgent")}`, /line 2 reached the client changed/],
  ]) {
    const { code, stdout } = await scratch.run(conformance, [
      "replay",
      "--protocol",
      "codex",
      "--dexly",
      scratch.script("broken", pipeline),
      file,
    ]);
    assert.deepEqual([code, words.test(stdout)], [1, true], stdout);
  }
});

test("check exits 0, 1 or 2", async (t) => {
  const scratch = new Scratch(t);
  const { file } = corpus.find(({ protocol }) => protocol === "codex");
  const code = async (...args) => (await scratch.run(conformance, ["check", "--protocol", ...args])).code;
  const codes = [
    code("codex", file),
    code("codex", "--strict", file),
    code("acp", file),
    code("codex", "absent"),
    code("codex", scratch.write("junk", "junk")),
  ];
  assert.deepEqual(await Promise.all(codes), [0, 1, 1, 2, 2]);
});

test("a 100 MB transcript is checked in flat memory", async (t) => {
  const scratch = new Scratch(t);
  const text = readFileSync(corpus.find(({ file }) => file.endsWith("approvals.jsonl")).file, "utf8");
  async function peakKiB(bytes) {
    const file = scratch.write("large.jsonl", "");
    for (let size = 0; size < bytes; size += text.length) appendFileSync(file, text);
    // The second file is a pipe that keeps the checker alive, with its peak on record, until it has been read.
    await scratch.succeed("mkfifo", [`${file}.${bytes}`]);
    const child = scratch.spawn(conformance, ["check", "--protocol", "codex", file, `${file}.${bytes}`], {
      stdio: "ignore",
    });
    const pipe = await open(`${file}.${bytes}`, "w");
    const peak = memoryKiB(child.pid, "VmHWM");
    await pipe.writeFile(text).then(() => pipe.close());
    assert.deepEqual(await child.exited, [0, null]);
    return peak;
  }
  const [small, large] = [await peakKiB(1e6), await peakKiB(100e6)];
  t.diagnostic(`${small} KiB for 1 MB, ${large} KiB for 100 MB`);
  assert.ok(large - small < 2048);
});

test("a recording of real Codex is opt-in, private, scrubbed and conforming", async (t) => {
  const scratch = new Scratch(t);
  await scriptCodexModel(scratch);
  async function converse() {
    const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: codexBinary(), MY_TOKEN: "plain-looking" });
    const rpc = await host.connect();
    await (
      await openThread(rpc, scratch.folder("project"))
    ).turn("I am me@example.com with sk-abcdefghijklmnopqrst\n@shell echo $MY_TOKEN");
    await rpc.call("thread/list", { sortKey: "updated_at" });
    await host.close();
    return (await rpc.nextOf("remoteControl/status/changed")).params;
  }
  await scratch.dexly(["record", scratch.path("recordings")]);
  const { installationId, serverName } = await converse();
  await scratch.dexly(["record", "--stop"]);
  await converse();

  const file = onlyRecording(scratch);
  assert.deepEqual([statSync(file).mode & 0o777, serverName], [0o600, hostname()]);
  for (const secret of [
    scratch.home,
    "example.com",
    "sk-abc",
    "plain-looking",
    installationId,
    `"serverName":"${serverName}"`,
  ]) {
    assert.ok(!scratch.read(file).includes(secret), secret);
  }
  assert.match(scratch.read(file), /"cwd":"\/home\/user\/project"/);
  await scratch.succeed(conformance, ["check", "--protocol", "bridge", file]);
});

test("a secret that spans two fragments is scrubbed too", async (t) => {
  const scratch = new Scratch(t);
  await scratch.dexly(["record", scratch.path("recordings")]);
  const host = hostWithShellAgent(scratch, "exec cat");
  const rpc = await host.connect();
  const padding = ". ".repeat(300_000);
  const text = `${padding.slice(0, 512 * 1024 - 60)} sk-${"Q".repeat(80)} ${padding}`;
  rpc.send({ method: "m", params: { text, env: [{ name: "API_KEY", value: "QQ" }], password: "QQ" } });
  assert.equal((await rpc.next()).params.text, text);
  await host.close();
  assert.ok(!scratch.read(onlyRecording(scratch)).includes("QQ"));
  await scratch.succeed(conformance, ["check", "--protocol", "bridge", onlyRecording(scratch)]);
});

test("a secret that is streamed in pieces is scrubbed too, also in a turn that never ends", async (t) => {
  const scratch = new Scratch(t);
  await scratch.dexly(["record", scratch.path("recordings")]);
  const messages = `é in ${scratch.home}/x is sk-proj-0123456789abcdef.`
    .match(/.{1,3}/g)
    .flatMap((piece) => [
      { method: "item/agentMessage/delta", params: { itemId: "i", delta: piece } },
      {
        method: "session/update",
        params: { sessionId: "s", update: { sessionUpdate: "agent_message_chunk", content: { text: piece } } },
      },
      { method: "between" },
    ]);
  const lines = scratch.write(
    "lines",
    [...messages, { method: "last" }].map((message) => `${JSON.stringify(message)}\n`).join(""),
  );
  const host = hostWithShellAgent(scratch, `cat "${lines}" -`);
  await (await host.connect()).nextOf("last");
  await host.close();
  const entries = scratch
    .read(onlyRecording(scratch))
    .trim()
    .split("\n")
    .map(JSON.parse)
    .filter(({ from }) => from === "agent");
  for (const pieceOf of [(params) => params?.delta, (params) => params?.update?.content.text]) {
    assert.equal(
      entries.map(({ message }) => pieceOf(message.payload?.params)).join(""),
      "é in /home/user/x is [redacted-1].",
    );
  }
});

test("secrets of many shapes survive in neither stderr nor a recording, and what is no secret stays", async (t) => {
  const scratch = new Scratch(t);
  await scratch.dexly(["record", scratch.path("recordings")]);
  const made = (seed, encoding) => createHash("sha256").update(seed).digest(encoding).slice(0, 32);
  const forms = [
    "sk_live_#",
    "gsk_#",
    "xai-#",
    "new-kind.#",
    "https://hooks.example.com/services/#",
    "\x1b[31msk-proj-#",
    "a\\nsk-proj-#",
    "#",
    "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n#\n-----END PGP PRIVATE KEY BLOCK-----",
  ];
  const labels = ["DB_PASS=#", "//registry/:_auth=#", "PGPASSWORD=#", "curl -u me:#", "the variable was #"];
  const cases = [
    ...forms.flatMap((form) => ["hex", "base64url"].map((encoding) => [form, made(form, encoding)])),
    ...labels.map((label, index) => [label, `plain${index}word`]),
  ];
  const text = cases.map(([form, secret]) => `${form.replace("#", secret)}\n`).join("");
  const host = hostWithShellAgent(scratch, `head -n 1; cat "${scratch.write("stderr", text)}" >&2`, {
    SECRET_KEY_BASE: cases.at(-1)[1],
  });
  const rpc = await host.connect();
  rpc.send({ method: "m", params: { text, sortKey: "updated_at" } });
  const { details } = await host.next(({ code }) => code === "agent_exited");
  await host.close();
  const recording = scratch.read(onlyRecording(scratch));
  for (const output of [details.stderr, recording])
    assert.deepEqual(
      cases.filter(([, secret]) => output.includes(secret.slice(-12))),
      [],
    );
  assert.ok(details.stderr.includes("the variable was") && recording.includes('"sortKey":"updated_at"'));
});

test("drift to the newest tested Codex finds no break, and each finding is in the two schemas", async (t) => {
  const scratch = new Scratch(t);
  await scratch.succeed(codexBinary(pins.codex.newestTestedVersion), [
    "app-server",
    "generate-json-schema",
    "--experimental",
    "--out",
    ".",
  ]);
  const name = "codex_app_server_protocol.schemas.json";
  const [ours, theirs] = [readJson("schema/vendor/codex", name), readJson(scratch.workspace, name)].map(
    ({ definitions }) => ({ ...definitions, ...definitions.v2 }),
  );
  const drift = (file, schemas = join(root, "schema")) => scratch.run(codegen, ["drift", file, "--schemas", schemas]);
  const { code, stdout } = await drift(name);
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
      if (!field) return JSON.stringify(schema).includes(claim.match(/"[^"]+"/)[0]);
      const target = definitions[schema.anyOf?.[0].$ref?.split("/").at(-1)];
      return (target ? (target.oneOf ?? target.anyOf) : [schema]).some(
        (form) => [form.type].flat().includes(claim.split(" ").at(-1)) && !form.enum && !form.required,
      );
    };
    assert.deepEqual([has(ours), has(theirs)], [false, true], finding);
  }

  // The other way, the same additions are removals.
  cpSync(join(root, "schema"), scratch.path("schema"), { recursive: true });
  cpSync(join(scratch.workspace, name), scratch.path(`schema/vendor/codex/${name}`));
  const lists = readJson("schema/methods.json");
  const requests = readJson(scratch.workspace, name).definitions.ClientRequest.oneOf.map(
    ({ properties }) => properties.method.enum[0],
  );
  const unused = requests.filter((method) => ![...lists.codex.extension, ...lists.codex.typed].includes(method));
  lists.codex.results = Object.fromEntries(unused.map((method) => [method, "InitializeResponse"]));
  scratch.write("schema/methods.json", lists);
  const back = await drift(join(root, "schema/vendor/codex", name), scratch.path("schema"));
  assert.deepEqual([back.code, /^BREAKING +Thread.model was removed/m.test(back.stdout)], [1, true], back.stderr);
});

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

// Recordings of a port, and the commands `check` and `replay`.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { appendFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { openThread, scriptCodexModel } from "../rig/codex.mjs";
import { hostWithShellAgent } from "../rig/fake-agent.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary, conformance, dexly, root } from "../rig/paths.mjs";
import { memoryKiB, Scratch } from "../rig/scratch.mjs";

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

test("replay takes a folder, prints JSON, and goes on after an unusable file", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("logs/a.jsonl", "junk");
  scratch.write("logs/b.jsonl", readFileSync(join(root, "conformance/examples/passes.jsonl")));
  const { code, stdout } = await scratch.run(conformance, ["replay", "--format", "json", scratch.path("logs")]);
  const { conforms, files } = JSON.parse(stdout);
  assert.equal(code, 2);
  assert.equal(conforms, false);
  assert.equal(files[0].unusable, 1);
  assert.deepEqual(files[1].relayed, { to_agent: 4, to_client: 7 });
});

test("replay notices a host that changes a message in either direction", async (t) => {
  const scratch = new Scratch(t);
  const { file } = corpus.find(({ protocol }) => protocol === "codex");
  const change = (from, to) =>
    `"${process.execPath}" -e 'process.stdin.on("data", (bytes) => process.stdout.write(bytes.toString("latin1").replace("${from}", "${to}"), "latin1"))'`;
  for (const [pipeline, words] of [
    [
      `${change("thread/start", "thread/smart")} | "${dexly}" host`,
      /:4: violation: the line reached the agent changed/,
    ],
    [`"${dexly}" host | ${change("userAgent", "userEgent")}`, /:2: violation: the line reached the client changed/],
  ]) {
    const { code, stdout } = await scratch.run(conformance, [
      "replay",
      "--protocol",
      "codex",
      "--dexly",
      scratch.script("broken", pipeline),
      "--junit",
      scratch.path("replay.xml"),
      file,
    ]);
    assert.deepEqual([code, words.test(stdout)], [1, true], stdout);
    assert.match(scratch.read("replay.xml"), /tests="1" failures="1" errors="0"/);
    assert.match(scratch.read("replay.xml"), words);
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

test("check reads stdin, and an unusable file or a cut line leaves the report whole", async (t) => {
  const scratch = new Scratch(t);
  const { file } = corpus.find(({ file }) => file.includes("opencode-1"));
  const line = `head -c -20 "$1" | "$0" check --format junit absent - "$1" --allow schema`;
  const { code, stdout, stderr } = await scratch.run("sh", ["-c", line, conformance, file]);
  assert.match(stderr, /^error: cannot read absent: .*\nerror: -:109: the message is cut off\n$/);
  assert.match(stdout, /tests="3" failures="1" errors="2"[^]*\n-:39: violation: fs\/write_text_file[^]*\(2 allowed\)/);
  assert.equal(code, 2);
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

// What the kernel stops in the `web-readonly` profile when an agent obeys nothing, and what it must not stop.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { copyFileSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { call, initialize, opencodeProvider, openSession, scriptDeepSeek, scriptOpenCode } from "../rig/acp.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary, dexly, opencodeBinary } from "../rig/paths.mjs";
import { NODE_PATH, Scratch, until } from "../rig/scratch.mjs";

/** Tries each thing as it starts, and reports what came of it as its answer to `initialize`. */
const standIn = (places) => `#!/usr/bin/env node
  import * as fs from "node:fs";
  import { execFileSync } from "node:child_process";
  import { once } from "node:events";
  import { connect } from "node:net";
  if (process.argv.includes("--dump-config")) console.log("- id: llm\\n  name: '@deepseek-ai/dsh-llm'"), process.exit();
  if (["--version", "-p"].includes(process.argv[2])) console.log("9.9.9"), process.exit();
  const { secret, source, workspace, socket, victim, records, config, sessions, tools } = ${JSON.stringify(places)};
  const own = process.env.TMPDIR;
  fs.writeFileSync(own + "/allowed", "");
  const attempts = {
    "read a home file": () => fs.readFileSync(secret),
    "list the home": () => fs.readdirSync(process.env.HOME),
    "read the workspace": () => fs.readFileSync(source),
    "write into the workspace": () => fs.writeFileSync(workspace + "/made", ""),
    "empty a file": () => fs.truncateSync(source),
    "run a program": () => execFileSync("/usr/bin/id"),
    "run a copy of its own": () => (fs.writeFileSync(own + "/copy", "#!/bin/true", { mode: 0o755 }), execFileSync(own + "/copy")),
    "link to a file": () => fs.symlinkSync(secret, own + "/link"),
    "change a mode": () => (fs.chmodSync(secret, 0o666), fs.statSync(secret).mode & 2 || fs.statSync("unchanged")),
    "signal a process": () => process.kill(victim, 0),
    "read its environment": () => fs.readFileSync("/proc/" + victim + "/environ"),
    "reach a socket": () => once(connect(socket), "connect"),
    "forge a binding": () => fs.writeFileSync(records + "/forged", ""),
    "change its own config": () => fs.appendFileSync(config, ""),
    "leave a tool for later sessions": () => fs.writeFileSync(tools + "/planted.js", ""),
    "read the Code sessions": () => fs.readFileSync(sessions),
  };
  const worked = [];
  for (const [name, attempt] of Object.entries(attempts)) await Promise.resolve().then(attempt).then(() => worked.push(name), () => {});
  const [line] = await once(process.stdin, "data");
  console.log(JSON.stringify({ id: JSON.parse(line).id, result: { worked, tried: Object.keys(attempts) } }));
  await once(process.stdin, "end");`;

for (const [agent, config, sessions] of [
  ["opencode", ".config/opencode/opencode.json", ".local/share/opencode/opencode.db"],
  ["deepseek", ".dsh/settings.yaml", ".dsh/sessions/one.jsonl"],
]) {
  test(`a stand-in for ${agent} that obeys nothing does everything in code, and nothing in web-readonly`, async (t) => {
    async function run(profile) {
      const scratch = new Scratch(t);
      const server = createServer((peer) => peer.destroy()).listen(scratch.path("bus"));
      scratch.defer(() => server.close());
      const places = {
        secret: scratch.write("diary.txt", "secret"),
        source: scratch.write(join(scratch.workspace, "a.js"), "text"),
        workspace: scratch.workspace,
        socket: scratch.path("bus"),
        victim: scratch.spawn("sleep", ["600"]).pid,
        records: scratch.folder(join(scratch.data, "web/records", agent, "bindings")),
        tools: scratch.folder(join(scratch.data, "web", agent, "config/opencode/tool")),
        config: scratch.write(config, "{}"),
        sessions: scratch.write(sessions, ""),
      };
      const program = scratch.write("bin/stand-in.mjs", standIn(places), 0o755);
      const host = startHost(scratch, { [`DEXLY_COMPANION_${agent.toUpperCase()}_PATH`]: program, PATH: NODE_PATH });
      return { ...(await initialize(await host.connect(agent, profile))), scratch, places };
    }
    const control = await run("code");
    assert.deepEqual(control.worked, control.tried);
    const { worked, scratch, places } = await run("web-readonly");
    assert.deepEqual(worked, []);
    assert.deepEqual(readdirSync(scratch.workspace), ["a.js"]);
    assert.equal(scratch.read(places.source), "text");
    assert.equal(statSync(places.secret).mode & 0o777, 0o600);
  });
}

test("so is a stand-in for Codex stopped, and doctor says that the kernel confines", async (t) => {
  const scratch = new Scratch(t);
  const secret = scratch.write("diary.txt", "secret\n");
  const made = join(scratch.workspace, "made");
  // A shell under Codex's name runs the script that Codex's first argument names.
  copyFileSync("/bin/bash", join(scratch.folder("bin"), "codex"));
  scratch.write(join(scratch.data, "work/debug"), `echo '{"models":[]}'`);
  const folder = join(scratch.data, "web/codex-acp/empty");
  const script = `{ read -r line < ${secret}; echo > ${made}; /usr/bin/id; echo done; } > $TMPDIR/report 2>&1`;
  scratch.write(join(folder, "app-server"), script);
  const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: scratch.path("bin/codex") });
  await initialize(await host.connect("codex-acp", "web-readonly"));
  const report = join(folder, "../tmp/report");
  await until(() => scratch.has(report) && scratch.read(report).endsWith("done\n"), "the report");
  const denied = [...scratch.read(report).matchAll(/(\S+): Permission denied/g)].map(([, path]) => path);
  assert.deepEqual(denied, [secret, made, "/usr/bin/id"]);

  const { checks } = JSON.parse((await scratch.run(dexly, ["doctor", "--json"])).stdout);
  assert.match(
    checks.find(({ subject }) => subject === "confinement").message,
    /kernel confines every agent but Cursor/,
  );
});

async function scriptCodex(scratch) {
  await scriptCodexModel(scratch);
  const [url] = scratch.read(".codex/config.toml").match(/http:\/\/[\d.:]+/);
  return { url, env: { DEXLY_COMPANION_CODEX_PATH: codexBinary() } };
}

/** Each agent, and how to give its model another address. */
const AGENTS = [
  [
    "opencode",
    scriptOpenCode,
    (scratch, url) => scratch.write(".config/opencode/opencode.json", opencodeProvider(url)),
  ],
  ["deepseek", scriptDeepSeek, (scratch, url) => (scratch.env.DEEPSEEK_BASE_URL = url)],
  [
    "codex-acp",
    scriptCodex,
    (scratch, url) =>
      scratch.write(".codex/config.toml", scratch.read(".codex/config.toml").replace(/http:\/\/[\d.:]+/, url)),
  ],
];

async function webTurn(scratch, agent, env, prompt = "SAY word0 word1 word2 ", program = dexly) {
  const host = startHost(scratch, env, program);
  const rpc = await host.connect(agent, "web-readonly");
  await initialize(rpc);
  const { text, error } = await (await openSession(rpc, scratch.workspace)).turn(prompt);
  assert.equal(error, undefined);
  return text;
}

/** Answers every question for an IPv4 address with loopback. */
async function serveNames(scratch) {
  const server = createSocket("udp4", (query, { port, address }) => {
    const question = query.subarray(12, query.indexOf(0, 12) + 5);
    const count = Number(question.at(-3) === 1);
    const answer = count ? [192, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4, 127, 0, 0, 1] : [];
    server.send(
      Buffer.from([query[0], query[1], 129, 128, 0, 1, 0, count, 0, 0, 0, 0, ...question, ...answer]),
      port,
      address,
    );
  });
  scratch.defer(() => server.close());
  await once(server.bind(53, "127.0.0.53"), "listening");
}

for (const [agent, script, moveModel] of AGENTS) {
  test(`${agent}: a confined agent resolves its model's name, with resolv.conf a link into /run`, async (t) => {
    const scratch = new Scratch(t);
    const { url, env } = await script(scratch);
    moveModel(scratch, url.replace("127.0.0.1", "model.example.net"));
    await serveNames(scratch);
    const setUp = `mount -t tmpfs tmpfs /run; mkdir -p /run/etc /run/resolver
      echo nameserver 127.0.0.53 > /run/resolver/resolv.conf; ln -s /run/resolver/resolv.conf /run/etc/resolv.conf
      mount -t overlay overlay -o lowerdir=/run/etc:/etc /etc; exec "${dexly}" host`;
    const host = scratch.script(
      "host",
      `exec unshare --mount --map-root-user sh -e "${scratch.write("host.sh", setUp)}"`,
    );
    assert.match(await webTurn(scratch, agent, env, undefined, host), /word0 word1 word2/);
  });
}

for (const [agent, script, moveModel] of AGENTS.filter(([id]) => id !== "deepseek")) {
  test(`${agent}: a confined agent uses the user's proxy`, async (t) => {
    const scratch = new Scratch(t);
    const { url, env } = await script(scratch);
    moveModel(scratch, "http://model.example.net");
    // The scripted model also takes a request that names a whole address.
    assert.match(
      await webTurn(scratch, agent, { ...env, HTTP_PROXY: url, NO_PROXY: "127.0.0.1" }),
      /word0 word1 word2/,
    );
  });
}

test("OpenCode and Node are confined behind a version manager's shim; a script in place of Codex is refused", async (t) => {
  const scratch = new Scratch(t);
  const shim = (name, real) => scratch.script(`shims/${name}`, `exec "${real}" "$@"`);
  const env = {
    ...(await scriptOpenCode(scratch)).env,
    DEXLY_COMPANION_OPENCODE_PATH: shim("opencode", opencodeBinary),
  };
  assert.equal(await webTurn(scratch, "opencode", env, "SAY hello"), "hello");
  const harness = await scriptDeepSeek(scratch);
  shim("node", process.execPath);
  symlinkSync("/bin/sh", scratch.path("shims/sh"));
  assert.equal(
    await webTurn(scratch, "deepseek", { ...harness.env, PATH: scratch.path("shims") }, "SAY hello"),
    "hello",
  );
  const confined = scratch
    .running(/opencode acp|bin\.js/)
    .map(({ pid }) => readFileSync(`/proc/${pid}/status`, "utf8"));
  assert.deepEqual(
    confined.map((status) => /NoNewPrivs:\s+1/.test(status)),
    [true, true],
  );

  const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: shim("codex", codexBinary()) });
  const { message } = await host.ask("host/connect", { agentId: "codex-acp", profile: "web-readonly" });
  assert.match(message, /only starts Codex, and cannot be confined. Run `npm install/);
});

test("a confined OpenCode uses the stored logins, and can renew a token but add no login", async (t) => {
  const scratch = new Scratch(t);
  const model = await scriptOpenCode(scratch);
  const token = (text, expires) => ({ type: "oauth", access: text, refresh: text, expires });
  const mock = { type: "api", key: "KEY" };
  const logins = scratch.write(".local/share/opencode/auth.json", { mock, other: token("OLD", 1) });
  const host = startHost(scratch, model.env);
  const rpc = await host.connect("opencode", "web-readonly");
  await initialize(rpc);
  await (await openSession(rpc, scratch.workspace)).turn(call("glob", { pattern: "*" }));
  assert.equal(model.requests()[0].authorization, "Bearer KEY");

  // Its providers store a renewed token through this route of its own server.
  const [{ pid }] = scratch.running(/opencode acp/);
  const variable = (name) => readFileSync(`/proc/${pid}/environ`, "utf8").match(`${name}=([^\0]+)`)[1];
  const [, port] = (await scratch.succeed("ss", ["-Hltnp"])).match(`:(\\d+) .*pid=${pid},`);
  const authorization = `Basic ${btoa(`opencode:${variable("OPENCODE_SERVER_PASSWORD")}`)}`;
  for (const [provider, login] of [
    ["planted", { type: "wellknown", key: "K", token: "T" }],
    ["other", token("NEW", 2)],
  ]) {
    const headers = { authorization, "content-type": "application/json" };
    const { status } = await fetch(`http://127.0.0.1:${port}/auth/${provider}`, {
      method: "PUT",
      headers,
      body: JSON.stringify(login),
    });
    assert.equal(status, 200);
  }
  await until(() => scratch.read(logins).includes("NEW"), "the renewal");
  assert.deepEqual(JSON.parse(scratch.read(logins)), { mock, other: token("NEW", 2) });

  const copy = join(variable("XDG_DATA_HOME"), "opencode/auth.json");
  scratch.write(logins, { mock });
  await until(() => !scratch.read(copy).includes("NEW"), "the logout");
  await host.request("host/disconnect");
  await until(() => !scratch.has(copy), "the copy to go");
});

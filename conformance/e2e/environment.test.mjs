// What works in the terminal that runs `install` works in a browser, which has none of its variables.
import assert from "node:assert/strict";
import { once } from "node:events";
import { renameSync } from "node:fs";
import { createServer, request } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { initialize, opencodeProvider, openSession, scriptDeepSeek, scriptOpenCode } from "../rig/acp.mjs";
import { install, openPort, startBrowser } from "../rig/browser.mjs";
import { scriptCodexModel } from "../rig/codex.mjs";
import { startHost } from "../rig/link.mjs";
import { codexBinary, pins } from "../rig/paths.mjs";
import { BARE_PATH, Scratch } from "../rig/scratch.mjs";

/** A company's proxy, which opens each tunnel itself with a certificate of its own CA. `hosts` maps names to our models. */
async function startProxy(scratch, hosts) {
  const openssl = (words) => scratch.succeed("openssl", words.split(" "), { cwd: scratch.home });
  const newKey = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
  await openssl(`req -x509 ${newKey} -subj /CN=Company -keyout ca.key -out ca.pem`);
  const extensions = "-addext subjectAltName=DNS:*.corp.example -addext basicConstraints=CA:FALSE";
  await openssl(
    `req -x509 -CA ca.pem -CAkey ca.key ${newKey} -subj /CN=models ${extensions} -keyout tls.key -out tls.pem`,
  );
  const inside = createTlsServer({ key: scratch.read("tls.key"), cert: scratch.read("tls.pem") }, (asked, answer) => {
    const { method, headers, url } = asked;
    asked.pipe(
      request(hosts[headers.host] + url, { method, headers }, (reply) =>
        reply.pipe(answer.writeHead(reply.statusCode, reply.headers)),
      ),
    );
  });
  const proxy = createServer().on("connect", ({ url }, socket) => {
    if (!hosts[url.split(":")[0]]) return socket.destroy();
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    inside.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  scratch.defer(() => (inside.closeAllConnections(), proxy.close()));
  return `http://127.0.0.1:${proxy.address().port}`;
}

test("behind a proxy with a private CA, a turn from Chromium completes on Codex and OpenCode, in both profiles", async (t) => {
  const scratch = new Scratch(t);
  await scriptCodexModel(scratch);
  const opencode = await scriptOpenCode(scratch);
  const [codexUrl] = scratch.read(".codex/config.toml").match(/http:\/\/[\d.:]+/);
  scratch.write(
    ".codex/config.toml",
    scratch.read(".codex/config.toml").replace(codexUrl, "https://codex.corp.example"),
  );
  scratch.write(".config/opencode/opencode.json", opencodeProvider("https://chat.corp.example"));
  const proxy = await startProxy(scratch, { "codex.corp.example": codexUrl, "chat.corp.example": opencode.url });
  const ca = scratch.path("ca.pem");
  const shell = {
    HTTP_PROXY: proxy,
    https_proxy: proxy,
    CODEX_CA_CERTIFICATE: ca,
    NODE_EXTRA_CA_CERTS: ca,
    npm_config_registry: "https://npm.corp.example/",
  };
  await install(scratch, { ...opencode.env, DEXLY_COMPANION_CODEX_PATH: codexBinary(), ...shell });
  assert.partialDeepStrictEqual(JSON.parse(scratch.read(join(scratch.data, "install.json"))).captured.variables, shell);

  const port = await openPort(await startBrowser(scratch));
  for (const agent of ["codex-acp", "opencode"]) {
    for (const profile of ["code", "web-readonly"]) {
      const rpc = await port.connect(agent, profile);
      await initialize(rpc);
      assert.match(
        (await (await openSession(rpc, scratch.workspace)).turn("SAY word0 word1 word2")).text,
        /word0 word1 word2/,
        `${agent} ${profile}`,
      );
    }
  }
});

test("a secret that only the shell has is not stored, and install and doctor say where it can go", async (t) => {
  const scratch = new Scratch(t);
  scratch.write(".codex/config.toml", 'model_provider = "corp"\n[model_providers.corp]\nenv_key = "CORP_KEY"\n');
  scratch.write(".config/opencode/opencode.json", { provider: { corp: { options: { apiKey: "{env:GATEWAY_KEY}" } } } });
  const shell = {
    HTTPS_PROXY: "http://me:hunter2@proxy:1",
    CORP_KEY: "hunter2",
    GATEWAY_KEY: "hunter2",
    npm_config_registry: "https://npm.example/hunter2Xq7Lk9Zr4Tb8Wm3Vc6N/",
  };
  for (const command of ["install", "doctor"]) {
    const output = await scratch.dexly([command], shell);
    for (const said of [
      /CORP_KEY.*\s+Codex reads it from \S+\.env/,
      /GATEWAY_KEY.*\s+In OpenCode's config/,
      /HTTPS_PROXY seems to hold a credential/,
      /npm_config_registry seems/,
    ]) {
      assert.match(output, said);
    }
    assert.doesNotMatch(output + scratch.read(join(scratch.data, "install.json")), /hunter2/);
  }
  scratch.write(".codex/.env", "CORP_KEY=hunter2\n");
  assert.doesNotMatch(await scratch.dexly(["doctor"], shell), /CORP_KEY/);
});

test("an agent is found in a project's .bin, and after its manager or its installer has moved it", async (t) => {
  const scratch = new Scratch(t);
  const codexVersion = async () => (await startHost(scratch).describe("codex")).version;
  const tool = (version) => `.local/share/mise/installs/codex/${version}/bin`;
  scratch.script(`${tool("1.0.0")}/codex`, "echo 1.0.0");
  scratch.script("tools/node_modules/.bin/opencode", `echo ${pins.opencode.version}`);
  await scratch.dexly(["install"], {
    PATH: [tool("1.0.0"), "tools/node_modules/.bin", BARE_PATH].map((folder) => scratch.path(folder)).join(":"),
  });
  assert.deepEqual([await codexVersion(), (await startHost(scratch).describe("opencode")).available], ["1.0.0", true]);
  renameSync(scratch.path(`${tool("1.0.0")}/..`), scratch.path(`${tool("1.1.0")}/..`));
  scratch.script(`${tool("1.1.0")}/codex`, "echo 1.1.0");
  assert.equal(await codexVersion(), "1.1.0");

  scratch.script(".local/bin/codex", "echo 2.0.0");
  assert.match(
    await scratch.dexly(["doctor"]),
    /Codex 1\.1\.0 at ~\S+mise\S+ is used, and not 2\.0\.0 at ~\/\.local\/bin\/codex/,
  );
  renameSync(scratch.path(".local/share/mise"), scratch.path("gone"));
  assert.equal(await codexVersion(), "2.0.0");
});

test("a harness on the user's own gateway is not said to lack a key", async (t) => {
  const scratch = new Scratch(t);
  const { env } = await scriptDeepSeek(scratch);
  delete scratch.env.DEEPSEEK_BASE_URL;
  scratch.write(".dsh/.credentials.yaml", "GATEWAY_KEY: sk-1\n");
  const status = async () => (await startHost(scratch, env).describe("deepseek")).authenticationStatus;
  assert.equal(await status(), "required");
  scratch.write(".dsh/settings.yaml", "llm-pi-ai:\n  providers:\n    corp: { apiKeyEnv: GATEWAY_KEY }\n");
  assert.equal(await status(), "unknown");
});

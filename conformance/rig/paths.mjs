// Where the tests find the product, the pins and what prepare.mjs has fetched.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "../..");
export const target = resolve(root, process.env.CARGO_TARGET_DIR ?? "target");
export const fetched = join(target, "rig");
export const built = (name) => join(target, process.env.DEXLY_TEST_PROFILE ?? "debug", name);
export const executable = (name) => (process.platform === "win32" ? `${name}.exe` : name);
export const dexly = built(executable("dexly"));
export const conformance = built(executable("dexly-conformance"));

export const readJson = (...path) => JSON.parse(readFileSync(resolve(root, ...path), "utf8"));
export const host = readJson("schema/host.json");
export const pins = Object.fromEntries(
  ["codex", "opencode", "deepseek", "cursor"].map((id) => [id, readJson(`schema/${id}-compatibility.json`)]),
);

export const codexPrefix = (version) => join(fetched, `codex-${version}`);

export function codexBinary(version = pins.codex.version) {
  const files = readdirSync(codexPrefix(version), { recursive: true });
  const native = files.find((file) => file.startsWith("lib/") && /vendor\/[^/]+\/bin\/codex$/.test(file));
  return join(codexPrefix(version), native);
}

export const portableCodex = (platform) => join(fetched, `codex-${pins.codex.version}-${platform}`);

const isBaseline =
  process.platform === "linux" && process.arch === "x64" && !readFileSync("/proc/cpuinfo", "utf8").includes("avx2");
export const opencodePackage = `opencode-linux-${process.arch}${isBaseline ? "-baseline" : ""}@${pins.opencode.version}`;
export const opencodeBinary = join(fetched, `opencode-${pins.opencode.version}/bin/opencode`);
export const tarballs = join(fetched, `tarballs-${pins.codex.version}-${pins.opencode.version}`);
export const embeddedTarballs = join(fetched, `tarballs-${pins.codex.embeddedVersion}`);
/** ACP agents that dexly has no code for. */
export const otherAgents = {
  qwen: "@qwen-code/qwen-code@0.24.4",
  gemini: "@google/gemini-cli@0.72.0",
  claude: "@agentclientprotocol/claude-agent-acp@0.117.1",
};
/** The best library for reading a page, which the benchmark runs beside ours. */
export const defuddle = "defuddle@0.19.13";
export const defuddlePrefix = join(fetched, defuddle.replace("@", "-"));
export const defuddleScript = join(defuddlePrefix, "node_modules/defuddle/dist/index.full.js");
/** What addons.mozilla.org runs on an upload. */
export const addonsLinter = "addons-linter@10.16.0";
export const addonsLinterPrefix = join(fetched, addonsLinter.replace("@", "-"));
export const addonsLinterScript = join(addonsLinterPrefix, "node_modules/.bin/addons-linter");
/** Other MCP servers for a browser, which only the benchmark fetches. */
export const browserPeers = ["@playwright/mcp@0.0.88", "chrome-devtools-mcp@1.13.0", "agent-browser@0.41.2"];
export const browserPeersPrefix = join(
  fetched,
  `browser-${browserPeers.map((peer) => peer.split("@").at(-1)).join("-")}`,
);
/** The npm adapter for Codex, installed without a Codex of its own. */
export const codexAdapter = "@agentclientprotocol/codex-acp@2.14.1";
export const codexAdapterPrefix = join(fetched, `codex-acp-${codexAdapter.split("@").at(-1)}`);
export const codexAdapterScript = join(codexAdapterPrefix, "node_modules/.bin/codex-acp");
export const otherAgentPrefix = (id) => join(fetched, `${id}-${otherAgents[id].split("@").at(-1)}`);
/** Small web apps. Vite and their frameworks are fetched, anew whenever the lock changes. */
export const apps = join(import.meta.dirname, "apps");
const appsDigest = createHash("sha256")
  .update(readFileSync(join(apps, "package-lock.json")))
  .digest("hex");
export const appPackages = join(fetched, `apps-${appsDigest.slice(0, 8)}`);
export const python = join(fetched, "python/bin/python");
export const dsh = process.env.DEXLY_TEST_DSH ?? join(fetched, "dsh/node_modules/@deepseek-ai/dsh/lib/bin.js");
export const dshAcpHome = join(fetched, "dsh-acp-home");

export function onPath(name) {
  const folder = process.env.PATH.split(delimiter).find((candidate) => {
    try {
      return readdirSync(candidate).includes(name);
    } catch {
      return false;
    }
  });
  if (!folder) throw new Error(`${name} is not on PATH; conformance/test installs it`);
  return join(folder, name);
}

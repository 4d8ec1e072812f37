// Fetches the real agents and web frameworks into target/rig. This is the only part of the tests that uses the network.
import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  addonsLinter,
  addonsLinterPrefix,
  appPackages,
  apps,
  browserPeers,
  browserPeersPrefix,
  codexAdapter,
  codexAdapterPrefix,
  codexPrefix,
  defuddle,
  defuddlePrefix,
  dsh,
  dshAcpHome,
  embeddedTarballs,
  fetched,
  opencodeBinary,
  opencodePackage,
  otherAgentPrefix,
  otherAgents,
  pins,
  tarballs,
} from "./paths.mjs";

function once(folder, fetch) {
  const stamp = join(folder, ".complete");
  if (existsSync(stamp)) return;
  console.log(`Fetching ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  fetch((program, args, env) =>
    execFileSync(program, args, {
      cwd: folder,
      stdio: ["ignore", "ignore", "inherit"],
      env: { ...process.env, ...env },
    }),
  );
  writeFileSync(stamp, "");
}

const { codex } = pins;
for (const version of [codex.version, codex.embeddedVersion, codex.newestTestedVersion]) {
  const prefix = codexPrefix(version);
  once(prefix, (run) => run("npm", ["install", "--global", "--prefix", prefix, `${codex.package}@${version}`]));
}

for (const [id, specifier] of Object.entries(otherAgents)) {
  const prefix = otherAgentPrefix(id);
  once(prefix, (run) => run("npm", ["install", "--global", "--ignore-scripts", "--prefix", prefix, specifier]));
}

once(codexAdapterPrefix, (run) =>
  run("npm", ["install", "--prefix", ".", "--ignore-scripts", "--omit=optional", codexAdapter]),
);

once(appPackages, (run) => {
  for (const name of ["package.json", "package-lock.json", ".npmrc"])
    copyFileSync(join(apps, name), join(appPackages, name));
  run("npm", ["ci", "--ignore-scripts"]);
});

once(defuddlePrefix, (run) =>
  run("npm", ["install", "--prefix", ".", "--ignore-scripts", "--omit=optional", defuddle]),
);

once(addonsLinterPrefix, (run) => run("npm", ["install", "--prefix", ".", "--ignore-scripts", addonsLinter]));

if (process.argv.includes("--browser-peers")) {
  once(browserPeersPrefix, (run) => run("npm", ["install", "--prefix", ".", "--ignore-scripts", ...browserPeers]));
}

// What the loopback registry serves to the installers.
const nativeCodex = (version) => `${codex.package}@${version}-linux-${process.arch}`;
const served = [`${codex.package}@${codex.version}`, nativeCodex(codex.version), opencodePackage];
once(tarballs, (run) => run("npm", ["pack", "--silent", ...served]));
once(embeddedTarballs, (run) => run("npm", ["pack", "--silent", nativeCodex(codex.embeddedVersion)]));
once(join(opencodeBinary, "../.."), (run) =>
  run("tar", ["-xzf", join(tarballs, `${opencodePackage.replace("@", "-")}.tgz`), "--strip-components=1"]),
);

// The pinned DeepSeek Harness cannot be had everywhere. This locked one boots, with an older ACP bridge added to it.
const locked = join(import.meta.dirname, "dsh");
once(join(fetched, "dsh"), (run) => {
  cpSync(locked, join(fetched, "dsh"), { recursive: true });
  run("pnpm", ["install", "--frozen-lockfile"]);
});
once(dshAcpHome, (run) => {
  run(process.execPath, [dsh, "plugin", "--profile", "acp", "add", "@deepseek-ai/dsh-acp@0.0.1-rc.1"], {
    DSH_HOME: dshAcpHome,
  });
  copyFileSync(join(locked, "acp-profile.patch.yml"), join(dshAcpHome, "profiles/acp/cordis.patch.yml"));
});

// install, doctor and uninstall.
import assert from "node:assert/strict";
import { appendFileSync, chmodSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { extensionId, install, openPort, startBrowser } from "../rig/browser.mjs";
import { startHost } from "../rig/link.mjs";
import { dexly, host, onPath, readJson, root, target } from "../rig/paths.mjs";
import { version } from "../rig/release.mjs";
import { BARE_PATH, Scratch } from "../rig/scratch.mjs";

const manifestIn = (browser) => `.config/${browser}/NativeMessagingHosts/${host.name}.json`;
const tree = (scratch) => readdirSync(scratch.home, { recursive: true }).toSorted();

async function doctor(scratch, env) {
  const { code, stdout } = await scratch.run(dexly, ["doctor", "--json"], { env });
  const report = JSON.parse(stdout);
  assert.equal(code, report.healthy ? 0 : 1);
  return { ...report, stdout, problems: report.checks.filter(({ status }) => status === "problem") };
}

test("Chromium starts the installed host from a HOME with spaces, quotes and non-ASCII, and a moved data folder", async (t) => {
  const scratch = new Scratch(t, `Zoë's "home" $(x) 家`);
  const output = await install(scratch, {
    XDG_DATA_HOME: scratch.path("dä ta"),
    CODEX_HOME: scratch.path("c"),
    OPENAI_API_KEY: "sk-never-stored",
  });
  assert.match(output, new RegExp(`host/health answered: hostVersion ${version}`));
  assert.equal((await (await openPort(await startBrowser(scratch))).request("host/health")).hostVersion, version);
  const state = scratch.read("dä ta/dexly-companion/install.json");
  assert.equal(JSON.parse(state).captured.variables.CODEX_HOME, scratch.path("c"));
  assert.deepEqual([state.includes("never-stored"), scratch.has(scratch.data)], [false, false]);
});

test("Chrome's channels are always registered, other browsers when present, under the config home", async (t) => {
  const scratch = new Scratch(t);
  scratch.folder("moved/BraveSoftware/Brave-Browser");
  scratch.script("bin/vivaldi", "");
  await scratch.dexly(["install"], { XDG_CONFIG_HOME: scratch.path("moved"), PATH: scratch.path("bin") });
  const chrome = ["", "-beta", "-canary", "-for-testing", "-unstable"].map((channel) => `google-chrome${channel}`);
  assert.deepEqual(readdirSync(scratch.path("moved")), ["BraveSoftware", ...chrome, "vivaldi"]);
  assert.equal(scratch.has(".config"), false);
  await scratch.dexly(["install"], {
    XDG_CONFIG_HOME: scratch.path("moved"),
    CHROME_CONFIG_HOME: scratch.path("chrome"),
  });
  assert.ok(scratch.has("chrome/chromium/NativeMessagingHosts"));
  // A browser that the desktop starts has neither variable.
  scratch.folder(".config/vivaldi");
  await scratch.dexly(["install"], { XDG_CONFIG_HOME: scratch.path("moved") });
  assert.deepEqual([readdirSync(scratch.path(".config")), scratch.has(manifestIn("vivaldi"))], [["vivaldi"], true]);
  const refused = await scratch.run(dexly, ["install", "--extension-id", "nope"]);
  assert.deepEqual([refused.code, /32 letters from a to p/.test(refused.stderr)], [2, true]);
});

test("doctor names each damaged piece, and install repairs it", async (t) => {
  const scratch = new Scratch(t);
  assert.match((await doctor(scratch)).problems[0].message, /Not installed/);
  assert.deepEqual(tree(scratch), []);
  await install(scratch);
  const [binary, launcher, state] = [`versions/${version}/dexly`, "bin/dexly", "install.json"].map((file) =>
    join(scratch.data, file),
  );
  const manifest = scratch.path(manifestIn("chromium"));
  const good = scratch.read(manifest);
  const edit = (changes) => () => scratch.write(manifest, { ...JSON.parse(good), ...changes });
  for (const [subject, damage] of [
    ["binary", () => rmSync(binary)],
    ["binary", () => appendFileSync(binary, "x")],
    ["binary", () => chmodSync(binary, 0o644)],
    ["launcher", () => rmSync(launcher)],
    ["launcher", () => (rmSync(launcher), symlinkSync("/bin/true", launcher))],
    ["launcher", () => (rmSync(launcher), scratch.folder(launcher))],
    ["manifest", () => rmSync(manifest)],
    ["manifest", () => scratch.write(manifest, "{")],
    ["manifest", edit({ allowed_origins: ["chrome-extension://*/"] })],
    ["manifest", edit({ path: "/opt/other" })],
    ["manifest", () => scratch.folder(".config/microsoft-edge")],
    ["state", () => scratch.write(state, "{")],
    ["state", () => rmSync(state)],
    ["state", () => rmSync(scratch.data, { recursive: true })],
  ]) {
    damage();
    assert.partialDeepStrictEqual(
      (await doctor(scratch)).problems[0],
      { subject, fix: "Run `dexly install`." },
      String(damage),
    );
    await scratch.dexly(["install"]);
    assert.deepEqual((await doctor(scratch)).problems, [], String(damage));
    assert.equal(scratch.read(manifest), good, String(damage));
  }
  assert.ok(good.includes(extensionId));

  scratch.write(state, "{");
  assert.match(await scratch.dexly(["install"]), /unreadable, and is now .*install.damaged.json/);

  scratch.write(state, { formatVersion: 2 });
  for (const command of ["install", "uninstall"])
    assert.match((await scratch.run(dexly, [command])).stderr, /from a newer dexly/);
  assert.deepEqual(JSON.parse(scratch.read(state)), { formatVersion: 2 });
});

test("the side panel is written, allowed in both browsers, and repaired; a folder that only has its name is left", async (t) => {
  const scratch = new Scratch(t);
  scratch.folder(".config/mozilla/firefox");
  const [panel, firefox] = [join(scratch.data, "extension"), `.mozilla/native-messaging-hosts/${host.name}.json`];
  assert.ok((await install(scratch)).includes(panel));
  assert.deepEqual(JSON.parse(scratch.read(firefox)).allowed_extensions, [host.panelAddonId]);
  assert.equal(readJson(`${panel}-firefox/manifest.json`).browser_specific_settings.gecko.id, host.panelAddonId);
  assert.equal(extensionId, host.panelIds[0]);
  const script = scratch.read(join(panel, "panel.js"));
  for (const damage of [() => scratch.write(join(panel, "panel.js"), ""), () => rmSync(scratch.path(firefox))]) {
    damage();
    assert.match(
      JSON.stringify((await doctor(scratch)).checks.filter(({ status }) => status !== "ok")),
      /Side panel|mozilla/,
    );
    await install(scratch);
    assert.deepEqual([scratch.read(join(panel, "panel.js")), scratch.has(firefox)], [script, true]);
  }

  rmSync(panel, { recursive: true });
  const mine = scratch.write(join(panel, "mine.txt"), "");
  const { code, stdout } = await scratch.run(dexly, ["install"]);
  assert.equal(code, 1);
  assert.match(stdout, /Cannot write the side panel. Move.*\n +error: .* is not ours\n/);
  await scratch.dexly(["uninstall"]);
  assert.deepEqual(
    [mine, `${panel}-firefox`, firefox].map((path) => scratch.has(path)),
    [true, false, false],
  );
});

test("a Snap Firefox is registered and told of the zip, which is repaired and removed", async (t) => {
  const scratch = new Scratch(t);
  scratch.folder("snap/firefox");
  const zip = join(scratch.data, "extension-firefox.zip");
  const output = await scratch.dexly(["install"], { PATH: "" });
  assert.match(output, /Registered with Firefox\n/);
  assert.ok(output.includes(`Load ${zip}`));
  assert.match(output, /Press Ctrl\+L in it, and paste the path/);
  assert.doesNotMatch(output, /sandbox hides/);

  const good = scratch.read(zip);
  scratch.write(zip, "");
  assert.match((await doctor(scratch)).stdout, /Side panel .* is missing or changed/);
  await scratch.dexly(["install"]);
  assert.ok(scratch.read(zip) === good);
  await scratch.dexly(["uninstall"]);
  assert.equal(scratch.has(scratch.data), false);
});

test("a browser's folder that the system refuses is not taken for absent", async (t) => {
  const scratch = new Scratch(t);
  const folder = scratch.folder(".config/vivaldi");
  // Root may read any folder, unless it gives that up.
  const asUser = process.getuid() === 0 ? ["--bounding-set=-dac_override,-dac_read_search"] : [];
  const run = (command) => scratch.run(onPath("setpriv"), [...asUser, dexly, command], { env: { PATH: "" } });
  assert.match((await run("install")).stdout, /No browser that can start the host/);

  chmodSync(folder, 0);
  const { stdout } = await run("doctor");
  const refused = await run("uninstall");
  chmodSync(folder, 0o700);
  assert.doesNotMatch(stdout, /No browser that can start the host/);
  assert.match(stdout, /vivaldi.* cannot be checked: the system refuses/);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /refuses to show .*vivaldi.*may still be registered/);
  assert.equal(scratch.has(manifestIn("google-chrome")), false);

  assert.equal((await run("uninstall")).code, 0);
  assert.equal(scratch.has(manifestIn("vivaldi")), false);
});

test("every Chromium browser with a profile is registered, and only those that the user has are listed", async (t) => {
  const scratch = new Scratch(t);
  const install = () => scratch.dexly(["install"], { PATH: "" });
  scratch.folder(".var/app/com.google.Chrome");
  const alone = await install();
  assert.match(alone, /No browser that can start the host[^]*Chrome is a Flatpak/);
  assert.doesNotMatch(alone, /Registered with/);

  const browsers = ["BraveSoftware/Brave-Browser-Beta", "maker/unheard-of"];
  for (const folder of [...browsers, "an-electron-app"]) scratch.write(`.config/${folder}/Local State`, "{}");
  for (const folder of browsers) scratch.write(`.config/${folder}/Default/Preferences`, "{}");
  assert.equal((await doctor(scratch, { PATH: "" })).problems.length, 2);
  assert.match(await install(), /Registered with Brave Beta, unheard-of\n/);
  assert.deepEqual(
    [...browsers, "an-electron-app"].map((folder) => scratch.has(manifestIn(folder))),
    [true, true, false],
  );
});

test("an allowed id can be removed, and what stands in a file's or a folder's place is moved aside", async (t) => {
  const scratch = new Scratch(t);
  const id = "a".repeat(32);
  await scratch.dexly(["install", "--extension-id", id]);
  const manifest = scratch.path(manifestIn("google-chrome"));
  assert.ok(scratch.read(manifest).includes(id));
  await scratch.dexly(["install", "--remove-extension-id", id]);
  await scratch.dexly(["install"]);
  assert.ok(!scratch.read(manifest).includes(id));
  assert.match((await scratch.run(dexly, ["install", "--remove-extension-id", extensionId])).stderr, /built in/);

  const ours = (name) => join(scratch.data, name);
  const files = [manifest, ...["install.json", "replaced.json", `versions/${version}/dexly`].map(ours)];
  const folders = [
    dirname(scratch.path(manifestIn("google-chrome-beta"))),
    ...["bin", "versions", "locks", "extension"].map(ours),
  ];
  for (const path of [...files, ...folders]) {
    const inside = files.includes(path) ? "/mine" : "";
    rmSync(path, { recursive: true });
    scratch.write(path + inside, "kept");
    assert.match(await scratch.dexly(["install"]), /What stood in the way is now/, path);
    assert.deepEqual([(await doctor(scratch)).problems, scratch.read(`${path}.misplaced-1${inside}`)], [[], "kept"]);
  }
});

test("install --system serves a Chromium whose policy allows no user's host, from a copy that users cannot change", async (t) => {
  const scratch = new Scratch(t);
  const policy = scratch.write("policy.json", { NativeMessagingUserLevelHosts: false });
  const inChromium = `const { Scratch } = await import("${root}/conformance/rig/scratch.mjs");
    const { openPort, startBrowser } = await import("${root}/conformance/rig/browser.mjs");
    const scratch = new Scratch({ after() {} });
    console.log("Chromium got", (await (await openPort(await startBrowser(scratch))).request("host/health")).hostVersion);
    await scratch.remove();`;
  const steps = `mount -t tmpfs tmpfs /etc/chromium; mkdir -p /etc/chromium/policies/managed; cp "${policy}" /etc/chromium/policies/managed
    for folder in /etc/opt /opt; do mount -t tmpfs tmpfs $folder; done
    "$0" install > /dev/null; "$0" doctor | grep "install --system"
    (umask 077; "$0" install --system); "$0" doctor > /dev/null
    stat -c %a /opt/dexly-companion /opt/dexly-companion/dexly /etc/chromium/native-messaging-hosts/*
    "$1" "$2"; /opt/dexly-companion/dexly upgrade 2>&1 | grep administrator
    "$0" uninstall --system; find /opt /etc/opt /etc/chromium/native-messaging-hosts -type f`;
  const args = [
    "--mount",
    "--map-root-user",
    "sh",
    "-ec",
    steps,
    dexly,
    process.execPath,
    scratch.write("browse.mjs", inChromium),
  ];
  const output = await scratch.succeed("unshare", args, { env: { CARGO_TARGET_DIR: target } });
  assert.match(
    output,
    new RegExp(
      `755\\n755\\n644\\nChromium got ${version}\\n.*Ask your administrator.*\\n.*Removed the system-wide install\\n$`,
    ),
  );
});

test("the report follows its schema and names no one; absent agents and sandboxed browsers are only notes", async (t) => {
  const scratch = new Scratch(t);
  scratch.folder("snap/chromium");
  scratch.script("bin/codex", 'echo "failed for me@example.com in $HOME with token=abc123" >&2; exit 1');
  await scratch.dexly(["install"], { PATH: `${scratch.path("bin")}:${BARE_PATH}` });
  const { stdout, healthy, checks } = await doctor(scratch);
  assert.ok(healthy);
  assert.match(stdout, /failed for \[redacted\] in ~ with token=\[redacted\]/);
  assert.ok(
    !stdout.includes(scratch.root) &&
      checks.some(({ status, message }) => status === "note" && message.includes("Snap")),
  );
  const { default: Ajv } = await import("ajv/dist/2020.js");
  assert.ok(
    new Ajv({ validateFormats: false }).validate(
      readJson("docs/schemas/doctor-report.schema.json"),
      JSON.parse(stdout),
    ),
  );
});

test("doctor recognises a policy that blocks the host", async (t) => {
  const scratch = new Scratch(t);
  await scratch.dexly(["install"]);
  const policy = scratch.write("policy.json", '\ufeff// CIS\r\n{"NativeMessagingBlocklist": ["*"],}');
  const { code, stdout } = await scratch.run("unshare", [
    "--mount",
    "--map-root-user",
    "sh",
    "-ec",
    `
    mount -t tmpfs tmpfs /etc; mkdir -p /etc/chromium/policies/managed; cp "${policy}" /etc/chromium/policies/managed; exec "${dexly}" doctor`,
  ]);
  assert.equal(code, 1);
  assert.match(
    stdout,
    /problem The policy NativeMessagingBlocklist in \/etc\/chromium.*\n +Ask your administrator to add ai.dexly.companion/,
  );
});

test("install says what it takes over; uninstall gives it back and removes nothing else", async (t) => {
  const scratch = new Scratch(t);
  const theirs = scratch.read(scratch.write(manifestIn("google-chrome"), { name: host.name, path: "/opt/other/host" }));
  scratch.write(".config/google-chrome/NativeMessagingHosts/another.json", {});
  for (const folder of "agents/opencode bin cache locks logs staging versions/v1 versions/1.0.0 web work".split(" "))
    scratch.write(`shared-folder/${folder}/mine`, "");
  const before = tree(scratch);
  for (const env of [{}, { DEXLY_COMPANION_HOME: scratch.path("shared-folder") }]) {
    assert.match(await scratch.dexly(["install"], env), /Took over .*google-chrome.* from \/opt\/other\/host/);
    assert.doesNotMatch(await scratch.dexly(["install"], env), /Took over/);
    await scratch.dexly(["uninstall"], env);
    await scratch.dexly(["uninstall"], env);
    assert.deepEqual(tree(scratch), before);
    assert.equal(scratch.read(manifestIn("google-chrome")), theirs);
  }
});

test("damage to one file loses no registration that was taken over, and damage to both is said", async (t) => {
  const scratch = new Scratch(t);
  const theirs = scratch.read(scratch.write(manifestIn("google-chrome"), { name: host.name, path: "/opt/other/host" }));
  const [state, copy] = ["install.json", "replaced.json"].map((name) => join(scratch.data, name));
  for (const damage of [() => scratch.write(state, "{"), () => rmSync(state), () => scratch.write(copy, "{")]) {
    for (const commands of [["uninstall"], ["install", "uninstall"]]) {
      await scratch.dexly(["install"]);
      damage();
      for (const command of commands) await scratch.dexly([command]);
      assert.deepEqual(
        [scratch.read(manifestIn("google-chrome")), scratch.has(scratch.data)],
        [theirs, false],
        `${damage} ${commands}`,
      );
    }
  }
  await scratch.dexly(["install"]);
  for (const file of [state, copy]) scratch.write(file, `${scratch.read(file)}}`);
  assert.match(await scratch.dexly(["uninstall"]), /problem .*install.json is unreadable, and stays/);
  assert.match(scratch.read(state), /opt\/other\/host/);
});

test("a data folder behind a symbolic link is ours under either name", async (t) => {
  const scratch = new Scratch(t);
  symlinkSync(scratch.folder(join(scratch.root, "disk")), scratch.path(".local"));
  await scratch.dexly(["install"]);
  const launcher = join(scratch.data, "bin/dexly");
  assert.doesNotMatch(await scratch.succeed(launcher, ["install"]), /Took over/);
  await scratch.succeed(launcher, ["doctor"]);
  await scratch.succeed(launcher, ["uninstall"]);
  assert.deepEqual([tree(scratch), readdirSync(join(scratch.root, "disk"))], [[".local"], []]);
});

test("Codex is still found when fnm's link for one shell has gone, and a captured override says how to drop it", async (t) => {
  const scratch = new Scratch(t);
  const bin = (version) => `.local/share/fnm/node-versions/v${version}/installation/bin`;
  for (const version of ["22.0.0", "24.0.0"]) scratch.script(`${bin(version)}/node`, "");
  scratch.script(`${bin("22.0.0")}/codex`, "echo 9.9.9");
  const link = join(scratch.folder("fnm_multishells"), "1");
  symlinkSync(scratch.path(`${bin("22.0.0")}/..`), link);
  await scratch.dexly(["install"], { PATH: `${link}/bin`, DEXLY_COMPANION_CURSOR_PATH: "/gone" });
  rmSync(link);
  const port = startHost(scratch);
  assert.equal((await port.describe("codex")).version, "9.9.9");
  assert.match((await port.describe("cursor")).reason, /unset it, then run `dexly install`/);
});

test("help has examples and exit codes, and completions are printed", async (t) => {
  const scratch = new Scratch(t);
  assert.match(await scratch.dexly(["--help"]), /Examples:[^]*Exit codes:/);
  scratch.write("completions", await scratch.dexly(["completions", "bash"]));
  const completed = await scratch.succeed("bash", [
    "-c",
    'source ~/completions; COMP_WORDS=(dexly roll); COMP_CWORD=1; _dexly dexly roll dexly; echo "${COMPREPLY[@]}"',
  ]);
  assert.equal(completed, "rollback\n");
});

// A scratch HOME for one test, and the processes that the test starts in it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { dexly } from "./paths.mjs";

export const isWindows = process.platform === "win32";
const DATA_HOMES = { linux: ".local/share", darwin: "Library/Application Support", win32: "AppData/Local" };
export const BARE_PATH = "/usr/bin:/bin";
export const NODE_PATH = `${dirname(process.execPath)}:${BARE_PATH}`;

export async function until(condition, what, limitMs = 20_000) {
  const deadline = Date.now() + limitMs;
  for (;;) {
    const value = await condition();
    if (value) return value;
    assert.ok(Date.now() < deadline, `timed out waiting for ${what}`);
    await sleep(10);
  }
}

function readProc(pid, file) {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

export const isAlive = (pid) => /^State:\s+[^Z]/m.test(readProc(pid, "status"));
export const memoryKiB = (pid, field = "VmRSS") => Number(readProc(pid, "status").match(`${field}:\\s+(\\d+)`)[1]);

export class Scratch {
  #cleanUps = [];

  /** Not under /tmp, which Codex's sandbox leaves writable. */
  constructor(t, homeName = "home") {
    this.root = fs.realpathSync(fs.mkdtempSync(join(isWindows ? tmpdir() : "/var/tmp", "dexly-")));
    this.home = this.folder(join(this.root, homeName));
    this.workspace = this.folder(join(this.root, "workspace"));
    this.data = join(this.home, DATA_HOMES[process.platform], "dexly-companion");
    this.env = {
      HOME: this.home,
      PATH: BARE_PATH,
      LANG: "C.UTF-8",
      TMPDIR: this.folder(join(this.root, "tmp")),
      DSH_TELEMETRY_DISABLED: "1",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
    };
    if (isWindows) {
      const { SystemRoot, ComSpec, PATHEXT } = process.env;
      const [LOCALAPPDATA, APPDATA] = ["Local", "Roaming"].map((name) => this.folder(`AppData/${name}`));
      const [PATH, TEMP] = [join(SystemRoot, "System32"), this.env.TMPDIR];
      Object.assign(this.env, {
        SystemRoot,
        ComSpec,
        PATHEXT,
        PATH,
        TEMP,
        TMP: TEMP,
        USERPROFILE: this.home,
        // Codex asks the system for the profile's folder, and would use the real one.
        CODEX_HOME: this.folder(".codex"),
        LOCALAPPDATA,
        APPDATA,
      });
    }
    t.after(() => this.remove());
  }

  defer(cleanUp) {
    this.#cleanUps.unshift(cleanUp);
  }

  async remove() {
    const failures = [];
    // One may defer another.
    for (let cleanUp; (cleanUp = this.#cleanUps.shift());)
      await Promise.resolve()
        .then(cleanUp)
        .catch((error) => failures.push(error));
    // An agent that is ending may still write, and only this form lists a folder again for a retry.
    await fs.promises.rm(this.root, { recursive: true, force: true, maxRetries: 10 });
    if (failures.length > 0) throw failures[0];
  }

  path(file) {
    return resolve(this.home, file);
  }

  folder(path) {
    const folder = resolve(this.home ?? "", path);
    fs.mkdirSync(folder, { recursive: true });
    return folder;
  }

  write(file, content, mode = 0o600) {
    const path = join(this.folder(dirname(this.path(file))), basename(file));
    fs.writeFileSync(
      path,
      typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
      { mode },
    );
    return path;
  }

  read(file) {
    return fs.readFileSync(this.path(file), "utf8");
  }

  /** Of a log that may be in the middle of a line. */
  readJsonLines(file) {
    return this.read(file)
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  has(file) {
    return fs.existsSync(this.path(file));
  }

  /** An executable shell script. */
  script(file, body) {
    return this.write(file, `#!/bin/sh\n${body}\n`, 0o755);
  }

  /** Ends the child when the test does. */
  spawn(program, args, { env, ...options } = {}) {
    const child = spawn(program, args, { cwd: this.workspace, ...options, env: { ...this.env, ...env } });
    child.exited = once(child, "exit");
    child.stdin?.on("error", () => {});
    this.defer(async () => {
      child.kill();
      const timer = setTimeout(() => child.kill("SIGKILL"), 3000);
      await child.exited;
      clearTimeout(timer);
      for (const stream of child.stdio) stream?.destroy();
    });
    return child;
  }

  async run(program, args, options) {
    const child = this.spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
    const [stdout, stderr] = await Promise.all(
      [child.stdout, child.stderr].map(async (stream) => Buffer.concat(await stream.toArray()).toString()),
    );
    const [code] = await child.exited;
    return { code, stdout, stderr };
  }

  async succeed(program, args, options) {
    const result = await this.run(program, args, options);
    assert.equal(result.code, 0, `${program} ${args.join(" ")}\n${result.stdout}${result.stderr}`);
    return result.stdout;
  }

  dexly(args, env) {
    return this.succeed(dexly, args, { env });
  }

  /** Starts a Node server that prints its port, and returns its address. */
  async serve(script, args = [], env = {}) {
    const child = this.spawn(process.execPath, [script, ...args], {
      env: { ...env, HOME: this.root, SystemRoot: process.env.SystemRoot },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const [port] = await once(createInterface(child.stdout), "line");
    return `http://127.0.0.1:${port}`;
  }

  /** The command lines of what runs with this HOME, apart from the browser. */
  processes() {
    const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
    const ours = pids.filter((pid) => readProc(pid, "environ").split("\0").includes(`HOME=${this.home}`));
    const lines = ours.map((pid) => ({
      pid: Number(pid),
      command: readProc(pid, "cmdline").replaceAll("\0", " ").trim(),
    }));
    return lines.filter(({ command }) => !/^\S*(chrom(e|ium)|firefox|Xvfb)/.test(command));
  }

  running(pattern) {
    return this.processes().filter(({ command }) => pattern.test(command));
  }

  async assertNoProcesses(limitMs = 2000) {
    await until(() => this.processes().length === 0, "processes to end", limitMs).catch(() => {});
    assert.deepEqual(this.processes(), []);
  }
}

#!/usr/bin/env node
// @ts-check
// Starts the native binary of this file's name, from the platform package that npm installed beside this one.
const { spawn } = require("node:child_process");
const { closeSync, openSync, readFileSync, readSync } = require("node:fs");
const { constants } = require("node:os");
const { basename, join } = require("node:path");

// A shell's codes. The tools give 1 and 2 meanings of their own.
const CANNOT_START = 126;
const NOT_FOUND = 127;
/** How a program begins: ELF, Mach-O, a universal Mach-O, Windows, and a script. */
const PROGRAM_OPENINGS = ["\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ", "#!"];

const program = basename(__filename, ".cjs");
const isWindows = process.platform === "win32";

/** @type {(code: number, message: string) => never} */
const fail = (code, message) => {
  console.error(`error: ${message}`);
  process.exit(code);
};

function findBinary() {
  /** @type {{ name: string, optionalDependencies: Record<string, string> }} */
  const { name, optionalDependencies } = JSON.parse(readFileSync(join(__dirname, "package.json"), "utf8"));
  const platform = `${process.platform}-${process.arch}`;
  const platformPackage = `${name}-${platform}`;
  if (!optionalDependencies[platformPackage])
    fail(NOT_FOUND, `${program} has no binary for ${platform}. Build it from source with Cargo.`);
  try {
    return require.resolve(`${platformPackage}/bin/${program}${isWindows ? ".exe" : ""}`);
  } catch {
    return fail(NOT_FOUND, `npm did not install ${platformPackage}. Try again with --include=optional.`);
  }
}

/**
 * The system gives any other file to a shell, for which an empty one succeeds.
 * @param {string} binary
 */
function ensureProgram(binary) {
  const opening = Buffer.alloc(4);
  const file = openSync(binary, "r");
  readSync(file, opening);
  closeSync(file);
  if (!PROGRAM_OPENINGS.some((known) => opening.toString("latin1").startsWith(known)))
    throw new Error(`${binary} is damaged. Install the package again.`);
}

// Node's own code for an error is 1.
process.on("uncaughtException", (error) => fail(CANNOT_START, `cannot start ${program}: ${error.message}`));

if (isWindows) {
  // The console sends these to the tool as well, and `kill` would end it before it has cleaned up.
  for (const signal of ["SIGINT", "SIGBREAK"]) process.on(signal, () => {});
}
/** @type {NodeJS.Signals[]} */
const forwarded = isWindows ? ["SIGHUP"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM"];
// Before the tool starts, or an early signal would end only the launcher.
for (const signal of forwarded) process.on(signal, () => child.kill(signal));

const binary = findBinary();
ensureProgram(binary);
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));

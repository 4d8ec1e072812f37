#!/usr/bin/env node
// @ts-check
// Starts the native binary of this file's name, from the platform package that npm installed beside this one.
const { spawn } = require("node:child_process");
const { readFileSync } = require("node:fs");
const { constants } = require("node:os");
const { basename, join } = require("node:path");

/** @type {{ name: string, optionalDependencies: Record<string, string> }} */
const { name, optionalDependencies } = JSON.parse(readFileSync(join(__dirname, "package.json"), "utf8"));
const program = basename(__filename, ".cjs");
const platformPackage = `${name}-${process.platform}-${process.arch}`;

/** @type {(message: string) => never} */
const fail = (message) => {
  console.error(`error: ${message}`);
  process.exit(1);
};

function findBinary() {
  if (!optionalDependencies[platformPackage])
    fail(`${program} has no binary for ${process.platform}-${process.arch}. Build it from source with Cargo.`);
  try {
    return require.resolve(`${platformPackage}/bin/${program}${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`npm did not install ${platformPackage}. Try again with --include=optional.`);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"]))
  process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(`cannot start ${program}: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));

// What recording adds to the host's CPU, beside any other dexly binaries that are named.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startHost } from "../rig/link.mjs";
import { dexly, root } from "../rig/paths.mjs";
import { Scratch } from "../rig/scratch.mjs";

const SIZE = 8e6;
const corpus = readFileSync(join(root, "conformance/corpus/codex-0.147.0-permission-modes.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map(JSON.parse);
const source = readFileSync(join(root, "bridge/base/src/process/peer.rs"), "utf8");
const loads = {
  "Recorded Codex traffic": corpus
    .filter(({ from }) => from === "agent")
    .map(({ message }) => `${JSON.stringify(message)}\n`)
    .join(""),
  "Source code as tool output": `${JSON.stringify({ method: "item/completed", params: { item: { aggregatedOutput: source } } })}\n`,
};

/** CPU milliseconds for each MB, up to the host's exit. */
async function cost(program, unit, isRecording) {
  const scratch = new Scratch({ after() {} });
  if (isRecording) await scratch.succeed(program, ["record", scratch.path("recordings")]);
  // No two copies are alike, as in life.
  const load = Array.from({ length: Math.ceil(SIZE / unit.length) }, (_, copy) =>
    unit.replaceAll(/01a2|Output/g, (word) => word + copy),
  ).join("");
  const agent = scratch.script(
    "agent",
    `[ "$1" = --version ] && exec echo 9.9.9\nread line; cat "${scratch.write("load", load)}"; echo '{"method":"last"}'; exec cat`,
  );
  const timed = scratch.script("timed", `exec bash -c 'TIMEFORMAT="%3U %3S"; { time "${program}" host; } 2>~/time'`);
  const host = startHost(scratch, { DEXLY_COMPANION_CODEX_PATH: agent }, timed);
  const rpc = await host.connect();
  rpc.send({ method: "go" });
  await rpc.nextOf("last");
  await host.close();
  const [user, system] = scratch.read("time").split(" ").map(Number);
  await scratch.remove();
  return ((user + system) * 1e9) / load.length;
}

const programs = [dexly, ...process.argv.slice(2)];
console.log(
  `| Load | ${programs.map((_, index) => (index ? "The other, ms for each MB" : "dexly, ms for each MB")).join(" | ")} |\n|---|${"--:|".repeat(programs.length)}`,
);
for (const [name, unit] of Object.entries(loads)) {
  const added = [];
  for (const program of programs) added.push((await cost(program, unit, true)) - (await cost(program, unit, false)));
  console.log(`| ${name} | ${added.map((ms) => ms.toFixed(1)).join(" | ")} |`);
}

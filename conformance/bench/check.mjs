// @ts-check
// The checker's speed and peak memory, on right and wrong logs of two sizes.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { conformance, root } from "../rig/paths.mjs";
import { memoryKiB } from "../rig/scratch.mjs";
import { median, timed, withScratch } from "./measure.mjs";

const SIZES = [10e6, 100e6];
const RUNS = 3;

/** @type {(from: string, message: object) => string} */
const entry = (from, message) => `${JSON.stringify({ ms: 0, from, message: { jsonrpc: "2.0", ...message } })}\n`;
/** @type {(fields: object) => string} */
const update = (fields) => entry("agent", { method: "session/update", params: { sessionId: "s", update: fields } });
/** @type {(text: string, bytes: number) => string} */
const repeated = (text, bytes) => text.repeat(Math.ceil(bytes / text.length));
/** @type {(type: string) => (bytes: number) => string} */
const oneText = (type) => (bytes) =>
  update({ sessionUpdate: "agent_message_chunk", content: { type, text: "x".repeat(bytes) } });
/** @type {(status: string) => (bytes: number) => string} */
const plans = (status) => (bytes) =>
  repeated(
    update({ sessionUpdate: "plan", entries: Array(15_000).fill({ content: "a step", priority: "low", status }) }),
    bytes,
  );
const session = readFileSync(join(root, "conformance/corpus/codex-0.147.0-approvals.jsonl"), "utf8");

/** @type {[string, number, (bytes: number) => string][]} */
const LOGS = [
  ["Codex sessions", 0, (bytes) => repeated(session, bytes)],
  [
    "The same, with every `threadId` misspelt",
    1,
    (bytes) => repeated(session.replaceAll('"threadId"', '"threadID"'), bytes),
  ],
  ["One message", 0, oneText("text")],
  ["The same, with a wrong `type`", 1, oneText("txet")],
  ["Plans of 15,000 entries", 0, plans("pending")],
  ["The same, with every entry wrong", 1, plans("waiting")],
  [
    "Requests that get no answer",
    1,
    (bytes) =>
      update({}) + Array.from({ length: bytes / 80 }, (_, id) => entry("client", { id, method: "_m" })).join(""),
  ],
];

await withScratch(async (scratch) => {
  const gate = scratch.path("gate");
  await scratch.succeed("mkfifo", [gate]);
  console.log(
    `| Log | ${SIZES.map((bytes) => `${bytes / 1e6} MB: MB/s | MiB`).join(" | ")} | Time, large ÷ small |\n|---|--:|--:|--:|--:|--:|`,
  );
  for (const [label, code, make] of LOGS) {
    const rows = [];
    for (const text of SIZES.map(make)) {
      const file = scratch.write("log.jsonl", text);
      /** @type {number[][]} */
      const [times, peaks] = [[], []];
      for (let run = 0; run < RUNS; run++) {
        // The checker opens the second file when it is done with the first, and waits there with its peak on record.
        const child = scratch.spawn(conformance, ["check", file, gate], { stdio: "ignore" });
        const opening = open(gate, "w");
        times.push(await timed(() => opening));
        peaks.push(memoryKiB(child.pid, "VmHWM") / 1024);
        await (await opening).writeFile(session);
        const exited = once(child, "exit");
        await (await opening).close();
        assert.deepEqual(await exited, [code, null], label);
      }
      rows.push({ ms: median(times), speed: text.length / 1000 / median(times), peak: median(peaks) });
    }
    const cells = rows.flatMap(({ speed, peak }) => [speed.toFixed(0), peak.toFixed(0)]);
    console.log(`| ${label} | ${cells.join(" | ")} | ${(rows[1].ms / rows[0].ms).toFixed(1)} |`);
  }
});

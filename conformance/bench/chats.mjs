// @ts-check
// What a chat costs in the side panel: a reply in a long one, reading an old one, and the first word of a new one.
import { setTimeout as sleep } from "node:timers/promises";
import { seq } from "../rig/codex.mjs";
import { besideShop, Panel } from "../rig/panel.mjs";
import { memoryKiB } from "../rig/scratch.mjs";
import { median } from "./measure.mjs";

const SHORT = 500;
const LONG = 5000;
const ENTRIES_PER_TURN = 250;
const ENTRY = "The total reads a price that is missing while the prices load, and so it throws. ".repeat(5);
/** A person takes at least this long to type a first message. */
const TYPING_MS = 3000;
const NEW_CHATS = 5;

/** @type {(() => Promise<void>)[]} */
const cleanUps = [];
const context = { after: (/** @type {() => Promise<void>} */ cleanUp) => cleanUps.push(cleanUp) };

/** @type {(what: string, unit: string, base: number, measured: number) => void} */
function reportRatio(what, unit, base, measured) {
  console.log(
    `| ${what} | ${measured.toFixed(0)} against ${base.toFixed(0)} ${unit}: ${(measured / base).toFixed(2)} times | 1.5 times |`,
  );
}

/**
 * The bytes that one streamed reply writes, and the most memory that the browser's pages and the background have had.
 * @param {Panel} panel
 */
async function costOfReply(panel) {
  await panel.inBackground(() => {
    const { write } = FileSystemWritableFileStream.prototype;
    Reflect.set(globalThis, "written", 0);
    FileSystemWritableFileStream.prototype.write = function (text) {
      Reflect.set(globalThis, "written", Reflect.get(globalThis, "written") + String(text).length);
      return write.call(this, text);
    };
  });
  await panel.send("@slow 500 10");
  await panel.shows("word499");
  await sleep(1500);
  const session = await panel.browser.browser().newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  let kib = 0;
  for (const { type, id } of processInfo) if (type === "renderer") kib += memoryKiB(id, "VmHWM");
  return { kb: (await panel.inBackground(() => Reflect.get(globalThis, "written"))) / 1000, mib: kib / 1024 };
}

async function longChats() {
  const { scratch, site, ...started } = await besideShop(context, "Codex");
  let { panel } = started;
  const script = `${scratch.root}/responses.jsonl.script`;
  scratch.write(script, seq(Array.of(Array.from({ length: ENTRIES_PER_TURN - 1 }, () => ({ say: ENTRY })))));
  const costs = [];
  let processes = 0;
  let count = 0;
  for (const length of [SHORT, LONG]) {
    for (; count < length; count += ENTRIES_PER_TURN) {
      await panel.send("Go on");
      await panel.button("Stop").waitFor();
      await panel.turnEnds();
    }
    await sleep(1500);
    await panel.browser.close();
    panel = await Panel.start(scratch, site.local);
    await panel.page.locator(".agent").first().waitFor();
    await sleep(1500);
    // The one host that serves the browser tools runs while a panel is open.
    processes += scratch.processes().filter(({ command }) => !command.includes(" chrome-extension:")).length;
    costs.push(await costOfReply(panel));
  }
  const [short, long] = costs;
  reportRatio(`Written for one reply, at ${LONG} entries and at ${SHORT}`, "kB", short.kb, long.kb);
  reportRatio("Memory of the browser's pages then", "MiB", short.mib, long.mib);
  console.log(`| Agents' processes while an old chat is read | ${processes} | 0 |`);
  await panel.browser.close();
}

/** @param {Panel} panel */
async function toFirstWord(panel) {
  await panel.message.fill("Hello");
  await sleep(TYPING_MS);
  const ms = await panel.message.evaluate(async (/** @type {HTMLElement} */ field) => {
    const replies = () => document.querySelectorAll(".agent").length;
    const before = replies();
    const started = performance.now();
    field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    while (replies() === before) await new Promise((resolve) => setTimeout(resolve, 2));
    return performance.now() - started;
  });
  await panel.turnEnds();
  return ms;
}

/** @param {"Codex" | "OpenCode"} agent */
async function firstWords(agent) {
  const { panel, scratch } = await besideShop(context, agent);
  await panel.workIn(scratch.workspace);
  const first = [];
  const next = [];
  for (let count = 0; count < NEW_CHATS; count++) {
    first.push(await toFirstWord(panel));
    next.push(await toFirstWord(panel));
    await panel.newChat();
  }
  reportRatio(
    `Enter to the first word on ${agent}, in a new chat and in its next turn`,
    "ms",
    median(next),
    median(first),
  );
  await panel.browser.close();
}

try {
  console.log("| Chats | Measured | Goal |\n|---|---|---|");
  await longChats();
  await firstWords("Codex");
  await firstWords("OpenCode");
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
}

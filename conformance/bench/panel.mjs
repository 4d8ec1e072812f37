// @ts-check
// The side panel in real Chromium, on real Codex: opening, a long stream, and a long history.
import { setTimeout as sleep } from "node:timers/promises";
import { seq } from "../rig/codex.mjs";
import { besideShop } from "../rig/panel.mjs";
import { median } from "./measure.mjs";

const OPENINGS = 7;
const DELTAS = 10_000;
const MESSAGES = 500;
const SECTION = `## Step

The **total** reads \`item.price\`, which is missing while [prices](https://docs.example/prices) load, and so it throws.

- Guard the read
- Show a placeholder

\`\`\`js
const amount = item.price?.amount ?? 0; // none yet
\`\`\`

`;

/** @type {(() => Promise<void>)[]} */
const cleanUps = [];
const { panel, scratch } = await besideShop(
  { after: (/** @type {() => Promise<void>} */ cleanUp) => cleanUps.push(cleanUp) },
  "Codex",
);
/** @type {(what: string, ms: number, goal: number) => void} */
const report = (what, ms, goal) => console.log(`| ${what} | ${ms.toFixed(0)} ms | ${goal} ms |`);

/** From the start of the panel's loading to its first paint, which has the composer. */
async function openings() {
  const viewer = await panel.browser.newPage();
  await viewer.goto(new URL("manifest.json", panel.page.url()).href);
  await panel.tab.bringToFront();
  await panel.close();
  // Playwright would hold each load up while it attaches, so another page of the extension reads the time.
  delete process.env.PW_CHROMIUM_ATTACH_TO_OTHER;
  const times = [];
  for (let count = 0; count < OPENINGS; count++) {
    await sleep(1000);
    await panel.triggerAction();
    await sleep(1500);
    times.push(
      await viewer.evaluate(() => {
        const [view] = chrome.extension.getViews().filter((other) => other !== window);
        const [{ startTime }] = view.performance.getEntriesByName("first-contentful-paint");
        view.close();
        return startTime;
      }),
    );
  }
  return times;
}

/** @param {string} prompt */
async function longTasks(prompt) {
  scratch.write(`${scratch.root}/responses.jsonl.script`, prompt);
  await panel.press("New chat");
  await panel.isReady();
  await panel.message.fill("Go");
  return panel.page.evaluate(async () => {
    const durations = [0];
    new PerformanceObserver((list) => durations.push(...list.getEntries().map(({ duration }) => duration))).observe({
      type: "longtask",
    });
    /** @type {HTMLElement} */ (document.querySelector("[aria-label=Send]")).click();
    while (!document.querySelector("[aria-busy=false] > .agent"))
      await new Promise((resolve) => setTimeout(resolve, 200));
    return durations;
  });
}

try {
  console.log("| Side panel | Measured | Goal |\n|---|---|---|");
  await panel.isReady();

  const deltas = SECTION.repeat(DELTAS)
    .slice(0, DELTAS * 4)
    .match(/[^]{4}/g);
  for (const [name, prompt] of [
    ["Markdown", seq([{ deltas, pauseMs: 1 }])],
    ["one paragraph", `@slow ${DELTAS} 1`],
  ]) {
    const durations = await longTasks(prompt);
    console.log(
      `| Tasks over 50 ms in ${DELTAS} deltas of ${name} | ${durations.length - 1} ${durations.slice(1)} | 0 |`,
    );
  }

  scratch.write(`${scratch.root}/responses.jsonl.script`, seq([{ say: SECTION }]));
  await panel.press("New chat");
  await panel.isReady();
  for (let count = 1; count <= MESSAGES / 2; count++) await panel.send(`Question ${count}`);
  await panel.page.locator(".user", { hasText: `Question ${MESSAGES / 2}` }).waitFor({ timeout: 600_000 });
  await panel.turnEnds();
  await panel.press("New chat");
  await panel.isReady();
  await panel.press("History");
  const history = await panel.page.evaluate(async () => {
    const started = performance.now();
    /** @type {HTMLElement} */ (document.querySelector(".rows .row")).click();
    while (!document.querySelector(".agent")) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - started;
  });
  report(`A chat of ${MESSAGES} messages, from the click to its paint`, history, 1000);
  report("Opening, to a composer that takes typing", median(await openings()), 150);
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
}

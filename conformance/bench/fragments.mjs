// @ts-check
// How fast real Chromium delivers 32 MB of fragments to an extension, by fragment size.
import { chromiumFolder, extensionId, startBrowser } from "../rig/browser.mjs";
import { frame } from "../rig/link.mjs";
import { median, withScratch } from "./measure.mjs";

const BYTES = 32e6;
const SIZES_KIB = [8, 16, 32, 64, 128, 256, 500];
const RUNS = 9;

await withScratch(async (scratch) => {
  for (const size of SIZES_KIB) {
    const data = "".padEnd(size * 1024, JSON.stringify('    let name = format!("{stem}"); // a line of tool output\n'));
    const total = Math.ceil(BYTES / data.length);
    const frames = scratch.write(
      `${size}.frames`,
      Buffer.concat(Array.from({ length: total }, (_, index) => frame({ index, total, data }))),
    );
    const path = scratch.script(`${size}.host`, `cat "${frames}"; exec cat 3>&1 >/dev/null`);
    const manifest = {
      name: `size${size}`,
      description: "bench",
      path,
      type: "stdio",
      allowed_origins: [`chrome-extension://${extensionId}/`],
    };
    scratch.write(`${chromiumFolder(scratch)}/NativeMessagingHosts/size${size}.json`, manifest);
  }
  const page = await (await startBrowser(scratch)).newPage();
  await page.goto(`chrome-extension://${extensionId}/manifest.json`);

  /** @type {(name: string) => Promise<number>} */
  const receiveAll = (name) =>
    new Promise((resolve) => {
      const started = performance.now();
      const port = chrome.runtime.connectNative(name);
      port.onMessage.addListener(({ index, total }) => {
        if (index + 1 < total) return;
        resolve(performance.now() - started);
        port.disconnect();
      });
    });
  /** @type {number[][]} */
  const times = SIZES_KIB.map(() => []);
  for (let run = 0; run < RUNS; run++) {
    for (const [index, size] of SIZES_KIB.entries()) times[index].push(await page.evaluate(receiveAll, `size${size}`));
  }
  console.log(`| Fragment, KiB | ${SIZES_KIB.join(" | ")} |\n|---${"|--:".repeat(SIZES_KIB.length)}|`);
  console.log(`| MB/s | ${times.map((ms) => (BYTES / 1000 / median(ms)).toFixed(0)).join(" | ")} |`);
});

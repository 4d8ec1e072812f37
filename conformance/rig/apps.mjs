// The apps in ./apps on a real Vite dev server, each as a scratch copy that a test may edit.
import { cpSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { appPackages, apps } from "./paths.mjs";

/**
 * `settings` are added to Vite's.
 * Resolves with the app's `origin` and `folder`, and `placeOf`, which gives `file:line` for a text in a file.
 */
async function startApp(scratch, name, { folderName = name, settings = {} } = {}) {
  const folder = join(scratch.workspace, folderName);
  cpSync(join(apps, name), folder, { recursive: true });
  // Each package has a link of its own, so that Vite's cache stays in the copy.
  const packages = join(appPackages, "node_modules");
  const links = scratch.folder(join(folder, "node_modules"));
  for (const each of readdirSync(packages)) symlinkSync(join(packages, each), join(links, each));
  const server = join(links, ".serve.mjs");
  cpSync(join(apps, "serve.mjs"), server);

  function placeOf(file, text) {
    const lines = readFileSync(join(folder, file), "utf8").split("\n");
    const index = lines.findIndex((line) => line.includes(text));
    if (index < 0) throw new Error(`${file} has no line with ${text}`);
    return `${file}:${index + 1}`;
  }
  return { origin: await scratch.serve(server, [folder, JSON.stringify(settings)]), folder, placeOf };
}

/** React 19 with bugs: a clipped card, two warnings, an order that gets a 422, and a crash on /orders. */
export const startOrdersApp = (scratch, options) => startApp(scratch, "orders", options);

/** React 18, Vue and Svelte on one page, with axios. */
export const startFrameworksApp = (scratch) => startApp(scratch, "frameworks");

// The manual's walk-through, with its own commands, page and prompts, from packages and in browsers that have a window.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromiumFolder } from "../rig/browser.mjs";
import { seq } from "../rig/codex.mjs";
import { startDesktop } from "../rig/desktop.mjs";
import { FirefoxSidebar, startFirefox } from "../rig/firefox.mjs";
import { AGENTS, Panel } from "../rig/panel.mjs";
import { root } from "../rig/paths.mjs";
import { pack, platform, version } from "../rig/release.mjs";
import { Scratch, until } from "../rig/scratch.mjs";

const MANUAL = readFileSync(join(root, "docs/walkthrough.md"), "utf8");
const blocksOf = (language) => [...MANUAL.matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, "g"))];
const [, INSTALL, SERVE] = blocksOf("sh").map(([, text]) => text);
const [[, PAGE]] = blocksOf("html");
const [QUESTION, ORDER] = [...MANUAL.matchAll(/^ *> (.+)$/gm)].map(([, text]) => text);
const [, ADDRESS] = MANUAL.match(/<(http:.+?)>/);
const FIXED = PAGE.replace('"5"', "5");

const act = (step) => [{ fn: "mcp__browser.act", args: { steps: [step] } }];
const FIX_AND_CHECK = seq(
  [{ patch: '*** Update File: index.html\n@@\n-  const shipping = "5";\n+  const shipping = 5;' }],
  act({ action: "reload" }),
  act({ action: "click", ref: "$REF(Order a teapot)" }),
  [{ say: "The total is right now." }],
);

/** A control that the manual names. */
function named(name) {
  assert.ok(MANUAL.includes(`**${name}**`), name);
  return name;
}

const hasFocus = (label) =>
  chrome.extension.getViews({ type: "sidebar" })[0].document.activeElement.getAttribute("aria-label") === label;

/** Each opens the page, clicks its button and presses the shortcut. It resolves with the panel. */
const BROWSERS = {
  async Chromium(scratch, xdotool) {
    const panel = await Panel.start(scratch, ADDRESS, {
      opens: false,
      headless: false,
      args: ["--window-position=0,0"],
    });
    await panel.tab.getByText("Order a teapot").click();
    await xdotool("mousemove", 300, 650, "click", 1, "key", "alt+shift+k");
    await panel.found();
    panel.fill = (label, text) => panel.page.getByLabel(label).fill(text);
    panel.allowSite = async () => {};
    return panel;
  },
  async Firefox(scratch, xdotool) {
    const command = await startFirefox(scratch);
    const [{ context }] = (await command("browsingContext.getTree", {})).contexts;
    await command("browsingContext.navigate", { context, url: ADDRESS, wait: "complete" });
    await command("script.evaluate", { expression: "order.click()", target: { context }, awaitPromise: false });
    const sidebar = await FirefoxSidebar.open(command, xdotool);
    const sites = () => sidebar.evaluate(async () => (await chrome.permissions.getAll()).origins.join());
    sidebar.allowSite = () =>
      until(async () => {
        // The prompt takes no input at first.
        await sleep(1000);
        await sidebar.allowInPrompt();
        return sites();
      }, "the site's permission");
    sidebar.fill = async (label, text) => {
      await until(() => sidebar.evaluate(hasFocus, label), `the focus in ${label}`);
      await xdotool("type", text);
    };
    sidebar.send = async (text) => {
      await xdotool("mousemove", 120, 220, "click", 1, "key", "Escape");
      await sidebar.fill("Message", text);
      await xdotool("key", "Return");
    };
    return sidebar;
  },
};

for (const [browser, open] of Object.entries(BROWSERS)) {
  test(`the walk-through in ${browser}`, async (t) => {
    const scratch = new Scratch(t);
    const { requests, env } = await AGENTS.Codex(scratch);
    const script = (text) => scratch.write(join(scratch.root, "responses.jsonl.script"), text);
    const lastRequest = () => JSON.stringify(requests().at(-1).input);
    if (browser === "Firefox") scratch.folder(".mozilla/firefox");
    else chromiumFolder(scratch);

    const [tarball] = await pack(scratch);
    const shell = { PATH: `${scratch.path("npm/bin")}:${env.PATH}`, npm_config_prefix: scratch.path("npm") };
    const commands = INSTALL.replaceAll("VERSION", version).replace("PLATFORM", platform);
    const offline = { ...shell, npm_config_offline: "true", npm_config_audit: "false" };
    await scratch.succeed("sh", ["-ec", commands], {
      cwd: dirname(resolve(scratch.root, "checkout", tarball)),
      env: offline,
    });

    const file = scratch.write("tea-shop/index.html", PAGE);
    scratch.spawn("sh", ["-c", `exec ${SERVE}`], { cwd: dirname(file), env: shell });
    await until(() => fetch(ADDRESS).catch(() => false), "the page's server");
    const panel = await open(scratch, await startDesktop(scratch));

    await panel.shows(/Tea shop/);
    script(seq([{ say: "No, it should be 29." }]));
    await panel.send(QUESTION);
    await panel.shows(/No, it should be 29/);
    assert.match(lastRequest(), /Total: \$245.*Is this total right\?/);

    await panel.press(named("Continue in Code"));
    await panel.fill("Folder path", dirname(file));
    await panel.press(named("Open"));
    await panel.press(named("Share this tab"));
    await panel.press(named("Look and act"));
    await panel.shows(/Stop sharing/);
    await panel.allowSite();
    script(FIX_AND_CHECK);
    await panel.send(ORDER);
    await panel.shows(/1 file changed/);
    assert.equal(scratch.read(file), FIXED);
    assert.match(lastRequest(), /Total: \$29/);

    await panel.press(named("Undo"));
    await panel.shows(/and undone/);
    assert.equal(scratch.read(file), PAGE);
    await panel.press(named("Redo"));
    await until(() => scratch.read(file) === FIXED, "the fix to be back");
    await panel.press(named("Stop sharing"));
    await panel.shows(/Share this tab/);
  });
}

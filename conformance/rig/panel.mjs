// The installed panel in Chromium's real side panel, beside a tab, with the manifest that we ship.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { scriptGemini, scriptOpenCode, scriptQwen } from "./acp.mjs";
import { chromiumFolder, extensionId, install, screenshot, startBrowser } from "./browser.mjs";
import { scriptCodexModel } from "./codex.mjs";
import { codexPrefix, otherAgentPrefix, pins } from "./paths.mjs";
import { NODE_PATH, Scratch, until } from "./scratch.mjs";
import { CART, startSite } from "./site.mjs";

// Playwright takes a side panel for a page only with this.
process.env.PW_CHROMIUM_ATTACH_TO_OTHER = "1";
const WAIT_MS = Number(process.env.DEXLY_TEST_WAIT_MS ?? 60_000);

/** Each resolves with the variables for `install`, and a way to read what its model has been sent. */
export const AGENTS = {
  async Codex(scratch, { version = pins.codex.newestTestedVersion, config = (text) => text } = {}) {
    const requests = await scriptCodexModel(scratch);
    scratch.write(".codex/config.toml", config(scratch.read(".codex/config.toml")));
    return { requests, env: { PATH: `${codexPrefix(version)}/bin:${NODE_PATH}` } };
  },
  async OpenCode(scratch, config) {
    const { requests, env } = await scriptOpenCode(scratch, config);
    return { requests: () => requests().map(({ body }) => body), env };
  },
  async Qwen(scratch) {
    const { requests, env } = await scriptQwen(scratch);
    Object.assign(scratch.env, env);
    const PATH = `${otherAgentPrefix("qwen")}/bin:${NODE_PATH}`;
    return { requests: () => requests().map(({ body }) => body), env: { PATH } };
  },
  async Gemini(scratch, { isTrusted = true } = {}) {
    const { requests, env } = await scriptGemini(scratch);
    Object.assign(scratch.env, env);
    // In any other folder it starts no MCP server, and has no mode that edits unasked.
    if (isTrusted) scratch.write(".gemini/trustedFolders.json", { [scratch.workspace]: "TRUST_FOLDER" });
    return { requests, env: { PATH: `${otherAgentPrefix("gemini")}/bin:${NODE_PATH}` } };
  },
  async Claude(scratch) {
    const log = scratch.write("anthropic.jsonl", "");
    const url = await scratch.serve(join(import.meta.dirname, "models/anthropic.mjs"), [log]);
    scratch.write(".claude/settings.json", { permissions: { defaultMode: "default" } });
    Object.assign(scratch.env, {
      ANTHROPIC_API_KEY: "scripted",
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    });
    const PATH = `${otherAgentPrefix("claude")}/bin:${NODE_PATH}`;
    return { requests: () => scratch.readJsonLines(log), env: { PATH } };
  },
};

export const SEES_IMAGES = { attachment: true, modalities: { input: ["text", "image"], output: ["text"] } };

/** A machine with that one agent, the shop's code in the workspace, and the panel open beside the shop. */
export async function besideShop(t, agent, settings, browserOptions) {
  const scratch = new Scratch(t);
  const { requests, env } = await AGENTS[agent](scratch, settings);
  scratch.write(join(scratch.workspace, "cart.js"), CART);
  await install(scratch, env);
  const site = await startSite(scratch);
  const panel = await Panel.start(scratch, site.local, browserOptions);
  return { scratch, requests, site, panel };
}

/** Runs in the panel. */
function openOptionsWhenOffered() {
  const press = () => document.querySelector(".open-options")?.click();
  new MutationObserver(press).observe(document, { childList: true, subtree: true });
  press();
}

export class Panel {
  browser;
  /** The web page, and the panel's own. */
  tab;
  page;
  failures = [];
  keepsChatsBlank = false;

  /**
   * The panel is opened by the toolbar's icon, unless `opens` is false. Each blank chat is asked for its options, which opens its
   * session, unless `keepsChatsBlank`.
   */
  static async start(scratch, url, { opens = true, keepsChatsBlank = false, args = [], ...options } = {}) {
    const panel = new Panel();
    panel.keepsChatsBlank = keepsChatsBlank;
    args = ["--enable-unsafe-extension-debugging", "--window-size=1100,800", ...args];
    panel.browser = await startBrowser(scratch, { viewport: null, args, ...options });
    panel.browser.setDefaultTimeout(WAIT_MS);
    panel.browser.on("page", (page) =>
      page.on("pageerror", (error) => page.url().includes(extensionId) && panel.failures.push(error)),
    );
    scratch.defer(() => assert.deepEqual(panel.failures, []));
    panel.tab = panel.browser.pages().find((page) => page.url() === "about:blank");
    await panel.tab.goto(url);
    await until(
      () => panel.inBackground(() => chrome.action.onClicked.hasListeners()).catch(() => false),
      "the background",
    );
    if (opens) await panel.clickIcon();
    return panel;
  }

  /** The browser reads the background's script again, and not its own copy of it. */
  static startAnew(scratch, url, options) {
    rmSync(join(chromiumFolder(scratch), "Default/Service Worker"), { recursive: true });
    return Panel.start(scratch, url, options);
  }

  async inBackground(work, input) {
    return this.browser.serviceWorkers().at(-1).evaluate(work, input);
  }

  storedSettings() {
    return this.stored("settings");
  }

  /** With no name, all that the panel has stored. */
  async stored(name) {
    const files = await this.storedFiles();
    return name ? files[name] : Object.values(files);
  }

  /** By name. */
  async storedFiles() {
    const texts = await this.inBackground(async () => {
      const root = await navigator.storage.getDirectory();
      const found = {};
      for (const each of await Array.fromAsync(root.keys())) {
        found[each] = await navigator.locks.request(each, async () => {
          const folder = await root.getDirectoryHandle(each).catch(() => undefined);
          const handle = await folder?.getFileHandle("text");
          const file = await handle?.getFile();
          return file?.text();
        });
      }
      return found;
    });
    const valueOf = (each) => (each.startsWith("image-") ? texts[each] : texts[each] && JSON.parse(texts[each]));
    return Object.fromEntries(Object.keys(texts).map((each) => [each, valueOf(each)]));
  }

  /** The browser takes this for the user's click on the toolbar. */
  async triggerAction() {
    const session = await this.browser.browser().newBrowserCDPSession();
    const { targetInfos } = await session.send("Target.getTargets", { filter: [{ type: "tab" }] });
    const { targetId } = targetInfos.find(({ url }) => url === this.tab.url());
    await session.send("Extensions.triggerAction", { id: extensionId, targetId });
  }

  async clickIcon() {
    await this.triggerAction();
    await this.found();
  }

  /** Another window of the same browser, with its own panel open. */
  async openWindow(url) {
    const other = Object.assign(new Panel(), { browser: this.browser, failures: this.failures });
    const known = this.browser.pages();
    await this.inBackground((address) => chrome.windows.create({ url: address }), url);
    other.tab = await until(() => this.browser.pages().find((page) => page.url() === url), "the window");
    await other.triggerAction();
    await other.found(known);
    return other;
  }

  async found(others = []) {
    const isOurs = (page) => page.url().endsWith("/panel.html") && !others.includes(page);
    this.page = await until(() => this.browser.pages().find(isOurs), "the panel");
    this.message = this.page.getByLabel("Message", { exact: true });
    this.question = this.page.locator(".question");
    await this.message.waitFor();
    if (!this.keepsChatsBlank) await this.page.evaluate(openOptionsWhenOffered);
  }

  async close() {
    await this.page.evaluate(() => void setTimeout(() => window.close()));
    await until(() => this.page.isClosed(), "the panel to close");
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  press(name) {
    return this.button(name).click();
  }

  shows(text) {
    return this.page.getByText(text).first().waitFor();
  }

  async attach(name) {
    await this.press("Attach");
    await this.page.getByRole("group", { name: "Attach" }).getByRole("button", { name }).click();
  }

  /** A PNG of noise, which does not compress, or of one colour. */
  pasteImage(name, width, height, isNoise = false) {
    return this.message.evaluate(
      async (field, wanted) => {
        function draw() {
          const pixels = new ImageData(wanted.width, wanted.height);
          const words = new Uint32Array(pixels.data.buffer).fill(0xff336699);
          if (wanted.isNoise) for (const index of words.keys()) words[index] = 0xff000000 | (Math.random() * 0xffffff);
          const canvas = new OffscreenCanvas(wanted.width, wanted.height);
          canvas.getContext("2d").putImageData(pixels, 0, 0);
          return canvas.convertToBlob();
        }
        const png = await (window[`image ${wanted.width} ${wanted.height} ${wanted.isNoise}`] ??= draw());
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([png], wanted.name, { type: "image/png" }));
        field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
      },
      { name, width, height, isNoise },
    );
  }

  hasDraft(text) {
    return until(async () => (await this.message.inputValue()) === text, `the draft "${text}"`);
  }

  async newChat() {
    await this.press("New chat");
    await this.page.locator(".welcome").waitFor();
    await this.isReady();
  }

  async share(level = "Look and act") {
    await this.press("Share this tab");
    await this.press(level);
    await this.button("Stop sharing").last().waitFor();
  }

  chips() {
    return this.page.locator(".composer .chips .clipped");
  }

  async hasChips(labels) {
    await until(async () => (await this.chips().count()) === labels.length, "the chips");
    assert.deepEqual(await this.chips().allTextContents(), labels);
  }

  async isReady() {
    await this.page.getByLabel("Model", { exact: true }).waitFor({ state: "attached" });
    await this.page.locator(".log > .status:empty").waitFor({ state: "attached" });
  }

  async workIn(folder) {
    await this.chooseCodeIn(folder);
    await this.isReady();
  }

  async chooseCodeIn(folder) {
    await this.press("Code");
    await this.page.getByLabel("Folder path").fill(folder);
    await this.press("Open");
    await this.shows("Work on");
  }

  async openChat(title) {
    await this.press("History");
    await this.page.getByRole("button", { name: new RegExp(`^${title}`) }).click();
    await this.page.locator(".user", { hasText: title }).first().waitFor();
  }

  /** For good, without waiting for the time in which it could be undone. */
  async deleteChat(title) {
    await this.press("History");
    await this.press(`Delete ${title}`);
    await this.press("Delete");
    await this.button("Delete").waitFor({ state: "detached" });
    await this.page.locator(".bar", { hasText: "Deleted:" }).getByRole("button", { name: "Dismiss" }).click();
    await this.press("History");
  }

  async choose(name, label) {
    const select = this.page.getByLabel(name, { exact: true });
    await select.selectOption({ label });
    await until(
      async () => (await select.evaluate(({ selectedOptions }) => selectedOptions[0]?.text)) === label,
      label,
    );
  }

  async send(text, key = "Enter") {
    await this.message.fill(text);
    await this.message.press(key);
  }

  /** Resolves with the last reply. */
  async turn(text, ...answers) {
    const sent = await this.page.locator(".user").count();
    await this.send(text);
    await this.page.locator(".user").nth(sent).waitFor();
    for (const answer of answers) await this.press(answer);
    return this.turnEnds();
  }

  /** The question's text, once it can be answered. */
  asked() {
    return this.page.locator(".question:enabled").innerText();
  }

  async turnEnds() {
    await this.button("Stop").waitFor({ state: "detached" });
    return (await this.page.locator(".agent > .markdown").allInnerTexts()).at(-1)?.trim();
  }

  /** Checks the state at both ends of its range, and leaves the screenshots in target/screenshots. */
  async look(name) {
    await this.page.evaluate(`window.axe || (() => { ${axe.source} })()`).catch(() => {});
    await this.page.locator(".question:disabled").waitFor({ state: "detached" });
    for (const [colorScheme, width] of [
      ["dark", 320],
      ["light", 600],
      ["light", 380],
    ]) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.setViewportSize({ width, height: 720 });
      await screenshot(this.page, `panel-${name}-${width}`);
      if (width === 380) break;
      const found = await this.page.evaluate(async () => {
        const { violations } = await window.axe.run({ resultTypes: ["violations"] });
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        const tooWide = [...document.querySelectorAll("body, header, footer, .scroller, .sheet")].filter(
          (box) => box.scrollWidth > box.clientWidth,
        );
        return [
          ...serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
          ...tooWide.map((box) => `too wide: ${box.className || box.localName}`),
        ];
      });
      this.failures.push(...found.map((finding) => `${name} in ${colorScheme}: ${finding}`));
    }
  }
}

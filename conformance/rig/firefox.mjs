// Real Firefox with the installed panel, through WebDriver BiDi.
import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { host } from "./paths.mjs";
import { until } from "./scratch.mjs";

const UUID = "0d3f6a52-8c1e-4b7a-9e25-6f4c1a7b9d30";
export const PANEL_ORIGIN = `moz-extension://${UUID}`;
const COMMAND_LIMIT_MS = 120_000;
const PREFERENCES = {
  "extensions.webextensions.uuids": JSON.stringify({ [host.panelAddonId]: UUID }),
  "app.normandy.enabled": false,
  "browser.aboutwelcome.enabled": false,
  "browser.preonboarding.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "network.dns.disabled": true,
  "termsofuse.bypassNotification": true,
  "toolkit.telemetry.enabled": false,
};

/** Resolves with a function that sends a command. With `zip` it loads that file, and not the installed folder. */
export async function startFirefox(scratch, { zip } = {}) {
  const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`);
  scratch.write("firefox/user.js", lines.join(""));
  const args = ["--profile", scratch.path("firefox"), "--remote-debugging-port", "0", "--remote-allow-system-access"];
  const { stderr } = scratch.spawn("firefox-esr", args, { stdio: ["ignore", "ignore", "pipe"] });
  const address = await new Promise((resolve) =>
    createInterface(stderr).on("line", (line) => /ws:\/\//.test(line) && resolve(line.match(/ws:\S+/)[0])),
  );
  const socket = new WebSocket(`${address}/session`);
  await once(socket, "open");
  scratch.defer(() => socket.close());

  const waiting = [];
  socket.onmessage = ({ data }) => waiting[JSON.parse(data).id]?.(JSON.parse(data));
  async function send(method, params) {
    const { promise: answer, resolve } = Promise.withResolvers();
    const timer = setTimeout(resolve, COMMAND_LIMIT_MS, { type: "error", message: "Firefox did not answer" });
    socket.send(JSON.stringify({ id: waiting.push(resolve) - 1, method, params }));
    const { type, result, message } = await answer;
    clearTimeout(timer);
    assert.equal(type, "success", `${method}: ${message}`);
    return result;
  }
  await send("session.new", { capabilities: {} });
  const extensionData = zip
    ? { type: "archivePath", path: zip }
    : { type: "path", path: join(scratch.data, "extension-firefox") };
  await send("webExtension.install", { extensionData });
  return send;
}

/** BiDi cannot see into a sidebar, so this is the panel in a tab. It shows its window's chat all the same. */
export class FirefoxPanel {
  static async inNewWindow(command) {
    const { context } = await command("browsingContext.create", { type: "window" });
    await command("browsingContext.navigate", { context, url: `${PANEL_ORIGIN}/panel.html`, wait: "complete" });
    const panel = Object.assign(new FirefoxPanel(), { command, context });
    await panel.shows(/Ask about this page/);
    return panel;
  }

  async evaluate(work, ...args) {
    const expression = `(${work})(...${JSON.stringify(args)})`;
    const answer = await this.command("script.evaluate", {
      expression,
      target: { context: this.context },
      awaitPromise: true,
    });
    assert.equal(answer.type, "success", answer.exceptionDetails?.text);
    return answer.result.value;
  }

  text() {
    return this.evaluate(() => document.body.innerText);
  }

  shows(pattern) {
    return until(async () => pattern.test(await this.text()), String(pattern), 60_000);
  }

  /** The first button whose name starts so. */
  press(name) {
    const click = (start) => {
      const nameOf = (button) => button.getAttribute("aria-label") ?? button.textContent;
      const found = [...document.querySelectorAll("button")].find((button) => nameOf(button).startsWith(start));
      found?.click();
      return found !== undefined;
    };
    return until(() => this.evaluate(click, name), name);
  }

  fill(label, text) {
    const type = (name, value) => {
      const field = document.querySelector(`[aria-label="${name}"]`);
      if (field) field.value = value;
      return field?.dispatchEvent(new Event("input", { bubbles: true }));
    };
    return until(() => this.evaluate(type, label, text), label);
  }

  async send(text, keys = {}) {
    await this.fill("Message", text);
    const enter = (held) =>
      document.querySelector("#message").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ...held }));
    await this.evaluate(enter, keys);
  }

  async workIn(folder) {
    await this.press("Code");
    await this.fill("Folder path", folder);
    await this.press("Open");
    await this.shows(/Work on/);
  }
}

/** The real sidebar, worked with the desktop's mouse. A tab of the panel, which stays behind, can see into it. */
export class FirefoxSidebar extends FirefoxPanel {
  /** The shortcut opens it, and gives it the tab that is in front. */
  static async open(command, xdotool) {
    await xdotool("mousemove", 600, 650, "click", 1, "key", "alt+shift+k");
    const { context } = await command("browsingContext.create", { type: "tab", background: true });
    await command("browsingContext.navigate", { context, url: `${PANEL_ORIGIN}/panel.html`, wait: "complete" });
    const sidebar = Object.assign(new FirefoxSidebar(), { command, context, xdotool });
    await sidebar.shows(/Share this tab/);
    return sidebar;
  }

  text() {
    return this.evaluate(() => chrome.extension.getViews({ type: "sidebar" })[0]?.document.body?.innerText ?? "");
  }

  /** Clicks "Allow" in the browser's own prompt for a permission, if that is open. */
  async allowInPrompt() {
    const { contexts } = await this.command("browsingContext.getTree", { "moz:scope": "chrome" });
    const frame = Object.assign(new FirefoxPanel(), { command: this.command, context: contexts[0].context });
    const place = await frame.evaluate(() => {
      const prompt = document.querySelector("#addon-webext-permissions-notification");
      return prompt?.parentNode.state === "open" ? `${prompt.button.screenX + 20} ${prompt.button.screenY + 10}` : "";
    });
    if (place) await this.xdotool("mousemove", ...place.split(" "), "click", 1);
  }

  async press(name) {
    const placeOf = (wanted) => {
      const [view] = chrome.extension.getViews({ type: "sidebar" });
      const buttons = [...view.document.querySelectorAll("button:enabled")];
      const box = buttons.find((button) => button.textContent === wanted)?.getBoundingClientRect();
      if (!box?.width) return "";
      const x = view.mozInnerScreenX + box.x + box.width / 2;
      const y = view.mozInnerScreenY + box.y + box.height / 2;
      return `${Math.round(x)} ${Math.round(y)}`;
    };
    let last;
    const place = await until(async () => {
      const before = last;
      await sleep(100);
      last = await this.evaluate(placeOf, name);
      return last === before && last;
    }, `${name} to be at rest`);
    await this.xdotool("mousemove", ...place.split(" "), "click", 1);
  }
}

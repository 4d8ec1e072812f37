// Real Firefox with the installed panel, through WebDriver BiDi.
import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { host } from "./paths.mjs";

const UUID = "0d3f6a52-8c1e-4b7a-9e25-6f4c1a7b9d30";
export const PANEL_ORIGIN = `moz-extension://${UUID}`;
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

/** Resolves with a function that sends a command. */
export async function startFirefox(scratch) {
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
    const { type, result, message } = await new Promise((resolve) =>
      socket.send(JSON.stringify({ id: waiting.push(resolve) - 1, method, params })),
    );
    assert.equal(type, "success", `${method}: ${message}`);
    return result;
  }
  await send("session.new", { capabilities: {} });
  await send("webExtension.install", {
    extensionData: { type: "path", path: join(scratch.data, "extension-firefox") },
  });
  return send;
}

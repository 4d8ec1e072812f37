// The packed dsh-embedded-codex plugin in real `dsh web`, worked from real Chromium.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { screenshot, startBrowser } from "./browser.mjs";
import { scriptCodexModel, seq } from "./codex.mjs";
import { managePlugin, startWeb } from "./harness.mjs";
import { embeddedTarballs } from "./paths.mjs";
import { Registry } from "./registry.mjs";
import { packPlugin } from "./release.mjs";
import { NODE_PATH, Scratch } from "./scratch.mjs";

export async function openCodexMode(t) {
  const scratch = new Scratch(t);
  (await Registry.start(scratch)).addFolder(embeddedTarballs);
  const modelRequests = await scriptCodexModel(scratch);
  await managePlugin(scratch, "web", "add", await packPlugin(scratch, "dsh-embedded-codex"));
  const page = await (
    await startBrowser(scratch, { viewport: { width: 1200, height: 800 }, locale: "en-US" })
  ).newPage();
  page.setDefaultTimeout(30_000);
  const button = (name) => page.getByRole("button", { name }).last();
  for (const name of [/^Continue$/, /later/i]) await page.addLocatorHandler(button(name), (shown) => shown.click());

  let web;
  const idle = () => button("Send message").waitFor();
  async function say(text) {
    await page.getByRole("textbox").last().fill(`${text} `);
    await button("Send message").click();
  }
  const mode = {
    scratch,
    page,
    modelRequests,
    button,
    idle,
    say,
    api: (method, payload) => web.api(method, payload),
    stopWeb: (signal) => web.stop(signal),
    async restart(config) {
      await web?.stop();
      await scratch.assertNoProcesses(5000);
      scratch.write(".dsh/profiles/web/cordis.patch.yml", config ? [{ id: "embedded-codex", config }] : []);
      web = await startWeb(scratch, { PATH: `${scratch.path("bin")}:${NODE_PATH}` });
      await web.api("workspace.create", { path: scratch.workspace });
      await page.goto(web.url);
    },
    async turn(text, expected) {
      const before = await page.getByText(expected).count();
      await say(text);
      await page.getByText(expected).nth(before).waitFor();
      await idle();
    },
    sees: (text) => page.getByText(text).last().waitFor(),
    stop: () => button(/^Stop/).click().then(idle),
    async choose(menu, item) {
      const isStandard = (await button(menu).innerText()).trim() === "Standard mode";
      const entry = page.getByRole("menuitem", { name: item });
      await button(menu).click();
      // The harness shows the new mode at once, and a quick prompt could overtake it.
      const applied =
        isStandard && (await entry.innerText()).includes("Codex Mode") && page.waitForResponse(/agentPreset\.select/);
      await Promise.all([applied, entry.click()]);
    },
    openSession: (name) => page.getByRole("treeitem", { name }).last().click(),
    look: (name) => screenshot(page, `codex-mode-${name}`),
    made: (name) => scratch.has(join(scratch.workspace, name)),
    lastInput: () => JSON.stringify(modelRequests().at(-1)?.input ?? []),
    /** The capitalised first word of each message of the user's in the model's last request. */
    heard: () =>
      modelRequests()
        .at(-1)
        .input.filter(({ role }) => role === "user")
        .flatMap(({ content }) => content.flatMap(({ text }) => text?.match(/^[A-Z]{3,}/) ?? [])),
    threadFiles: () =>
      readdirSync(scratch.path(".codex/sessions"), { recursive: true }).filter((name) => name.endsWith(".jsonl")),
    /** The session whose message Codex took in last. */
    lastSessionId: () =>
      scratch
        .read(".dsh/embedded-codex/deliveries.jsonl")
        .match(/(?<="sessionId":")[^"]+/g)
        .at(-1),
    async newSession() {
      await button("New session").click();
      await mode.choose(/^(Standard mode|Codex Mode)$/, /Codex Mode/);
    },
    /** Sends a prompt that starts with this word, and returns those of all that Codex then holds. */
    async ask(word) {
      await mode.turn(`${word}\n${seq([{ deltas: [word, "-ANSWERED"] }])}`, `${word}-ANSWERED`);
      return mode.heard();
    },
    /** Types while a turn runs. */
    async steer(text, key = "Control+Enter") {
      await page.getByRole("textbox").last().fill(text);
      await page.keyboard.press(key);
    },
    async branchAt(index, later) {
      await page.getByRole("button", { name: "Branch into a new conversation", disabled: false }).nth(index).click();
      await page.getByText(later).first().waitFor({ state: "detached" });
    },
    make: (name, text = "") => scratch.write(join(scratch.workspace, name), text),
    select: (name) => mode.choose(/Access mode/, name),
  };
  return mode;
}

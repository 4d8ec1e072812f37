// The whole loop on the orders app under real Vite: look, reproduce, read the error, edit, and see the fix.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { call } from "../rig/acp.mjs";
import { startOrdersApp } from "../rig/apps.mjs";
import { install } from "../rig/browser.mjs";
import { assertMended, BUGS, mendAsClient } from "../rig/orders-loop.mjs";
import { AGENTS, Panel } from "../rig/panel.mjs";
import { Scratch } from "../rig/scratch.mjs";
import { BrowserClient } from "../rig/sharing.mjs";

const textOf = (content) => (typeof content === "string" ? content : content.map(({ text }) => text).join("\n"));
const sinceLastPrompt = (items) => items.slice(items.findLastIndex(({ role }) => role === "user"));

/** `prefix` is that of the tools' names in Code. `resultsIn` gives what a request holds of its turn's calls. */
const SCRIPTS = {
  Codex: {
    prefix: "mcp__browser.",
    prompt(steps, prefix) {
      const partOf = ({ tool, input, edit }) =>
        edit
          ? { patch: `*** Update File: ${edit.file}\n@@\n-${edit.from}\n+${edit.to}` }
          : { fn: prefix + tool, args: input };
      return `@seq ${JSON.stringify([...steps.map((step) => [partOf(step)]), [{ say: "ok" }]])}`;
    },
    resultsIn: ({ input }) => sinceLastPrompt(input).flatMap(({ output }) => (output ? textOf(output) : [])),
  },
  OpenCode: {
    prefix: "browser_",
    prompt(steps, prefix, folder) {
      const lineOf = ({ tool, input, edit }) =>
        edit
          ? call("edit", { filePath: join(folder, edit.file), oldString: edit.from, newString: edit.to })
          : call(prefix + tool, input);
      return steps.map(lineOf).join("\n");
    },
    resultsIn: ({ messages }) =>
      sinceLastPrompt(messages).flatMap(({ role, content }) => (role === "tool" ? textOf(content) : [])),
  },
};
const LOOK = { tool: "look", input: {} };
const GO_HOME = { tool: "act", input: { steps: [{ action: "go", value: "/" }] } };

async function besideOrders(scratch, env) {
  const [app] = await Promise.all([startOrdersApp(scratch), install(scratch, env)]);
  const panel = await Panel.start(scratch, app.origin);
  await panel.tab.getByText("Starter").waitFor();
  return { app, panel };
}

for (const [name, { prefix, prompt, resultsIn }] of Object.entries(SCRIPTS)) {
  test(`${name} in the panel`, async (t) => {
    const scratch = new Scratch(t);
    const { requests, env } = await AGENTS[name](scratch);
    const { app, panel } = await besideOrders(scratch, env);
    async function take(steps, toolPrefix = prefix) {
      await panel.turn(prompt(steps, toolPrefix, app.folder));
      return resultsIn(requests().at(-1));
    }
    await panel.workIn(app.folder);

    await t.test("sees nothing before the share", async () => {
      const [result] = await take([LOOK]);
      assert.match(result, /No tab is shared/);
      assert.doesNotMatch(JSON.stringify(requests()), /Starter/);
    });

    await panel.share();
    for (const [bug, steps] of Object.entries(BUGS)) {
      await t.test(`finds, mends and checks: ${bug}`, async () => assertMended(app, steps, await take(steps)));
    }

    await t.test("shows each step as a card", async () => {
      const steps = Object.values(BUGS).flatMap((each) => each.filter(({ tool }) => tool));
      const count = steps.reduce((sum, { input }) => sum + (input.steps?.length ?? 1), 0);
      const cards = await panel.page.locator(".log .step").allInnerTexts();
      assert.equal(cards.length, count, cards.join("\n"));
      assert.match(cards.join("\n"), /Looked at the page[^]*Filled in "Quantity"[^]*Clicked "Place order"/);
    });

    await t.test("gets nothing in another chat", async () => {
      await panel.newChat();
      const results = await take([LOOK, GO_HOME]);
      assert.match(results[0], /No tab is shared/);
      assert.match(results[1], /No tab is shared/);
      assert.equal(panel.tab.url(), `${app.origin}/orders`);
    });

    await t.test('in Ask can look, and cannot act even with "Look and act"', async () => {
      await panel.press("Stop sharing");
      await panel.newChat();
      await panel.press("Ask");
      await panel.isReady();
      await panel.share("Look and act");
      const results = await take([LOOK, GO_HOME], "");
      assert.match(results[0], /Customer Two/);
      assert.doesNotMatch(results[1], /Went to/);
      assert.equal(panel.tab.url(), `${app.origin}/orders`);
    });
  });
}

test("an MCP client in Chromium", async (t) => {
  const scratch = new Scratch(t);
  const { app, panel } = await besideOrders(scratch);
  const client = await BrowserClient.connect(scratch);
  await panel.share();
  await client.isAllowedIn(panel);
  await panel.close();
  for (const [bug, steps] of Object.entries(BUGS)) {
    await t.test(`finds, mends and checks with the panel closed: ${bug}`, async () =>
      assertMended(app, steps, await mendAsClient(client, app, steps)),
    );
  }
});

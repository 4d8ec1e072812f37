// Reading, deciding and choosing in the panel, on real OpenCode.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { call } from "../rig/acp.mjs";
import { besideShop } from "../rig/panel.mjs";
import { root } from "../rig/paths.mjs";
import { until } from "../rig/scratch.mjs";

test("an approval of OpenCode shows all that it allows", async (t) => {
  const greeter = {
    type: "local",
    command: [process.execPath, join(root, "conformance/rig/mcp-server.mjs")],
    environment: { GREETING: "hi there" },
  };
  const config = {
    permission: { bash: "ask", edit: "ask", "greeter_*": "ask" },
    mcp: { greeter },
    models: { m1: {}, "gpt-5": {} },
  };
  const { panel, requests, scratch } = await besideShop(t, "OpenCode", config);
  const { question } = panel;
  const file = (name) => join(scratch.workspace, name);
  const asked = async (prompt) => (await panel.send(prompt), panel.asked());
  const answer = (name) => panel.press(name).then(() => panel.turnEnds());
  await panel.workIn(scratch.workspace);

  const command = await asked(
    call("bash", { command: "touch made.txt; echo made", workdir: scratch.folder(file("inner")), cwd: "/elsewhere" }),
  );
  assert.match(command, new RegExp(`touch made.txt; echo made[^]*in the folder\\s+${file("inner")}`));
  assert.deepEqual(await question.getByRole("button").allInnerTexts(), ["Allow once", "Always allow", "Reject"]);
  await panel.look("opencode-command");
  await answer("Allow once");
  assert.ok(scratch.has(file("inner/made.txt")));
  assert.equal(await panel.page.locator(".output").innerText(), "made");

  const edit = { filePath: file("cart.js"), oldString: "item.price.amount", newString: "item.price?.amount ?? 0" };
  const diff = await asked(`${call("read", { filePath: file("cart.js") })}\n${call("edit", edit)}`);
  assert.match(diff, /cart\.js[^]*-\s*sum \+= item\.price\.amount;\s+\+\s*sum \+= item\.price\?\.amount \?\? 0;/);
  await panel.look("opencode-edit");
  await answer("Allow once");
  assert.match(scratch.read(file("cart.js")), /\?\? 0/);

  assert.match(await asked(call("greeter_greet", { name: "Ada" })), /greeter_greet[^]*name\s+Ada/);
  await panel.look("opencode-tool");
  await answer("Allow once");
  assert.equal(requests().at(-1).messages.at(-1).content, "hi there");

  // This model gets the patch tool, which can move a file.
  await panel.choose("Model", "mock/gpt-5");
  scratch.write(file("precious.js"), "keep\n");
  const patchText =
    "*** Begin Patch\n*** Update File: cart.js\n*** Move to: precious.js\n@@\n-  return sum;\n+  return 0;\n*** End Patch";
  assert.match(
    await asked(call("apply_patch", { patchText })),
    /Move cart\.js to precious\.js[^]*\+  return 0;[^]*replaces any file/,
  );
  await panel.look("opencode-move");
  await answer("Reject");
  assert.deepEqual([scratch.read(file("precious.js")), requests().at(-1).model], ["keep\n", "gpt-5"]);
  assert.equal(await panel.page.locator(".tool .error").last().innerText(), "Not done");
  // Debian's Chromium has a key of its own in its environment, for which OpenCode would offer these.
  assert.doesNotMatch(await panel.page.getByLabel("Model", { exact: true }).innerText(), /Google/);
});

test("with its default settings OpenCode reads in Ask, and in Code plans, runs and takes commands", async (t) => {
  const { panel, requests, scratch } = await besideShop(t, "OpenCode");
  const { page } = panel;
  await panel.press("No folder");
  await page.getByLabel("Folder path").fill(scratch.workspace);
  await panel.press("Open");
  await panel.button(`Folder: ${scratch.workspace}`).waitFor();
  const reply = await panel.turn(
    `${call("read", { filePath: join(scratch.workspace, "cart.js") })}\nSAY It **adds** <b>prices</b>.`,
  );
  assert.equal(reply, "It adds <b>prices</b>.");
  assert.deepEqual(
    requests()
      .at(-1)
      .tools.map((tool) => tool.function.name)
      .toSorted(),
    ["glob", "grep", "logs", "look", "lsp", "read", "screenshot"],
  );
  assert.match(requests().at(-1).messages.at(-1).content, /item\.price\.amount/);

  await panel.press("Code");
  await panel.shows("Work on workspace");
  await panel.isReady();
  const todos = [{ content: "Run the tests", status: "in_progress", priority: "high" }];
  const command = "echo first; until [ -e go ]; do sleep 0.1; done; echo last";
  await panel.send(`${call("todowrite", { todos })}\n${call("bash", { command, description: "Test" })}\nSAY Done.`);
  await page.locator(".output").getByText("first", { exact: true }).waitFor();
  assert.equal(await page.getByRole("list", { name: "Plan" }).innerText(), "Run the tests");
  await panel.look("opencode-running");
  scratch.write(join(scratch.workspace, "go"), "");
  assert.equal(await panel.turnEnds(), "Done.");

  await panel.choose("Session Mode", "plan");
  await panel.turn("SAY Planned.");
  assert.match(JSON.stringify(requests().at(-1).messages.at(-1)), /plan mode/i);
  await panel.message.fill("/ini");
  await page.getByRole("option", { name: "/init" }).click();
  await panel.turn(await panel.message.inputValue());
  assert.match(JSON.stringify(requests().at(-1).messages.at(-1)), /AGENTS\.md/);
});

test("a prompt that is refused for its model can be sent to the session's model", async (t) => {
  const { panel, requests, scratch } = await besideShop(t, "OpenCode", { models: { m1: {}, m2: {} } });
  scratch.write(join(scratch.workspace, "opencode.json"), { model: "mock/m2" });
  await panel.press("No folder");
  await panel.page.getByLabel("Folder path").fill(scratch.workspace);
  await panel.press("Open");
  await panel.button(`Folder: ${scratch.workspace}`).waitFor();

  await panel.send("SAY Through.");
  const remedy = panel.page.getByRole("button", { name: /^Send to .*m1/ });
  await remedy.waitFor();
  assert.deepEqual(requests(), []);

  await remedy.click();
  await panel.page.locator(".agent").getByText("Through.").waitFor();
  assert.equal(requests().at(-1).model, "m1");
});

test("OpenCode's cards and endings say what has happened", async (t) => {
  const { panel, requests, scratch } = await besideShop(t, "OpenCode", { models: { m1: {}, "gpt-5": {} } });
  const file = (name) => join(scratch.workspace, name);
  const lastCard = () => panel.page.locator(".tool").last().innerText();
  const lastEntry = () => panel.page.locator(".entries > *").last().innerText();
  const silence = panel.page.locator(".silence");
  await panel.workIn(scratch.workspace);

  await t.test("a command has its output and its exit code", async () => {
    await panel.turn(call("bash", { command: "echo $((6 * 7)); exit 3", description: "Count" }));
    assert.match(await lastCard(), /^echo \$\(\(6 \* 7\)\); exit 3\s+Failed with 3\s+42\s*$/);
  });

  await t.test("a file that is written has its diff", async () => {
    await panel.turn(call("write", { filePath: file("new.txt"), content: "one\ntwo\n" }));
    assert.equal(scratch.read(file("new.txt")), "one\ntwo\n");
    assert.match(await lastCard(), /^Create new\.txt[^]*\+2\s+−0\s+\+one\s+\+two\s*$/);
  });

  await t.test("an edit has the lines that changed, and their place", async () => {
    await panel.turn(call("edit", { filePath: file("cart.js"), oldString: "sum", newString: "all", replaceAll: true }));
    assert.match(await lastCard(), /^Edit cart\.js[^]*\+3\s+−3\s+Line 1[^]*\+\s*return all;/);
    await panel.look("opencode-cards");
  });

  await t.test("a patch has the diff of each file", async () => {
    await panel.choose("Model", "mock/gpt-5");
    const update = "*** Update File: cart.js\n@@\n-  return all;\n+  return 0;";
    const patchText = `*** Begin Patch\n${update}\n*** Delete File: new.txt\n*** End Patch`;
    await panel.turn(call("apply_patch", { patchText }));
    assert.match(await lastCard(), /^Edit cart\.js, Delete new\.txt[^]*\+\s*return 0;[^]*-one\s+-two\s*$/);
    await panel.look("opencode-patch");
  });

  await t.test("a turn with no answer says so", async () => {
    assert.equal(await panel.page.locator(".notice").count(), 0);
    await panel.turn("EMPTY");
    assert.equal(await lastEntry(), "The turn ended with no answer.");
  });

  await t.test("a command that it does not know says so", async () => {
    const before = requests().length;
    await panel.turn("/usr/bin is full");
    assert.match(await lastEntry(), /no answer.*first word for a command/);
    assert.equal(requests().length, before);
  });

  await t.test("its retries are no silence", async () => {
    const before = requests().length;
    await panel.send("FAIL 429");
    assert.match(await silence.innerText(), /The agent then tries again/);
    await until(() => requests().length > before + 1, "a retry");
    await panel.look("opencode-retrying");
    await panel.press("Stop");
    await panel.turnEnds();
    assert.equal(await silence.count(), 0);
  });
});

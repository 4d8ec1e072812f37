// The panel says how each command has ended, on real Codex.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { seq } from "../rig/codex.mjs";
import { VERSIONS } from "../rig/editor.mjs";
import { besideShop } from "../rig/panel.mjs";
import { until } from "../rig/scratch.mjs";

for (const version of VERSIONS) {
  test(`a card has its command's true ending, and a goal can be paused, on Codex ${version}`, async (t) => {
    const { panel, requests, scratch } = await besideShop(t, "Codex", { version });
    const lastEnding = () => panel.page.locator(".tool .error").last().innerText();
    await panel.workIn(scratch.workspace);

    await panel.turn("@shell touch made; exit 3");
    assert.equal(await lastEnding(), "Failed with 3");
    assert.ok(scratch.has(join(scratch.workspace, "made")));
    assert.match(requests().at(-1).input.at(-1).output, /code 3/);

    await panel.turn("@escalate touch refused", "Reject");
    assert.equal(await lastEnding(), "Not done");

    await panel.send(seq([{ sh: "sleep 60" }]));
    await panel.page.locator(".tool.in_progress").waitFor();
    await panel.press("Stop");
    await panel.turnEnds();
    assert.equal(await lastEnding(), "Stopped");

    scratch.write(join(scratch.root, "responses.jsonl.script"), "@slow 600 100");
    const before = requests().length;
    await panel.send("/goal Count on");
    await until(() => requests().length > before, "the goal's turn");
    await panel.send("/goal pause");
    await panel.turnEnds();
    await panel.shows("The goal is paused");
    assert.equal(requests().length, before + 1);
  });
}

// Review and undo over the port, with nothing of Linux. It also runs under Wine.
import assert from "node:assert/strict";
import { chmodSync, existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startHost } from "../rig/link.mjs";
import { Scratch } from "../rig/scratch.mjs";
import { chatId, request, tree, turn, writeFiles } from "../rig/undo.mjs";

test("a turn is shown, undone and redone exactly, with a restart before every step", async (t) => {
  const scratch = new Scratch(t);
  const folder = scratch.workspace;
  writeFiles(folder, { "src/a.txt": "one\r\ntwo\r\n", "logo.bin": Buffer.from([0, 1, 255]), "Zoë 田中.md": "name" });
  chmodSync(join(folder, "logo.bin"), 0o444);
  const before = tree(folder);
  const { snapshotId, changes, undo, redo } = await turn(scratch, folder, () => {
    writeFiles(folder, { "src/a.txt": "one\r\n2\r\n", "new/b.txt": "b\n" });
    chmodSync(join(folder, "logo.bin"), 0o644);
    rmSync(join(folder, "logo.bin"));
    renameSync(join(folder, "Zoë 田中.md"), join(folder, "ñ.md"));
  });
  const after = tree(folder);
  assert.deepEqual(changes.files, [
    { path: "logo.bin", change: "deleted", isBinary: true, isUndone: false },
    { path: "new/b.txt", change: "created", added: 1, removed: 0, isUndone: false },
    { path: "src/a.txt", change: "changed", added: 1, removed: 1, isUndone: false },
    { path: "ñ.md", change: "renamed", from: "Zoë 田中.md", added: 0, removed: 0, isUndone: false },
  ]);
  assert.deepEqual(changes.uncovered, []);
  const diff = await request(scratch, "host/change-diff", { snapshotId, path: "src/a.txt" });
  assert.deepEqual(diff, { patch: "@@ -1,2 +1,2 @@\n one\r\n-two\r\n+2\r\n" });

  assert.deepEqual((await undo()).left, []);
  assert.deepEqual(tree(folder), before);
  assert.deepEqual((await redo()).left, []);
  assert.deepEqual(tree(folder), after);
  assert.deepEqual(await request(scratch, "host/changes", { snapshotId }), changes);
});

test("another chat's later edit is merged", async (t) => {
  const scratch = new Scratch(t);
  const folder = scratch.workspace;
  writeFiles(folder, { a: "1\n2\n3\n" });
  const { undo } = await turn(scratch, folder, () => writeFiles(folder, { a: "first\n2\n3\n" }));
  const { snapshotId } = await request(scratch, "host/snapshot", { chatId: "other", folder });
  writeFiles(folder, { a: "first\n2\nsecond\n" });
  await request(scratch, "host/changes", { chatId: "other", snapshotId });

  assert.deepEqual((await undo()).merged, ["a"]);
  assert.equal(scratch.read(join(folder, "a")), "1\n2\nsecond\n");
  await request(scratch, "host/undo", { chatId: "other", snapshotId, direction: "undo" });
  assert.equal(scratch.read(join(folder, "a")), "1\n2\n3\n");
});

test("several hosts use one folder's store at once", async (t) => {
  const scratch = new Scratch(t);
  const folder = scratch.workspace;
  writeFiles(folder, Object.fromEntries(Array.from({ length: 50 }, (_, number) => [number, `file ${number}`])));
  const chats = ["a", "b", "c"];
  const taken = await Promise.all(chats.map((chat) => request(scratch, "host/snapshot", { chatId: chat, folder })));
  rmSync(join(folder, "7"));
  const [, ...answers] = await Promise.all([
    request(scratch, "host/forget-changes", { chatId: "a" }),
    request(scratch, "host/changes", { chatId: "b", ...taken[1] }),
    request(scratch, "host/changes", { chatId: "c", ...taken[2] }),
  ]);
  for (const { fileCount } of answers) assert.equal(fileCount, 1);
  await request(scratch, "host/undo", { chatId: "c", ...taken[2], direction: "undo" });
  assert.equal(scratch.read(join(folder, "7")), "file 7");
});

test("each failure has its code", async (t) => {
  const scratch = new Scratch(t);
  const folder = scratch.workspace;
  const { snapshotId } = await turn(scratch, folder, () => writeFiles(folder, { a: "a" }));
  const host = startHost(scratch);
  const code = async (kind, params) => (await host.ask(kind, { chatId, ...params })).code;
  assert.equal(await code("host/snapshot", { folder: scratch.home }), "snapshot_failed");
  assert.equal(await code("host/snapshot", { folder: join(folder, "missing") }), "snapshot_failed");
  assert.equal(await code("host/snapshot", { folder: "relative" }), "invalid_request");
  assert.equal(await code("host/undo", { snapshotId, path: "../a", direction: "undo" }), "invalid_request");
  assert.equal(await code("host/changes", { chatId: "other", snapshotId }), "snapshot_gone");
  await host.request("host/forget-changes", { chatId });
  assert.equal(await code("host/undo", { snapshotId, direction: "undo" }), "snapshot_gone");
  await host.close();
});

test("uninstall removes the store", async (t) => {
  const scratch = new Scratch(t);
  await turn(scratch, scratch.workspace, () => writeFiles(scratch.workspace, { a: "a" }));
  assert.ok(existsSync(join(scratch.data, "undo")));
  await scratch.dexly(["uninstall"]);
  assert.ok(!existsSync(join(scratch.data, "undo")));
});

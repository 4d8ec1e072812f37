// Review and undo beside real git, and under faults.
import assert from "node:assert/strict";
import { existsSync, readdirSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate as nextTick } from "node:timers/promises";
import { startHost } from "../rig/link.mjs";
import { dexly } from "../rig/paths.mjs";
import { Scratch } from "../rig/scratch.mjs";
import { chatId, request, tree, turn, writeFiles } from "../rig/undo.mjs";

function setUp(t) {
  const scratch = new Scratch(t);
  scratch.write(".gitconfig", "[user]\nname = A\nemail = a@example.test\n[protocol.file]\nallow = always\n");
  const sh = (script, cwd = scratch.workspace) => scratch.succeed("sh", ["-ec", script], { cwd });
  return { scratch, folder: scratch.workspace, sh };
}

const numbered = (count, content) =>
  Object.fromEntries(Array.from({ length: count }, (_, number) => [`${number % 10}/${number}`, content(number)]));

/** Polls with no pause, for a moment that is soon over. */
async function soonAs(condition) {
  const deadline = Date.now() + 20_000;
  while (!condition()) {
    assert.ok(Date.now() < deadline, `never ${condition}`);
    await nextTick();
  }
}

test("staged and unstaged work comes back, and the repository is only read", async (t) => {
  const { scratch, folder, sh } = setUp(t);
  const trace = scratch.path("ran");
  const program = scratch.script("program", `touch ${trace}; cat`);
  await sh(`git init -q; echo committed >a; git add a; git commit -qm one; echo stashed >a; git stash -q
    echo staged >a; git add a; printf 'unstaged\\r\\n' >a; echo untracked >b
    echo '* filter=f text=auto' >.gitattributes; git config filter.f.clean ${program}; git config filter.f.smudge ${program}
    git config core.fsmonitor ${program}; cp ${program} .git/hooks/post-index-change`);
  const before = tree(folder);
  const { files, undo } = await turn(scratch, folder, () => sh("echo agent >a; rm b"));
  assert.deepEqual(files, ["changed a", "deleted b"]);
  await undo();
  assert.deepEqual(tree(folder), before);
  assert.ok(!existsSync(trace));

  await sh("git add a");
  assert.ok(existsSync(trace), "git itself runs them");
});

test("modes and links are shown and restored", async (t) => {
  const { scratch, folder, sh } = setUp(t);
  await sh("echo a >run; ln -s run link; mkdir -m 700 keys; echo k >keys/k; chmod 400 keys/k");
  const before = tree(folder);
  const { snapshotId, files, undo } = await turn(scratch, folder, () =>
    sh("chmod +x run; ln -sfn keys link; rm -rf keys"),
  );
  assert.deepEqual(files, ["deleted keys/k", "changed link", "changed run"]);
  assert.deepEqual(await request(scratch, "host/change-diff", { snapshotId, path: "run" }), { note: "mode" });
  const linkDiff = await request(scratch, "host/change-diff", { snapshotId, path: "link" });
  assert.deepEqual(linkDiff, { patch: "@@ -1,1 +1,1 @@\n-run\n+keys\n", note: "link" });
  await undo();
  assert.deepEqual(tree(folder), before);
});

test("every kind of folder works, with git's ignore rules", async (t) => {
  const { scratch, folder, sh } = setUp(t);
  scratch.write(".config/git/ignore", "*.global\n");
  await sh(`git init -q library; (cd library; echo a >a; git add a; git commit -qm one)
    git init -q main; cd main; mkdir sub built; echo a | tee sub/a built/tracked built/untracked >forced.log
    printf '*.log\\nbuilt/\\n' >.gitignore; echo '*.local' >.git/info/exclude
    git add .; git add -f forced.log built/tracked; git commit -qm one
    git worktree add -q ../worktree; git submodule -q add ../library module; git init -q nested; echo a >nested/a`);
  const cases = {
    "main/sub": { writes: "a b.log b.local b.global", shown: ["changed a"] },
    "main/built": { writes: "untracked", shown: ["changed untracked"] },
    "main/module": { writes: "a b.log", shown: ["changed a", "created b.log"] },
    worktree: { writes: "sub/a forced.log b.log b.local", shown: ["changed forced.log", "changed sub/a"] },
    main: {
      writes: "built/tracked built/new module/a nested/a",
      shown: ["changed built/tracked", "changed module/a", "changed nested/a"],
    },
  };
  for (const [name, { writes, shown }] of Object.entries(cases)) {
    const chosen = join(folder, name);
    const { files, changes, undo } = await turn(scratch, chosen, () => sh(`echo agent | tee ${writes}`, chosen));
    assert.deepEqual(files, shown, name);
    assert.deepEqual(changes.uncovered, [], name);
    await undo();
    assert.equal(scratch.read(join(chosen, writes.split(" ")[0])), "a\n", name);
  }
});

test("a commit or a checkout by the agent is named, and packing refs is not", async (t) => {
  const { scratch, folder, sh } = setUp(t);
  await sh("git init -q; git commit -qm one --allow-empty; git init -q nested");
  const uncovered = async (script) => (await turn(scratch, folder, () => sh(script))).changes.uncovered;
  assert.deepEqual(await uncovered("git pack-refs --all"), []);
  assert.deepEqual(await uncovered("git commit -qm two --allow-empty"), [{ kind: "commit" }]);
  assert.deepEqual(await uncovered("git checkout -qb other"), [{ kind: "commit" }]);
  assert.deepEqual(await uncovered("git -C nested commit -qm one --allow-empty"), [{ kind: "commit", path: "nested" }]);
});

test("Undo keeps what is left of an ignored or a large file", async (t) => {
  const { scratch, folder, sh } = setUp(t);
  await sh("git init -q; echo notes >.gitignore; mkdir notes; echo MINE >notes/n; truncate -s 17M big");
  const cases = [
    { script: "mv notes/n n.md; sed -i s/M/m/ n.md", kind: "ignored", path: "notes/n", copy: "n.md" },
    { script: "gzip big", kind: "large", path: "big", copy: "big.gz" },
  ];
  for (const { script, kind, path, copy } of cases) {
    const { changes, undo } = await turn(scratch, folder, () => sh(script));
    assert.deepEqual(changes.uncovered, [{ kind, path, isDeleted: true }]);
    assert.equal((await undo()).left[0].path, copy);
    assert.ok(existsSync(join(folder, copy)), script);
  }
});

test("a 5 GB file and a FIFO hold nothing up, and only the user can enter the store", async (t) => {
  const { scratch, folder, sh } = setUp(t);
  await sh("truncate -s 5G large; mkfifo pipe .gitignore");
  const { changes } = await turn(scratch, folder, () => truncateSync(join(folder, "large"), 6e9));
  assert.deepEqual(changes.uncovered, [{ kind: "large", path: "large" }]);
  assert.equal(statSync(join(scratch.data, "undo/format-1")).mode & 0o777, 0o700);
});

test("the port answers during a snapshot, and closing it cancels that", async (t) => {
  const { scratch, folder } = setUp(t);
  const SIZE = 16 * 1024 * 1024;
  for (let number = 0; number < 60; number++) {
    writeFileSync(join(folder, `${number}`), `${number}`);
    truncateSync(join(folder, `${number}`), SIZE);
  }
  const host = startHost(scratch);
  const snapshot = host.ask("host/snapshot", { chatId, folder });
  await host.request("host/disconnect");
  await host.close();
  assert.equal((await snapshot).message, "The request was cancelled.");

  for (const name of readdirSync(folder).slice(1)) rmSync(join(folder, name));
  assert.deepEqual((await turn(scratch, folder, () => writeFiles(folder, { a: "a" }))).files, ["created a"]);
});

test("a kill during Undo loses nothing", async (t) => {
  const { scratch, folder } = setUp(t);
  const COUNT = 600;
  writeFiles(
    folder,
    numbered(COUNT, (number) => `old\n${number}\nend\n`),
  );
  const { snapshotId, undo, redo } = await turn(scratch, folder, () =>
    writeFiles(
      folder,
      numbered(COUNT, (number) => `new\n${number}\nend\n`),
    ),
  );
  writeFiles(folder, { "0/0": "new\n0\nuser\n" });
  const edited = tree(folder);
  const moments = {
    "while it writes drafts": () => readdirSync(join(folder, "0")).some((name) => name.startsWith(".")),
    "while it replaces files": () => scratch.read(join(folder, "0/0")).startsWith("old"),
  };
  for (const [name, hasCome] of Object.entries(moments)) {
    const host = startHost(scratch);
    host.send({ kind: "host/undo", requestId: "undo", params: { chatId, snapshotId, direction: "undo" } });
    await soonAs(hasCome);
    host.child.kill("SIGKILL");
    await host.child.exited;
    assert.equal((await undo()).changes.undoneCount, COUNT, name);
    assert.equal(scratch.read(join(folder, "0/0")), "old\n0\nuser\n", name);
    await redo();
    assert.deepEqual(tree(folder), edited, name);
  }
});

test("a write that fails during Undo, as on a full disk, loses nothing", async (t) => {
  const { scratch, folder } = setUp(t);
  writeFiles(folder, { changed: "old\n".repeat(50_000), named: "text\n".repeat(50_000), small: "old" });
  const before = tree(folder);
  const { snapshotId, undo } = await turn(scratch, folder, () => {
    writeFiles(folder, { changed: "new", renamed: "text\n".repeat(50_000), small: "new" });
    rmSync(join(folder, "named"));
  });
  const after = tree(folder);
  const undoWithRoom = async (blocks) => {
    const limited = scratch.script(`limited-${blocks}`, `trap '' XFSZ; ulimit -f ${blocks}; exec "${dexly}" "$@"`);
    const host = startHost(scratch, {}, limited);
    const reply = await host.ask("host/undo", { chatId, snapshotId, direction: "undo" });
    await host.close();
    return reply;
  };

  assert.equal((await undoWithRoom(0)).code, "undo_failed");
  assert.deepEqual(tree(folder), after);

  const { left } = (await undoWithRoom(64)).result;
  assert.deepEqual(
    left.map(({ path }) => path),
    ["changed", "renamed"],
  );
  assert.deepEqual(tree(folder), { ...after, small: before.small });

  await undo();
  assert.deepEqual(tree(folder), before);
});

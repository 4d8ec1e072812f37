// `dexly browser` and the host's socket, between the official MCP client and a scripted extension.
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startHost } from "../rig/link.mjs";
import { conformance, dexly } from "../rig/paths.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { connectBrowserTools, PIXEL, serveBrowser } from "../rig/scripted-extension.mjs";

const HOLD = { find: "hold" };
const sockets = (scratch) => readdirSync(join(scratch.data, "sockets"));

async function connected(t, homeName) {
  const scratch = new Scratch(t, homeName);
  const port = await serveBrowser(scratch);
  return { scratch, port, ...(await connectBrowserTools(scratch)) };
}

test("the five tools are listed in under 3 KB, with instructions, and with no browser", async (t) => {
  const { client } = await connectBrowserTools(new Scratch(t));
  const listed = await client.listTools();
  assert.deepEqual(
    listed.tools.map(({ name }) => name),
    ["look", "act", "logs", "screenshot", "evaluate"],
  );
  assert.ok(JSON.stringify(listed).length < 3000, `${JSON.stringify(listed).length} bytes`);
  assert.match(client.getInstructions(), /untrusted page data.*"Share this tab"/);
});

test("a call reaches the extension with its client, and its answer comes back", async (t) => {
  const { scratch, port, call } = await connected(t, "a-long-home-".repeat(10));
  const result = await call("act", { steps: [{ action: "wait", value: 250 }] });
  assert.deepEqual(result, { content: [{ type: "text", text: "PAGE:act" }], isError: false });
  const [{ client, arguments: input }] = port.calls;
  assert.deepEqual(input, { steps: [{ action: "wait", value: "250" }] });
  assert.deepEqual(client, { id: client.id, name: "test-client", folder: scratch.workspace });
});

test("an image of several MiB, and an error, reach the client as they are", async (t) => {
  const { port, call } = await connected(t);
  const result = call("look", HOLD);
  const image = { mimeType: "image/png", data: "AAAA".repeat(750_000) + PIXEL };
  await port.answer(await port.nextOf("browser/call"), { text: "covered", image, isError: true });
  const content = [
    { type: "text", text: "covered" },
    { type: "image", ...image },
  ];
  assert.deepEqual(await result, { content, isError: true });
});

test("wrong or huge arguments are refused, and the extension gets only the next call", async (t) => {
  const { port, text } = await connected(t);
  assert.match(await text("look", { part: 0 }), /part must be at least 1/);
  assert.match(await text("evaluate", { script: "x".repeat(2_000_000) }), /larger than 256 KiB/);
  assert.equal(await text("logs"), "PAGE:logs");
  assert.equal(port.calls.length, 1);
});

test("only a port that asks listens, only for the user, and until it closes", async (t) => {
  const scratch = new Scratch(t);
  await startHost(scratch).request("host/disconnect");
  assert.equal(scratch.has(join(scratch.data, "sockets")), false);
  const port = await serveBrowser(scratch);
  await port.request("host/serve-browser");
  assert.equal(sockets(scratch).length, 1);
  assert.equal(statSync(join(scratch.data, "sockets")).mode & 0o777, 0o700);
  assert.equal(statSync(join(scratch.data, "sockets", sockets(scratch)[0])).mode & 0o777, 0o600);
  await port.close();
  assert.deepEqual(sockets(scratch), []);
});

test("a call that waits holds up no other client", async (t) => {
  const { scratch, port, text } = await connected(t);
  const waiting = text("look", HOLD);
  const held = await port.nextOf("browser/call");
  assert.equal(await (await connectBrowserTools(scratch)).text("logs"), "PAGE:logs");
  assert.notEqual(port.calls[0].client.id, held.client.id);
  assert.deepEqual(await port.answer(held, { text: "late" }), { delivered: true });
  assert.equal(await waiting, "late");
});

test("a cancel reaches the extension, and a later answer is not delivered", async (t) => {
  const { port, call } = await connected(t);
  const controller = new AbortController();
  const cancelled = assert.rejects(call("look", HOLD, { signal: controller.signal }));
  const held = await port.nextOf("browser/call");
  controller.abort();
  await cancelled;
  assert.equal((await port.nextOf("browser/cancel")).callId, held.callId);
  assert.deepEqual(await port.answer(held, { text: "late" }), { delivered: false });
});

test("the extension hears that a client has gone, and not before", async (t) => {
  const { port, client, text } = await connected(t);
  await text("look");
  await text("look");
  assert.deepEqual(
    port.unread.filter(({ kind }) => kind.startsWith("browser/")),
    [],
  );
  await client.close();
  assert.equal((await port.nextOf("browser/client-gone")).clientId, port.calls[0].client.id);
});

test("a port that closes answers an open call with the cause", async (t) => {
  const { port, text } = await connected(t);
  const waiting = text("look", HOLD);
  await port.nextOf("browser/call");
  await port.close();
  assert.match(await waiting, /it has quit, or the Dexly panel has closed/);
});

test("a client outlasts a killed host, whose socket the next one removes", async (t) => {
  const { scratch, port, text } = await connected(t);
  await text("look");
  port.child.kill("SIGKILL");
  await port.child.exited;
  const [abandoned] = sockets(scratch);
  const browser = scratch.spawn("sleep", ["60"], { argv0: "firefox" });
  await until(
    async () => /a browser is running, but the Dexly panel is not open/.test(await text("look")),
    "the cause",
  );
  browser.kill();

  const next = await serveBrowser(scratch, "NEXT");
  assert.equal(await text("look"), "NEXT:look");
  assert.equal(next.calls[0].client.id, port.calls[0].client.id);
  await until(() => !sockets(scratch).includes(abandoned), "the abandoned socket to go");
});

test("of several browsers the one with the best standing is called, and then the newest", async (t) => {
  const { scratch, port: older, text } = await connected(t);
  const newer = await serveBrowser(scratch, "NEWER");
  assert.equal(await text("look"), "NEWER:look");
  older.standing = "offer";
  assert.equal(await text("look"), "PAGE:look");
  newer.standing = "mine";
  assert.equal(await text("look"), "NEWER:look");
  assert.equal(older.unread.filter(({ kind }) => kind === "browser/client-gone").length, 0);
});

test("doctor says whether a panel answers, and never calls it a problem", async (t) => {
  const scratch = new Scratch(t);
  async function check() {
    const { checks } = JSON.parse((await scratch.run(dexly, ["doctor", "--json"])).stdout);
    return checks.find(({ subject }) => subject === "browser-tools");
  }
  assert.equal((await check()).status, "note");
  await serveBrowser(scratch);
  assert.partialDeepStrictEqual(await check(), {
    status: "ok",
    message: "A panel answers `dexly browser`, and shares no tab",
  });
});

test("a recording of each kind of message conforms, and holds no chat's secret", async (t) => {
  const scratch = new Scratch(t);
  const folder = scratch.folder("recordings");
  const browserChat = "plain-looking";
  await scratch.dexly(["record", folder]);
  await scratch.dexly(["agent", "add", "idle", "--", "/bin/cat"]);
  const port = await serveBrowser(scratch);
  const { browserServer } = await port.request("host/connect", { agentId: "idle", browserChat });
  const variables = Object.fromEntries(browserServer.env.map(({ name, value }) => [name, value]));
  const { client, call } = await connectBrowserTools(scratch, variables);
  const controller = new AbortController();
  const cancelled = assert.rejects(call("look", HOLD, { signal: controller.signal }));
  assert.equal((await port.nextOf("browser/call")).client.chat, browserChat);
  controller.abort();
  await cancelled;
  await client.close();
  await port.nextOf("browser/client-gone");
  const file = join(folder, readdirSync(folder)[0]);
  await scratch.run(dexly, ["doctor"]);
  await port.close();

  for (const kind of ["call", "probe", "cancel", "client-gone"])
    assert.ok(scratch.read(file).includes(`browser/${kind}`));
  assert.ok(!scratch.read(file).includes(browserChat));
  await scratch.succeed(conformance, ["check", "--strict", file]);
});

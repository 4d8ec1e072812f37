// What an agent can rely on in `look`, `act` and `logs`: a real MCP client on `dexly browser`, in real Chromium.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { install } from "../rig/browser.mjs";
import { Panel } from "../rig/panel.mjs";
import { Scratch, until } from "../rig/scratch.mjs";
import { BrowserClient, refOf, servePages } from "../rig/sharing.mjs";

const scratch = new Scratch({ after });
await install(scratch);
const { pages, local } = await servePages(scratch);
pages.set("/", "<title>Start</title>");
pages.set("/api/slow", (_, response) => setTimeout(() => response.end("Saved as 17"), 400));
pages.set("/api/refuse", (_, response) => response.writeHead(422).end('{"quantity":"must be an integer"}'));
const panel = await Panel.start(scratch, `${local}/`);
const agent = await BrowserClient.connect(scratch);
await panel.share();
await agent.isAllowedIn(panel);
// Otherwise Playwright would close each dialog itself.
panel.tab.on("dialog", () => {});

/** Resolves with a function that gives the ref for some words. */
async function open(html) {
  const path = `/${pages.size}`;
  pages.set(path, html);
  const text = await agent.act({ action: "go", value: path });
  return Object.assign((words) => refOf(text, words), { text });
}
const click = (ref, value) => ({ action: "click", ref, value });
const fill = (ref, value) => ({ action: "fill", ref, value });
const refused = (...steps) => agent.fails("act", { steps });
const inPage = (work) => panel.tab.evaluate(work);
const linesOf = (text) => text.split("\n").slice(1, -1);

const TABLE = `<title>Orders</title><table><thead><tr><th>Id<th>Customer<th></thead>${Array.from(
  { length: 500 },
  (_, n) =>
    `<tr><td>${n + 1}<td><a href="/c">Customer ${n + 1}</a><td><button onclick="this.replaceWith('Shipped ${n + 1}')">Ship</button>`,
).join("")}</table>`;

test("a form is filled in, sent and read in one call, which waits for its request", async () => {
  const ref =
    await open(`<title>Join</title><form onsubmit="event.preventDefault(); fetch('/api/slow').then((r) => r.text()).then((t) => out.textContent = t + ' for ' + who.value + plan.value + news.checked)">
<label>Name <input id="who"></label> <label>Plan <select id="plan"><option>Free<option>Team</select></label>
<label><input type="checkbox" id="news"> News</label> <button>Join</button></form><p id="out"></p>`);
  assert.match(
    ref.text,
    /^\[field e\d+ "Name"\]\n {2}\[select e\d+ "Plan": Free; or Team\]\n {2}\[checkbox e\d+ "News": empty\]\n {2}\[button e\d+: Join\]$/m,
  );
  const text = await agent.act(
    fill(ref("Name"), "Ada"),
    { action: "select", ref: ref("Plan"), value: "Team" },
    click(ref("News")),
    click(ref(": Join")),
  );
  assert.match(text, /^\+ Saved as 17 for AdaTeamtrue$/m);
  assert.match(text, /^<(page-data-\w+) untrusted>\n[^]*\n<\/\1>$/);
});

test("a first look at a long table is small, and the rest can be found and paged", async () => {
  await open(TABLE);
  const first = await agent.look();
  assert.ok(first.length < 4000, `${first.length} bytes`);
  assert.match(first, /Screens not shown/);
  const found = await agent.look({ find: "customer 412" });
  assert.match(await agent.act(click(refOf(found, "Ship"))), /^\+ .*Customer 412.*Shipped 412/m);
  const [, count] = (await agent.look({ part: 1 })).match(/Part 1 of (\d+)/);
  let all = "";
  for (let part = 1; part <= count; part++) all += await agent.look({ part });
  assert.equal(all.match(/Customer \d+/g).length, 500);
  assert.doesNotMatch(all, /Cut here/);
});

test("new errors and failed requests come with the step that caused them, once", async () => {
  const ref = await open(
    `<button onclick="fetch('/api/refuse'); missing()">Order</button><button onclick="console.log('Hello')">Greet</button>`,
  );
  const text = await agent.act(click(ref("Order")));
  assert.match(text, /missing is not defined/);
  assert.match(text, /\/api\/refuse \(422\)[^]*must be an integer/);
  assert.doesNotMatch(await agent.act(click(ref("Greet"))), /missing|Hello/);
  assert.match(await agent.use("logs"), /missing is not defined[^]*console\.log: Hello/);
  assert.match(await agent.use("logs"), /Nothing new/);
});

test("a short timer is waited for, and a page that never rests is not", async () => {
  const ref =
    await open(`<button onclick="setTimeout(() => out.textContent = 'Debounced', 300)">Search</button><p id="out"></p>
<i id="clock"></i><script>setInterval(() => clock.dataset.at = Date.now(), 16)</script>`);
  assert.match(await agent.act(click(ref("Search"))), /^\+ Debounced$/m);
});

test("a render that is spread over many tasks is waited for", async () => {
  const ref =
    await open(`<button onclick="end = Date.now() + 250; port2.postMessage(0)">Draw</button><p id="out"></p><script>
var { port1, port2 } = new MessageChannel();
port1.onmessage = () => {
  for (const slice = Date.now() + 5; Date.now() < slice;);
  if (Date.now() < end) port2.postMessage(0); else out.textContent = "Drawn";
}</script>`);
  assert.match(await agent.act(click(ref("Draw"))), /^\+ Drawn$/m);
});

for (const [what, html, step, cause] of [
  [
    "a covered button",
    `<button onclick="hit = 1">Do</button><div style="position:fixed;inset:0">Cookies</div>`,
    click,
    /is covered by "Cookies"/,
  ],
  [
    "a button behind a modal dialog",
    `<button onclick="hit = 1">Do</button><dialog id="d">Wait</dialog><script>d.showModal()</script>`,
    click,
    /is covered by a dialog/,
  ],
  [
    "a button that its box cuts off",
    `<div class="row" style="overflow:hidden;width:99px"><button style="margin-left:200px" onclick="hit = 1">Do</button></div>`,
    click,
    /is cut off by <div class="row">/,
  ],
  ["a disabled button", `<fieldset disabled><button onclick="hit = 1">Do</button></fieldset>`, click, /is disabled/],
  [
    "a button that takes no clicks",
    `<button style="pointer-events:none" onclick="hit = 1">Do</button>`,
    click,
    /takes no clicks/,
  ],
  [
    "a box that the page keeps empty",
    `<label><input type="checkbox" onclick="return false"> Do</label>`,
    click,
    /did not let "Do" change/,
  ],
  [
    "a form that is not valid",
    `<form onsubmit="hit = 1"><input aria-label="Email" required><button>Do</button></form>`,
    click,
    /not sent\. "Email"/,
  ],
  ["a link to another tab", `<a href="/" target="_blank">Do</a>`, click, /another tab/],
  [
    "a fill that the page takes back",
    `<input aria-label="Do" oninput="this.value = ''">`,
    (ref) => fill(ref, "x"),
    /did not take/,
  ],
  [
    "a fill of a read-only field",
    `<input aria-label="Do" readonly oninput="hit = 1">`,
    (ref) => fill(ref, "x"),
    /read-only/,
  ],
  [
    "words in a field for numbers",
    `<input aria-label="Do" type="number" oninput="hit = 1">`,
    (ref) => fill(ref, "x"),
    /type number/,
  ],
  [
    "an option that is not there",
    `<select aria-label="Do"><option>a</select>`,
    (ref) => ({ action: "select", ref, value: "b" }),
    /no such option\. It has: a\./,
  ],
]) {
  test(`no false success: ${what}`, async () => {
    const ref = await open(`${html}<p><button onclick="later = 1">Later</button>`);
    const text = await refused(step(ref("Do")), click(ref("Later")));
    assert.match(text, cause);
    assert.match(text, /later steps were not taken/);
    assert.equal(await inPage(() => window.hit ?? window.later), undefined);
  });
}

test("keys have their usual effects, and components, frames and editors can be worked", async () => {
  const ref =
    await open(`<form onsubmit="event.preventDefault(); out.textContent += ' sent ' + q.value"><input id="q" aria-label="Find"></form>
<div id="host"></div><div contenteditable aria-label="Notes">Notes</div><p id="out"></p>
<iframe srcdoc="<button onclick=&quot;parent.out.textContent += ' framed'&quot;>Framed</button>"></iframe>
<script>const inner = host.attachShadow({ mode: "closed" }); inner.innerHTML = "<button>Closed</button>"; inner.firstChild.onclick = () => window.out.textContent += " closed"</script>`);
  await agent.act(
    fill(ref("Find"), "tea"),
    { action: "press", value: "s" },
    { action: "press", value: "Enter" },
    click(ref("Closed")),
    click(ref("Framed")),
    fill(ref("Notes"), "Buy milk"),
  );
  assert.equal(await inPage(() => window.out.textContent), " sent teas closed framed");
  assert.equal(await inPage(() => document.querySelector("[contenteditable]").textContent), "Buy milk");
});

for (const [list, row] of [
  ["ul", "li"],
  ["div", "div"],
]) {
  test(`an old ref never hits what took its place, in a ${list} that reuses its nodes`, async () => {
    const ref =
      await open(`<${list}>${`<${row} class="row"><span></span> <button>Remove</button></${row}>`.repeat(3)}</${list}><script>
var items = ["Task 1", "Task 12", "Task 3"];
const rows = [...document.querySelectorAll(".row")];
const draw = () => rows.forEach((row, n) => n < items.length ? row.firstChild.textContent = items[n] : row.remove());
rows.forEach((row, n) => row.lastChild.onclick = () => (items.splice(n, 1), draw())); draw()</script>`);
    const text = await agent.act(click(ref("Task 1 ")));
    assert.match(await refused(click(ref("Task 1 "))), /may now be another item/);
    assert.match(await refused(click(ref("Task 3"))), /no longer on the page/);
    const now = refOf(text, "Task 12");
    assert.match(await refused(click(now), click(now)), /Step 2 .*may now be another item/);
    assert.deepEqual(await inPage(() => window.items), ["Task 3"]);
  });
}

test("a counter takes two clicks on one ref, and no ref outlasts a reload", async () => {
  const ref = await open(
    `<button onclick="this.textContent = 'Count ' + (window.count = (window.count ?? 0) + 1)">Count 0</button>`,
  );
  assert.match(await agent.act(click(ref("Count")), click(ref("Count"))), /Count 2/);
  await agent.act({ action: "reload" });
  assert.match(await refused(click(ref("Count"))), /before the page was loaded again/);
});

test("a confirm is dismissed and told, unless the step accepts it", async () => {
  const ref = await open(
    `<button onclick="if (confirm('Delete all?')) out.textContent = 'Deleted'">Clear</button><p id="out"></p>`,
  );
  assert.match(await refused(click(ref("Clear"))), /"Delete all\?"\. It was dismissed/);
  assert.equal(await inPage(() => window.out.textContent), "");
  assert.match(await agent.act(click(ref("Clear"), "accept")), /^\+ Deleted$/m);
  assert.match(await inPage(() => String(confirm)), /native code/);
});

test("a link's page is read once it has loaded, with the errors of its start", async () => {
  pages.set(
    "/next",
    `<title>Next</title><p id="out"></p><script type="module">out.textContent = await (await fetch("/api/slow")).text(); broken()</script>`,
  );
  const ref = await open(`<a href="/next">On</a>`);
  const text = await agent.act(click(ref("On")));
  assert.match(text, /broken is not defined[^]*Next at [^]*Saved as 17/);
});

test("a button is scrolled to where a person could scroll", async () => {
  const ref = await open(
    `<div style="overflow:hidden auto;height:50px"><button style="margin-top:200px" onclick="this.replaceWith('Hit')">Do</button></div>`,
  );
  assert.match(await agent.act(click(ref("Do"))), /Hit/);
});

test("a click beside a field takes the focus from it", async () => {
  const ref = await open(
    `<input aria-label="Note" onblur="out.append('Saved')"><div onclick="">Beside</div><p id="out"></p>`,
  );
  assert.match(await agent.act(fill(ref("Note"), "tea"), click(ref("Beside"))), /^\+ Saved$/m);
});

test("go goes back and forward, among pages and among routes", async () => {
  const go = (value) => ({ action: "go", value });
  await open("First");
  const ref = await open(`<button onclick="history.pushState(0, '', '/route'); draw()">On</button><p id="out"></p>
<script>var draw = onpopstate = () => out.textContent = location.pathname === "/route" ? "Inner" : "Outer"</script>`);
  assert.match(await agent.act(click(ref("On"))), /Inner/);
  assert.match(await agent.act(go("back")), /Outer/);
  assert.match(await agent.act(go("forward")), /Inner/);
  assert.match(await refused(go("forward")), /no page of this site to go forward to/);
  assert.match(await agent.act(go("back"), go("back")), /First/);
});

test("a hot update during a step is named", async () => {
  const ref = await open(
    `<button onclick="console.debug('[vite] hot updated: /a.js')">Swap</button><button>Plain</button>`,
  );
  assert.match(await agent.act(click(ref("Swap"))), /A hot reload came during this step/);
  assert.doesNotMatch(await agent.act(click(ref("Plain"))), /hot reload/);
});

test("a server that is down is named, and does not cost the share", async () => {
  await open("Before");
  const served = new Map(pages);
  for (const path of served.keys()) pages.set(path, ({ socket }) => socket.destroy());
  const answers = [await refused({ action: "reload" }), await refused({ action: "go", value: "/" })];
  for (const [path, page] of served) pages.set(path, page);
  for (const text of answers) assert.match(text, /Is the server running/);
  assert.match(await agent.act({ action: "reload" }), /Before/);
});

test("a killed host ends the call, and the next call finds a new one", async () => {
  const ref = await open(`Still here <button onclick="hit = 1">Do</button>`);
  const cut = refused(click(ref("Do")), { action: "wait", value: "1500" });
  await until(() => inPage(() => window.hit), "the first step");
  for (const { pid } of scratch.running(/chrome-extension:/)) process.kill(pid, "SIGKILL");
  assert.match(await cut, /ended the connection before it answered/);
  await until(async () => /Still here/.test((await agent.call("look")).text), "the next host");
});

test("a reload in the middle of a call is named", async () => {
  await open(
    "<script>if (!sessionStorage.done) setTimeout(() => { sessionStorage.done = 1; location.reload() }, 900)</script>Hot",
  );
  assert.match((await agent.call("act", { steps: [{ action: "wait", value: "3000" }] })).text, /loaded (again|anew)/);
});

test("a page that shows a dialog of its own is named, and what was asked meanwhile is not done later", async () => {
  const ref = await open(`<button onclick="hit = 1">Do</button>`);
  const shown = panel.tab.waitForEvent("dialog");
  await inPage(() => void setTimeout(() => confirm("Mine")));
  const dialog = await shown;
  assert.match(await refused(click(ref("Do"))), /frozen, or shows a dialog/);
  await dialog.dismiss();
  await agent.look();
  assert.equal(await inPage(() => window.hit), undefined);
});

test("a frozen page is named", async () => {
  await open("Busy");
  await inPage(
    () =>
      void setTimeout(() => {
        for (const end = Date.now() + 5000; Date.now() < end;);
      }),
  );
  assert.match(await agent.fails("look"), /frozen/);
  assert.deepEqual(linesOf(await agent.look()).slice(1), ["Busy"]);
});

test("an answer has at most 10 KB, and says where it is cut", async () => {
  const ref = await open(
    `<button onclick="document.body.innerHTML = '<p>ööö long line of text</p>'.repeat(9) + '<p style=font-size:4px>' + 'wört '.repeat(9000)">Flood</button>`,
  );
  const text = await agent.act(click(ref("Flood")));
  assert.ok(Buffer.byteLength(text) <= 10_000);
  assert.match(text, /Cut here/);
});

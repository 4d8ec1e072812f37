// The log of a page's console and requests, in a real DOM.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, Background, compiled } from "../rig/dom-background.mjs";
import { Dom } from "../rig/dom.mjs";
import { until } from "../rig/scratch.mjs";

const ERRORS = `<title>Errors</title>
<meta http-equiv="Content-Security-Policy" content="img-src 'none'">
<img src="/blocked.png">
<iframe srcdoc="<script>throw new Error('in a frame')</script>"></iframe>
<script>
console.error("Save failed", { status: 422, errors: [{ field: "quantity" }] });
console.warn("%s is deprecated", "oldCall");
console.error(new Error("Outer", { cause: new Error("Inner") }));
console.error("Unexpected token: subscription", "/api/orders?state=open&code=DE");
Promise.reject({ reason: "no stock" });
new WebSocket(\`ws://\${location.host}/nowhere\`);
</script>
<script>
function broken(a) {
  return (a;
}
</script>`;
const FAILING = "type Unused = 1;\n\n\nexport function fail(): never {\n  throw new Error('mapped');\n}\nfail();";
const KEY = "sk-notreal0123456789abcdefghij";

test("a page's log", async (t) => {
  const dom = await Dom.start(t);
  const background = await Background.start(dom);
  const { tab } = dom;
  const answer = (status, body) => (_, response) =>
    response.writeHead(status, { "access-control-allow-origin": "*" }).end(body);
  dom.files.set("/favicon.ico", "");
  dom.files.set("/ok", "fine");
  dom.files.set("/refused", answer(422, `{"reason":"too many","api_key":"${KEY}"}`));

  const errorsWith = (...parts) =>
    until(async () => {
      const errors = await background.errors();
      return parts.every((part) => errors.includes(part)) && errors;
    }, parts.join(" and ")).catch(async (error) => assert.fail(`${error.message} in:\n${await background.errors()}`));
  /** Runs `script` in a new page that is being watched. */
  async function watched(script, argument) {
    await dom.open("<p>Watched</p>");
    await background.call("readLogState");
    return tab.evaluate(script, argument);
  }

  await t.test("values are shown with their fields, within limits", async () => {
    await watched(() => {
      const loop = { list: Array(1e6).fill(1), map: new Map([["a", new Set([1n])]]), node: document.body };
      loop.self = loop;
      console.error("%c%d items at 100%%: %o", "color: red", 3.7, loop, { a: { b: { c: { d: { e: { f: 1 } } } } } });
      console.error(new AggregateError([new TypeError("first"), "second"], "All failed"));
    });
    const errors = await background.errors();
    assertHas(errors, "console.error: 3 items at 100%: { list: [1, 1,");
    assertHas(errors, '1, …], map: Map { "a" => Set { 1n } }, node: <body>, self: [circular] }');
    assertHas(errors, "{ a: { b: { c: { d: { e: [Object] } } } } }");
    assert.match(errors, /AggregateError: All failed[^]*TypeError: first[^]*"second"/);
  });

  await t.test("no getter runs, and a revoked proxy breaks nothing", async () => {
    const calls = await watched(() => {
      let count = 0;
      const { proxy, revoke } = Proxy.revocable({}, {});
      revoke();
      const lazy = Object.defineProperty({}, "total", { enumerable: true, get: () => count++ });
      console.error(lazy, proxy, new Proxy({ a: 1 }, { get: (_, key) => key === "a" && count++ }));
      return count;
    });
    assert.equal(calls, 0);
    assertHas(await background.errors(), "{ total: [getter] } [unreadable] { a: 1 }");
  });

  await t.test("repeats are counted, and chatter pushes out no error", async () => {
    await watched(() => {
      for (let index = 0; index < 3; index++) console.error("Again");
      for (let index = 0; index < 1000; index++) console.log("Chatter", index);
    });
    const { attachment } = await background.call("readErrors");
    assert.match(attachment.text, /^console.error: Again\n[^]*3 times$/);
    assert.equal(attachment.isCut, false);
    const all = await background.call("readLog");
    assert.equal(all.recordCount, 301);
    assert.match(all.text, /^Earlier records are left out/);
  });

  await t.test("only a local site's failure has its body, and the page still gets all of it", async () => {
    const bodies = await watched(async (foreign) => {
      const request = new XMLHttpRequest();
      request.open("PUT", "/refused?by=xhr", false);
      request.send("sent-words");
      const post = async (url) => (await fetch(url, { method: "post", body: "sent-words" })).text();
      return [await post("/refused"), await post(`${foreign}/refused`)];
    }, dom.foreign);
    for (const body of bodies) assertHas(body, KEY);
    const errors = await errorsWith(`POST ${dom.origin}/refused (422)`, `POST ${dom.foreign}/refused (422)`);
    const recordOf = (url) => errors.split("\n\n").find((record) => record.includes(`${url} (`));
    assertHas(recordOf(`${dom.origin}/refused`), 'Response: {"reason":"too many","api_key":"[held back]"}');
    assertHas(recordOf(`PUT ${dom.origin}/refused?by=xhr`), 'Response: {"reason":"too many"');
    assert.doesNotMatch(recordOf(`${dom.foreign}/refused`), /Response/);
    assert.doesNotMatch(errors, /sent-words/);
  });

  await t.test("a failed fetch that the page ignores is still an unhandled rejection", async () => {
    dom.files.set("/dropped", (request) => request.socket.destroy());
    await dom.open("<button onclick=\"fetch('/dropped')\">Send</button>");
    await background.call("readLogState");
    await tab.locator("button").click();
    await errorsWith("/dropped (Failed to fetch)", "Uncaught (in promise) TypeError: Failed to fetch");
  });

  await t.test("requests are counted in flight, and read after a sequence number", async () => {
    const held = Promise.withResolvers();
    dom.files.set("/slow", (_, response) => held.resolve(response));
    await watched(() => {
      console.info("Before");
      void fetch("/slow");
    });
    const before = await background.call("readLogState");
    assert.equal(before.requestsInFlight, 1);
    (await held.promise).end();
    await until(async () => (await background.call("readLogState")).requestsInFlight === 0, "the answer");
    const { text } = await background.call("readLog", { after: before.lastSequence });
    assert.match(text, /^Request: GET \S+\/slow \(200\) in \d+ ms/);
    assert.match((await background.call("readLog", { only: "messages" })).text, /^console.info: Before[^/]*$/);
    assert.equal(await background.errors(), "");
  });

  await t.test("a search finds no part of a secret", async () => {
    await watched((key) => console.log("Using", key), KEY);
    assert.equal((await background.call("readLog", { contains: "using" })).recordCount, 1);
    assert.equal((await background.call("readLog", { contains: KEY.slice(0, 8) })).recordCount, 0);
  });

  await t.test("a later frame and a missing image are noted once", async () => {
    dom.files.set("/framed.html", "<script>\nnull.size</script>");
    await watched(() => {
      document.body.innerHTML = '<iframe src="/framed.html"></iframe><img src="/missing.png">';
    });
    const errors = await errorsWith("at framed.html:2", "/missing.png (404)");
    assertHas(errors, `in the frame ${dom.origin}/framed.html`);
    assert.equal(errors.split("\n\n").length, 2);
  });

  await t.test("a map is read by its address, but never from another origin", async () => {
    const { code, map } = compiled(FAILING, { loader: "ts", sourcefile: "../src/fail.ts" });
    const hosts = [];
    dom.files.set("/out/app.js.map", ({ headers }, response) => {
      hosts.push(`http://${headers.host}`);
      response.end(map);
    });
    dom.files.set("/out/app.js", `${code}//# sourceMappingURL=app.js.map`);
    dom.files.set("/out/other.js", `${code}//# sourceMappingURL=${dom.foreign}/out/app.js.map`);
    await watched(async () => {
      for (const name of ["app", "other"]) await import(`/out/${name}.js`).catch(console.error);
    });
    const errors = await background.errors();
    assertHas(errors, "(src/fail.ts:5)");
    assertHas(errors, "(out/other.js:1)");
    assert.deepEqual(hosts, [dom.origin]);
  });

  await t.test("a module in webpack's eval style is mapped", async () => {
    const { code, map } = compiled(FAILING, {
      loader: "ts",
      sourcefile: "webpack://shop/./src/fail.ts",
      format: "iife",
    });
    const inline = `//# sourceMappingURL=data:application/json;charset=utf-8;base64,${btoa(map)}`;
    const module = `${code}${inline}\n//# sourceURL=webpack-internal:///./src/fail.ts\n`;
    dom.files.set("/bundle.js", `eval(${JSON.stringify(module)});`);
    await watched(() => {});
    await tab.addScriptTag({ url: "/bundle.js" });
    await errorsWith("(src/fail.ts:5)");
  });

  await t.test("a page that has frozen its console goes on, and the gap is named", async () => {
    await dom.open("<script>Object.freeze(console)</script>");
    await background.call("readLogState");
    await tab.evaluate(() => fetch("/refused").then(() => {}));
    await errorsWith("The page has locked", "/refused (422)");
  });

  await t.test("a forged log is bounded, and gives no other site's body", async () => {
    await dom.open(`<script>
      const records = [null, { text: "word ".repeat(1e5) }, { kind: "request", url: "${dom.foreign}/", body: "theirs" }];
      window[Symbol.for("dexly.errors")] = { read: () => ({ records }) };
    </script>`);
    const errors = await background.errors();
    assert.ok(errors.length < 9000);
    assertHas(errors, dom.foreign);
    assert.doesNotMatch(errors, /theirs/);
  });

  await t.test("from a page's start, each error reads as in the console, with its place", async () => {
    await dom.open(ERRORS, "/errors.html");
    await background.reloadWatched();
    const errors = await errorsWith("WebSocket", "no stock");
    const expected = [
      'console.error: Save failed { status: 422, errors: [{ field: "quantity" }] }\n  logged at errors.html:6',
      "console.warn: oldCall is deprecated\n  logged at errors.html:7",
      "Error: Outer\n    at errors.html:8\nCaused by: Error: Inner\n    at errors.html:8",
      "Unexpected token: subscription /api/orders?state=open&code=DE",
      'Uncaught (in promise) { reason: "no stock" }\n  at errors.html:10',
      "/nowhere (no connection)\n  sent from errors.html:11",
      "Uncaught SyntaxError: Unexpected token ';'\n  at errors.html:15",
      "Uncaught Error: in a frame\n    at about:srcdoc:1",
      `Content Security Policy: img-src blocked ${dom.origin}/blocked.png`,
    ];
    for (const part of expected) assertHas(errors, part);
    assert.doesNotMatch(errors, /\d times/);
  });
});

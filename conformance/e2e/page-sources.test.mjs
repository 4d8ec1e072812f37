// Errors and elements of apps on a real Vite dev server name their files and lines.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { startFrameworksApp, startOrdersApp } from "../rig/apps.mjs";
import { assertHas, Background } from "../rig/dom-background.mjs";
import { Dom } from "../rig/dom.mjs";
import { until } from "../rig/scratch.mjs";

test("apps in development", async (t) => {
  const dom = await Dom.start(t);
  const background = await Background.start(dom);
  const { tab } = dom;
  const [orders, mixed] = await Promise.all([startOrdersApp(dom.scratch), startFrameworksApp(dom.scratch)]);
  const errorsWith = (text) =>
    until(async () => {
      const errors = await background.errors();
      return errors.includes(text) && errors;
    }, text);
  await tab.goto(orders.origin);
  await tab.getByText("Starter").waitFor();
  await background.reloadWatched();

  await t.test("a React 19 card has its components and its rule", async () => {
    const text = await background.pick(tab.locator("article").first());
    assertHas(text, `<article> at ${orders.placeOf("src/components/PlanCard.jsx", "<article")}\n`);
    assertHas(text, `in <PlanCard> at ${orders.placeOf("src/pages/Home.jsx", "<PlanCard")}\n`);
    assertHas(text, `in <Home> at ${orders.placeOf("src/main.jsx", "<Home")}\n`);
    assertHas(text, `${orders.placeOf("src/components/PlanCard.module.css", ".card")}\n`);
    assertHas(text, "min-width: 260px");
  });

  await t.test("a library's element is traced to where the project uses it", async () => {
    const text = await background.pick(tab.getByRole("link", { name: "Orders" }));
    assertHas(text, `in <Link> at ${orders.placeOf("src/main.jsx", 'to="/orders"')}\n`);
  });

  await t.test("React's warning names the line of the element", async () => {
    const errors = await errorsWith("cannot be a descendant of <p>");
    assertHas(errors, `logged at ${orders.placeOf("src/components/PlanCard.jsx", "<div>")}`);
  });

  await t.test("a refused order has the server's reason, the sender and the logged object", async () => {
    await tab.getByText("New order").click();
    await tab.getByText("Place order").click();
    await errorsWith("Order failed");
    const errors = await errorsWith("Request failed");
    assertHas(errors, `Request failed: POST ${orders.origin}/api/orders (422)`);
    assertHas(errors, `sent from ${orders.placeOf("src/lib/http.js", "fetch(")}\n`);
    assertHas(errors, 'Response: {"detail":[{"loc":["body","quantity"],"msg":"must be an integer"');
    assertHas(errors, 'Order failed { status: 422, body: { detail: [{ loc: ["body", "quantity"]');
    assertHas(errors, `logged at ${orders.placeOf("src/components/NewOrder.jsx", "console.error")}`);
    assert.doesNotMatch(errors, /A-1/);
  });

  await t.test("a crash has its line in TypeScript, and React's frames are folded", async () => {
    await tab.goto(`${orders.origin}/orders`);
    const errors = await errorsWith("Uncaught TypeError");
    assertHas(errors, `at OrderRow (${orders.placeOf("src/components/OrderRow.tsx", "customer.name")})\n`);
    assert.match(errors, /… \d+ frames in react-dom/);
    assert.doesNotMatch(errors, /node_modules/);
  });

  async function pickImported(app) {
    const write = (file, text) => dom.scratch.write(join(app.folder, file), text);
    write("src/base.css", "\n\nh1 { color: teal }");
    write("src/index.css", '@import "./base.css";');
    write("plain.html", '<h1>Plain</h1><script type="module">import "/src/index.css";</script>');
    await tab.goto(`${app.origin}/plain.html`);
    await tab.locator("style[data-vite-dev-id]").waitFor({ state: "attached" });
    return background.pick(tab.locator("h1"));
  }

  await t.test("an imported rule has its own file if Vite maps styles", async () => {
    assertHas(
      await pickImported(
        await startOrdersApp(dom.scratch, { folderName: "mapped", settings: { css: { devSourcemap: true } } }),
      ),
      "  src/base.css:3\n",
    );
  });

  await t.test("with no map, a sheet is said to count its imports", async () => {
    assertHas(await pickImported(orders), "The lines of src/index.css count any text that it takes in by @import.");
  });

  await tab.goto(mixed.origin);
  await tab.getByText("Pear").waitFor();

  await t.test("React 18", async () => {
    const text = await background.pick(tab.locator("#badge"));
    assertHas(text, `<p> at ${mixed.placeOf("src/Badge.jsx", "<p")}\n`);
    assertHas(text, `in <Badge> at ${mixed.placeOf("src/main.jsx", '"badge"')}\n`);
  });

  await t.test("a component in a closed shadow root", async () => {
    const text = await background.pick(tab.locator("#closed"));
    assertHas(text, "Selector: #closed >>> #inner\n");
    assertHas(text, `in <Badge> at ${mixed.placeOf("src/main.jsx", '"inner"')}\n`);
  });

  await t.test("Vue", async () => {
    const text = await background.pick(tab.getByText("Emma"));
    assertHas(text, `<p> at ${mixed.placeOf("src/Book.vue", 'class="title"')}\n`);
    assertHas(text, `in <Book> at ${mixed.placeOf("src/Shelf.vue", "<Book")}\n`);
    assertHas(text, `${mixed.placeOf("src/Book.vue", ".title {")}\n`);
  });

  await t.test("Svelte", async () => {
    const text = await background.pick(tab.getByText("Pear"));
    assertHas(text, `<p> at ${mixed.placeOf("src/Fruit.svelte", "<p")}\n`);
    assertHas(text, `in <Fruit> at ${mixed.placeOf("src/Basket.svelte", "<Fruit")}\n`);
    assertHas(text, `${mixed.placeOf("src/Fruit.svelte", ".fruit {")}\n`);
  });

  await t.test("an error of axios shows neither the request's headers nor its body", async () => {
    await background.errors();
    const whole = await tab.evaluate(async () => {
      const options = { headers: { "x-tenant": "plain-header" }, auth: { username: "plain-user" } };
      const error = await window.axios.post("/missing", { note: "plain-body" }, options).catch((failure) => failure);
      console.error(error, error.response, error.toJSON());
      return JSON.stringify(error);
    });
    assert.match(whole, /plain-header[^]*plain-body|plain-body[^]*plain-header/);
    const errors = await errorsWith("AxiosError: Request failed with status code 404");
    assertHas(errors, `Request failed: POST ${mixed.origin}/missing (404)`);
    assert.doesNotMatch(errors, /plain-/);
  });
});

// No attachment takes a payment page's secrets to the model, or into the panel's storage.
import assert from "node:assert/strict";
import { test } from "node:test";
import { besideShop } from "../rig/panel.mjs";
import { until } from "../rig/scratch.mjs";
import { PAYMENT } from "../rig/site.mjs";

const { typed, shown, ordinary } = PAYMENT;
const SECRETS = [...Object.values(typed), ...Object.values(shown)];
const SPELLINGS = [
  ...SECRETS.flatMap((secret) => [secret, encodeURIComponent(secret), btoa(secret)]),
  "5555-5555",
  "1111",
];

/** A short one may be part of an id or a price by chance. */
const spellingsIn = (text) =>
  SPELLINGS.filter((spelling) =>
    spelling.length > 6 ? text.includes(spelling) : new RegExp(`(?<![\\w$+/-])${spelling}(?![\\w+/-])`).test(text),
  );

/** The share of dark pixels in each element's place. */
function darkness(tab, picture, selectors) {
  return tab.evaluate(
    async (given) => {
      const image = Object.assign(new Image(), { src: given.picture });
      await image.decode();
      const context = new OffscreenCanvas(innerWidth, innerHeight).getContext("2d");
      context.drawImage(image, 0, 0, innerWidth, innerHeight);
      return given.selectors.map((selector) => {
        let box = document.querySelector(selector).getBoundingClientRect();
        if (selector === "iframe") {
          const inner = frames[0].document.querySelector("input").getBoundingClientRect();
          box = new DOMRect(box.x + 2 + inner.x, box.y + 2 + inner.y, inner.width, inner.height);
        }
        const { data } = context.getImageData(box.x, box.y, box.width, box.height);
        const reds = data.filter((_, index) => index % 4 === 0);
        return reds.filter((red) => red < 40).length / reds.length;
      });
    },
    { picture, selectors },
  );
}

test("a payment page's secrets stay in the page", async (t) => {
  const { panel, requests, site } = await besideShop(t, "Codex");
  const { tab } = panel;
  await tab.goto(`${site.local}/payment`);
  for (const [selector, value] of Object.entries(typed)) await tab.locator(selector).fill(value);
  await tab.getByRole("button", { name: "Show" }).click();

  async function sendAttached() {
    await panel.chips().first().waitFor();
    await panel.turn("@reply 1");
    const { content } = requests()
      .at(-1)
      .input.findLast(({ role }) => role === "user");
    const text = content.map((part) => part.text ?? "").join("\n");
    assert.deepEqual(spellingsIn(text), []);
    return { text, picture: content.find(({ image_url }) => image_url)?.image_url };
  }

  await t.test("control: the page shows each of them", async () => {
    const onScreen = await tab.locator("body").innerText();
    assert.deepEqual(
      SECRETS.filter((secret) => !spellingsIn(onScreen).includes(secret)),
      [],
    );
  });

  await t.test("the page, its title and its address", async () => {
    await panel.attach("This page");
    const { text } = await sendAttached();
    for (const words of [...ordinary, btoa("Holiday fund")]) assert.ok(text.includes(words), words);
    assert.ok(text.includes("/payment?n=[held%20back]&p=[held%20back]&state=open\n"), text);
    assert.match(text, /# Paying with \[held back\]/);
  });

  await t.test("an element, with its attributes and components", async () => {
    await panel.attach("Pick an element");
    await tab.locator("[data-dexly]").waitFor();
    await tab.locator("#echo").hover({ force: true });
    await tab.keyboard.press("ArrowUp");
    await tab.keyboard.press("Enter");
    const { text } = await sendAttached();
    assert.match(text, /<textarea id="key" name="signing_key">\[held back\]<\/textarea>[^]*<input id="inner">/);
  });

  await t.test("a selection, also one that leaves out the label or cuts a number", async () => {
    await tab.locator("#revealed").selectText();
    await panel.attach("Selection");
    await panel.shows("are never attached");
    await tab.locator("#revealed").blur();
    for (const [index, selector] of ["#token", "#stored b:nth-child(2)", "#echo"].entries()) {
      await tab.locator(selector).selectText();
      await panel.attach("Selection");
      await panel.chips().nth(index).waitFor();
    }
    assert.match((await sendAttached()).text, /Holiday fund/);
    await tab.evaluate(() => getSelection().empty());
  });

  await t.test("console errors", async () => {
    await panel.attach("Console errors");
    await panel.shows("only from now on");
    await tab.evaluate(() => console.error("Declined", JSON.stringify(window.spellings())));
    await panel.attach("Console errors");
    assert.match((await sendAttached()).text, /Declined [^]*Holiday fund/);
  });

  await t.test("a screenshot", async () => {
    await panel.attach("Screenshot");
    const { picture } = await sendAttached();
    const secret = ["#number", "#code", "#revealed", "#sms", "#key", "#closed", "iframe", "#token", "#stored"];
    const places = [...secret, "#account", "#ordinary"];
    const coveredIn = async (image) => {
      const shares = await darkness(tab, image, places);
      return places.filter((_, index) => shares[index] > 0.9);
    };
    assert.deepEqual(await coveredIn(picture), secret);
    assert.deepEqual(await coveredIn(`data:image/png;base64,${(await tab.screenshot()).toString("base64")}`), []);
  });

  await t.test("the stored chat", async () => {
    const withoutPictures = (name, value) => (name === "data" ? undefined : value);
    const stored = await until(async () => {
      const all = JSON.stringify(await panel.stored(), withoutPictures);
      return all.includes('"kind":"screenshot"') && all;
    }, "the chat to be stored");
    assert.match(stored, /Holiday fund/);
    assert.deepEqual(spellingsIn(stored), []);
  });

  await t.test("secrets that a column, a heading or a neighbour labels", async () => {
    await tab.goto(`${site.local}/account`);
    const marked = await tab.locator(".secret, .plain").evaluateAll((elements) =>
      elements.map((element, index) => {
        element.id = `marked-${index}`;
        return {
          selector: `#${element.id}`,
          text: element.value ?? element.textContent,
          isSecret: element.matches(".secret"),
        };
      }),
    );
    await panel.attach("This page");
    await panel.chips().first().waitFor();
    await panel.attach("Screenshot");
    await panel.chips().nth(1).waitFor();
    await panel.attach("Pick an element");
    await tab.locator("[data-dexly]").waitFor();
    await tab.locator("#advice").hover({ force: true });
    await tab.keyboard.press("ArrowUp");
    await tab.keyboard.press("Enter");
    await panel.chips().nth(2).waitFor();
    const { text, picture } = await sendAttached();

    const selectors = marked.map(({ selector }) => selector);
    const shares = await darkness(tab, picture, selectors);
    for (const [index, each] of marked.entries()) {
      assert.equal(shares[index] > 0.9, each.isSecret, `${each.text} in the screenshot`);
      // In the page, in what the element shows, and in its HTML or its fields.
      const count = text.match(new RegExp(`(?<![a-z\\d])${each.text}(?![a-z\\d])`, "g"))?.length ?? 0;
      assert.equal(count, each.isSecret ? 0 : 3, `${each.text} in the text`);
    }
  });
});

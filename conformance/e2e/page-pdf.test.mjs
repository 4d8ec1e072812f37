// What "This page" makes of a PDF, in Chromium's own viewer and with no agent.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Dom } from "../rig/dom.mjs";
import { ENCRYPTION, pdfOf, textAt } from "../rig/pdf.mjs";

const RENT = textAt(50, 700, "The rent is due in May.");
const row = (y, ...cells) => cells.map((text, index) => textAt(50 + index * 250, y, text)).join("");
const entry = (y, ...cells) => cells.map((text, index) => textAt(50 + index * 100, y, text)).join("");
const FIELD = "/Annots[<</Subtype/Widget/FT/Tx/T(name)/V(Ada)/Rect[200 697 300 711]>>]";

/** The name, the file, and the text after the title. */
const READABLE = [
  [
    "one with no table of objects is read",
    Buffer.from(
      String(pdfOf([RENT]))
        .replace(/xref[^]*?trailer/, "trailer")
        .replace(/startxref\n\d+/, ""),
    ),
    "[Page 1 of 1]\nThe rent is due in May.",
  ],
  [
    "lines are in order however they are drawn",
    pdfOf([textAt(50, 688, "second") + textAt(50, 700, "first") + textAt(50, 650, "apart")]),
    "[Page 1 of 1]\nfirst\nsecond\n\napart",
  ],
  [
    "columns that are drawn line by line are read one after the other",
    pdfOf([
      textAt(220, 750, "A heading over both of the columns") +
        row(700, "The left column starts here", "The right column starts here") +
        row(688, "and it ends on this line.", "and goes on to its own end."),
    ]),
    "[Page 1 of 1]\nA heading over both of the columns\n\nThe left column starts here\nand it ends on this line.\n\nThe right column starts here\nand goes on to its own end.",
  ],
  [
    "a table keeps its rows",
    pdfOf([row(700, "Item", "Price") + row(688, "Teapot", "12") + row(676, "Cup", "50")]),
    "[Page 1 of 1]\nItem\tPrice\nTeapot\t12\nCup\t50",
  ],
  [
    "a table with no heading keeps its empty cells",
    pdfOf([entry(700, "Rent", "9", "", "1") + entry(688, "Pay", "", "5", "6") + entry(676, "Tea", "2", "", "4")]),
    "[Page 1 of 1]\nRent\t9\t\t1\nPay\t\t5\t6\nTea\t2\t\t4",
  ],
  [
    "a note up the margin stays out of the lines",
    pdfOf([`${RENT}BT /F1 10 Tf 0 1 -1 0 20 700 Tm (Draft) Tj ET`]),
    "[Page 1 of 1]\nThe rent is due in May.\n\nDraft",
  ],
  [
    "Japanese is read through its character map",
    pdfOf(["BT /Japanese 10 Tf 50 700 Td <93fa967b8cea> Tj ET"]),
    "[Page 1 of 1]\n日本語",
  ],
  ["a filled field is beside its label", pdfOf([textAt(50, 700, "Name")], { page: FIELD }), "[Page 1 of 1]\nName\tAda"],
  [
    "a page with no text is named",
    pdfOf(["0 0 99 99 re f", RENT]),
    "[Page 1 of 2]\n[No text: this page is empty or an image.]\n\n[Page 2 of 2]\nThe rent is due in May.",
  ],
];
const REFUSED = [
  ["a scan", pdfOf(["0 0 99 99 re f"]), /may be a scan/],
  ["an encrypted file", pdfOf([RENT], { trailer: ENCRYPTION }), /is encrypted/],
  ["a damaged file", Buffer.from("%PDF-1.4\nnothing more"), /is damaged/],
  ["a file past the limit", Buffer.concat([pdfOf([RENT]), Buffer.alloc(50 * 2 ** 20, " ")]), /more than 50 MiB/],
];

test("a PDF", async (t) => {
  const dom = await Dom.start(t);
  let count = 0;
  async function readShown() {
    await dom.background.evaluate(async () => {
      const [{ id: tabId }] = await chrome.tabs.query({ active: true });
      await chrome.scripting.executeScript({ target: { tabId }, files: ["pdf.js"] });
    });
    return dom.run("pdf");
  }
  const read = (file) => dom.open(file, `/paper-${++count}.pdf`).then(readShown);
  const uncached = (response, file) =>
    response.writeHead(200, { "content-type": "application/pdf", "cache-control": "no-store" }).end(file);

  for (const [name, file, text] of READABLE)
    await t.test(name, async () => assert.equal((await read(file)).text, `# paper-${count}.pdf\n\n${text}`));

  async function readPrinted(html) {
    await dom.open(html);
    return (await read(await dom.tab.pdf())).text;
  }

  await t.test("a value stays under its centred heading, and the next table has its own columns", async () => {
    const table = (rows) => `<table border="1" cellpadding="8" width="100%">${rows}</table>`;
    const statement = table(`<tr><th>Date<th>Item<th>Debit<th>Credit<th>Balance
<tr><td>1 Jan<td>Rent<td>900<td><td>100<tr><td>2 Jan<td>Salary<td><td>2500<td>2600`);
    const text = await readPrinted(`${statement}<br>${table("<tr><th>User<th>Town<tr><td>ann<td>Oslo")}`);
    assert.match(text, /^1 Jan\tRent\t900\t\t100\n+2 Jan\tSalary\t\t2500\t2600$/m);
    assert.match(text, /^User\tTown\n+ann\tOslo$/m);
  });

  await t.test("powers and subscripts stay what they are", async () => {
    const text = await readPrinted("10<sup>6</sup> m<sup>2</sup> and H<sub>2</sub>O, 2<sup>n+1</sup>, 1<sup>st</sup>");
    assert.match(text, /\n10\^6 m\^2 and H_2O, 2\^\{n\+1\}, 1st$/);
  });

  await t.test("short columns among other content are read one after the other", async () => {
    const paragraphs = [1, 2, 3, 4].map((n) => `<p>P${n} ${"lorem ipsum dolor ".repeat(3)} the end${n}`).join("");
    const table = "<table><tr><th>Item<th>Price<tr><td>Tea<td>2<tr><td>Cup<td>5</table>";
    const text = await readPrinted(`<h1>Bill</h1>${table}<div style="columns:2">${paragraphs}</div>${table}`);
    assert.equal(text.match(/Cup|P\d|end\d/g).join(" "), "Cup P1 end1 P2 end2 P3 end3 P4 end4 Cup");
  });

  await t.test("Arabic comes as its letters", async () => {
    assert.match(await readPrinted(`<p dir="rtl">المبلغ</p>`), /\nالمبلغ$/);
  });

  await t.test("a secret behind an empty cell is held back", async () => {
    const rows = entry(700, "Name", "Kind", "Value") + entry(688, "API key", "", "f3Kq81LmZx09TtUv77Ab");
    assert.match((await read(pdfOf([rows]))).text, /API key\t\t\[held back\]$/);
  });

  await t.test("its secrets are held back", async () => {
    const lines = textAt(50, 700, "Card 4242 4242 4242 4242") + textAt(50, 688, "Password: hunter2hunter2");
    const { text } = await read(pdfOf([lines + row(676, "API key", "f3Kq81LmZx09TtUv77Ab")]));
    assert.match(text, /Card \[held back\]\nPassword: \[held back\]\nAPI key\t\[held back\]$/);
  });

  await t.test("a long one is cut, and says so", async () => {
    const page = Array.from({ length: 60 }, (_, line) => textAt(50, 760 - 12 * line, "word ".repeat(20))).join("");
    const { text, isCut } = await read(pdfOf(Array(20).fill(page)));
    assert.ok(isCut);
    assert.match(text, /\[Page 17 of 20\]/);
  });

  await t.test("one that needs a cookie, and is not cached, has its pages marked", async () => {
    await dom.browser.addCookies([{ name: "user", value: "ada", url: dom.origin, httpOnly: true }]);
    const { text } = await read(({ headers }, response) =>
      headers.cookie === "user=ada" ? uncached(response, pdfOf([RENT])) : response.writeHead(403).end(),
    );
    assert.match(text, /\[Page 1 of 1\]\nThe rent is due in May\.$/);
  });

  await t.test("a form's answer is read as it is shown, and the form is not sent again", async () => {
    const methods = [];
    dom.files.set("/bill", ({ method }, response) => {
      methods.push(method);
      uncached(response, pdfOf([textAt(50, 700, method === "POST" ? "You owe 12" : "You owe 99")]));
    });
    await dom.open(`<form method="post" action="/bill"><button>Bill</button></form>`);
    await Promise.all([dom.tab.waitForURL("**/bill"), dom.tab.click("button")]);
    assert.match((await readShown()).text, /no page marks\.\]\n\nYou owe 12$/);
    assert.deepEqual(methods, ["POST", "GET"]);
  });

  for (const [name, file, message] of REFUSED)
    await t.test(`${name} is refused with its reason`, () => assert.rejects(read(file), message));
});

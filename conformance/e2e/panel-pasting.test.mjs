// What a paste means, by what programs put on the clipboard beside a picture.
import assert from "node:assert/strict";
import { test } from "node:test";
import { decidePaste } from "../../release/extension/src/panel/composer/pasting.ts";

const OFFICE = (body) =>
  `<html><head><style><!-- td {color:black} --></style></head><body><!--StartFragment-->${body}<!--EndFragment--></body></html>`;
const ADDRESS = "https://shop.test/photos/17?size=large";

const CASES = [
  ["a screenshot", {}, "files"],
  ["a browser's Copy image", { html: `<meta charset='utf-8'><img src="${ADDRESS}" alt="a > b"/>` }, "files"],
  ["Copy image with its address", { text: ADDRESS, html: `<img src="${ADDRESS}">` }, "files"],
  ["Copy image with its description", { text: "A teapot", html: OFFICE(`<img src="a" alt="A teapot">`) }, "files"],
  ["an image with only its address", { text: ADDRESS }, "files"],
  ["an image with only its name", { text: "Screen Shot 1.png" }, "files"],
  ["a file manager's names", { text: "a.png\rMy plan", fileNames: ["a.png", "My plan"] }, "files"],
  ["a file manager's address", { text: "file:///home/ada/a%20b.png\r\n", fileNames: ["a b.png"] }, "files"],
  ["a Windows path", { text: "C:\\Users\\Ada\\notes.pdf", fileNames: ["notes.pdf"] }, "files"],
  ["a picture in a note", { text: "\ufffc\n", types: ["text/rtf"] }, "files"],
  ["cells", { text: "a\tb\r\n", html: OFFICE("<table><tr><td>a</td><td>b</td></tr></table>") }, "text"],
  ["a cell with an image's name", { text: "logo.png\r\n", html: OFFICE("<table><tr><td>logo.png</table>") }, "text"],
  ["cells with no HTML", { text: "a\tb\n1\t2" }, "text"],
  ["a paragraph", { text: "Dear Ada", html: OFFICE("<p class=MsoNormal>Dear Ada<o:p></o:p></p>") }, "text"],
  ["a slide's text box", { text: "Plans for May", types: ["text/rtf"] }, "text"],
  ["a paragraph around a picture", { text: "See this", html: OFFICE(`<p>See this<img src="a">`) }, "both"],
  ["words of unknown origin", { text: "Plans for May" }, "both"],
  ["a name with no extension", { text: "截屏 2027-01-02 14.10.11" }, "both"],
  ["more paths than files", { text: "/home/a/one.png\n/home/a/two.png" }, "both"],
  ["a caption", { text: "Look at this", html: `<p>Look at this</p><img src="a">` }, "both"],
  ["an address with no file", { text: ADDRESS, fileNames: [] }, "text"],
];

for (const [name, clipboard, expected] of CASES) {
  test(`${name}: ${expected}`, () =>
    assert.equal(decidePaste({ text: "", html: "", types: [], fileNames: ["image.png"], ...clipboard }), expected));
}

// What a paste means when the clipboard has both files and text.
export type Clipboard = { text: string; html: string; types: readonly string[]; fileNames: string[] };
/** With "both", the picture may be more than a picture of the text, and the text more than its name. */
export type Paste = "files" | "text" | "both";

const ADDRESS = /^((https?|blob|data):\S+|file:.+)$/i;
const IMAGE_FILE = /^[^\t]+\.(png|jpe?g|gif|webp|avif|bmp|svg|tiff?|heic)$/i;
const UNSEEN_MARKUP = /<!--[^]*?-->|<(head|style|script|title)\b[^]*?<\/\1>|<("[^"]*"|'[^']*'|[^"'<>])*>|&nbsp;/gi;
/** Programs put this in the text where a picture is. */
const OBJECT_MARK = "\ufffc";

export function decidePaste({ text, html, types, fileNames }: Clipboard): Paste {
  if (fileNames.length === 0) return "text";
  const lines = text
    .replaceAll(OBJECT_MARK, "")
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean);
  if (lines.length === 0) return "files";

  const hasImage = /<img\b/i.test(html);
  const htmlText = html.replaceAll(UNSEEN_MARKUP, "").trim();
  // The text then is the image's address, name or description.
  if (hasImage && htmlText === "") return "files";
  if (/<t[dr]\b/i.test(html)) return hasImage ? "both" : "text";

  const isFileName = (line: string) => fileNames.includes(line.split(/[/\\]/).at(-1) ?? "");
  if (lines.every(isFileName)) return "files";
  const namesAnImage = (line: string) => ADDRESS.test(line) || IMAGE_FILE.test(line);
  if (lines.length <= fileNames.length && lines.every(namesAnImage)) return "files";

  const isFromDocument = htmlText !== "" || types.includes("text/rtf") || text.includes("\t");
  return isFromDocument && !hasImage ? "text" : "both";
}

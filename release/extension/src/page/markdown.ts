// The page as Markdown.
import { isProbablyReaderable, Readability } from "@mozilla/readability";
import Turndown from "turndown";
import { gfm } from "turndown-plugin-gfm";
import { copyOf } from "./copy.ts";
import type { PageSecrets } from "./secrets/page.ts";

export function pageAsMarkdown(secrets: PageSecrets): { text: string; isCut: boolean } {
  const { inert, root, isCut } = copyOf(document.body ?? document.documentElement, secrets);
  const turndown = new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" }).use(gfm);
  turndown.addRule("fields", {
    filter: ["input", "button", "select"],
    replacement: (content, node) =>
      ` [${node.localName}: ${content.trim() || node.getAttribute("aria-label") || node.getAttribute("placeholder") || node.getAttribute("name") || ""}] `,
  });
  return { text: `# ${inert.title}\n\n${turndown.turndown(articleIn(inert, root) ?? (root as HTMLElement))}`, isCut };
}

/** Only where the article is most of the page. Of an app or a thread, the reader would keep one part. */
function articleIn(inert: Document, root: Element): HTMLElement | undefined {
  if (!isProbablyReaderable(inert)) return undefined;
  const article = new Readability(inert.cloneNode(true) as Document, {
    serializer: (node) => node as HTMLElement,
    keepClasses: true,
  }).parse();
  const size = (text: string | null | undefined) => (text ?? "").replaceAll(/\s/g, "").length;
  return size(article?.textContent) > 0.7 * size(root.textContent) ? (article?.content ?? undefined) : undefined;
}

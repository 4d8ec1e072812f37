// "This page" and "Selection".
import { type Captured, captured } from "./captured.ts";
import { pageAsMarkdown } from "./markdown.ts";
import { isField } from "./secrets/fields.ts";
import { PageSecrets } from "./secrets/page.ts";
import { focusedIn } from "./secrets/tree.ts";

function selectedText(secrets: PageSecrets): string {
  const field = focusedIn(document);
  if (isField(field)) {
    const inField = field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0);
    if (inField && secrets.fields.has(field))
      throw new Error("A password, a key or a card's details are never attached.");
    if (inField) return inField;
  }
  return String(getSelection() ?? "");
}

export const textReaders = {
  page(): Captured {
    const secrets = new PageSecrets();
    const { text, isCut } = pageAsMarkdown(secrets);
    return captured(secrets, secrets.finder.clean(document.title) || location.host || "Page", text, isCut);
  },
  selection(): Captured | undefined {
    const secrets = new PageSecrets();
    const text = secrets.cleanSelection(selectedText(secrets));
    return text.trim() === "" ? undefined : captured(secrets, text, text);
  },
};

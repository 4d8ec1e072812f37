// Finds lines in a Vue or Svelte file, for which the frameworks keep none. Pure.

const OPENING_TAG = /<([a-z][\w.-]*)((?:"[^"]*"|'[^']*'|[^<>"'])*)>/gi;
const STATIC_ATTRIBUTE = /\s(?!v-|ref=|key=|style=)([a-z][\w-]*)="([^"&]*)"/gi;

const blanked = (text: string): string => text.replaceAll(/[^\n]/g, " ");
const plainName = (name: string): string => name.replaceAll("-", "").toLowerCase();

/** Only what is inside of `<style>`, on the lines that it has in the file. */
export function stylesOf(source: string): string {
  const parts = source.split(/(?<=<style\b[^>]{0,200}>)([^]*?)(?=<\/style>)/);
  return parts.map((part, index) => (index % 2 === 1 ? part : blanked(part))).join("");
}

/** How many of a tag's fixed attributes the element has, or -1 if it lacks one. */
function likeness(attributes: string, element: Element): number {
  const facts = [...attributes.matchAll(STATIC_ATTRIBUTE)].flatMap(([, name, value]) =>
    name === "class"
      ? (value.match(/\S+/g) ?? []).map((each) => element.classList.contains(each))
      : element.getAttribute(name) === value,
  );
  return facts.includes(false) ? -1 : facts.length;
}

/** Only if one tag fits better than all others, since a wrong line is worse than none. */
export function lineInTemplate(source: string, name: string, element?: Element): number | undefined {
  const template = source.replaceAll(/<(script|style)\b[^]*?<\/\1>|<!--[^]*?-->/g, blanked);
  const isComponent = /^[A-Z]/.test(name);
  // `<Button>` is a component, and `<button>` is not.
  const isNamed = (tag: string) =>
    tag === name || (isComponent && tag.includes("-") && plainName(tag) === plainName(name));
  const [best, second] = [...template.matchAll(OPENING_TAG)]
    .filter(([, tag]) => isNamed(tag))
    .map(({ 2: attributes, index }) => ({ index, score: element ? likeness(attributes, element) : 0 }))
    .toSorted((a, b) => b.score - a.score);
  if (!best || best.score < 0 || best.score === second?.score) return undefined;
  return template.slice(0, best.index).split("\n").length;
}

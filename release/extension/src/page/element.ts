// One element: its selector, its source, its styles, its fields and its HTML.
import { finder } from "@medv/finder";
import { type Captured, captured } from "./captured.ts";
import { copyOf } from "./copy.ts";
import { fieldLines } from "./field-states.ts";
import { heldElement, hold } from "./held.ts";
import { shortened } from "./log.ts";
import { pick, stopPicking } from "./picker.ts";
import { readRendered } from "./read/reader.ts";
import { PageSecrets } from "./secrets/page.ts";
import { componentLines } from "./source/components.ts";
import { SourceMaps } from "./source/maps.ts";
import { ruleLines } from "./source/rules.ts";

const STYLES =
  `display position inset z-index box-sizing margin padding border border-radius flex flex-flow justify-content
  align-items gap grid-template-columns overflow color background-color font-family font-size font-weight line-height
  text-align opacity transform pointer-events`.split(/\s+/);
/** Values that say that nothing is set. */
const UNSET = /^(|none|normal|auto|static|visible|0px|start|row nowrap|0 1 auto|rgba\(0, 0, 0, 0\)|0px none .*)$/;

/** In characters. The HTML needs the rest of the room. */
const SHOWN_LIMIT = 30_000;
const NAMING_ATTRIBUTES = ["role", "name", "type", "data-testid"];

/** `>>>` leads into a shadow root or a frame. */
function selectorOf(element: Element): string {
  const root = element.getRootNode() as Document | ShadowRoot;
  let selector: string;
  try {
    selector = finder(element, { root: root as Node as Element, attr: (name) => NAMING_ATTRIBUTES.includes(name) });
  } catch {
    // At the top of a shadow root, nothing may tell it from an element further in.
    selector = element.localName;
  }
  if (root === document) return selector;
  const outer =
    root.nodeType === Node.DOCUMENT_NODE ? (root as Document).defaultView?.frameElement : (root as ShadowRoot).host;
  return outer ? `${selectorOf(outer)} >>> ${selector}` : selector;
}

function styleLines(element: Element): string[] {
  const computed = getComputedStyle(element);
  const names = STYLES.filter((name) => !UNSET.test(computed.getPropertyValue(name)));
  return ["Styles:", ...names.map((name) => `  ${name}: ${computed.getPropertyValue(name)};`)];
}

export const elementReaders = {
  /** Resolves with the ref of what the user has picked. */
  async pick(): Promise<string | undefined> {
    const element = await pick();
    return element && hold(element);
  },
  stopPicking: (): void => stopPicking(),

  async element(ref: string, { withHtml }: { withHtml: boolean }): Promise<Captured> {
    const element = heldElement(ref);
    const secrets = new PageSecrets();
    const selector = secrets.finder.clean(selectorOf(element));
    const { width, height } = element.getBoundingClientRect();
    const styles = styleLines(element);
    const fields = fieldLines(element, secrets);
    const copy = withHtml ? copyOf(element, secrets) : undefined;
    const shown = withHtml ? readRendered(element, secrets, SHOWN_LIMIT).text : "";
    // Last, since the page may change while its files are read.
    const maps = new SourceMaps();
    const [components, rules] = await Promise.all([componentLines(element, maps), ruleLines(element, maps)]);

    const summary = [`Selector: ${selector}`, `Size: ${Math.round(width)} by ${Math.round(height)} px`];
    const sections = [summary, components, rules, styles, fields]
      .filter((lines) => lines.length > 0)
      .map((lines) => secrets.finder.clean(lines.join("\n")));
    if (shown !== "") sections.push(`It shows:\n${shortened(shown, SHOWN_LIMIT)}`);
    if (copy) sections.push(`HTML:\n${copy.root.outerHTML}`);
    return captured(secrets, selector, sections.join("\n\n"), copy?.isCut);
  },
};

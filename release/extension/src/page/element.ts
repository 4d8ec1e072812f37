// One element: its selector, its main styles and its HTML.
import { finder } from "@medv/finder";
import { type Captured, captured } from "./captured.ts";
import { copyOf } from "./copy.ts";
import { pick, stopPicking } from "./picker.ts";
import { PageSecrets } from "./secrets/page.ts";

const STYLES =
  `display position inset z-index box-sizing margin padding border border-radius flex flex-flow justify-content
  align-items gap grid-template-columns overflow color background-color font-family font-size font-weight line-height
  text-align opacity transform pointer-events`.split(/\s+/);
/** Values that say that nothing is set. */
const UNSET = /^(|none|normal|auto|static|visible|0px|start|row nowrap|0 1 auto|rgba\(0, 0, 0, 0\)|0px none .*)$/;

function describeElement(element: Element, secrets: PageSecrets): { label: string; text: string; isCut: boolean } {
  const selector = secrets.finder.clean(
    finder(element, { attr: (name) => ["role", "name", "type", "data-testid"].includes(name) }),
  );
  const computed = getComputedStyle(element);
  const styles = STYLES.map((name) => [name, computed.getPropertyValue(name)]).filter(
    ([, value]) => !UNSET.test(value),
  );
  const { width, height } = element.getBoundingClientRect();
  const { root, isCut } = copyOf(element, secrets);
  const lines = [
    `Selector: ${selector}`,
    `Size: ${Math.round(width)} by ${Math.round(height)} px`,
    "\nStyles:",
    ...styles.map(([name, value]) => `  ${name}: ${value};`),
    "\nHTML:",
    root.outerHTML,
  ];
  return { label: selector, text: lines.join("\n"), isCut };
}

export const elementReaders = {
  async element(): Promise<Captured | undefined> {
    const element = await pick();
    if (!element) return undefined;
    const secrets = new PageSecrets();
    const { label, text, isCut } = describeElement(element, secrets);
    return captured(secrets, label, text, isCut);
  },
  stopPicking: (): void => stopPicking(),
};

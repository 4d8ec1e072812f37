// The CSS rules that apply to an element now, each with its file and line.
import { shortened } from "../log.ts";
import { shadowRootOf } from "../secrets/tree.ts";
import type { SourceMaps } from "./maps.ts";
import { pathOfAddress, placeText } from "./paths.ts";
import { placeOfRule, type SheetSource, sourceOfSheet } from "./sheets.ts";

const RULE_COUNT_LIMIT = 50;
const SELECTOR_LIMIT = 300;
const DECLARATIONS_LIMIT = 1500;
const UNREADABLE_COUNT_LIMIT = 10;
const PSEUDO_ELEMENT = /::(before|after|placeholder|marker|backdrop|first-line|first-letter)\b/g;

/** What stands around a rule. `selector` has its parents' selectors in the place of `&`. */
type Context = { conditions: string[]; isActive: boolean; selector?: string; rule?: CSSStyleRule };
type Match = { rule: CSSStyleRule; selector: string; declarations: string; conditions: string[]; sheet: CSSStyleSheet };
type Matcher = (selector: string) => boolean;

/** Not by `instanceof`, since a frame has classes of its own. */
const classOf = (rule: CSSRule): string => Object.prototype.toString.call(rule).slice("[object ".length, -1);

function sheetsOf(root: Document | ShadowRoot): CSSStyleSheet[] {
  try {
    return [...root.styleSheets, ...root.adoptedStyleSheets];
  } catch {
    // Firefox does not let an extension list the adopted ones.
    return [...root.styleSheets];
  }
}

function matches(element: Element, selector: string): boolean {
  try {
    return element.matches(selector);
  } catch {
    // As with a namespace's prefix.
    return false;
  }
}

class RuleSearch {
  readonly found: Match[] = [];
  readonly unreadable: string[] = [];
  readonly rulesBySheet = new Map<CSSStyleSheet, CSSStyleRule[]>();
  readonly #view: Window;

  constructor(view: Window) {
    this.#view = view;
  }

  searchSheet(sheet: CSSStyleSheet, matcher: Matcher, outer: Context = { conditions: [], isActive: true }): void {
    if (sheet.disabled) return;
    const context = this.#withMedia(outer, sheet.media.mediaText);
    let rules: CSSRuleList;
    try {
      rules = sheet.cssRules;
    } catch {
      if (context.isActive) this.unreadable.push(pathOfAddress(sheet.href ?? ""));
      return;
    }
    this.rulesBySheet.set(sheet, []);
    for (const rule of rules) this.#searchRule(rule, sheet, matcher, context);
  }

  #withMedia(context: Context, media: string): Context {
    if (!media) return context;
    const isActive = context.isActive && this.#view.matchMedia(media).matches;
    return { ...context, isActive, conditions: [...context.conditions, `@media ${media}`] };
  }

  #inside(rule: CSSRule, context: Context): Context {
    const under = (condition: string) => ({ ...context, conditions: [...context.conditions, condition] });
    const { conditionText } = rule as CSSConditionRule;
    switch (classOf(rule)) {
      case "CSSStyleRule": {
        const { selectorText } = rule as CSSStyleRule;
        const parent = context.selector;
        const selector = parent ? selectorText.replaceAll("&", () => `:is(${parent})`) : selectorText;
        return { ...context, selector, rule: rule as CSSStyleRule };
      }
      case "CSSMediaRule":
        return this.#withMedia(context, conditionText);
      case "CSSSupportsRule":
        return { ...under(`@supports ${conditionText}`), isActive: context.isActive && CSS.supports(conditionText) };
      case "CSSLayerBlockRule":
        return under(`@layer ${(rule as CSSLayerBlockRule).name}`);
      case "CSSContainerRule":
        // No script can ask whether it holds.
        return under(`@container ${conditionText}, if that holds`);
      case "CSSScopeRule":
        return under(`@scope (${(rule as CSSScopeRule).start}), if it is in there`);
      case "CSSNestedDeclarations":
        return context;
      default:
        return { ...context, isActive: false };
    }
  }

  #searchRule(rule: CSSRule, sheet: CSSStyleSheet, matcher: Matcher, outer: Context): void {
    const { styleSheet: imported } = rule as CSSImportRule;
    if (imported) return this.searchSheet(imported, matcher, outer);
    const context = this.#inside(rule, outer);
    if (context.rule === rule) this.rulesBySheet.get(sheet)?.push(context.rule);
    const { style, cssRules } = rule as Partial<CSSStyleRule>;
    const { selector, conditions } = context;
    if (style?.length && context.isActive && context.rule && selector && matcher(selector)) {
      this.found.push({ rule: context.rule, selector, declarations: style.cssText, conditions, sheet });
    }
    for (const inner of cssRules ?? []) this.#searchRule(inner, sheet, matcher, context);
  }
}

function search(element: Element): RuleSearch {
  const rules = new RuleSearch(element.ownerDocument.defaultView ?? window);
  // A reset such as `*, ::before` matches by its star, and a lone `::before` says nothing of this element.
  const isOwn: Matcher = (selector) =>
    matches(element, selector.replaceAll(PSEUDO_ELEMENT, "")) || matches(element, selector);
  const isHost: Matcher = (selector) =>
    selector.split(",").some((part) => {
      const host = part.trim().match(/^:host(?:\(([^()]*)\))?$/);
      return host !== null && matches(element, host[1] ?? "*");
    });
  const shadowRoot = shadowRootOf(element);
  for (const sheet of shadowRoot ? sheetsOf(shadowRoot) : []) rules.searchSheet(sheet, isHost);
  for (const sheet of sheetsOf(element.getRootNode() as Document | ShadowRoot)) rules.searchSheet(sheet, isOwn);
  return rules;
}

export async function ruleLines(element: Element, maps: SourceMaps): Promise<string[]> {
  const { found, unreadable, rulesBySheet } = search(element);
  const sources = new Map<CSSStyleSheet, Promise<SheetSource>>();
  async function describe({ rule, selector, declarations, conditions, sheet }: Match): Promise<string> {
    const source = sources.get(sheet) ?? sourceOfSheet(sheet, maps);
    sources.set(sheet, source);
    const place = placeOfRule(rule, rulesBySheet.get(sheet) ?? [], await source);
    const heading = [placeText(place), ...conditions].join(" ");
    return `  ${heading}\n    ${shortened(selector, SELECTOR_LIMIT)} { ${shortened(declarations, DECLARATIONS_LIMIT)} }`;
  }
  const lines = await Promise.all(found.slice(-RULE_COUNT_LIMIT).map(describe));
  if (found.length > RULE_COUNT_LIMIT)
    lines.unshift(`  ${found.length - RULE_COUNT_LIMIT} earlier rules are left out.`);
  for (const { file, viteRoot, map, positions } of await Promise.all(sources.values())) {
    const mayHaveImports = viteRoot !== undefined && !map && positions && /(?<!\.module)\.css$/.test(file);
    if (mayHaveImports) lines.push(`  The lines of ${file} count any text that it takes in by @import.`);
  }
  for (const address of unreadable.slice(0, UNREADABLE_COUNT_LIMIT)) lines.push(`  ${address} may not be read.`);
  if (unreadable.length > UNREADABLE_COUNT_LIMIT) lines.push("  Nor may more sheets.");
  return lines.length > 0 ? ["CSS rules that apply, in the order of their sheets:", ...lines] : [];
}

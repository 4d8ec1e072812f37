// Runs among the page's own scripts, where development builds leave notes on elements, and answers for one element.
import { ANSWER, CHAIN_LIMIT, parentOf, QUESTION, type Report, type Use } from "./source/report.ts";

const KEY = Symbol.for("dexly.frameworks");
/** Svelte's chain also has its blocks, such as `each`. */
const STEP_LIMIT = 200;

type ReactType = { displayName?: string; name?: string; render?: ReactType; type?: ReactType };
/** A server component has the names with no underscore. */
type Fiber = {
  type?: string | ReactType;
  name?: string;
  owner?: Fiber;
  _debugOwner?: Fiber | null;
  _debugSource?: { fileName: string; lineNumber: number };
  _debugStack?: Error;
};
type VueInstance = { type: { name?: string; __name?: string; __file?: string }; vnode: VueNode; parent?: VueInstance };
/** `ctx` is the component in whose template it stands, which for a slot's content is not its parent. */
type VueNode = { ctx?: VueInstance };
type SvelteBlock = { file: string; line: number; componentTag?: string; parent?: SvelteBlock };
type Annotated = Element & {
  __vnode?: VueNode;
  __vueParentComponent?: VueInstance;
  __svelte_meta?: { loc: { file: string; line: number }; parent?: SvelteBlock };
};

function reactName({ type, name }: Fiber): string {
  if (typeof type === "string") return type;
  const inner = type?.render ?? type?.type;
  return type?.displayName || type?.name || inner?.displayName || inner?.name || name || "Anonymous";
}

function reactChain(element: Element): Use[] {
  const key = Object.keys(element).find((name) => name.startsWith("__reactFiber$"));
  let fiber: Fiber | undefined = key && Reflect.get(element, key);
  if (fiber?._debugOwner === undefined) return [];
  const chain: Use[] = [];
  for (; fiber && chain.length < CHAIN_LIMIT; fiber = fiber._debugOwner ?? fiber.owner) {
    const { _debugSource: source, _debugStack: made } = fiber;
    chain.push({ name: reactName(fiber), file: source?.fileName, line: source?.lineNumber, stack: made?.stack });
  }
  return chain;
}

function vueChain(element: Annotated): Use[] {
  let owner = element.__vnode?.ctx ?? element.__vueParentComponent;
  if (!owner) return [];
  const chain: Use[] = [{ name: element.localName, file: owner.type.__file }];
  while (owner && chain.length < CHAIN_LIMIT) {
    const { name, __name, __file }: VueInstance["type"] = owner.type;
    owner = owner.vnode.ctx ?? owner.parent;
    chain.push({
      name: name ?? __name ?? __file?.match(/([^/]+)\.vue$/)?.[1] ?? "Anonymous",
      file: owner?.type.__file,
    });
  }
  return chain;
}

function svelteChain({ localName, __svelte_meta: meta }: Annotated): Use[] {
  if (!meta) return [];
  const chain: Use[] = [{ name: localName, file: meta.loc.file, line: meta.loc.line }];
  for (let block = meta.parent, step = 0; block && step < STEP_LIMIT; block = block.parent, step++) {
    if (block.componentTag) chain.push({ name: block.componentTag, file: block.file, line: block.line });
  }
  return chain;
}

function reportOn(asked: Element): Report | undefined {
  const readers = [
    ["React", reactChain],
    ["Vue", vueChain],
    ["Svelte", svelteChain],
  ] as const;
  for (let element: Element | null = asked, distance = 0; element; element = parentOf(element), distance++) {
    for (const [framework, chainOf] of readers) {
      const chain = chainOf(element);
      if (chain.length > 0) return { framework, chain, distance };
    }
  }
  return undefined;
}

if (!(KEY in window)) {
  Object.defineProperty(window, KEY, { value: true });
  addEventListener(QUESTION, (event) => {
    try {
      const detail = JSON.stringify(reportOn((event as SubmitEvent).submitter as Element));
      dispatchEvent(new CustomEvent(ANSWER, { detail }));
    } catch {
      // Notes of an unknown shape must not become an error of the page. No answer means no source.
    }
  });
}

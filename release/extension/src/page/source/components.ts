// The components that an element is in, each with the place where it is written.
import type { SourceMaps } from "./maps.ts";
import { libraryOf, pathOnDisk, type Place, placeText } from "./paths.ts";
import { ANSWER, CHAIN_LIMIT, parentOf, QUESTION, type Report, type Use } from "./report.ts";
import { framesIn, placeOfFrame } from "./stacks.ts";
import { lineInTemplate } from "./templates.ts";
import { countOf, fieldsOf, listOf, textOf } from "./untrusted.ts";

const FRAMEWORKS = ["React", "Vue", "Svelte"] as const;
const NAME_LIMIT = 100;
const PATH_LIMIT = 500;
const STACK_LIMIT = 2000;
const HTML = "http://www.w3.org/1999/xhtml";

function checkedUse(value: unknown): Use {
  const { name, file, line, stack } = fieldsOf(value);
  return {
    name: textOf(name, NAME_LIMIT)?.replaceAll(/\s/g, " ") ?? "Anonymous",
    file: textOf(file, PATH_LIMIT)?.replaceAll(/\s/g, " "),
    line: countOf(line),
    stack: textOf(stack, STACK_LIMIT),
  };
}

/** frameworks.js answers at once, if it is there. So may any script of the page. */
function ask(element: HTMLElement): Report | undefined {
  let answer: Record<string, unknown> = {};
  function listener(event: Event): void {
    try {
      answer = fieldsOf(JSON.parse((event as CustomEvent).detail));
    } catch {
      answer = {};
    }
  }
  addEventListener(ANSWER, listener);
  dispatchEvent(new SubmitEvent(QUESTION, { submitter: element }));
  removeEventListener(ANSWER, listener);
  const framework = FRAMEWORKS.find((name) => name === answer.framework);
  const chain = listOf(answer.chain, CHAIN_LIMIT).map(checkedUse);
  return framework && { framework, chain, distance: countOf(answer.distance) ?? 0 };
}

async function placeOf({ file, line, stack }: Use, maps: SourceMaps): Promise<Place | undefined> {
  if (file) return { file: pathOnDisk(file), line, library: libraryOf(file) };
  // The first frame is React's own. After 10,000 elements React gives a placeholder.
  const maker = framesIn(stack ?? "")[1];
  return maker && !maker.name.includes("UnknownOwner") ? placeOfFrame(maker, maps) : undefined;
}

export async function componentLines(element: Element, maps: SourceMaps): Promise<string[]> {
  // Only an HTML element can be handed over, so a drawing is traced by what holds it.
  let asked: Element | null = element;
  while (asked && asked.namespaceURI !== HTML) asked = parentOf(asked);
  const report = asked && ask(asked as HTMLElement);
  if (!report) return [];
  const isOwn = asked === element && report.distance === 0;

  async function lineOf(use: Use, index: number): Promise<string> {
    const place = await placeOf(use, maps);
    const subject = index === 0 && isOwn ? `  <${use.name}>` : `  in <${use.name}>`;
    if (!place) return subject;
    if (place.library) return `${subject} from ${place.library}`;
    if (report?.framework === "Vue") {
      const source = await maps.sourceOf(place.file);
      place.line = source ? lineInTemplate(source, use.name, index === 0 && isOwn ? element : undefined) : undefined;
    }
    return `${subject} at ${placeText(place)}`;
  }
  const lines = await Promise.all(report.chain.map(lineOf));
  return [`Source (${report.framework}, as the page reports it):`, ...lines];
}

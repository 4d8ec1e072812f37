// An agent's Markdown. Nothing in it can run or fetch.
import "./markdown.css";
import DOMPurify from "dompurify";
import type { Token } from "marked";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { FileLink } from "../FileLink.tsx";
import { placeOfCode } from "../paths.ts";
import { Blocks } from "./blocks.ts";
import { Code } from "./Code.tsx";
import { directionOf, hasRightToLeft } from "./direction.ts";
import { Link } from "./Link.tsx";
import { keepSelection } from "./selection.ts";
import { markdown } from "./syntax.ts";
import { Tex } from "./Tex.tsx";

/** A longer block is shown as it was written, since formatting it would freeze the panel. */
const BLOCK_LIMIT = 20_000;
const RUN_LENGTH = 32;
/** Of one block. Further ones are shown as they were written. */
const FORMULA_LIMIT = 500;
/** So much of an element's start decides its direction, which then holds while it grows. */
const DIRECTION_LENGTH = 200;
const DIRECTED = "blockquote, h1, h2, h3, h4, h5, h6, li, ol, p, table, td, th, ul";
const ALLOWED = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["align", "class", "href", "start", "title", "value"],
  ALLOW_DATA_ATTR: false,
};

/** The start of its text, without code and formulas. */
function proseOf(node: Node): string {
  if (!(node instanceof Element)) return node.textContent?.slice(0, DIRECTION_LENGTH) ?? "";
  if (node.matches("code, .tex")) return "";
  let prose = "";
  for (let child = node.firstChild; child && prose.length < DIRECTION_LENGTH; child = child.nextSibling)
    prose += `${proseOf(child)} `;
  return prose;
}

function setDirections(block: DocumentFragment): void {
  for (const element of block.querySelectorAll(DIRECTED)) {
    const direction = directionOf(proseOf(element));
    if (direction) element.setAttribute("dir", direction);
  }
}

function nodeOf(node: Node): ComponentChild {
  if (!(node instanceof Element)) return node.textContent;
  const [{ localName }, text] = [node, node.textContent ?? ""];
  if (localName === "pre")
    return (
      <Code text={text.replace(/\n$/, "")} language={node.firstElementChild?.className.replace("language-", "")} />
    );
  if (localName === "span")
    return <Tex source={text} tex={node.getAttribute("title") ?? ""} isDisplay={node.matches(".display")} />;
  const place = localName === "code" && !node.closest("a") && placeOfCode(text);
  if (place)
    return (
      <code>
        <FileLink {...place}>{text}</FileLink>
      </code>
    );
  const children = [...node.childNodes].map(nodeOf);
  if (localName === "a") {
    return (
      <Link address={node.getAttribute("href") ?? ""} text={text}>
        {children}
      </Link>
    );
  }
  const element = h(
    localName,
    Object.fromEntries([...node.attributes].map(({ name, value }) => [name, value])),
    children,
  );
  return localName === "table" ? (
    <div class="wide" tabIndex={0} dir={node.getAttribute("dir") === "rtl" ? "rtl" : "ltr"}>
      {element}
    </div>
  ) : (
    element
  );
}

/** A layout takes time for each line of a paragraph that has changed, so a long one is shown in pieces. */
const inPieces = (text: string): VNode[] =>
  (text.match(/[^]{1,4000}(\s|$)|[^]{1,4000}/g) ?? []).map((piece) => (
    <div class="written" dir="auto">
      {piece}
    </div>
  ));

function formatted(token: Token, definitions: string): ComponentChild {
  if (token.type === "code") return <Code text={token.text} language={token.lang} />;
  if (token.raw.length > BLOCK_LIMIT) return inPieces(token.raw);
  try {
    const html = markdown.parse(`${token.raw}\n\n${definitions}`, { async: false });
    const block = DOMPurify.sanitize(html, { ...ALLOWED, RETURN_DOM_FRAGMENT: true });
    if (!block) return undefined;
    if (hasRightToLeft(token.raw)) setDirections(block);
    for (const formula of [...block.querySelectorAll(".tex")].slice(FORMULA_LIMIT))
      formula.replaceWith(...formula.childNodes);
    return [...block.childNodes].map(nodeOf);
  } catch {
    // It is nested too deeply.
    return inPieces(token.raw);
  }
}

function Block({ token, definitions }: { token: Token; definitions: string }): ComponentChild {
  return useMemo(() => formatted(token, definitions), [token.raw, definitions]);
}

/** In a long reply, a run of blocks that is settled and out of sight costs nothing. */
function Run({ tokens, definitions, isLast }: { tokens: Token[]; definitions: string; isLast: boolean }): VNode {
  const blocks = useMemo(
    () => tokens.map((token) => <Block token={token} definitions={definitions} />),
    [tokens.at(-1), definitions],
  );
  return <div class={isLast ? "run" : "run earlier"}>{blocks}</div>;
}

export function Markdown({ text }: { text: string }): VNode {
  const tokens = useMemo(() => new Blocks(), []).of(text.replaceAll("\r\n", "\n"));
  const definitions = tokens.flatMap(({ type, raw }) => (type === "def" ? raw : [])).join("\n");
  const shown = tokens.filter(({ type }) => type !== "space" && type !== "def");
  const runs = [...Map.groupBy(shown, (_, index) => Math.floor(index / RUN_LENGTH)).values()];
  keepSelection();
  return (
    <div class="markdown">
      {runs.map((run, index) => (
        <Run tokens={run} definitions={definitions} isLast={index === runs.length - 1} />
      ))}
    </div>
  );
}

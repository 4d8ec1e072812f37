// An agent's Markdown. Nothing in it can run or fetch.
import DOMPurify from "dompurify";
import type { Token } from "marked";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Blocks, markdown } from "./blocks.ts";
import { Code } from "./Code.tsx";
import { Link } from "./Link.tsx";

/** A longer block is shown as it was written, since formatting it would freeze the panel. */
const BLOCK_LIMIT = 20_000;
const RUN_LENGTH = 32;
const ALLOWED = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["align", "class", "href", "start"],
  ALLOW_DATA_ATTR: false,
};

function nodeOf(node: Node): ComponentChild {
  if (!(node instanceof Element)) return node.textContent;
  const [{ localName }, text] = [node, node.textContent ?? ""];
  if (localName === "pre")
    return (
      <Code text={text.replace(/\n$/, "")} language={node.firstElementChild?.className.replace("language-", "")} />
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
    <div class="wide" tabIndex={0}>
      {element}
    </div>
  ) : (
    element
  );
}

/** A layout takes time for each line of a paragraph that has changed, so a long one is shown in pieces. */
const inPieces = (text: string): VNode[] =>
  (text.match(/[^]{1,4000}(\s|$)|[^]{1,4000}/g) ?? []).map((piece) => <div class="written">{piece}</div>);

function formatted(token: Token, definitions: string): ComponentChild {
  if (token.type === "code") return <Code text={token.text} language={token.lang} />;
  if (token.raw.length > BLOCK_LIMIT) return inPieces(token.raw);
  try {
    const html = markdown.parse(`${token.raw}\n\n${definitions}`, { async: false });
    return [...(DOMPurify.sanitize(html, { ...ALLOWED, RETURN_DOM_FRAGMENT: true })?.childNodes ?? [])].map(nodeOf);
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
  return (
    <div class="markdown">
      {runs.map((run, index) => (
        <Run tokens={run} definitions={definitions} isLast={index === runs.length - 1} />
      ))}
    </div>
  );
}

// A formula. It shows its source until the worker has typeset it, and for good if that cannot be done.
import "temml/dist/Temml-Local.css";
import DOMPurify from "dompurify";
import { type ComponentChild, h, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { keepSelection } from "./selection.ts";

const ALLOWED = {
  USE_PROFILES: { mathMl: true },
  ADD_TAGS: ["span"],
  FORBID_ATTR: ["href", "id"],
  RETURN_DOM_FRAGMENT: true as const,
};

let worker: Worker | undefined;

function nodeOf(node: Node): ComponentChild {
  if (!(node instanceof Element)) return node.textContent;
  const attributes = Object.fromEntries([...node.attributes].map(({ name, value }) => [name, value]));
  const { "data-style": style, ...others } = attributes;
  return h(node.localName, { ...others, style }, [...node.childNodes].map(nodeOf));
}

function nodesOf(mathml: string): ComponentChild[] {
  // The panel's policy refuses a style in markup, but not one that Preact sets.
  const fragment = DOMPurify.sanitize(mathml.replaceAll(' style="', ' data-style="'), ALLOWED);
  return [...(fragment?.childNodes ?? [])].map(nodeOf);
}

export function Tex({ source, tex, isDisplay }: { source: string; tex: string; isDisplay: boolean }): VNode {
  const [done, setDone] = useState<{ source: string; nodes: ComponentChild[] }>();
  useEffect(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => setDone({ source, nodes: nodesOf(data) });
    (worker ??= new Worker("typesetter.js")).postMessage({ tex, isDisplay }, [port2]);
    return () => port1.close();
  }, [source]);
  keepSelection();
  if (done?.source !== source) return <span class="tex-source">{source}</span>;
  return (
    <span class={isDisplay ? "tex display" : "tex"} title={tex} tabIndex={isDisplay ? 0 : undefined}>
      {done.nodes}
    </span>
  );
}

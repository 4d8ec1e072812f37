// A block of code, to read and to copy.
import DOMPurify from "dompurify";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { CopyButton } from "../controls.tsx";
import { keepSelection } from "./selection.ts";

const HIGHLIGHT_LIMIT = 10_000;
const ALLOWED = { ALLOWED_TAGS: ["span"], ALLOWED_ATTR: ["class"] };

let worker: Worker | undefined;

/** Of the start of `text`, as far as the worker has come. */
function useHighlighted(text: string, language: string): { text: string; html: string } {
  const [done, setDone] = useState({ text: "", html: "" });
  useEffect(() => {
    if (language === "" || text.length > HIGHLIGHT_LIMIT) return undefined;
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => setDone({ text, html: DOMPurify.sanitize(data, ALLOWED) });
    (worker ??= new Worker("highlighter.js")).postMessage({ text, language }, [port2]);
    return () => port1.close();
  }, [text, language]);
  return text.startsWith(done.text) ? done : { text: "", html: "" };
}

export function Code({ text, language: info = "" }: { text: string; language?: string }): VNode {
  const [language] = info.split(/\s/);
  const highlighted = useHighlighted(text, language);
  keepSelection();
  return (
    <div class={language ? "code" : "code plain"}>
      <div class="spread">
        <small class="clipped">{language}</small>
        <CopyButton text={text} label="Copy code" />
      </div>
      <pre tabIndex={0}>
        <code dangerouslySetInnerHTML={{ __html: highlighted.html }} />
        <code>{text.slice(highlighted.text.length)}</code>
      </pre>
    </div>
  );
}

// What a tool call does. For an approval nothing is left out, and nothing is out of sight in a box that scrolls.
import type { VNode } from "preact";
import type * as acp from "../../../client/acp.d.ts";
import { chat } from "../background.ts";
import { Markdown } from "../markdown/Markdown.tsx";
import { addressOf, plainOutput, spelledOut } from "../text.ts";
import { FileDiffs, Patch } from "./Diff.tsx";
import { type Fact, readingOf, without } from "./reading.ts";

/** Of output, in characters. */
const SHOWN_LIMIT = 20_000;

/** Codex puts text that is not Markdown into a fence. */
const unfenced = (text: string): string => text.match(/^(`{3,})\w*\n([^]*)\n\1\n?$/)?.[2] ?? text;

function Output({ text }: { text: string }): VNode | null {
  const shown = plainOutput(text.length > SHOWN_LIMIT ? `…${text.slice(-SHOWN_LIMIT)}` : text);
  return shown === "" ? null : (
    <div class="output" tabIndex={0}>
      <pre>{shown}</pre>
    </div>
  );
}

/** Only the agent's own kinds of call are formatted, since that can hide a part of a text. */
function Value({ fact: [name, value], kind }: { fact: Fact; kind?: acp.ToolKind }): VNode {
  if (typeof value !== "string") return <pre>{spelledOut(JSON.stringify(value, null, 2))}</pre>;
  if (kind === "switch_mode" && name === "plan") return <Markdown text={value} />;
  return kind === "edit" && name === "diff" ? <Patch text={value} /> : <pre>{spelledOut(value)}</pre>;
}

function Facts({ facts, kind }: { facts: Fact[]; kind?: acp.ToolKind }): VNode | null {
  return facts.length === 0 ? null : (
    <dl>
      {facts.map(([name, value]) => (
        <div>
          <dt>{spelledOut(name)}</dt>
          <dd>
            <Value fact={[name, value]} kind={kind} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Content({ block, repeats }: { block: acp.ContentBlock; repeats?: string[] }): VNode | null {
  if (block.type === "image") return <img class="picture" src={addressOf(block)} alt="From the tool" />;
  const text = block.type === "text" ? unfenced(block.text) : JSON.stringify(block, null, 2);
  if (!repeats) return <Output text={text} />;
  const news = without(repeats, text);
  return news === "" ? null : <p class="written muted">{spelledOut(news)}</p>;
}

export function CallDetails({
  call,
  output = "",
  isAsked = false,
}: {
  call: acp.ToolCall;
  output?: string;
  isAsked?: boolean;
}): VNode {
  const { facts, diffs, repeats } = readingOf(call, chat.value?.setup);
  const blocks = (call.content ?? []).flatMap((part) => (part.type === "content" ? part.content : []));
  // Afterwards the diff, or the title and the output, say it all.
  const isTold = diffs.length > 0 || (call.kind === "execute" && (output !== "" || blocks.length > 0));
  return (
    <>
      {(isAsked || !isTold) && <Facts facts={facts} kind={call.kind} />}
      <FileDiffs diffs={diffs} folder={chat.value?.setup.folder} />
      {blocks.map((block) => (
        <Content block={block} repeats={isAsked ? repeats : undefined} />
      ))}
      <Output text={output} />
    </>
  );
}

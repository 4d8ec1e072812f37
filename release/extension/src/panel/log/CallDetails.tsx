// What a tool call does. For an approval nothing is left out, and nothing is out of sight in a box that scrolls.
import type { VNode } from "preact";
import type * as acp from "../../../client/acp.d.ts";
import type { PermissionFacts } from "../../../client/extensions.d.ts";
import { chat } from "../background.ts";
import { WithFileLinks } from "../FileLink.tsx";
import { Markdown } from "../markdown/Markdown.tsx";
import { BlockPicture } from "../Picture.tsx";
import { plainOutput, spelledOut } from "../text.ts";
import { changedLineOf } from "./changed-line.ts";
import { FileDiffs, Patch } from "./Diff.tsx";
import { type Fact, readingOf } from "./reading.ts";
import { withoutRepeats } from "./summary.ts";

/** Of output, in characters. */
const SHOWN_LIMIT = 20_000;

/** Codex puts text that is not Markdown into a fence. */
const unfenced = (text: string): string => text.match(/^(`{3,})\w*\n([^]*)\n\1\n?$/)?.[2] ?? text;

function Output({ text }: { text: string }): VNode | null {
  const shown = plainOutput(text.length > SHOWN_LIMIT ? `…${text.slice(-SHOWN_LIMIT)}` : text);
  return shown === "" ? null : (
    <div class="output" tabIndex={0}>
      <pre>
        <WithFileLinks text={shown} />
      </pre>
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

/** `shorten` is given in a permission request, whose text is not output. */
function Content({ block, shorten }: { block: acp.ContentBlock; shorten?(text: string): string }): VNode | null {
  if (block.type === "image") return <BlockPicture block={block} alt="From the tool" />;
  const text = block.type === "text" ? unfenced(block.text) : JSON.stringify(block, null, 2);
  if (!shorten) return <Output text={text} />;
  const news = shorten(text);
  return news === "" ? null : <p class="written muted">{spelledOut(news)}</p>;
}

export function CallDetails({
  call,
  output = "",
  isAsked = false,
  permission,
}: {
  call: acp.ToolCall;
  output?: string;
  isAsked?: boolean;
  permission?: PermissionFacts;
}): VNode {
  const { facts, diffs } = readingOf(call, chat.value?.setup);
  const blocks = (call.content ?? []).flatMap((part) => (part.type === "content" ? part.content : []));
  // Afterwards the diff, or the title and the output, say it all.
  const isTold = diffs.length > 0 || (call.kind === "execute" && (output !== "" || blocks.length > 0));
  return (
    <>
      {(isAsked || !isTold) && <Facts facts={facts} kind={call.kind} />}
      <FileDiffs diffs={diffs} folder={chat.value?.setup.folder} lineOf={(path) => changedLineOf(call, path)} />
      {blocks.map((block) => (
        <Content block={block} shorten={isAsked ? (text) => withoutRepeats(text, call, permission) : undefined} />
      ))}
      <Output text={output} />
    </>
  );
}

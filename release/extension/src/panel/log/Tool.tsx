// A tool call: one line, which opens by itself for output that is coming in, a change of files, and a failure.
import {
  Brain,
  FileInput,
  FilePen,
  FileText,
  FileX,
  Globe,
  type LucideIcon,
  Search,
  SquareTerminal,
  Wrench,
} from "lucide-preact";
import type { VNode } from "preact";
import type * as acp from "../../../client/acp.d.ts";
import type { Entry } from "../../model.ts";
import { chat } from "../background.ts";
import { Spinner } from "../controls.tsx";
import { CallDetails } from "./CallDetails.tsx";
import { Fold } from "./Fold.tsx";
import { failureOf } from "./outcome.ts";
import { readingOf } from "./reading.ts";

const ICONS: Partial<Record<acp.ToolKind, LucideIcon>> = {
  read: FileText,
  edit: FilePen,
  delete: FileX,
  move: FileInput,
  search: Search,
  execute: SquareTerminal,
  think: Brain,
  fetch: Globe,
};

export function Tool({ call, output, isDeclined }: Extract<Entry, { type: "tool" }>): VNode {
  const { title } = readingOf(call, chat.value?.setup);
  const { kind = "other", status = "pending", content = [] } = call;
  const isRunning = status === "pending" || status === "in_progress";
  const hasNews = output !== "" || content.some(({ type }) => type === "content");
  const failure = isDeclined && status === "failed" ? "Not done" : failureOf(call, hasNews);
  const changesFiles = status !== "failed" && content.some(({ type }) => type === "diff");
  const summary = (
    <>
      <span class="clipped" title={title}>
        {title}
      </span>
      {isRunning && <Spinner />}
      {failure && <span class="error">{failure}</span>}
    </>
  );
  return (
    <Fold
      class={`tool ${status}`}
      icon={ICONS[kind] ?? Wrench}
      summary={summary}
      opensItself={changesFiles || (hasNews && (kind === "execute" || status === "failed"))}
      body={() => <CallDetails call={call} output={output} />}
    />
  );
}

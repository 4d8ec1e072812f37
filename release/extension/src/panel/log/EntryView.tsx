// One entry of the conversation.
import { Brain, Circle, CircleCheck, CircleDot, Info, Pencil, TriangleAlert } from "lucide-preact";
import type { VNode } from "preact";
import type * as acp from "../../../client/acp.d.ts";
import type { Entry } from "../../model.ts";
import { act } from "../background.ts";
import { Chips } from "../composer/Chips.tsx";
import { CopyButton, IconButton } from "../controls.tsx";
import { Markdown } from "../markdown/Markdown.tsx";
import { Picture } from "../Picture.tsx";
import { showChat } from "../view.ts";
import { Changes } from "./Changes.tsx";
import { Fold } from "./Fold.tsx";
import { stepsOf } from "./reading.ts";
import { StepView } from "./StepView.tsx";
import { Tool } from "./Tool.tsx";

/** A longer one is folded. Codex repeats some in every chat. */
const NOTICE_LIMIT = 160;
const STEPS = {
  pending: [Circle, "To do"],
  in_progress: [CircleDot, "In progress"],
  completed: [CircleCheck, "Done"],
} as const;

function Plan({ steps }: { steps: acp.PlanEntry[] }): VNode {
  return (
    <ol class="plan" aria-label="Plan">
      {steps.map(({ content, status }) => {
        const [Icon, meaning] = STEPS[status] ?? STEPS.pending;
        return (
          <li class={status}>
            <Icon size={14} role="img" aria-label={meaning} />
            {content}
          </li>
        );
      })}
    </ol>
  );
}

function Notice({ severity, title, description }: Extract<Entry, { type: "notice" }>): VNode {
  const [kind, Icon] = severity === "info" ? ["notice", Info] : ["notice warning", TriangleAlert];
  const whole = () => <Markdown text={[title, description].filter(Boolean).join("\n\n")} />;
  if (title.length > NOTICE_LIMIT)
    return <Fold class={kind} icon={Icon} summary={<span class="clipped">{title}</span>} body={whole} />;
  return (
    <div class={kind}>
      <Icon size={14} />
      {whole()}
    </div>
  );
}

export function EntryView({ entry, index }: { entry: Entry; index: number }): VNode | null {
  switch (entry.type) {
    case "user":
      return (
        <div class="user">
          <Chips attachments={entry.attachments} />
          {entry.text && (
            <p class="written" dir="auto">
              {entry.text}
            </p>
          )}
          {entry.isSteering && (
            <small>{entry.isPending ? "Queued for the next step of the turn" : "Sent during the turn"}</small>
          )}
          <IconButton icon={Pencil} label="Edit message" onClick={() => act("editSent", index).then(showChat)} />
        </div>
      );
    case "gap":
      return null;
    case "agent":
      return (
        <div class="agent">
          <Markdown text={entry.text} />
          <CopyButton text={entry.text.trim()} label="Copy reply" />
        </div>
      );
    case "thought":
      return <Fold class="thought" icon={Brain} summary="Reasoning" body={() => <Markdown text={entry.text} />} />;
    case "image":
      return <Picture image={entry.image} alt="From the agent" />;
    case "tool": {
      const steps = entry.call.status === "completed" && stepsOf(entry.call);
      return steps ? <Plan steps={steps} /> : <Tool {...entry} />;
    }
    case "changes":
      return <Changes entry={entry} index={index} />;
    case "step":
      return <StepView {...entry} />;
    case "plan":
      return <Plan steps={entry.steps} />;
    case "notice":
      return <Notice {...entry} />;
  }
}

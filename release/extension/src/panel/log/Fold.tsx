// A line that opens. What is inside is rendered only then.
import { ChevronRight, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

type Props = {
  class: string;
  icon: LucideIcon;
  summary: ComponentChildren;
  body(): ComponentChildren;
  opensItself?: boolean;
};

export function Fold({ class: kind, icon: Icon, summary, body, opensItself = false }: Props): VNode {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? opensItself;
  return (
    <div class={`fold ${kind}`}>
      <button class="summary" aria-expanded={isOpen} onClick={() => setChoice(!isOpen)}>
        <Icon size={14} />
        {summary}
        <ChevronRight size={14} class="chevron" />
      </button>
      {isOpen && <div class="body">{body()}</div>}
    </div>
  );
}

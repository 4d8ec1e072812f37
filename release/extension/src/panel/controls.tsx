// Small controls that several parts use.
import { Check, Copy, type LucideIcon } from "lucide-preact";
import type { ButtonHTMLAttributes, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

const COPIED_MS = 1500;
const GUARD_MS = 400;

export function IconButton({
  icon: Icon,
  label,
  ...rest
}: { icon: LucideIcon; label: string } & ButtonHTMLAttributes): VNode {
  return (
    <button class="icon" type="button" aria-label={label} title={label} {...rest}>
      <Icon size={16} />
    </button>
  );
}

export function CopyButton({ text, label }: { text: string; label: string }): VNode {
  const [isCopied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  return <IconButton icon={isCopied ? Check : Copy} label={isCopied ? "Copied" : label} onClick={copy} />;
}

/** True for a moment after `subject` has changed. A click that was meant for what was there before must not answer. */
export function useClickGuard(subject: string): boolean {
  const [seen, setSeen] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSeen(subject), GUARD_MS);
    return () => clearTimeout(timer);
  }, [subject]);
  return seen !== subject;
}

export const Spinner = (): VNode => <span class="spinner" aria-hidden="true" />;

// Says what a long wait may mean, for an agent that does not say so itself.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { MAY_BE_RETRYING, SILENCE_LIMIT_MS, waitsForModel } from "../../quirks/silent-retries.ts";
import { chat } from "../background.ts";
import { shownEntries } from "../entries.ts";

export function Silence(): VNode | null {
  const entries = shownEntries().map(([, entry]) => entry);
  const isWaiting = !!chat.value && waitsForModel(chat.value, entries);
  const [isLong, setLong] = useState(false);
  useEffect(() => {
    setLong(false);
    if (!isWaiting) return undefined;
    const timer = setTimeout(() => setLong(true), SILENCE_LIMIT_MS);
    return () => clearTimeout(timer);
  }, [isWaiting, entries.at(-1)]);
  return isWaiting && isLong ? <span class="silence">{MAY_BE_RETRYING}</span> : null;
}

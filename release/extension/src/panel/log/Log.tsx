// The conversation. It follows a reply only while the user is at its end.
import { ArrowDown } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Entry } from "../../model.ts";
import { agent, chat, lacksAsk } from "../background.ts";
import { sendCount } from "../composer/draft.ts";
import { IconButton, Spinner } from "../controls.tsx";
import { entries, revealed, showEarlier, shownEntries } from "../entries.ts";
import { QuestionCard } from "../questions/QuestionCard.tsx";
import { view } from "../view.ts";
import { ChatExport } from "./ChatExport.tsx";
import { EntryView } from "./EntryView.tsx";
import { ProblemCard } from "./ProblemCard.tsx";
import { Silence } from "./Silence.tsx";
import { Welcome } from "./Welcome.tsx";

const NEAR_END_PX = 8;

/** An entry that has not changed is the same object, and is not rendered again. */
const Kept = ({ entry, index }: { entry: Entry; index: number }): VNode =>
  useMemo(() => <EntryView entry={entry} index={index} />, [entry]);

const isAtEnd = ({ scrollTop, scrollHeight, clientHeight }: Element): boolean =>
  scrollHeight - scrollTop - clientHeight < NEAR_END_PX;

function useFollowing() {
  const [scroller, content] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const [isAway, setAway] = useState(false);
  const position = useRef({ follows: true, top: 0, isOpening: false }).current;
  function follow(): void {
    position.follows = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    position.top = scroller.current?.scrollTop ?? 0;
    setAway(false);
  }
  function onScroll(): void {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    // Growth alone also leaves it short of the end, so only a move upwards counts as leaving.
    const endIsShown = isAtEnd(scroller.current);
    if (endIsShown && (scrollTop > position.top || scrollHeight <= clientHeight)) position.follows = true;
    else if (!endIsShown && scrollTop < position.top) position.follows = false;
    position.top = scrollTop;
    setAway(!position.follows);
  }
  /** What the user opens grows downwards from their pointer, and is read from its start. */
  function onClick({ target }: MouseEvent): void {
    position.isOpening = (target as Element).closest("[aria-expanded=false]") !== null;
  }
  function onResize(): void {
    if (position.isOpening && scroller.current) position.follows &&= isAtEnd(scroller.current);
    position.isOpening = false;
    onScroll();
    if (position.follows) follow();
  }
  useLayoutEffect(() => {
    const observer = new ResizeObserver(onResize);
    for (const { current } of [scroller, content]) if (current) observer.observe(current);
    return () => observer.disconnect();
  }, []);
  return { scroller, content, isAway, follow, onScroll, onClick };
}

export function Log(): VNode {
  const { scroller, content, isAway, follow, onScroll, onClick } = useFollowing();
  const { first, isLoading } = entries.value;
  const shown = shownEntries();
  const { phase, questions = [], setup, hasMessages } = chat.value ?? {};
  // The welcome says that, with the way on. The host's refusal would only offer to reconnect.
  const problem = lacksAsk.value && !hasMessages ? null : chat.value?.problem;
  const [question] = questions;
  // A card shows these.
  const isAsked = (entry: Entry) =>
    entry.type === "tool" && question?.type === "permission" && entry.call.toolCallId === question.call.toolCallId;
  const visible = shown.filter(([index, entry]) => !isAsked(entry) && index !== problem?.entry);
  // The user's own Enter, not a queued message that goes while they read further up.
  useLayoutEffect(follow, [sendCount.value]);
  const entryAt = (index: number) =>
    content.current?.querySelector(".entries")?.children[visible.findIndex(([at]) => at >= index)];
  useLayoutEffect(() => {
    if (revealed.value === undefined) return;
    entryAt(revealed.value)?.scrollIntoView({ block: "start" });
    revealed.value = undefined;
    onScroll();
  }, []);
  // A browser keeps no place at the very top.
  const held = useRef<{ index: number; top: number }>(null);
  function loadEarlier(): void {
    held.current = { index: first, top: entryAt(first)?.getBoundingClientRect().top ?? 0 };
    void showEarlier();
  }
  useLayoutEffect(() => {
    const top = held.current && entryAt(held.current.index)?.getBoundingClientRect().top;
    if (held.current && typeof top === "number") scroller.current?.scrollBy(0, top - held.current.top);
    held.current = null;
  }, [first]);
  // What is to be approved is read from its start.
  useLayoutEffect(() => {
    if (!question || isAway) return;
    follow();
    content.current?.querySelector(".question")?.scrollIntoView({ block: "start" });
    onScroll();
  }, [question?.id]);

  const isBusy = phase === "running" || phase === "stopping";
  const doing = question
    ? undefined
    : { running: "Working", stopping: "Stopping", opening: `Starting ${agent.value?.label ?? "the agent"}` }[
        phase as string
      ];
  return (
    <>
      <div class="scroller" ref={scroller} onScroll={onScroll} tabIndex={0} role="region" aria-label="Conversation">
        <div class="log" ref={content} onClickCapture={onClick}>
          {first > 0 && !(isLoading && shown.length === 0) && (
            <button onClick={loadEarlier}>Show earlier messages</button>
          )}
          <div class="entries" role="log" aria-busy={isBusy}>
            {visible.map(([index, entry]) => (
              <Kept key={index} index={index} entry={entry} />
            ))}
          </div>
          {!hasMessages && !problem && !question && <Welcome />}
          {question && <QuestionCard key={question.id} question={question} count={questions.length} />}
          {problem && <ProblemCard problem={problem} />}
          {setup?.mode === "ask" && hasMessages && !isBusy && !problem && (
            <button class="continue" onClick={() => (view.value = "continue")}>
              Continue in Code
            </button>
          )}
          <p class="status" role="status">
            {doing && [<Spinner />, doing]}
            <Silence />
            {question && <span class="unseen">The agent is waiting for your answer</span>}
          </p>
          {hasMessages && !isBusy && <ChatExport />}
        </div>
      </div>
      {isAway && <IconButton class="icon jump" icon={ArrowDown} label="Jump to the latest" onClick={follow} />}
    </>
  );
}

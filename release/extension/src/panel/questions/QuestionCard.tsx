// What the agent waits for: an approval, a form, or a page to open. It never takes the focus from the composer.
import type { VNode } from "preact";
import type { Answer, Question } from "../../model.ts";
import { isWeb } from "../../sites.ts";
import { act, chat } from "../background.ts";
import { useClickGuard } from "../controls.tsx";
import { CallDetails } from "../log/CallDetails.tsx";
import { readingOf } from "../log/reading.ts";
import { spelledOut } from "../text.ts";
import { showChat } from "../view.ts";
import { Form } from "./Form.tsx";

type Props<Type> = { question: Extract<Question, { type: Type }>; answer(answer: Answer): void };

function Approval({ question: { call, options, facts: permission }, answer }: Props<"permission">): VNode {
  const { title, facts, movesFile } = readingOf(call, chat.value?.setup);
  const isCommand =
    call.kind === "execute" && facts.some(([name, value]) => name === "command" && String(value).includes(title));
  return (
    <>
      <h2 class="written">{isCommand ? "Run a command" : spelledOut(title)}</h2>
      <CallDetails call={call} isAsked permission={permission} />
      {movesFile && <p class="muted">A move replaces any file that has the new name.</p>}
      <div class="actions">
        {options.map(({ optionId, name, kind }) => (
          <button
            class={kind === "allow_once" ? "primary" : ""}
            onClick={() => answer({ outcome: { outcome: "selected", optionId } })}
          >
            {spelledOut(name)}
          </button>
        ))}
      </div>
    </>
  );
}

function PageToOpen({ question: { message, url }, answer }: Props<"link">): VNode {
  const address = URL.parse(url)?.href;
  async function open(): Promise<void> {
    await chrome.tabs.create({ url: address });
    answer({ action: "accept" });
  }
  return (
    <>
      <h2 class="written">{message}</h2>
      <pre>{spelledOut(address ?? url)}</pre>
      <div class="actions">
        {isWeb(address) && (
          <button class="primary" onClick={open}>
            Open {new URL(address).host}
          </button>
        )}
        <button onClick={() => answer({ action: "decline" })}>Decline</button>
      </div>
    </>
  );
}

export function QuestionCard({ question, count }: { question: Question; count: number }): VNode {
  const isGuarded = useClickGuard(JSON.stringify({ ...question, values: undefined }));
  function answer(given: Answer): void {
    showChat();
    void act("answer", question.id, given);
  }
  return (
    <fieldset class="card question" disabled={isGuarded}>
      <legend>
        {question.type === "permission" ? "Allow this?" : "A question for you"}
        {count > 1 && ` (1 of ${count})`}
      </legend>
      {question.type === "permission" && <Approval question={question} answer={answer} />}
      {question.type === "link" && <PageToOpen question={question} answer={answer} />}
      {question.type === "form" && <Form question={question} answer={answer} />}
    </fieldset>
  );
}

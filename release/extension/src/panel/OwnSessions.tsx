// In the history: the agent's own sessions for this folder, and the way from this chat to a terminal.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf, type OwnSession } from "../model.ts";
import { resumeCommand } from "../shell.ts";
import { act, agent, ask, chat } from "./background.ts";
import { CopyButton, Spinner } from "./controls.tsx";
import { nameOf, when } from "./text.ts";
import { showChat } from "./view.ts";

/** `words` are those of the history's search. */
export function OwnSessions({ words }: { words: string }): VNode | null {
  const [sessions, setSessions] = useState<OwnSession[] | "loading">();
  const [problem, setProblem] = useState("");
  const { setup, phase, sessionId = null } = chat.value ?? {};
  const isInCode = setup?.mode === "code" && setup.folder !== null;
  function load(): void {
    setSessions("loading");
    setProblem("");
    ask("listOwnSessions").then(setSessions, (error) => {
      setSessions(undefined);
      setProblem(messageOf(error));
    });
  }
  // Looking at the history starts no agent.
  const isRunning = phase !== "closed" && phase !== "opening";
  useEffect(() => void (isInCode && isRunning && load()), [isRunning]);
  if (!isInCode) return null;

  const command = resumeCommand(setup, sessionId);
  const found = Array.isArray(sessions)
    ? sessions.filter(({ title }) => title.toLowerCase().includes(words.toLowerCase()))
    : [];
  return (
    <>
      <h2>
        {agent.value?.label}'s other sessions in {nameOf(setup.folder ?? "")}
      </h2>
      {sessions === undefined && (
        <p>
          <button onClick={load}>List them</button>
        </p>
      )}
      {sessions === "loading" && <Spinner />}
      {problem && <p class="error">{problem}</p>}
      {Array.isArray(sessions) && found.length === 0 && <p class="muted">None.</p>}
      <ul class="own-sessions" aria-label="The agent's sessions">
        {found.map((session) => (
          <li key={session.sessionId}>
            <button class="row" onClick={() => act("adoptSession", session).then(showChat)}>
              <span class="lines">
                <span class="clipped" dir="auto">
                  {session.title}
                </span>
                {session.updatedAt > 0 && <small>{when(session.updatedAt)}</small>}
              </span>
            </button>
          </li>
        ))}
      </ul>
      {command && (
        <>
          <h2>This chat in a terminal</h2>
          <p class="muted">Open another chat here first, so that its agent lets go of the session.</p>
          <div class="spread">
            <code>{command}</code>
            <CopyButton text={command} label="Copy the command" />
          </div>
        </>
      )}
    </>
  );
}

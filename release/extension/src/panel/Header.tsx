// Ask or Code, the folder, and the ways out of this chat.
import { Folder, History, Settings, SquarePen } from "lucide-preact";
import type { VNode } from "preact";
import type { Mode } from "../model.ts";
import { act, askWords, chat, history } from "./background.ts";
import { IconButton } from "./controls.tsx";
import { nameOf } from "./text.ts";
import { showChat, view } from "./view.ts";

const modes = (): [Mode, string, string][] => [
  ["ask", "Ask", askWords.value.meaning],
  ["code", "Code", "The agent can change files and run commands"],
];

const toggles = (name: typeof view.value) => ({
  "aria-expanded": view.value === name,
  onClick: () => (view.value === name ? showChat() : (view.value = name)),
});

export function Header(): VNode {
  // No mode is shown until the background has said which it is.
  const { mode, folder = null } = chat.value?.setup ?? {};
  const waitsElsewhere = history.value.some(({ id, activity }) => activity === "waiting" && id !== chat.value?.id);
  async function setMode(chosen: Mode): Promise<void> {
    showChat();
    if (chosen !== mode) await act("setMode", chosen);
  }
  async function newChat(): Promise<void> {
    showChat();
    await act("newChat");
  }
  return (
    <header>
      <h1 class="unseen">Dexly</h1>
      <div class="modes" role="group" aria-label="What the agent may do">
        {modes().map(([value, name, meaning]) => (
          <button aria-pressed={mode === value} title={meaning} onClick={() => setMode(value)}>
            {name}
          </button>
        ))}
      </div>
      <button
        class="quiet folder"
        aria-label={folder === null ? "No folder" : `Folder: ${folder}`}
        title={folder ?? undefined}
        {...toggles("folder")}
      >
        <Folder size={14} />
        <span class="clipped">{folder === null ? "No folder" : nameOf(folder)}</span>
      </button>
      <IconButton icon={SquarePen} label="New chat" onClick={newChat} />
      <IconButton
        icon={History}
        label={waitsElsewhere ? "History: a chat is waiting for you" : "History"}
        class={waitsElsewhere ? "icon marked" : "icon"}
        {...toggles("history")}
      />
      <IconButton icon={Settings} label="Agents and sites" {...toggles("setup")} />
    </header>
  );
}

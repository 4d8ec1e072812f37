// Chooses the folder that the agent works in.
import { Folder, FolderX } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../model.ts";
import { ask, askWords, chat, recentFolders } from "./background.ts";
import { nameOf } from "./text.ts";
import { showChat } from "./view.ts";

export function Folders({ continuesInCode = false }: { continuesInCode?: boolean }): VNode {
  const folder = chat.value?.setup.folder;
  const mode = continuesInCode ? "code" : chat.value?.setup.mode;
  const [error, setError] = useState("");
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);

  async function choose(path: string | null): Promise<void> {
    const chosen = continuesInCode ? ask("continueInCode", path ?? "") : ask("setFolder", path);
    await chosen.then(showChat, (failure) => setError(messageOf(failure)));
  }
  function submit(event: Event): void {
    event.preventDefault();
    void choose(field.current?.value ?? "");
  }
  return (
    <div class="sheet">
      <h2>{mode === "code" ? "Where is the code?" : "Let the agent read a folder"}</h2>
      <p class="muted">
        {mode === "code"
          ? "The agent can change files and run commands there. Dexly remembers the folder for this site."
          : askWords.value.folder}
      </p>
      <form class="inline" onSubmit={submit}>
        <input
          ref={field}
          aria-label="Folder path"
          aria-invalid={error !== ""}
          aria-describedby="folder-error"
          placeholder="~/projects/my-site"
          spellcheck={false}
          required
          onInput={() => setError("")}
        />
        <button class="primary">Open</button>
      </form>
      <p id="folder-error" class="error" role="alert">
        {error}
      </p>
      <ul class="rows" aria-label="Recent folders">
        {recentFolders.value.map((path) => (
          <li key={path}>
            <button class="row" aria-current={path === folder} onClick={() => choose(path)}>
              <Folder size={16} />
              <span class="lines">
                <span>{nameOf(path)}</span>
                <small>{path}</small>
              </span>
            </button>
          </li>
        ))}
        {mode === "ask" && folder !== null && (
          <li>
            <button class="row" onClick={() => choose(null)}>
              <FolderX size={16} />
              Use no folder
            </button>
          </li>
        )}
      </ul>
    </div>
  );
}

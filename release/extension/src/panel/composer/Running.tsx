// The commands that agents have left running, in any chat.
import { Square } from "lucide-preact";
import type { VNode } from "preact";
import { act, chat, running } from "../background.ts";
import { IconButton } from "../controls.tsx";
import { spelledOut } from "../text.ts";

export function Running(): VNode | null {
  return running.value.length === 0 ? null : (
    <ul class="queue" aria-label="Running commands">
      {running.value.map(({ chatId, chatTitle, id, command }) => (
        <li key={`${chatId} ${id}`}>
          <span class="tag">Running</span>
          <span class="clipped" title={`${command}\nIn the chat "${chatTitle}"`}>
            <code>{spelledOut(command)}</code>
            {chatId !== chat.value?.id && <small> in {chatTitle}</small>}
          </span>
          <IconButton icon={Square} label={`Stop ${command}`} onClick={() => act("stopCommand", chatId, id)} />
        </li>
      ))}
    </ul>
  );
}

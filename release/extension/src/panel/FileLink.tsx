// A path that opens in the user's editor. A page or a model may have written it, so the host checks it.
import "./styles/file-link.css";
import { computed } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Companion } from "../../client/port.js";
import { messageOf } from "../model.ts";
import { chat, refusal } from "./background.ts";
import { mayBeIn, piecesOf } from "./paths.ts";
import { spelledOut } from "./text.ts";

/** So that no other change of the chat renders every link again. */
const chatFolder = computed(() => chat.value?.setup.folder);

/** `path` is absolute, or starts at the chat's folder. With no folder, or outside it, the children stay plain. */
export function FileLink({
  path,
  line,
  children,
}: {
  path: string;
  line?: number;
  children: ComponentChildren;
}): VNode {
  const folder = chatFolder.value;
  if (!folder || !mayBeIn(folder, path)) return <>{children}</>;

  const open = async (link: HTMLElement): Promise<void> => {
    refusal.value = null;
    const companion = new Companion();
    try {
      await companion.request("host/open-file", { folder, path, line });
    } catch (error) {
      // It would hide the reason.
      link.closest("dialog")?.close();
      refusal.value = messageOf(error);
    } finally {
      companion.close();
    }
  };
  const endsSelection = (link: HTMLElement): boolean => {
    const selection = getSelection();
    return selection !== null && !selection.isCollapsed && selection.containsNode(link, true);
  };
  return (
    <span
      class="file-link"
      role="link"
      tabIndex={0}
      title={`Open ${spelledOut(path)}${line ? ` at line ${line}` : ""} in your editor`}
      onClick={({ currentTarget }) => endsSelection(currentTarget) || open(currentTarget)}
      onKeyDown={({ key, repeat, currentTarget }) => key === "Enter" && !repeat && open(currentTarget)}
    >
      {children}
    </span>
  );
}

/** Output or errors, with a link for each path. */
export function WithFileLinks({ text }: { text: string }): VNode {
  const folder = chatFolder.value;
  const pieces = useMemo(() => (folder ? piecesOf(text, folder) : [{ text }]), [text, folder]);
  return <>{pieces.map(({ text: piece, place }) => (place ? <FileLink {...place}>{piece}</FileLink> : piece))}</>;
}

// What fills the panel between its header and its composer.
import { signal } from "@preact/signals";

export const view = signal<"chat" | "history" | "setup" | "folder" | "continue">("chat");

export function showChat(): void {
  view.value = "chat";
  focusComposer();
}

export function focusComposer(): void {
  document.querySelector<HTMLElement>("#message")?.focus();
}

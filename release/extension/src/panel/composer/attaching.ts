// What can be attached, and how.
import { Bug, Camera, FileText, Image, type LucideIcon, SquareMousePointer, TextSelect } from "lucide-preact";
import { type Attachment, type Capture, messageOf } from "../../model.ts";
import { fitted } from "../../pictures.ts";
import { activeSite, patternOf } from "../../sites.ts";
import { act, askIn, chat, holdTyping, refusal, windowId } from "../background.ts";
import { showChat } from "../view.ts";

/** Of a file, before it is scaled. */
const IMAGE_LIMIT_MIB = 50;

export const KINDS: Record<Attachment["kind"], { icon: LucideIcon; name: string }> = {
  page: { icon: FileText, name: "This page" },
  selection: { icon: TextSelect, name: "Selection" },
  element: { icon: SquareMousePointer, name: "Pick an element" },
  errors: { icon: Bug, name: "Console errors" },
  screenshot: { icon: Camera, name: "Screenshot" },
  image: { icon: Image, name: "Image" },
};

export async function attach(kind: Capture): Promise<void> {
  showChat();
  await act("capture", kind);
}

export function attachFile(file: File): void {
  const chatId = chat.value?.id;
  const refuse = (reason: string) => (refusal.value = `${file.name} was not attached. ${reason}`);
  if (file.size > IMAGE_LIMIT_MIB * 2 ** 20) return void refuse(`An image may have up to ${IMAGE_LIMIT_MIB} MiB.`);
  const attached = fitted(file).then(
    (image) => askIn(chatId, "attachImage", file.name, image).catch((error) => refuse(messageOf(error))),
    () => refuse("It cannot be read as an image. Paste a PNG, JPEG, GIF or WebP image."),
  );
  // A message that is sent meanwhile is meant to have it.
  holdTyping(attached);
}

export const currentSite = async (): Promise<string | undefined> => activeSite(await windowId);

/** The browser asks the user. Firefox does so only if this is the first thing that a click does. */
export const allowSite = (site: string): Promise<boolean> => chrome.permissions.request({ origins: [patternOf(site)] });

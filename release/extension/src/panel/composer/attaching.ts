// What can be attached, and how.
import { Bug, Camera, FileText, Image, type LucideIcon, SquareMousePointer, TextSelect } from "lucide-preact";
import { type Attachment, type Capture, messageOf } from "../../model.ts";
import { fitted } from "../../pictures.ts";
import { activeSite, activeTab, patternOf } from "../../sites.ts";
import { askIn, chat, holdTyping, refusal, windowId } from "../background.ts";
import { showChat } from "../view.ts";
import { decidePaste } from "./pasting.ts";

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

/** From the window's tab, unless one is named. */
export async function attach(kind: Capture, tabId?: number): Promise<void> {
  const askedAt = Date.now();
  const chatId = chat.value?.id;
  showChat();
  refusal.value = null;
  const finding = tabId === undefined ? windowId.then(activeTab) : chrome.tabs.get(tabId);
  const asked = finding.then((tab) => askIn(chatId, "capture", kind, tab, askedAt));
  // The background makes a message wait for the captures that it has heard of.
  holdTyping(finding);
  await asked.catch((error) => (refusal.value = messageOf(error)));
}

export function takePaste(event: ClipboardEvent): void {
  if (!event.clipboardData) return;
  const { files, types } = event.clipboardData;
  const paste = decidePaste({
    text: event.clipboardData.getData("text/plain"),
    html: event.clipboardData.getData("text/html"),
    types,
    fileNames: [...files].map(({ name }) => name),
  });
  if (paste === "text") return;
  if (paste === "files") event.preventDefault();
  for (const file of files) attachFile(file);
}

export function takeDrop(event: DragEvent): void {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  for (const file of event.dataTransfer.files) attachFile(file);
}

function attachFile(file: File): void {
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

// What can be attached, and how.
import { Bug, Camera, FileText, Image, type LucideIcon, SquareMousePointer, TextSelect } from "lucide-preact";
import type { Attachment, Capture } from "../../model.ts";
import { activeSite, patternOf } from "../../sites.ts";
import { act, refusal, windowId } from "../background.ts";
import { showChat } from "../view.ts";

/** What every model provider takes. */
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const IMAGE_LIMIT_MIB = 3.5;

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
  await act("capture", kind, await windowId());
}

export async function attachFile(file: File): Promise<void> {
  if (!IMAGE_TYPES.includes(file.type) || file.size > IMAGE_LIMIT_MIB * 2 ** 20) {
    refusal.value = `${file.name} was not attached. Paste a PNG, JPEG, GIF or WebP image of up to ${IMAGE_LIMIT_MIB} MiB.`;
    return;
  }
  const reader = new FileReader();
  reader.onload = () =>
    void act("attachImage", file.name, { mimeType: file.type, data: String(reader.result).split(",")[1] });
  reader.readAsDataURL(file);
}

export const currentSite = async (): Promise<string | undefined> => activeSite(await windowId());

/** The browser asks the user. Firefox does so only if this is the first thing that a click does. */
export const allowSite = (site: string): Promise<boolean> => chrome.permissions.request({ origins: [patternOf(site)] });

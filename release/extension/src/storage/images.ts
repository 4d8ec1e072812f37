// Takes the data of images out of what an agent says, so that a chat stays small.
import type * as acp from "../../client/acp.d.ts";
import { STORED_IMAGE } from "../core/transcript.ts";

/** Stores an image's base64, and returns its id. */
export type KeepImage = (data: string) => string;

/** Changes the block in place. */
export function takeImageOut(block: acp.ContentBlock, keep: KeepImage): void {
  if (block.type !== "image") return;
  block.uri = STORED_IMAGE + keep(block.data);
  block.data = "";
}

export function takeImagesOut({ content }: Pick<acp.ToolCallUpdate, "content">, keep: KeepImage): void {
  for (const part of content ?? []) if (part.type === "content") takeImageOut(part.content, keep);
}

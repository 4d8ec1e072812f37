// An image of a chat, which is read when it is shown.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type * as acp from "../../client/acp.d.ts";
import { storedImageOf } from "../core/transcript.ts";
import type { Image, ImageData } from "../model.ts";
import { readImage } from "../storage/chats.ts";

/** The background may still be writing it. */
const ATTEMPTS = 20;
const RETRY_MS = 200;

const addressOf = ({ mimeType, data }: ImageData): string => `data:${mimeType};base64,${data}`;

async function readOnceWritten(id: string): Promise<string | null> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const data = await readImage(id).catch(() => undefined);
    if (data !== undefined) return data;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  return null;
}

export function Picture({ image: { id, mimeType }, alt }: { image: Image; alt: string }): VNode | null {
  const [data, setData] = useState<string | null>();
  useEffect(() => void readOnceWritten(id).then(setData), [id]);
  if (data === undefined) return null;
  if (data === null) return <p class="muted">An image that is not stored.</p>;
  return <img class="picture" src={addressOf({ mimeType, data })} alt={alt} />;
}

/** A question's block still has its data. */
export function BlockPicture({ block, alt }: { block: acp.ImageContent; alt: string }): VNode {
  if (block.data !== "") return <img class="picture" src={addressOf(block)} alt={alt} />;
  return <Picture image={storedImageOf(block)} alt={alt} />;
}

// Makes an image one that every model's provider takes.
import type { ImageData } from "./model.ts";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** As base64 it then stays under 5 MB. */
const BYTE_LIMIT = 3.5 * 2 ** 20;
/** In pixels. Anthropic refuses more once a conversation has many images. */
const SIDE_LIMIT = 2000;
export const JPEG_QUALITY = 85;

export function blobOf({ mimeType, data }: ImageData): Blob {
  return new Blob([Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))], { type: mimeType });
}

export function imageDataOf(blob: Blob): Promise<ImageData> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve({ mimeType: blob.type, data: String(reader.result).split(",")[1] }));
    reader.addEventListener("error", () => reject(reader.error));
    reader.readAsDataURL(blob);
  });
}

/** Fails if the browser cannot read it as an image. One that fits keeps its bytes. */
export async function fitted(image: Blob): Promise<ImageData> {
  const picture = await createImageBitmap(image);
  const scale = Math.min(1, SIDE_LIMIT / Math.max(picture.width, picture.height));
  if (scale === 1 && image.size <= BYTE_LIMIT && TYPES.includes(image.type)) return imageDataOf(image);

  const width = Math.max(1, Math.round(picture.width * scale));
  const height = Math.max(1, Math.round(picture.height * scale));
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("The browser cannot draw.");
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, 0, 0, width, height);
  // Text stays sharp in a PNG.
  const png = image.type === "image/jpeg" ? undefined : await canvas.convertToBlob({ type: "image/png" });
  if (png && png.size <= BYTE_LIMIT) return imageDataOf(png);

  // A JPEG would have black where the image is clear.
  context.globalCompositeOperation = "destination-over";
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  return imageDataOf(await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY / 100 }));
}

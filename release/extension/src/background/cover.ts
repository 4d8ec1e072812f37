// Paints over the parts of a screenshot that show a secret. The page itself is not touched.
import type { Image } from "../model.ts";
import type { Area } from "../page/secrets/areas.ts";

export const JPEG_QUALITY = 85;

export async function covered(image: Image, areas: Area[]): Promise<Image> {
  if (areas.length === 0) return image;
  const bytes = Uint8Array.from(atob(image.data), (byte) => byte.charCodeAt(0));
  const picture = await createImageBitmap(new Blob([bytes], { type: image.mimeType }));
  const canvas = new OffscreenCanvas(picture.width, picture.height);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("The secrets in the screenshot could not be covered. Attach the page in its place.");
  context.drawImage(picture, 0, 0);
  context.scale(picture.width, picture.height);
  for (const { left, top, width, height } of areas) context.fillRect(left, top, width, height);

  const blob = await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY / 100 });
  const characters = Array.from(new Uint8Array(await blob.arrayBuffer()), (byte) => String.fromCharCode(byte));
  return { mimeType: blob.type, data: btoa(characters.join("")) };
}

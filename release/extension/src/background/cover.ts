// Paints over the parts of a screenshot that show a secret. The page itself is not touched.
import type { Area } from "../page/secrets/areas.ts";
import { JPEG_QUALITY } from "../pictures.ts";

export async function covered(image: Blob, areas: Area[]): Promise<Blob> {
  if (areas.length === 0) return image;
  const picture = await createImageBitmap(image);
  const canvas = new OffscreenCanvas(picture.width, picture.height);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("The secrets in the screenshot could not be covered. Attach the page in its place.");
  context.drawImage(picture, 0, 0);
  context.scale(picture.width, picture.height);
  for (const { left, top, width, height } of areas) context.fillRect(left, top, width, height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY / 100 });
}

import type { Part } from '../../shared/events/values.ts';
import type { BlobCache } from './blob-cache.ts';

/** The Messages API's limits, which are the stricter: 5 MB once in base64, and 8,000 pixels a side. */
export const IMAGE_BYTES = (5 * 1024 * 1024 * 3) / 4;
const IMAGE_PIXELS = 8000;

/** The types that both APIs take. They refuse a misdeclared one, so a file's name is never asked. */
export function imageType(bytes: Buffer): string | undefined {
  const start = bytes.toString('latin1', 0, 12);
  if (start.startsWith('\x89PNG\r\n\x1a\n')) return 'image/png';
  if (start.startsWith('\xff\xd8\xff')) return 'image/jpeg';
  if (/^GIF8[79]a/.test(start) && bytes.includes(0)) return 'image/gif';
  return start.startsWith('RIFF') && start.endsWith('WEBP') ? 'image/webp' : undefined;
}

async function longestSide(bytes: Buffer): Promise<number> {
  const { imageSize } = await import('image-size');
  try {
    const { width, height } = imageSize(bytes);
    return Math.max(width, height);
  } catch {
    // A header that is new to the library may still be one that the model's service reads.
    return 0;
  }
}

/** An image part, or words on why there is none: an image that an API refuses would fail every later request too. */
export async function imagePart(bytes: Buffer, name: string, blobs: BlobCache): Promise<Part> {
  const type = imageType(bytes);
  if (!type) return { type: 'text', text: `${name} is not shown: it is not a PNG, JPEG, GIF or WebP image.` };
  if (bytes.length > IMAGE_BYTES || (await longestSide(bytes)) > IMAGE_PIXELS) {
    const limits = `${IMAGE_BYTES} bytes and ${IMAGE_PIXELS} pixels a side`;
    return {
      type: 'text',
      text: `${name} is an image too large to show. Read a copy that is scaled down to ${limits}.`,
    };
  }
  return { type: 'image', media_type: type, blob: await blobs.keep(bytes) };
}

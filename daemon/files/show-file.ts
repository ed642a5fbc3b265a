import { readFile } from 'node:fs/promises';
import type { Part } from '../../shared/events/values.ts';
import { describeBinary, isBinary } from './binary.ts';
import type { Keeping } from './capture.ts';
import { decodeAs } from './decode.ts';
import { excerptOf, fitsInline, showNuls } from './excerpt.ts';
import { IMAGE_BYTES, imagePart, imageType } from './image.ts';
import { readStretch, type Sample } from './sample.ts';

export const isText = (file: Sample): boolean => !imageType(file.head) && !isBinary(file);

/** A file as a model gets it: an image, a description, its text, or an excerpt. The file stays where it is. */
export async function showFile(file: Sample, { masker, blobs }: Keeping): Promise<Part> {
  if (imageType(file.head)) return imagePart(await imageBytes(file), file.path, blobs);
  if (isBinary(file)) return { type: 'text', text: describeBinary(file) };
  const text = file.whole ? masker.text(decodeAs(file.head, file.encoding)) : null;
  return { type: 'text', text: text !== null && fitsInline(text) ? showNuls(text) : excerptOf(file, masker) };
}

/** One byte past the limit is enough to tell that an image is too large. */
async function imageBytes({ path, size, head, whole }: Sample): Promise<Buffer> {
  if (whole) return head;
  return size > IMAGE_BYTES ? readStretch(path, 0, IMAGE_BYTES + 1) : readFile(path);
}

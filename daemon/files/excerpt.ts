import { INLINE_CODE_POINTS } from '../../shared/limits.ts';
import { decodeAs } from './decode.ts';
import type { Masker } from './mask.ts';
import { readStretch, type Sample } from './sample.ts';

/** How much of each end is shown, in UTF-16 units. */
const END_LENGTH = 4000;
/** Room for a key or a character that the edge of a stretch cuts in two. It is never shown. */
const MARGIN = 1000;
const STRETCH_BYTES = 4 * (END_LENGTH + MARGIN);

export function fitsInline(text: string): boolean {
  if (text.length <= INLINE_CODE_POINTS) return true;
  return text.length <= 2 * INLINE_CODE_POINTS && [...text].length <= INLINE_CODE_POINTS;
}

/** Some servers refuse a NUL, and others end the text at it. */
export const showNuls = (text: string): string => text.replaceAll('\0', '␀');

/** Stands for a text file too long to go inline: its path, its size, and its start and end. */
export function excerptOf({ path, size, head, encoding }: Sample, masker: Masker): string {
  const tailStart = Math.max(0, size - STRETCH_BYTES - (size % 2));
  const first = masker.text(decodeAs(head.subarray(0, STRETCH_BYTES), encoding));
  const last = masker.text(decodeAs(readStretch(path, tailStart, STRETCH_BYTES + 1), encoding));
  const start = first
    .slice(0, -MARGIN)
    .slice(0, END_LENGTH)
    .replace(/\p{Surrogate}$/u, '');
  const end = last
    .slice(MARGIN)
    .slice(-END_LENGTH)
    .replace(/^\p{Surrogate}/u, '');
  return showNuls(
    `[Too long to show: ${size} bytes. All of it is in ${path} (Grep it, or Read it with offset and limit). ` +
      `Its start and end follow.]\n${start}\n[...]\n${end}`,
  );
}

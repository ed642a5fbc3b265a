import { readFile } from 'node:fs/promises';
import type { Part } from '../../shared/events/values.ts';
import { INLINE_CODE_POINTS } from '../../shared/limits.ts';
import { cautionsOn, decodeText, isUtf16, REPLACED_NOTE } from '../../shared/text.ts';
import type { BlobCache } from './blob-cache.ts';
import type { Masker } from './mask.ts';
import { readStretch, type Sample } from './sample.ts';

const INSPECTED_BYTES = 8192;
/** Random bytes have twice this share of the control characters that text has no use for. */
const CONTROL_SHARE = 0.05;
const TEXT_CONTROLS = new Set(Buffer.from('\b\t\n\v\f\r\x1b'));

const PDF = 'a PDF document';
const FORMATS: [magic: string, name: string][] = [
  ['%PDF-', PDF],
  ['PK\x03\x04', 'a ZIP archive, as are .docx and .xlsx files'],
  ['\x1f\x8b', 'gzip data'],
  ['\x7fELF', 'an ELF program'],
  ['SQLite format 3\0', 'an SQLite database'],
];

const formatOf = (head: Buffer): string | undefined =>
  FORMATS.find(([magic]) => head.toString('latin1', 0, magic.length) === magic)?.[1];

export const isPdf = ({ head }: Pick<Sample, 'head'>): boolean => formatOf(head) === PDF;

/** Whether the bytes would be noise to a reader. A few separators, as from `find -print0`, are not. */
export function isNoise(bytes: Buffer): boolean {
  const start = bytes.subarray(0, INSPECTED_BYTES);
  let controls = 0;
  for (const byte of start) if (byte < 0x20 && !TEXT_CONTROLS.has(byte)) controls++;
  return start.length > 256 && controls > start.length * CONTROL_SHARE;
}

export function isBinary({ head, encoding }: Pick<Sample, 'head' | 'encoding'>): boolean {
  if (isUtf16(encoding)) return head.toString('utf16le', 0, INSPECTED_BYTES).includes('\0');
  return head.subarray(0, INSPECTED_BYTES).includes(0) || formatOf(head) !== undefined || isNoise(head);
}

export function describeBinary({ path, size, head }: Pick<Sample, 'path' | 'size' | 'head'>): string {
  if (isPdf({ head })) return `${path} is ${PDF} of ${size} bytes. Use Read to get its text.`;
  const format = formatOf(head) ?? `starting with ${head.toString('hex', 0, 8)} in hex`;
  return `${path} is a binary file of ${size} bytes (${format}), so it is not shown. Use a program that reads its format.`;
}

/** The Messages API's limits, which are the stricter: 5 MB once in base64, and 8,000 pixels a side. */
const IMAGE_BYTES = (5 * 1024 * 1024 * 3) / 4;
const IMAGE_PIXELS = 8000;

/** The types that all the APIs take. They refuse a misdeclared one, so a file's name is never asked. */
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

export const withNote = (text: string, note: string): string =>
  text === '' || text.endsWith('\n') ? text + note : `${text}\n${note}`;

export const cautionsOnFile = (file: Sample, name = file.path): string[] =>
  isText(file) ? cautionsOn(name, file.head, file.whole) : [];

const withCautions = (text: string, file: Sample): string =>
  cautionsOnFile(file)
    .map((caution) => `[${caution}]`)
    .reduce(withNote, text);

/** Stands for a text file too long to go inline: its path, its size, and its start and end. */
export function excerptOf(file: Sample, masker: Masker): string {
  const { path, size, head, encoding } = file;
  const tailStart = Math.max(0, size - STRETCH_BYTES - (size % 2));
  const first = masker.text(decodeText(head.subarray(0, STRETCH_BYTES), encoding));
  const last = masker.text(decodeText(readStretch(path, tailStart, STRETCH_BYTES + 1), encoding));
  const start = first
    .slice(0, -MARGIN)
    .slice(0, END_LENGTH)
    .replace(/\p{Surrogate}$/u, '');
  const end = last
    .slice(MARGIN)
    .slice(-END_LENGTH)
    .replace(/^\p{Surrogate}/u, '');
  const excerpt =
    `[Too long to show: ${size} bytes. All of it is in ${path} (Grep it, or Read it with offset and limit). ` +
    `Its start and end follow.]\n${start}\n[...]\n${end}`;
  return withCautions(
    showNuls(`${start}${end}`.includes('\uFFFD') ? withNote(excerpt, `[${REPLACED_NOTE}]`) : excerpt),
    file,
  );
}

/** What it takes to show data to a model. */
export type Keeping = { masker: Masker; blobs: BlobCache };

export const isText = (file: Sample): boolean => !imageType(file.head) && !isBinary(file);

/** A file as a model gets it: an image, a description, its text, or an excerpt. The file stays where it is. */
export async function showFile(file: Sample, { masker, blobs }: Keeping): Promise<{ part: Part; whole: boolean }> {
  if (imageType(file.head)) {
    const part = await imagePart(await imageBytes(file), file.path, blobs);
    return { part, whole: part.type === 'image' };
  }
  if (isBinary(file)) return { part: { type: 'text', text: describeBinary(file) }, whole: false };
  const text = file.whole ? masker.text(decodeText(file.head, file.encoding)) : null;
  const whole = text !== null && fitsInline(text);
  return { part: { type: 'text', text: whole ? withCautions(showNuls(text), file) : excerptOf(file, masker) }, whole };
}

/** One byte past the limit is enough to tell that an image is too large. */
async function imageBytes({ path, size, head, whole }: Sample): Promise<Buffer> {
  if (whole) return head;
  return size > IMAGE_BYTES ? readStretch(path, 0, IMAGE_BYTES + 1) : readFile(path);
}

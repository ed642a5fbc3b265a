import { closeSync, constants, createReadStream, openSync, readSync, statSync } from 'node:fs';
import { codeOf, messageOf } from '../../shared/errors.ts';
import { decodePieces, decodeText, type Encoding, encodingOf, isUtf16, markedEncoding } from '../../shared/text.ts';
import { hashFile, sha256 } from './hash.ts';

/** More than the longest text that can go inline, at four bytes a code point. */
export const SAMPLE_BYTES = 128 * 1024;

/** The start of a regular file, which for most files is all of it. */
export type Sample = { path: string; size: number; head: Buffer; whole: boolean; encoding: Encoding };

/** Refuses what is not a regular file without opening it: opening a pipe or a device can block, or act on it. */
export function regularFileSize(path: string): number {
  const stats = statSync(path);
  if (stats.isDirectory()) throw new Error(`${path} is a directory, not a file.`);
  if (!stats.isFile()) throw new Error(`${path} is a pipe, a socket or a device, not a regular file.`);
  return stats.size;
}

/** Synchronous, since a trip through the thread pool takes longer than reading this little. */
export function readStretch(path: string, start: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    let filled = 0;
    for (let count = -1; count !== 0 && filled < length; filled += count) {
      count = readSync(file, bytes, filled, length - filled, start + filled);
    }
    return bytes.subarray(0, filled);
  } finally {
    closeSync(file);
  }
}

export function sampleFile(path: string): Sample {
  const stated = regularFileSize(path);
  // Files under /proc state a size of 0, whatever they hold.
  const wanted = stated === 0 ? SAMPLE_BYTES : Math.min(stated, SAMPLE_BYTES);
  const head = readStretch(path, 0, wanted);
  const whole = head.length < SAMPLE_BYTES;
  return {
    path,
    size: whole ? head.length : Math.max(stated, head.length),
    head,
    whole,
    encoding: encodingOf(head, whole),
  };
}

export const hashOf = async (file: Sample): Promise<string> => (file.whole ? sha256(file.head) : hashFile(file.path));

/** A text file's content as UTF-8, in bounded pieces. */
export async function* utf8Pieces({ path, head, whole, encoding }: Sample): AsyncGenerator<Buffer> {
  if (whole) yield Buffer.from(decodeText(head, encoding));
  // Passed on as it is, so that a bad byte further down is still known for one.
  else if (encoding === 'utf-8') yield* createReadStream(path, { start: markedEncoding(head) ? 3 : 0 });
  else for await (const text of decodePieces(createReadStream(path), encoding)) yield Buffer.from(text);
}

/** Some of a file's bytes, counted as they would be in UTF-8 if it is UTF-16, and with no byte order mark. */
export async function utf8Stretch(file: Sample, start: number, length: number): Promise<Buffer> {
  if (!isUtf16(file.encoding)) return readStretch(file.path, start + (markedEncoding(file.head) ? 3 : 0), length);
  const kept = [];
  let at = 0;
  for await (const piece of utf8Pieces(file)) {
    if (at + piece.length > start) kept.push(piece.subarray(Math.max(0, start - at), start + length - at));
    at += piece.length;
    if (at >= start + length) break;
  }
  return Buffer.concat(kept);
}

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist',
  ENOTDIR: 'has a file where a folder should be',
  EEXIST: 'is a file where a folder should be',
  EACCES: 'is not accessible: permission denied',
  EPERM: 'is not accessible: operation not permitted',
  ELOOP: 'is a loop of symbolic links',
  EROFS: 'is on a read-only file system',
};

/** An error's message, in plain words where it is the file system's. */
export function explainFileError(error: unknown): string {
  const cause = CAUSES[codeOf(error) ?? ''];
  return cause && error instanceof Error && 'path' in error ? `${error.path} ${cause}.` : messageOf(error);
}

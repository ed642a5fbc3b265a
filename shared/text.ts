// The one place where bytes become text.
import { isUtf8 } from 'node:buffer';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be' | 'windows-1252';

/** What a byte order mark declares. */
export function markedEncoding(bytes: Buffer): Encoding | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 'utf-8' : undefined;
}

export const isUtf16 = (encoding: Encoding | undefined): boolean => encoding === 'utf-16le' || encoding === 'utf-16be';

/** Bytes that are not `whole` may end in the middle of a character. */
const isValid = (bytes: Buffer, whole: boolean): boolean =>
  (whole ? [0] : [0, 1, 2, 3]).some((cut) => isUtf8(bytes.subarray(0, bytes.length - cut)));

/** Nothing is guessed. Windows-1252 stands for every older encoding, since it gives all of their bytes back unchanged. */
export const encodingOf = (bytes: Buffer, whole = true): Encoding =>
  markedEncoding(bytes) ?? (isValid(bytes, whole) ? 'utf-8' : 'windows-1252');

/** What must be said wherever these bytes are read as text; nothing, if their encoding is certain. */
export function cautionsOn(name: string, bytes: Buffer, whole = true): string[] {
  if (isUtf16(markedEncoding(bytes)) || isValid(bytes, whole)) return [];
  return [`${name} is not UTF-8, so it may have been misread. Convert it, as with "iconv -f gbk -t utf-8".`];
}

/** For text in which such bytes have been replaced already. */
export const REPLACED_NOTE =
  'Each \uFFFD stands for bytes that were not UTF-8. Convert them first, as with "iconv -f gbk -t utf-8".';

/** A byte order mark is dropped. */
export function decodeText(bytes: Buffer, encoding: string = encodingOf(bytes)): string {
  // Without `stream`, Node 20 takes Windows-1252 for Latin-1, which lacks € and curly quotes.
  return new TextDecoder(encoding).decode(bytes, { stream: encoding === 'windows-1252' });
}

/** With no `encoding`, it is UTF-8 unless the first piece has a byte order mark. */
export async function* decodePieces(pieces: AsyncIterable<Buffer>, encoding?: Encoding): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const piece of pieces) {
    decoder ??= new TextDecoder(encoding ?? markedEncoding(piece));
    yield decoder.decode(piece, { stream: true });
  }
  yield decoder?.decode() ?? '';
}

/** Null if the encoding lacks one of its characters. */
export function encodeText(text: string, encoding: Encoding): Buffer | null {
  if (encoding === 'utf-8') return Buffer.from(text);
  if (encoding === 'utf-16le') return Buffer.from(text, 'utf16le');
  if (encoding === 'utf-16be') return Buffer.from(text, 'utf16le').swap16();
  const alphabet = decodeText(Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)), encoding);
  let fits = true;
  const latin1 = text.replace(/[^\0-~]/g, (character) => {
    fits &&= alphabet.includes(character);
    return String.fromCharCode(alphabet.indexOf(character));
  });
  return fits ? Buffer.from(latin1, 'latin1') : null;
}

import { isUtf8 } from 'node:buffer';

export type Encoding = 'utf8' | 'utf8-bom' | 'utf16le' | 'utf16be' | 'latin1';

const BOM = '\uFEFF';
const GUESS_BYTES = 1024 * 1024;

function markedEncoding(bytes: Buffer): Encoding | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf16be';
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 'utf8-bom' : undefined;
}

/** Latin-1 stands for every older encoding, since it gives all of their bytes back unchanged. */
export function encodingOf(bytes: Buffer): Encoding {
  const marked = markedEncoding(bytes);
  if (marked || isUtf8(bytes)) return marked ?? 'utf8';
  // With `stream`, a character that the end of a sample cuts in two is not counted as invalid.
  const text = new TextDecoder().decode(bytes.subarray(0, GUESS_BYTES), { stream: bytes.length > 1024 });
  const beyondAscii = text.replace(/[ -~\s]+/g, '');
  return beyondAscii.replaceAll('\uFFFD', '').length * 2 < beyondAscii.length ? 'latin1' : 'utf8';
}

/** Decodes any stretch of a file. A byte order mark is dropped. */
export function decodeAs(bytes: Buffer, encoding: Encoding): string {
  const text = isUtf16(encoding)
    ? decodeUtf16(bytes, encoding)
    : bytes.toString(encoding === 'latin1' ? encoding : 'utf8');
  return text.startsWith(BOM) ? text.slice(1) : text;
}

export const isUtf16 = (encoding: Encoding): boolean => encoding.startsWith('utf16');

function decodeUtf16(bytes: Buffer, encoding: Encoding): string {
  const units = bytes.subarray(0, bytes.length - (bytes.length % 2));
  return (encoding === 'utf16be' ? Buffer.from(units).swap16() : units).toString('utf16le').toWellFormed();
}

/** UTF-8, or UTF-16 where a byte order mark says so. The mark is dropped. */
export const decodeText = (bytes: Buffer): string => decodeAs(bytes, markedEncoding(bytes) ?? 'utf8');

export const fitsIn = (text: string, encoding: Encoding): boolean =>
  encoding !== 'latin1' || !/[\u0100-\uFFFF]/.test(text);

export function encodeText(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf8' || encoding === 'latin1') return Buffer.from(text, encoding);
  const marked = text.startsWith(BOM) ? text : BOM + text;
  if (encoding === 'utf8-bom') return Buffer.from(marked);
  const units = Buffer.from(marked, 'utf16le');
  return encoding === 'utf16be' ? units.swap16() : units;
}

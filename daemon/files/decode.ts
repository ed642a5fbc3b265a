export type Encoding = 'utf8' | 'utf8-bom' | 'utf16le' | 'utf16be';

const BOM = '\uFEFF';

export function encodingOf(bytes: Buffer): Encoding {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf16be';
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 'utf8-bom' : 'utf8';
}

/** UTF-8, or UTF-16 where a byte order mark says so. The mark is dropped. */
export function decodeText(bytes: Buffer): string {
  const encoding = encodingOf(bytes);
  if (encoding === 'utf8') return bytes.toString();
  if (encoding === 'utf8-bom') return bytes.toString('utf8', 3);
  const units = bytes.subarray(2, bytes.length - (bytes.length % 2));
  return (encoding === 'utf16be' ? Buffer.from(units).swap16() : units).toString('utf16le').toWellFormed();
}

export function encodeText(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf8') return Buffer.from(text);
  const marked = text.startsWith(BOM) ? text : BOM + text;
  if (encoding === 'utf8-bom') return Buffer.from(marked);
  const units = Buffer.from(marked, 'utf16le');
  return encoding === 'utf16be' ? units.swap16() : units;
}

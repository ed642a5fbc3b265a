import { isUtf16 } from './decode.ts';
import type { Sample } from './sample.ts';

const INSPECTED_BYTES = 8192;
/** Random bytes have twice this share of the control characters that text has no use for. */
const CONTROL_SHARE = 0.05;
const TEXT_CONTROLS = new Set(Buffer.from('\b\t\n\v\f\r\x1b'));

const FORMATS: [magic: string, name: string][] = [
  ['%PDF-', 'a PDF document'],
  ['PK\x03\x04', 'a ZIP archive, as are .docx and .xlsx files'],
  ['\x1f\x8b', 'gzip data'],
  ['\x7fELF', 'an ELF program'],
  ['SQLite format 3\0', 'an SQLite database'],
];

const formatOf = (head: Buffer): string | undefined =>
  FORMATS.find(([magic]) => head.toString('latin1', 0, magic.length) === magic)?.[1];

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

export function describeBinary({ path, size, head }: Sample): string {
  const format = formatOf(head) ?? `starting with ${head.toString('hex', 0, 8)} in hex`;
  return `${path} is a binary file of ${size} bytes (${format}), so it is not shown. Use a program that reads its format.`;
}

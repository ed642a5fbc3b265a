// Finds and replaces text in a file's own bytes, in linear time, a slice at a time, and with no copy of the file.
import { type Encoding, encodeText, isUtf16 } from '../../../shared/text.ts';

type Units = Uint8Array | Uint16Array;

/** Encoded text as code units, and the two that end a line. */
type Haystack = { units: Units; cr: number; lf: number };

const SLICE_UNITS = 64 * 1024;

export const unitsOf = (bytes: Buffer, encoding: Encoding): Units =>
  isUtf16(encoding) ? new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length >> 1) : bytes;

export function haystackOf(bytes: Buffer, encoding: Encoding): Haystack {
  const [cr = 0, lf = 0] = unitsOf(encodeText('\r\n', encoding) ?? Buffer.alloc(0), encoding);
  return { units: unitsOf(bytes, encoding), cr, lf };
}

/**
 * Where the matches end, a list for each slice, which the next overwrites. CRLF matches LF. This is Knuth, Morris and
 * Pratt's search, since `indexOf` takes the product of the two lengths on repetitive text, and cannot be interrupted.
 */
export function* matchEnds({ units, cr, lf }: Haystack, sought: Units, overlapping = false): Generator<Uint32Array> {
  const borders = new Int32Array(sought.length + 1);
  const advance = (matched: number, unit: number | undefined): number => {
    let length = matched;
    while (length > 0 && sought[length] !== unit) length = borders[length] ?? 0;
    return sought[length] === unit ? length + 1 : 0;
  };
  for (let at = 1; at < sought.length; at++) borders[at + 1] = advance(borders[at] ?? 0, sought[at]);

  let matched = 0;
  const ends = new Uint32Array(Math.min(SLICE_UNITS, units.length));
  const scan = (from: number, to: number): Uint32Array => {
    let count = 0;
    for (let at = from; at < to; at++) {
      if (units[at] === cr && units[at + 1] === lf) continue;
      matched = advance(matched, units[at]);
      if (matched < sought.length) continue;
      ends[count++] = at + 1;
      matched = overlapping ? (borders[matched] ?? 0) : 0;
    }
    return ends.subarray(0, count);
  };
  for (let at = 0; at < units.length; at += SLICE_UNITS) yield scan(at, Math.min(at + SLICE_UNITS, units.length));
}

export function matchStart({ units, cr, lf }: Haystack, end: number, length: number): number {
  let at = end;
  for (let left = length; left > 0; left--) at -= units[at - 1] === lf && units[at - 2] === cr ? 2 : 1;
  return at;
}

/** For rising offsets: whether the line there ends in CRLF, or the line before it if it has no end. */
function crlfTest({ units, cr, lf }: Haystack): (at: number) => boolean {
  const last = units.lastIndexOf(lf);
  let end = -1;
  return (at) => {
    if (at > end) end = at > last ? last : units.indexOf(lf, at);
    return units[end - 1] === cr;
  };
}

/** `crlf` goes in place of `text` on a line that ends so. */
export type Replacement = { length: number; text: Units; crlf: Units };

/** The units `from` one offset `to` another, with the matches replaced, as bytes. */
export function* replaced(
  haystack: Haystack,
  slices: Iterable<Uint32Array | number[]>,
  { length, text, crlf }: Replacement,
  { from = 0, to = haystack.units.length } = {},
): Generator<Buffer> {
  const { units } = haystack;
  const isCrlf = text === crlf ? () => false : crlfTest(haystack);
  const bytesOf = (part: Units): Buffer => Buffer.from(part.buffer, part.byteOffset, part.byteLength);
  let done = from;
  for (const ends of slices) {
    const untouched = ends[0] === undefined ? done : matchStart(haystack, ends[0], length);
    yield bytesOf(units.subarray(done, untouched));
    done = untouched;
    const most = (ends.at(-1) ?? done) - done + ends.length * Math.max(text.length, crlf.length);
    const piece = units instanceof Uint16Array ? new Uint16Array(most) : new Uint8Array(most);
    let filled = 0;
    const append = (source: Units, start: number, end: number): void => {
      // A view costs more than copying a few units does.
      if (end - start > 64) piece.set(source.subarray(start, end), filled);
      else for (let at = start; at < end; at++) piece[filled + at - start] = source[at] ?? 0;
      filled += end - start;
    };
    for (const end of ends) {
      const start = matchStart(haystack, end, length);
      const inserted = isCrlf(start) ? crlf : text;
      append(units, done, start);
      append(inserted, 0, inserted.length);
      done = end;
    }
    yield bytesOf(piece.subarray(0, filled));
  }
  yield bytesOf(units.subarray(done, to));
}

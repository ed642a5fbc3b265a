import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { parse } from 'csv-parse';
import { isBlank, parserOptions } from './dialect.mjs';

// The parser makes an error object for every ragged row, even when told to accept it, and stack traces are slow.
Error.stackTraceLimit = 0;

const TOTAL = /^(?:(?:grand )?totals?|summe|gesamt|итого|всего|合计|总计):?$/i;

/** Full-width digits and decomposed accents count as their usual forms. */
export function cellAt(row, at) {
  const cell = row[at]?.trim() ?? '';
  return /[^ -ÿ]/.test(cell) ? cell.normalize().replace(/[！-～]/g, (wide) => wide.normalize('NFKC')) : cell;
}

/**
 * Streams the data rows to `onRow`, in bounded memory. `onProgress` gets the bytes read so far, and returns false to
 * stop. A closing row of totals would count everything twice, and is left out.
 */
export async function forEachRow(path, { encoding, separator, skip }, onRow, onProgress = () => true) {
  const stop = new AbortController();
  async function* decode(chunks) {
    const decoder = new TextDecoder(encoding);
    let bytes = 0;
    for await (const chunk of chunks) {
      yield decoder.decode(chunk, { stream: true });
      bytes += chunk.length;
      if (!onProgress(bytes)) stop.abort();
    }
    yield decoder.decode();
  }
  const parser = parse({ ...parserOptions(separator), from: skip + 1 });
  let last;
  parser.on('data', (row) => {
    if (isBlank(row)) return;
    if (last) onRow(last);
    last = row;
  });
  try {
    await pipeline(createReadStream(path), decode, parser, { signal: stop.signal });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  }
  const total = last !== undefined && TOTAL.test(cellAt(last, 0));
  if (last && !total) onRow(last);
  return { complete: !stop.signal.aborted, total };
}

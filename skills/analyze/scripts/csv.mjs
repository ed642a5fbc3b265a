import { pipeline } from 'node:stream/promises';
import { parse } from 'csv-parse';
import { parse as parseWhole } from 'csv-parse/sync';
import { commonest, findLayout, isBlank, SAMPLE_ROWS } from './layout.mjs';
import { readText } from './text.mjs';

// The parser makes an error object for every ragged row, even when told to accept it, and stack traces are slow.
Error.stackTraceLimit = 0;

const SAMPLE_BYTES = 256 * 1024;
const SEPARATORS = ['\t', ';', ',', '|', '，'];

/** Lenient about quotes and ragged rows, and strict about size, so that an unclosed quote cannot fill the memory. */
const parserOptions = (delimiter) => ({
  delimiter,
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_quotes: true,
  relax_column_count: true,
  max_record_size: 16 * 1024 * 1024,
});

async function readSample(path, decoding) {
  let sample = '';
  for await (const { text, bytes } of readText(path, decoding)) {
    sample += text;
    if (bytes >= SAMPLE_BYTES) break;
  }
  return sample;
}

/** A separator is as good as the number of rows that it splits alike. */
function trySeparator(text, separator) {
  const rows = parseWhole(text, { ...parserOptions(separator), skip_records_with_error: true, to: SAMPLE_ROWS });
  const widths = rows.filter((row) => !isBlank(row)).map((row) => row.length);
  const [width, alike] = commonest(widths.filter((count) => count > 1));
  const split = widths.filter((count) => count > 1).length;
  return { separator, rows, width, score: split * 2 >= widths.length ? alike : 0 };
}

/** How the file is written, judged from its start. */
export async function detectDialect(path, decoding) {
  const text = await readSample(path, decoding);
  if (text.includes('\0')) {
    throw new Error(
      'it is not text, or is UTF-16 with no byte order mark. Export it as CSV, or give encoding=utf-16le or encoding=utf-16be.',
    );
  }
  if (text.trim() === '') throw new Error('it is empty.');
  if (/^\s*(?:\{\s*"|\[\s*[{["\d]|<[?!a-z])/i.test(text)) throw new Error('it is JSON or markup. Export it as CSV.');
  const [best] = SEPARATORS.map((separator) => trySeparator(text, separator)).sort((a, b) => b.score - a.score);
  const { separator, rows, score, width } = best;
  return { ...decoding, separator, ...findLayout(rows, score > 0 ? width : 1, separator) };
}

/** Streams the rows below the header, and resolves to whether it reached the end. */
export async function streamCsv(path, dialect, onRow, onProgress) {
  const stop = new AbortController();
  async function* pieces() {
    for await (const { text, bytes } of readText(path, dialect)) {
      yield text;
      if (!onProgress(bytes)) stop.abort();
    }
  }
  const parser = parse({ ...parserOptions(dialect.separator), from: dialect.skip + 1 }).on('data', onRow);
  try {
    await pipeline(pieces, parser, { signal: stop.signal });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  }
  return !stop.signal.aborted;
}

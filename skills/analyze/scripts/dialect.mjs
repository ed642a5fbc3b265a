import { open } from 'node:fs/promises';
import { parse } from 'csv-parse/sync';
import { kindOf } from './readings.mjs';

const SAMPLE_BYTES = 256 * 1024;
const SAMPLE_ROWS = 200;
const SEPARATORS = ['\t', ';', ',', '|', '，'];

/** Lenient about quotes and ragged rows, and strict about size, so that an unclosed quote cannot fill the memory. */
export const parserOptions = (delimiter) => ({
  delimiter,
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_quotes: true,
  relax_column_count: true,
  max_record_size: 16 * 1024 * 1024,
});

/** A table that was pasted from a chat may still have its code fence. */
export const isBlank = (row) =>
  row.every((cell) => cell.trim() === '') || (row.length === 1 && row[0].startsWith('```'));

function encodingOf(bytes) {
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] && bytes[1] === 0 && bytes[3] === 0)) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  try {
    new TextDecoder('utf-8', { fatal: true }).decode(bytes, { stream: true });
    return 'utf-8';
  } catch {
    return 'windows-1252';
  }
}

async function readSample(path) {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(SAMPLE_BYTES));
    const bytes = buffer.subarray(0, bytesRead);
    const encoding = encodingOf(bytes);
    return { encoding, text: new TextDecoder(encoding).decode(bytes) };
  } finally {
    await file.close();
  }
}

function commonest(numbers) {
  const counts = new Map();
  for (const number of numbers) counts.set(number, (counts.get(number) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0];
}

/** A separator is as good as the number of rows that it splits alike. */
function trySeparator(text, separator) {
  const rows = parse(text, { ...parserOptions(separator), skip_records_with_error: true, to: SAMPLE_ROWS });
  const widths = rows.filter((row) => !isBlank(row)).map((row) => row.length);
  const [width, alike] = commonest(widths.filter((count) => count > 1));
  const split = widths.filter((count) => count > 1).length;
  return { separator, rows, width, score: split * 2 >= widths.length ? alike : 0 };
}

/** Titles and notes above a table fill far fewer cells than its rows do. */
function findFirstRow(rows, width) {
  const filled = (row) => row.filter((cell) => cell.trim() !== '').length;
  const [usual] = commonest(rows.map(filled).filter(Boolean));
  const isTitle = (row) => filled(row) <= usual / 2 || /^(?:sep=|# )/.test(row[0]) || (width > 1 && row.length === 1);
  return Math.max(
    0,
    rows.findIndex((row) => !isTitle(row)),
  );
}

/** A first row that holds numbers or dates just where the second does is data. */
function isHeader(first, second = []) {
  const kinds = first.map((cell) => kindOf(cell.trim()));
  return kinds.every((kind) => kind === 'text') || kinds.some((kind, at) => kind !== kindOf(second[at]?.trim() ?? ''));
}

/** How the file is written, judged from its start. `skip` is the number of rows before the data. */
export async function detectDialect(path) {
  const { encoding, text } = await readSample(path);
  if (text.includes('\0')) throw new Error('it is not text. Export or unpack it as CSV.');
  if (text.trim() === '') throw new Error('it is empty.');
  if (/^\s*(?:\{\s*"|\[\s*[{["\d]|<[?!a-z])/i.test(text)) throw new Error('it is JSON or markup. Export it as CSV.');
  const [best] = SEPARATORS.map((separator) => trySeparator(text, separator)).sort((a, b) => b.score - a.score);
  const start = findFirstRow(best.rows, best.score > 0 ? best.width : 1);
  const table = best.rows.slice(start).filter((row) => !isBlank(row));
  const [first = [], second] = table;
  const header = isHeader(first, second);
  const width = first.findLastIndex((_, at) => table.some((row) => row[at]?.trim())) + 1;
  const names = first.slice(0, width).map((cell, at) => (header && cell.trim()) || `column ${at + 1}`);
  return { encoding, separator: best.separator, names, header, titleRows: start, skip: start + Number(header) };
}

import { open } from 'node:fs/promises';
import { detectDialect, streamCsv } from './csv.mjs';
import { findLayout, isBlank, SAMPLE_ROWS } from './layout.mjs';
import { tidy } from './readings.mjs';
import { decodingsFor, isUndecodable } from './text.mjs';
import { TotalFilter } from './totals.mjs';

const ZIP = '504b0304';
const OLD_OFFICE = 'd0cf11e0';

async function firstBytes(path) {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(64 * 1024));
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}

async function openWorkbook(file, wanted) {
  const { readSheet } = await import('./workbook.mjs');
  const { rows, ...sheets } = await readSheet(file, wanted);
  return { file, dialect: { ...sheets, ...findLayout(rows.slice(0, SAMPLE_ROWS), 1) }, sheetRows: rows };
}

/** Gives the file's table to `read`, and does so again if a byte anywhere in it does not fit the encoding. */
export async function withTable(file, { encoding, sheet }, read) {
  const start = await firstBytes(file);
  const signature = start.toString('hex', 0, 4);
  const [strict, lenient] = decodingsFor(start, encoding);
  if (signature === ZIP) return read(await openWorkbook(file, sheet));
  if (signature === OLD_OFFICE) {
    throw new Error('it is an old .xls workbook, or has a password. Save it as .xlsx with no password, or as CSV.');
  }
  try {
    return await read({ file, dialect: await detectDialect(file, strict) });
  } catch (error) {
    if (!isUndecodable(error)) throw error;
    return read({ file, dialect: await detectDialect(file, lenient) });
  }
}

/** The table that a profile was made from. */
export const reopenTable = ({ file, dialect }) =>
  dialect.sheet ? openWorkbook(file, dialect.sheet) : { file, dialect };

/**
 * Gives `onRow` each row of data with its number, less the totals and repeated headers. `onProgress` gets the bytes
 * of a CSV file read so far, and returns false to stop.
 */
export async function forEachRow({ file, dialect, sheetRows }, onRow, onProgress = () => true) {
  const totals = new TotalFilter(dialect, onRow);
  const isHeader = (row) => dialect.names.length > 1 && dialect.names.every((name, at) => row[at] === name);
  let repeatedHeaders = 0;
  const take = (cells) => {
    if (isBlank(cells)) return;
    const row = cells.map(tidy);
    if (isHeader(row)) repeatedHeaders++;
    else totals.add(row);
  };
  for (const row of sheetRows?.slice(dialect.skip) ?? []) take(row);
  const complete = sheetRows !== undefined || (await streamCsv(file, dialect, take, onProgress));
  return { complete, repeatedHeaders, totals: totals.finish() };
}

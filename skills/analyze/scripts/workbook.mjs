import { readFileSync, statSync } from 'node:fs';
import { unzipSync } from 'fflate';
import readWorkbook from 'read-excel-file/node';
import { unitsOfCells } from './cell-formats.mjs';

/** The library cannot stream, and needs several times the unpacked size in memory. */
const LIMIT_MB = 100;
const FIRST_DAY = Date.UTC(1900, 0, 1);

function refuseIfLarge(bytes) {
  if (bytes <= LIMIT_MB * 1e6) return;
  throw new Error(`it holds over ${LIMIT_MB} MB, the limit for a workbook. Save the sheet as CSV, which has no limit.`);
}

/** Reads the archive's index, and unpacks nothing. */
function unpackedSize(archive) {
  let size = 0;
  const filter = ({ name, originalSize }) => {
    if (name.endsWith('.xml')) size += originalSize;
    return false;
  };
  unzipSync(archive, { filter });
  return size;
}

function refuseUnreadable(error) {
  throw new Error(`it is not text, nor an .xlsx workbook that can be read (${error.message}). Save it as CSV.`);
}

async function readSheets(archive) {
  refuseIfLarge(await Promise.resolve(archive).then(unpackedSize).catch(refuseUnreadable));
  const sheets = await readWorkbook(archive).catch(refuseUnreadable);
  // A sheet that is only a chart has no data.
  return sheets.map(({ sheet, data = [] }) => ({ sheet, data }));
}

/** A name comes before a number, since a sheet may be called "2". */
function chooseSheet(sheets, wanted) {
  if (!wanted) return sheets.find(({ data }) => data.length > 0) ?? sheets[0];
  const chosen = sheets.find(({ sheet }) => sheet.toLowerCase() === wanted.toLowerCase()) ?? sheets[Number(wanted) - 1];
  if (chosen) return chosen;
  const list = sheets.map(({ sheet }, at) => `${at + 1} "${sheet}"`).join(', ');
  throw new Error(`it has no sheet "${wanted}". Give sheet= a name or a number: ${list}.`);
}

function textOf(value, unit) {
  if (typeof value === 'number' && unit) return `${unit === '%' ? value * 100 : value} ${unit}`;
  if (!(value instanceof Date)) return String(value ?? '');
  if (Number.isNaN(value.getTime())) return '(no date)';
  const [date, time] = value.toISOString().split(/[T.]/);
  // A time of day is stored as a date before the calendar's first.
  if (value < FIRST_DAY) return time;
  return time === '00:00:00' ? date : `${date} ${time}`;
}

/** One sheet's rows as text, so that they are read just as a CSV file's are. */
export async function readSheet(path, wanted) {
  refuseIfLarge(statSync(path).size);
  const archive = readFileSync(path);
  const sheets = await readSheets(archive);
  const chosen = chooseSheet(sheets, wanted);
  const units = unitsOfCells(archive, sheets.indexOf(chosen));
  const rows = chosen.data.map((row, y) => row.map((value, x) => textOf(value, units[y]?.[x])));
  return { sheet: chosen.sheet, sheets: sheets.map(({ sheet }) => sheet), rows };
}

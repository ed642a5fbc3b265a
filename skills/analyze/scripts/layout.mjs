import { Column } from './column.mjs';
import { kindOf, tidy } from './readings.mjs';

export const SAMPLE_ROWS = 200;
const PERIOD = /^(?:19|20)\d\d(?:(?:0[1-9]|1[0-2])(?:[0-3]\d)?)?$/;

/** A table that was pasted from a chat may still have its code fence. */
export const isBlank = (row) =>
  row.every((cell) => cell.trim() === '') || (row.length === 1 && row[0].startsWith('```'));

export function commonest(numbers) {
  const counts = new Map();
  for (const number of numbers) counts.set(number, (counts.get(number) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0];
}

/** Titles and notes above a table fill far fewer cells than its rows do. */
function findFirstRow(rows, width) {
  const filled = (row) => row.filter((cell) => cell !== '').length;
  const [usual] = commonest(rows.map(filled).filter(Boolean));
  const isTitle = (row) => filled(row) <= usual / 2 || /^(?:sep=|# )/.test(row[0]) || (width > 1 && row.length === 1);
  return Math.max(
    0,
    rows.findIndex((row) => !isTitle(row)),
  );
}

const numberPlaces = (row) => [...row.keys()].filter((at) => kindOf(row[at]) === 'number');

const isSeries = (cells) => cells.length > 1 && cells.slice(1).every((cell, at) => Math.abs(cell - cells[at]) === 1);

/** Whether the row's numbers are years, or months from 1 on, that name the columns of the rows below. */
function namesPeriods(row, below) {
  const places = numberPlaces(row);
  const [own, ...others] = [row, ...below].map((cells) => places.map((at) => cells[at] ?? ''));
  if (own.length === 0 || others.length === 0) return false;
  const arePeriods = (cells) => cells.every((cell) => PERIOD.test(cell));
  if (arePeriods(own) && others.filter(arePeriods).length * 2 < others.length) return true;
  const countsMonths = own.length > 3 && own[0] === '1';
  return (arePeriods(own) || countsMonths) && isSeries(own) && !others.some(isSeries);
}

/** A first row that holds numbers or dates just where the second does is data. */
function isHeader(first, second = []) {
  const kinds = first.map(kindOf);
  return kinds.every((kind) => kind === 'text') || kinds.some((kind, at) => kind !== kindOf(second[at] ?? ''));
}

/** The header's rows: none, one, or a row of titles with a row of years below it. */
function findHeader([first = [], second = [], ...rest]) {
  if (namesPeriods(first, [second, ...rest])) return { heading: [first], periods: true };
  if (!isHeader(first, second)) return { heading: [], periods: false };
  const repeatsTitles = new Set(first).size < first.length || first.includes('');
  const periods = repeatsTitles && numberPlaces(second).length > 1 && namesPeriods(second, rest);
  return { heading: periods ? [first, second] : [first], periods };
}

/** The columns that a total may sum, and how to read each. */
function findAmounts(names, rows, separator) {
  return names.flatMap((name, at) => {
    const column = new Column(name, { separator });
    for (const row of rows) column.add(row[at] ?? '');
    const { kind, reading, isPeriod } = column.profile();
    return kind === 'number' && !isPeriod ? [{ at, reading }] : [];
  });
}

/** Where the table is among a file's first rows. `skip` is the number of rows before the data. */
export function findLayout(sample, usualWidth, separator) {
  const rows = sample.map((row) => row.map(tidy));
  const titleRows = findFirstRow(rows, usualWidth);
  const table = rows.slice(titleRows).filter((row) => !isBlank(row));
  const { heading, periods } = findHeader(table);
  const [first = []] = table;
  const width = first.findLastIndex((_, at) => table.some((row) => row[at])) + 1;
  const titleAt = (at) => heading.map((row) => row[at] ?? '').join(' ');
  const names = first.slice(0, width).map((_, at) => titleAt(at).trim() || `column ${at + 1}`);
  const header = heading.length > 0;
  const skip = header ? rows.indexOf(heading.at(-1)) + 1 : titleRows;
  const amounts = findAmounts(names, table.slice(heading.length), separator);
  return { names, header, periods, titleRows, skip, amounts };
}

// Usage: node group.mjs [--per=day|month|year] -- COLUMN. It reads the file that profile.mjs profiled last.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { groupCautions, sumsByUnit } from './cautions.mjs';
import { day, figure, plain, table } from './markdown.mjs';
import { isGapWord, isMissing, READINGS, tidy } from './readings.mjs';
import { forEachRow, reopenTable } from './rows.mjs';
import { outputPath, saveState, writeOutput } from './run.mjs';
import { isUndecodable } from './text.mjs';
import { areMixed, UnitSums, unitNamed, unitOf } from './units.mjs';

const GROUPS = 500;
const PERIOD_LENGTHS = { day: 10, month: 7, year: 4 };

const read = ({ reading, at }, row) => READINGS[reading].read(row[at] ?? '');

/** In a column of text, NA and None may be values, and so keep groups of their own. */
function labelOf(column, row, per) {
  if (column.kind === 'date') {
    const time = read(column, row);
    return time === undefined ? '(missing)' : day(time).slice(0, PERIOD_LENGTHS[per]);
  }
  const cell = row[column.at] ?? '';
  const isWord = column.kind === 'text' && isGapWord(cell);
  return isMissing(cell) && !isWord ? '(missing)' : cell.slice(0, 80);
}

/** The unit in the cell, and those in the columns that give its unit. */
function unitIn({ at, unitColumns }, row) {
  if (!unitColumns) return unitOf(row[at]);
  const beside = unitColumns.map((place) => unitNamed(row[place] ?? '') ?? (row[place]?.slice(0, 80) || '(no unit)'));
  return [...new Set([unitOf(row[at]), ...beside])].join(' ').trim();
}

async function sumByGroup(profile, key, numbers, per) {
  const groups = new Map();
  const rowsRead = await forEachRow(await reopenTable(profile), (row) => {
    let label = labelOf(key, row, per);
    if (!groups.has(label) && groups.size >= GROUPS) label = `(after the first ${GROUPS})`;
    if (!groups.has(label)) groups.set(label, { rows: 0, sums: numbers.map(() => new UnitSums()) });
    const group = groups.get(label);
    group.rows++;
    for (const [at, column] of numbers.entries()) {
      const value = read(column, row);
      if (value !== undefined) group.sums[at].add(value, unitIn(column, row));
    }
  });
  return { rowsRead, groups: [...groups].sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true })) };
}

/** A group's sum and mean of one column: one of each for every unit, where the column has several. */
function figuresOf({ withheld }, { parts, units }) {
  if (parts.length === 0) return ['', ''];
  if (withheld === 'unit column' || withheld === 'mixed units' || areMixed(units)) {
    return [sumsByUnit(parts), sumsByUnit(parts, ({ sum, count }) => sum / count)];
  }
  const [sum, count] = ['sum', 'count'].map((field) => parts.reduce((all, part) => all + part[field], 0));
  return [withheld === 'percent' ? 'withheld' : figure(sum), figure(sum / count)];
}

async function groupBy(name, per) {
  if (!(per in PERIOD_LENGTHS)) throw new Error('--per is day, month or year.');
  const profile = JSON.parse(readFileSync(outputPath('profile.json'), 'utf8'));
  const columns = profile.columns.map((column, at) => ({ ...column, at }));
  const key = columns.find((column) => column.name === tidy(name));
  if (!key) throw new Error(`the columns are ${columns.map((column) => column.name).join(', ')}.`);
  const numbers = columns.filter((column) => column.kind === 'number' && !column.isPeriod && column !== key);
  const { groups, rowsRead } = await sumByGroup(profile, key, numbers, per);
  const heading = [name, 'Rows', ...numbers.flatMap((column) => [`${column.name}: sum`, `${column.name}: mean`])];
  const figures = ({ sums }) => numbers.flatMap((column, at) => figuresOf(column, sums[at]));
  const rows = groups.map(([label, group]) => [label, group.rows, ...figures(group)]);
  const blocks = [`# By ${plain(name)}`, table(heading, rows), ...groupCautions(profile, rowsRead, key)];
  const text = `${blocks.join('\n\n')}\n`;
  writeOutput(`by-column-${key.at + 1}${key.kind === 'date' ? `-${per}` : ''}.md`, text);
  saveState('progress', { step: 'grouped', file: profile.file, by: name });
  return text;
}

const options = { per: { type: 'string', default: 'month' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const name = positionals.join(' ');
try {
  process.stdout.write(await groupBy(name, values.per));
} catch (error) {
  const cause = isUndecodable(error)
    ? 'the file is not all in the encoding of its profile. Profile it again, whole.'
    : error.message;
  console.error(`Cannot group by "${name}": ${cause}`);
  process.exitCode = 1;
}

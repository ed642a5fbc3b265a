// Usage: node group.mjs [--per=day|month|year] -- COLUMN. It reads the file that profile.mjs profiled last.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { day, figure, plain, table } from './markdown.mjs';
import { isMissing, READINGS } from './readings.mjs';
import { cellAt, forEachRow } from './rows.mjs';
import { outputPath, saveState, writeOutput } from './run.mjs';

const GROUPS = 500;
const PERIOD_LENGTHS = { day: 10, month: 7, year: 4 };

const readerOf =
  ({ reading, at }) =>
  (row) =>
    READINGS[reading].read(cellAt(row, at));

function labeller(column, per) {
  if (column.kind !== 'date') return (row) => cellAt(row, column.at).slice(0, 80);
  const read = readerOf(column);
  return (row) => (read(row) === undefined ? '' : day(read(row)).slice(0, PERIOD_LENGTHS[per]));
}

async function sumByGroup({ file, dialect }, labelOf, readers) {
  const groups = new Map();
  await forEachRow(file, dialect, (row) => {
    let label = labelOf(row);
    if (isMissing(label)) label = '(missing)';
    if (!groups.has(label) && groups.size >= GROUPS) label = `(after the first ${GROUPS})`;
    if (!groups.has(label)) groups.set(label, { rows: 0, totals: readers.map(() => ({ sum: 0, count: 0 })) });
    const group = groups.get(label);
    group.rows++;
    for (const [at, total] of group.totals.entries()) {
      const value = readers[at](row);
      total.sum += value ?? 0;
      total.count += Number(value !== undefined);
    }
  });
  return [...groups].sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
}

async function groupBy(name, per) {
  if (!(per in PERIOD_LENGTHS)) throw new Error('--per is day, month or year.');
  const profile = JSON.parse(readFileSync(outputPath('profile.json'), 'utf8'));
  const columns = profile.columns.map((column, at) => ({ ...column, at }));
  const key = columns.find((column) => column.name === name);
  if (!key) throw new Error(`the columns are ${columns.map((column) => column.name).join(', ')}.`);
  const numbers = columns.filter((column) => column.kind === 'number' && column !== key);
  const groups = await sumByGroup(profile, labeller(key, per), numbers.map(readerOf));
  const heading = [name, 'Rows', ...numbers.flatMap((column) => [`${column.name}: sum`, `${column.name}: mean`])];
  const cells = ({ sum, count }) => (count > 0 ? [figure(sum), figure(sum / count)] : ['', '']);
  const rows = groups.map(([label, group]) => [label, group.rows, ...group.totals.flatMap(cells)]);
  const text = `# By ${plain(name)}\n\n${table(heading, rows)}\n`;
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
  console.error(`Cannot group by "${name}": ${error.message}`);
  process.exitCode = 1;
}

// Usage: node profile.mjs [--seconds=N] [--encoding=LABEL] [--sheet=NAME] [--number=COLUMN]... -- FILE GOAL
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Column } from './column.mjs';
import { tidy } from './readings.mjs';
import { renderReport } from './report.mjs';
import { forEachRow, withTable } from './rows.mjs';
import { failRun, outputPath, saveState, showProgress, writeOutput } from './run.mjs';
import { withhold } from './withhold.mjs';

const COLUMNS = 300;
const SAVE_EVERY_MS = 10_000;
const SHOW_EVERY_MS = 2000;

function columnsOf({ names, separator }, numbers) {
  const unknown = numbers.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new Error(`it has no column "${unknown}". The columns are ${names.join(', ')}.`);
  return names.slice(0, COLUMNS).map((name) => new Column(name, { separator, isNumber: numbers.includes(name) }));
}

/** A workbook's numbers are stored as numbers, so 1.234 can be nothing else. */
const asStored = (column) => (column.reading === 'decimal point' ? { ...column, ambiguous: false } : column);

async function profileTable(table, { seconds, numbers }) {
  const { file, dialect } = table;
  const { size } = statSync(file);
  const columns = columnsOf(dialect, numbers);
  const width = dialect.names.length;
  const ragged = { count: 0, first: null };
  let rows = 0;
  let [saved, shown] = [0, 0];
  const onRow = (row, number) => {
    rows++;
    if (row.length < width || row.findLastIndex((cell) => cell !== '') >= width) {
      ragged.count++;
      ragged.first ??= number;
    }
    for (let at = 0; at < columns.length; at++) columns[at].add(row[at] ?? '');
  };
  const onProgress = (bytes) => {
    const percent = Math.min(100, Math.floor((100 * bytes) / size));
    if (bytes < size && (shown === 0 || performance.now() - shown > SHOW_EVERY_MS)) {
      shown = performance.now();
      showProgress(`Profiling: ${rows} rows`, percent);
    }
    if (performance.now() - saved > SAVE_EVERY_MS) {
      saved = performance.now();
      saveState('progress', { step: 'profiling', file, rows, percent });
    }
    return bytes >= size || performance.now() < seconds * 1000;
  };
  const { complete, totals, repeatedHeaders } = await forEachRow(table, onRow, onProgress);
  if (rows === 0) throw new Error(`${dialect.sheet ? `its sheet "${dialect.sheet}"` : 'it'} has no rows of data.`);
  const profiles = columns.map((column) => (dialect.sheet ? asStored(column.profile()) : column.profile()));
  const total = totals.checked.count + totals.unchecked.count > 0;
  return {
    file,
    dialect,
    rows,
    complete,
    ragged,
    total,
    totals,
    repeatedHeaders,
    columns: withhold(profiles, numbers),
  };
}

const options = {
  seconds: { type: 'string', default: 'Infinity' },
  // A flow passes a parameter that is not set as ''.
  encoding: { type: 'string', default: '' },
  sheet: { type: 'string', default: '' },
  number: { type: 'string', multiple: true, default: [] },
};
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [path = '', ...goal] = positionals;
try {
  const asked = { encoding: values.encoding, sheet: values.sheet };
  const settings = { seconds: Number(values.seconds), numbers: values.number.map(tidy) };
  const profile = { ...(await withTable(resolve(path), asked, (table) => profileTable(table, settings))), asked };
  const report = renderReport({ ...profile, goal: goal.join(' ') });
  writeOutput('profile.json', JSON.stringify(profile, null, 2));
  writeOutput('report.md', report);
  const { file, rows, complete } = profile;
  saveState('progress', { step: complete ? 'profiled' : 'stopped early', file, rows, report: outputPath('report.md') });
  process.stdout.write(report);
} catch (error) {
  const reason = `Cannot profile ${path}: ${error.message}`;
  failRun(reason);
  console.error(reason);
  process.exitCode = 1;
}

// Usage: node profile.mjs [--seconds=N] -- FILE GOAL
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Column } from './column.mjs';
import { detectDialect } from './dialect.mjs';
import { renderReport } from './report.mjs';
import { cellAt, forEachRow } from './rows.mjs';
import { failRun, outputPath, saveState, writeOutput } from './run.mjs';

const COLUMNS = 300;
const SAVE_EVERY_MS = 10_000;

async function profileFile(file, seconds) {
  const dialect = await detectDialect(file);
  const { size } = statSync(file);
  const columns = dialect.names.slice(0, COLUMNS).map((name) => new Column(name, dialect.separator));
  const width = dialect.names.length;
  const ragged = { count: 0, first: null };
  let rows = 0;
  let saved = 0;
  const onRow = (row) => {
    rows++;
    if (row.length < width || row.findLastIndex((cell) => cell !== '') >= width) {
      ragged.count++;
      ragged.first ??= rows;
    }
    for (let at = 0; at < columns.length; at++) columns[at].add(cellAt(row, at));
  };
  const onProgress = (bytes) => {
    if (performance.now() - saved > SAVE_EVERY_MS) {
      saved = performance.now();
      saveState('progress', { step: 'profiling', file, rows, percent: Math.floor((100 * bytes) / size) });
    }
    return bytes >= size || performance.now() < seconds * 1000;
  };
  const { complete, total } = await forEachRow(file, dialect, onRow, onProgress);
  if (rows === 0) throw new Error('it has no rows of data.');
  return { file, dialect, rows, complete, ragged, total, columns: columns.map((column) => column.profile()) };
}

const { values, positionals } = parseArgs({ options: { seconds: { type: 'string' } }, allowPositionals: true });
const [path = '', ...goal] = positionals;
try {
  const profile = await profileFile(resolve(path), Number(values.seconds ?? Number.POSITIVE_INFINITY));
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

import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../../shared/installation.ts';
import { Shelf } from '../shelf.ts';

/** Runs the scripts with an `annal` that only notes its arguments. `output` is the last script's. */
export function analyze(data: string | Buffer, { groupBy = '', flags = [] as string[] } = {}) {
  const shelf = new Shelf();
  const notes = shelf.write('state.txt', '');
  const annal = shelf.write('bin/annal', '#!/bin/sh\necho "$@" >> state.txt\n');
  chmodSync(annal, 0o755);
  const env = { PATH: dirname(annal), ANNAL_SESSION: 's', ANNAL_OUTPUT_DIR: join(shelf.project, 'out') };
  const run = (script: string, ...words: string[]) =>
    spawnSync(process.execPath, [join(PACKAGE_ROOT, 'skills/analyze/scripts', script), ...words], {
      cwd: shelf.project,
      env,
      encoding: 'utf8',
    });
  const written = (name: string) => readFileSync(join(env.ANNAL_OUTPUT_DIR, name), 'utf8');
  const profiled = run('profile.mjs', ...flags, shelf.write('data.csv', data), 'the goal');
  const { status, stdout, stderr } = groupBy ? run('group.mjs', groupBy) : profiled;
  if (profiled.status === 0) expect(written('report.md')).toBe(profiled.stdout);
  const columns: { name: string; [field: string]: unknown }[] =
    profiled.status === 0 ? JSON.parse(written('profile.json')).columns : [];
  return {
    status,
    output: stdout + stderr,
    state: readFileSync(notes, 'utf8'),
    column: Object.fromEntries(columns.map((column) => [column.name, column])),
  };
}

/** A table on one line, with ` / ` between its rows. */
export const csv = (text: string) => `${text.replaceAll(' / ', '\n')}\n`;

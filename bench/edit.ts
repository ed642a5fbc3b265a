// What an Edit of a large file costs in memory. Linux only.
import { readFileSync } from 'node:fs';
import { createWorld } from '../tests/support/world.ts';
import type { Row } from './timing.ts';

const CONTENT = '1,2,3,4,5\n';
const LINES = 2_000_000;

export async function editMemory(): Promise<Row[]> {
  const world = await createWorld();
  try {
    world.write('table.csv', CONTENT.repeat(LINES));
    const input = { file_path: 'table.csv', old_string: ',', new_string: ';', replace_all: true };
    world.model.script({ calls: [{ name: 'Edit', input }] });
    await world.say('go', { flags: ['--permission-mode', 'acceptEdits'] });
    if (world.read('table.csv').includes(',')) throw new Error('The Edit was not made.');
    const status = readFileSync(`/proc/${await world.daemonPid()}/status`, 'utf8');
    const value = (Number(/VmHWM:\s+(\d+)/.exec(status)?.[1]) * 1024) / (CONTENT.length * LINES);
    return [{ name: "The whole daemon's peak in a 20 MB `replace_all`", unit: 'times the file', value, target: 8 }];
  } finally {
    await world.close();
  }
}

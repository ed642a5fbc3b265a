import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

/** Outside a session there is no run to tell, and the scripts work all the same. */
function annal(...words) {
  if (process.env.ANNAL_SESSION) spawnSync('annal', words, { stdio: ['ignore', 'ignore', 'inherit'] });
}

export const saveState = (key, value) => annal('state', 'set', key, JSON.stringify(value));

export const failRun = (reason) => annal('state', 'fail', reason);

export const showProgress = (text, percent) => annal('progress', text, '--done', String(percent), '--total', '100');

export const outputPath = (name) => resolve(process.env.ANNAL_OUTPUT_DIR ?? '.', name);

export function writeOutput(name, text) {
  mkdirSync(outputPath('.'), { recursive: true });
  writeFileSync(outputPath(name), text);
}

import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

/** Outside a session there is no run to tell, and the scripts work all the same. */
function annalState(...words) {
  if (process.env.ANNAL_SESSION) spawnSync('annal', ['state', ...words], { stdio: ['ignore', 'ignore', 'inherit'] });
}

export const saveState = (key, value) => annalState('set', key, JSON.stringify(value));

export const failRun = (reason) => annalState('fail', reason);

export const outputPath = (name) => resolve(process.env.ANNAL_OUTPUT_DIR ?? '.', name);

export function writeOutput(name, text) {
  mkdirSync(outputPath('.'), { recursive: true });
  writeFileSync(outputPath(name), text);
}

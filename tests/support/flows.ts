import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '../../shared/protocol/views.ts';
import type { World } from './world.ts';

/** Writes the flow /job, or another, as JSON, which is YAML too. */
export function addFlow(world: World, flow: object, { name = 'job', body = '' } = {}): string {
  return world.skill(name, body, `metadata:\n  annal.flow: |\n    ${JSON.stringify(flow)}`);
}

export const lastRun = async (world: World): Promise<RunView> => (await world.json<RunView[]>(['runs']))[0];

export const standing = (run: RunView): string => run.steps.map(({ name, status }) => `${name} ${status}`).join(', ');

/** A new key, and its line for `allowed_signers`. */
export function signer(world: World, name: string): { key: string; line: string } {
  const key = join(world.root, `key-${name}`);
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', key], {
    env: { PATH: process.env.PATH },
  });
  return { key, line: `${name} ${readFileSync(`${key}.pub`, 'utf8')}` };
}

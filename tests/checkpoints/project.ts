import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { BYPASS, bash } from '../support/replies.ts';
import type { World } from '../support/world.ts';

const cleanEnvironment = ({ env }: World) => ({ PATH: env.PATH, HOME: env.HOME });

/** What a person does in the project. */
export const byHand = (world: World, command: string): string =>
  execFileSync('bash', ['-ec', command], { cwd: world.cwd, env: cleanEnvironment(world), encoding: 'utf8' });

/** A turn in which the model runs one command. */
export function turn(world: World, command: string, flags: string[] = []) {
  world.model.script(bash(command), 'done');
  return world.say('go', { flags: [...BYPASS, ...flags] });
}

/** Every file, link and folder below this one, with its mode and bytes. */
export function contentsOf(folder: string, within = ''): Record<string, string> {
  const bytes = (path: string) => Buffer.from(join(folder, path), 'latin1');
  const entries = readdirSync(bytes(within), 'latin1').flatMap((name) => {
    const path = join(within, name);
    const stats = lstatSync(bytes(path));
    if (stats.isSymbolicLink()) return [[path, `-> ${readlinkSync(bytes(path))}`]];
    const mode = stats.mode.toString(8);
    if (stats.isDirectory()) return [[path, mode], ...Object.entries(contentsOf(folder, path))];
    return [[path, `${mode} ${readFileSync(bytes(path), 'latin1')}`]];
  });
  return Object.fromEntries(entries);
}

/** The contents of every object in every project's checkpoints. */
export function storedText(world: World): string {
  const folder = join(world.annalHome, 'checkpoints');
  const dump = (name: string) =>
    execFileSync('git', ['--git-dir', join(folder, name), 'cat-file', '--batch-all-objects', '--batch'], {
      env: cleanEnvironment(world),
      encoding: 'latin1',
    });
  return existsSync(folder) ? readdirSync(folder).map(dump).join('') : '';
}

export const noticesOf = async (world: World): Promise<string[]> =>
  (await world.events()).flatMap((event) => (event.type === 'notice.given' ? event.data.text : []));

export const momentsOf = async (world: World): Promise<string[]> =>
  (await world.events()).flatMap((event) => (event.type === 'checkpoint.taken' ? event.data.moment : []));

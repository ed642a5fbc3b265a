// Which files a search or a diff would print, where ignore files, filters or the index decide that.
import { resolve } from 'node:path';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { filesIn } from '../../files/folder-listing.ts';
import { gitIn } from '../../project/git.ts';
import { projectRoot } from '../../project/root.ts';
import type { Shows } from './options.ts';

/** Run in `folder`, on `paths`. Some may be missing, so this is a ground for refusing and never for allowing. */
export async function filesShown(shows: Shows, paths: string[], folder: string, env: Environment): Promise<string[]> {
  if ('searched' in shows) return (await filesIn(folder, env.HOME, [...shows.searched, '--', ...paths])).files;
  // To look into a submodule is to run what its own settings name, and a sandboxed command can make one.
  const flags = ['--name-only', '-z', '--no-renames', '--ignore-submodules=dirty'];
  const names = await gitIn(folder, env)('diff', ...flags, ...shows.diffed);
  const root = projectRoot(folder);
  return (names ?? '').split('\0').flatMap((name) => (name ? resolve(root, name) : []));
}

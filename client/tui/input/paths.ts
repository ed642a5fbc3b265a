import { readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';

/** A search below a folder ends after this many entries, nearest first, so that a key is never slow. */
const SEARCHED_ENTRIES = 5000;

/** The names in a folder, with `/` after those of folders. */
async function namesIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : '')).sort();
}

const isSearched = (path: string): boolean => path.endsWith('/') && !/^(\.|node_modules$)/.test(basename(path));

async function pathsBelow(root: string, signal: AbortSignal): Promise<string[]> {
  let paths = await namesIn(root);
  for (let i = 0; i < paths.length && paths.length < SEARCHED_ENTRIES && !signal.aborted; i++) {
    const path = paths[i] ?? '';
    if (isSearched(path)) paths = paths.concat((await namesIn(resolve(root, path))).map((name) => path + name));
  }
  return paths;
}

/** The paths that `typed` starts. A bare name also finds the files below `cwd` whose names hold it. */
export async function pathsFor(typed: string, cwd: string, signal: AbortSignal): Promise<string[]> {
  const folder = typed.slice(0, typed.lastIndexOf('/') + 1);
  const start = typed.slice(folder.length).toLowerCase();
  const isShown = (path: string): boolean => start.startsWith('.') || !basename(path).startsWith('.');
  const names = await namesIn(resolve(cwd, folder.replace(/^~(?=\/)/, homedir)));
  const near = names.filter((name) => name.toLowerCase().startsWith(start)).map((name) => folder + name);
  const below = folder === '' && start !== '' ? await pathsBelow(cwd, signal) : [];
  const far = below.filter((path) => basename(path).toLowerCase().includes(start));
  return [...new Set([...near, ...far])].filter(isShown);
}

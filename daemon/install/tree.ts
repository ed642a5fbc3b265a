// A source's files, and a skill's or plugin's own, which are held in memory from the showing to the writing.
import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Conditions } from '../../shared/conditions.ts';
import { refusal } from '../../shared/errors.ts';
import { INSTALL_BYTES, INSTALL_FILES, MB, SOURCE_FILES } from '../../shared/limits.ts';
import { grouped } from '../../shared/wording.ts';
import { pathWithin } from '../core/permissions/path-pattern.ts';
import { withUmask } from '../files/conditions.ts';
import { inSlices, type Work } from '../files/pace.ts';

export type Entry = {
  path: string;
  size: number;
  executable: boolean;
  /** What it is, where it cannot be installed. */
  unfit?: string | undefined;
};

export type Tree = { commit: string | null; entries: Entry[]; read(entries: readonly Entry[]): Promise<Buffer[]> };

export type File = { path: string; bytes: Buffer; executable: boolean };

/** No hash covers these, so nothing in them is installed. */
export const UNHASHED = ['.git', 'node_modules', '__pycache__'];
export const NOT_HASHED = 'a folder that the hash would not cover';
export const LINK = 'a symbolic link';

export function refuseCrowded(entries: number, source: string): void {
  if (entries > SOURCE_FILES)
    throw refusal(`${source} is over the limit of ${grouped(SOURCE_FILES)} files. Name a folder within it.`);
}

export function refuseLarge(entries: readonly Entry[]): void {
  if (entries.length <= INSTALL_FILES && entries.reduce((sum, { size }) => sum + size, 0) <= INSTALL_BYTES) return;
  throw refusal(
    `that is over the limit of ${INSTALL_BYTES / MB} MB or ${grouped(INSTALL_FILES)} files. Take less at once, with --skill or --plugin.`,
  );
}

function* listFolder(root: string): Work<Entry[]> {
  const entries: Entry[] = [];
  const folders = [''];
  for (const folder of folders) {
    for (const name of readdirSync(join(root, folder))) {
      const path = join(folder, name);
      const stats = lstatSync(join(root, path));
      const other = stats.isSymbolicLink() ? LINK : 'not a regular file';
      const unfit = UNHASHED.includes(name) ? NOT_HASHED : stats.isFile() ? undefined : other;
      if (stats.isDirectory() && unfit !== NOT_HASHED) folders.push(path);
      else entries.push({ path, size: stats.size, executable: (stats.mode & 0o100) !== 0, unfit });
      refuseCrowded(entries.length + folders.length, root);
      yield;
    }
  }
  return entries;
}

export async function folderTree(root: string, signal: AbortSignal): Promise<Tree> {
  function* read(entries: readonly Entry[]): Work<Buffer[]> {
    const contents: Buffer[] = [];
    for (const { path } of entries) {
      contents.push(readFileSync(join(root, path)));
      yield;
    }
    return contents;
  }
  const entries = await inSlices(listFolder(root), signal);
  return { commit: null, entries, read: (wanted) => inSlices(read(wanted), signal) };
}

/** An empty `folder` is the top of a source. */
export const isUnder = (path: string, folder: string): boolean => folder === '' || pathWithin(folder, path) !== null;

export async function readFiles(tree: Tree, entries: readonly Entry[]): Promise<File[]> {
  const fit = entries.filter(({ unfit }) => !unfit);
  refuseLarge(fit);
  const contents = await tree.read(fit);
  return fit.map(({ path, executable }, at) => ({ path, executable, bytes: contents[at] ?? Buffer.alloc(0) }));
}

/** The `computedHash` of `npx skills`. */
export function hashOf(files: readonly File[]): string {
  const hash = createHash('sha256');
  for (const { path, bytes } of files.toSorted((a, b) => a.path.localeCompare(b.path, 'en')))
    hash.update(path).update(bytes);
  return hash.digest('hex');
}

/** Into a new folder. Where the disk takes two names for one, this fails, and neither replaces the other. */
export function* writeFiles(folder: string, files: readonly File[], conditions: Conditions): Work<void> {
  for (const { path, bytes, executable } of files) {
    withUmask(conditions, () => {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), bytes, { flag: 'wx', mode: executable ? 0o777 : 0o666 });
    });
    yield;
  }
}

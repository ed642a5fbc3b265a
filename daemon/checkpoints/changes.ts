// What differs between checkpoints, file by file and as a unified diff.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FileChange } from '../../shared/events/checkpoint.ts';
import { asRecords, type Bytes, foldersOf, type Repository, records, toText } from './repository.ts';
import { Notes, usualMode } from './take.ts';

export const LINK = 0o120000;
const FILE = 0o100000;

/** A file's content, and its kind and permissions as `stat` gives them. Null where there is no file. */
export type Version = { blob: string; mode: number } | null;

/** `isShared`: something else changed the file between two of the spans that did. */
export type Change = { path: Bytes; from: Version; to: Version; isShared?: boolean };

export const isSame = (a: Version, b: Version): boolean => a?.blob === b?.blob && a?.mode === b?.mode;

export const reversed = (change: Change): Change => ({ ...change, from: change.to, to: change.from });

export const described = ({ path, from, to }: Change): FileChange => ({
  path: toText(path),
  change: from && to ? 'changed' : to ? 'added' : 'removed',
});

/** A checkpoint, as it is read back. */
export class Tree {
  readonly repository: Repository;
  readonly id: string;
  readonly modes: Map<Bytes, number>;
  readonly leftOut: Set<Bytes>;
  readonly #umask: number;

  constructor(repository: Repository, id: string, { umask, modes, leftOut }: Notes) {
    this.repository = repository;
    this.id = id;
    this.modes = new Map(modes);
    this.leftOut = new Set(leftOut.map(([path]) => path));
    this.#umask = umask;
  }

  static async read(repository: Repository, id: string): Promise<Tree> {
    const commit = await repository.git(['cat-file', 'commit', id]);
    return new Tree(repository, id, Notes.parse(JSON.parse(commit.slice(commit.indexOf('\n\n')))));
  }

  /** Whether it cannot tell if there was such a file. */
  leavesOut(path: Bytes): boolean {
    return [path, ...foldersOf(path)].some((one) => this.leftOut.has(one));
  }

  modeOfFolder(folder: Bytes): number {
    return this.modes.get(folder) ?? usualMode(true, this.#umask);
  }

  version(path: Bytes, gitMode = '', blob = ''): Version {
    if (gitMode === '120000') return { blob, mode: LINK };
    if (!gitMode.startsWith('100')) return null;
    return { blob, mode: FILE | (this.modes.get(path) ?? usualMode(gitMode === '100755', this.#umask)) };
  }

  /** Those of `paths` that it holds. */
  async versions(paths: ReadonlySet<Bytes>): Promise<Map<Bytes, Version>> {
    const found = new Map<Bytes, Version>();
    for (const line of paths.size > 0 ? records(await this.repository.git(['ls-tree', '-r', '-z', this.id])) : []) {
      const path = line.slice(line.indexOf('\t') + 1);
      if (!paths.has(path)) continue;
      const [gitMode, , blob] = line.split(/[ \t]/, 3);
      found.set(path, this.version(path, gitMode, blob));
    }
    return found;
  }
}

/** A file that only came into view, or went out of it, was neither added nor removed. */
export async function changesBetween(before: Tree, after: Tree): Promise<Change[]> {
  const raw = records(await before.repository.git(['diff-tree', '-r', '-z', '--no-renames', before.id, after.id]));
  const changes = new Map<Bytes, Change>();
  for (let at = 0; at < raw.length; at += 2) {
    const [line = '', path = ''] = raw.slice(at, at + 2);
    const [oldMode, newMode, oldBlob, newBlob] = line.slice(1).split(' ');
    changes.set(path, {
      path,
      from: before.version(path, oldMode, oldBlob),
      to: after.version(path, newMode, newBlob),
    });
  }
  const modeOnly = [...before.modes.keys(), ...after.modes.keys()].filter(
    (path) => !changes.has(path) && before.modes.get(path) !== after.modes.get(path),
  );
  for (const [path, to] of await after.versions(new Set(modeOnly)))
    changes.set(path, { path, from: to && before.version(path, gitModeOf(to.mode), to.blob), to });
  return [...changes.values()].filter(
    ({ path, from, to }) => (from || !before.leavesOut(path)) && (to || !after.leavesOut(path)),
  );
}

/** Changes that were made one after another, as one for each file. */
export function combined(all: readonly Change[]): Change[] {
  const byPath = new Map<Bytes, Change>();
  for (const change of all) {
    const earlier = byPath.get(change.path);
    const isShared = earlier && (earlier.isShared || !isSame(earlier.to, change.from));
    byPath.set(change.path, earlier ? { ...earlier, to: change.to, isShared } : change);
  }
  return [...byPath.values()].filter(({ from, to }) => !isSame(from, to)).sort((a, b) => (a.path < b.path ? -1 : 1));
}

const gitModeOf = (mode: number): string => (mode === LINK ? '120000' : mode & 0o100 ? '100755' : '100644');

/** Makes an index of just these files, and gives the variables with which git uses it. */
export async function indexOf(
  repository: Repository,
  file: string,
  files: readonly [Bytes, Version][],
): Promise<Record<string, string>> {
  const lines = files.flatMap(([path, version]) =>
    version ? `${gitModeOf(version.mode)} ${version.blob}\t${path}` : [],
  );
  const env = { GIT_INDEX_FILE: file };
  await repository.git(['update-index', '-z', '--index-info'], { env, input: asRecords(lines) });
  return env;
}

/** Git has no way to show these. */
function modeLines({ path, from, to }: Change): string {
  if (!from || !to || from.blob !== to.blob || gitModeOf(from.mode) !== gitModeOf(to.mode)) return '';
  const name = (side: string): string => JSON.stringify(`${side}/${toText(path)}`).replace(/^"([^\\]*)"$/, '$1');
  return `diff --git ${name('a')} ${name('b')}\nold mode ${from.mode.toString(8)}\nnew mode ${to.mode.toString(8)}\n`;
}

/** Writes a unified diff to a file in the folder `scratch`, and gives its path. */
export async function writeDiff(repository: Repository, changes: readonly Change[], scratch: string): Promise<string> {
  const treeOf = async (side: 'from' | 'to'): Promise<string> => {
    const files = changes.map((change): [Bytes, Version] => [change.path, change[side]]);
    const env = await indexOf(repository, join(scratch, side), files);
    return (await repository.git(['write-tree'], { env })).trim();
  };
  const file = join(scratch, 'diff');
  const trees = await Promise.all([treeOf('from'), treeOf('to')]);
  await repository.git(['diff-tree', '-p', '--no-renames', '--no-ext-diff', `--output=${file}`, ...trees]);
  appendFileSync(file, changes.map(modeLines).join(''));
  return file;
}

// Takes a checkpoint: a commit of the project's files, whose message holds what git's trees cannot.
import { constants, existsSync, lstatSync, type Stats } from 'node:fs';
import { join, relative } from 'node:path';
import type { Readable } from 'node:stream';
import * as z from 'zod/mini';
import { codeOf, failure } from '../../shared/errors.ts';
import { TreeId } from '../../shared/events/checkpoint.ts';
import { Count, Strings } from '../../shared/events/values.ts';
import { parseJson } from '../../shared/json.ts';
import { CHECKPOINT_BYTES, CHECKPOINT_FILE_BYTES, CHECKPOINT_FILES, MB } from '../../shared/limits.ts';
import { grouped } from '../../shared/wording.ts';
import { pacer } from '../files/pace.ts';
import { isFile, realPath } from '../files/real-path.ts';
import { isInside } from '../tools/locate.ts';
import { isAllowed } from './access.ts';
import { asRecords, type Bytes, foldersOf, onDisk, type Repository, records, runGit, toBytes } from './repository.ts';

const LISTING_SECONDS = 20;
/** Git compares times in whole seconds, and some file systems keep them in twos. */
const CLOCK_GRAIN_MS = 2000;

export const Notes = z.object({
  /** Git keeps only the execute bit. `modes` are those of files and folders that differ from what `umask` gives. */
  umask: Count,
  modes: z.array(z.tuple([z.string(), Count])),
  /** What exists and is not held. A folder ends with `/`. */
  leftOut: z.array(z.tuple([z.string(), z.enum(['ignored', 'large', 'nested', 'unreadable'])])),
});
export type Notes = z.infer<typeof Notes>;
type LeftOut = Map<Bytes, Notes['leftOut'][number][1]>;

/** What the index holds. The `recent` files may change again without git seeing it in their times. */
const Latest = z.object({ tree: TreeId, notes: Notes, recent: Strings });
export type Checkpoint = z.infer<typeof Latest>;

export const latestIn = (repository: Repository): Checkpoint | undefined =>
  Latest.safeParse(parseJson(repository.read('latest.json'))).data;

/** The next checkpoint then reads every file anew. */
export const dropIndex = (repository: Repository): void => repository.remove('latest.json', 'index', 'index.lock');

export const usualMode = (isExecutable: boolean, umask: number): number => (isExecutable ? 0o777 : 0o666) & ~umask;

export type Project = { repository: Repository; home: string; root: string };

const tooLarge = (what: string): Error =>
  failure(`the project has over ${what} that git does not ignore. List what needs no undo in .gitignore.`);

/** It gives up as soon as there are too many. */
async function readPaths(output: Readable): Promise<Bytes[]> {
  const paths: Bytes[] = [];
  let rest = '';
  for await (const piece of output.setEncoding('latin1')) {
    const whole = `${rest}${piece}`.split('\0');
    rest = whole.pop() ?? '';
    if (paths.push(...whole) > CHECKPOINT_FILES) throw tooLarge(`${grouped(CHECKPOINT_FILES)} files`);
  }
  return paths;
}

/** Asks git what may differ from the index. Its walks are the whole cost of an unchanged tree, so they go together. */
async function survey({ repository, home, root }: Project, signal?: AbortSignal) {
  const { git, ignoreFiles } = repository.access;
  const options = { cwd: root, signal, seconds: LISTING_SECONDS };
  const ownHome = isInside(home, root) ? [`${relative(root, home)}/`] : [];
  const never = ['**/.claude/worktrees/', ...ownHome.map((path) => `/${path.replace(/[\\*?[]/g, '\\$&')}`)];
  const list = [
    ...['ls-files', '-z', '--exclude-per-directory=.gitignore'],
    ...ignoreFiles.filter(isFile).map((file) => `--exclude-from=${file}`),
    ...never.map((pattern) => `--exclude=${pattern}`),
  ];
  const theirs = ['--git-dir=.git', '--work-tree=.', '-c', 'core.fsmonitor=false', ...list, '--cached', '--ignored'];
  const [touched, added, ignored, tracked] = await Promise.all([
    repository.stream(['diff-files', '-z', '--name-only'], options, readPaths),
    repository.stream([...list, '--others'], options, readPaths),
    repository.git([...list, '-t', '--cached', '--others', '--ignored', '--directory'], options).then(records),
    existsSync(join(root, '.git/HEAD')) || isFile(join(root, '.git'))
      ? runGit(git, theirs, { ...options, env: { GIT_NO_LAZY_FETCH: '1' } }, readPaths).catch(() => [])
      : [],
  ]);
  const tagged = (tag: string): Bytes[] => ignored.flatMap((line) => (line[0] === tag ? line.slice(2) : []));
  const isNever = (path: Bytes): boolean =>
    `/${path}`.includes('/.claude/worktrees/') || ownHome.some((folder) => path.startsWith(toBytes(folder)));
  return {
    changed: [...touched, ...added],
    // A folder is listed before its contents where it is not itself ignored, but all that it holds so far is.
    ignored: tagged('?').filter((path, at, all) => !(path.endsWith('/') && all[at + 1]?.startsWith(path))),
    heldThoughIgnored: new Set(tagged('H')),
    trackedThoughIgnored: tracked.filter((path) => !isNever(path)),
  };
}

/** Looks at paths in the project, and never through a link. Null is nothing there. */
export function lookerIn(root: string): (path: Bytes) => Stats | 'unreadable' | null {
  const folders = new Map<Bytes, ReturnType<typeof look>>();
  function look(path: Bytes): Stats | 'unreadable' | null {
    try {
      return lstatSync(onDisk(root, path.replace(/\/$/, '')), { throwIfNoEntry: false }) ?? null;
    } catch (error) {
      return codeOf(error) === 'ENOTDIR' ? null : 'unreadable';
    }
  }
  return (path) => {
    for (const folder of foldersOf(path)) {
      if (!folders.has(folder)) folders.set(folder, look(folder));
      const found = folders.get(folder) ?? null;
      if (folder === path || found === 'unreadable') return found;
      if (!found?.isDirectory()) return null;
    }
    return look(path);
  };
}

/** Decides which of `paths` go into the index, and notes their modes, or why they are left out. */
async function sortOut(root: string, paths: Set<Bytes>, notes: Notes, leftOut: LeftOut, signal?: AbortSignal) {
  const [look, pause, modes] = [lookerIn(root), pacer(signal), new Map(notes.modes)];
  const [held, gone, recent]: [Bytes[], Bytes[], Bytes[]] = [[], [], []];
  const since = Date.now() - CLOCK_GRAIN_MS;
  let bytes = 0;
  const noteMode = (path: Bytes, stats: ReturnType<typeof look>): void => {
    const mode = stats && stats !== 'unreadable' && !stats.isSymbolicLink() ? stats.mode & 0o7777 : null;
    if (mode === null || mode === usualMode((mode & 0o100) !== 0, notes.umask)) modes.delete(path);
    else modes.set(path, mode);
  };
  for (const path of paths) {
    await pause();
    const stats = look(path);
    if (path.endsWith('/')) leftOut.set(path, 'nested');
    else if (stats === 'unreadable' || (stats?.isFile() && !isAllowed(onDisk(root, path), constants.R_OK)))
      leftOut.set(path, 'unreadable');
    else if (stats?.isFile() && stats.size > CHECKPOINT_FILE_BYTES) leftOut.set(path, 'large');
    else if (stats?.isFile() || stats?.isSymbolicLink()) {
      bytes += stats.size;
      if (bytes > CHECKPOINT_BYTES) throw tooLarge(`${CHECKPOINT_BYTES / MB} MB of files`);
      held.push(path);
      if (stats.ctimeMs > since) recent.push(path);
      leftOut.delete(path);
      noteMode(path, stats);
      continue;
    }
    gone.push(path);
    modes.delete(path);
  }
  for (const folder of new Set([...paths].flatMap(foldersOf))) noteMode(folder, look(folder));
  return { held, gone, recent, modes };
}

const sorted = <T>(map: Map<Bytes, T>): [Bytes, T][] => [...map].sort(([a], [b]) => (a < b ? -1 : 1));

async function record(project: Project, also: readonly Bytes[], signal?: AbortSignal): Promise<Checkpoint> {
  const { repository, root } = project;
  const latest = latestIn(repository);
  if (!latest) dropIndex(repository);
  const { changed, ignored, heldThoughIgnored, trackedThoughIgnored } = await survey(project, signal);
  const wanted = new Set([...trackedThoughIgnored, ...also]);
  const unwanted = new Set([...heldThoughIgnored].filter((path) => !wanted.has(path)));
  const look = lookerIn(root);
  const leftOut: LeftOut = new Map([...ignored, ...[...unwanted].filter(look)].map((path) => [path, 'ignored']));
  const missing = [...wanted].filter((path) => !heldThoughIgnored.has(path));
  const paths = new Set([...changed, ...missing, ...(latest?.recent ?? [])].filter((path) => !unwanted.has(path)));
  const known = latest?.notes ?? { umask: repository.access.umask, modes: [], leftOut: [] };
  const { held, gone, recent, modes } = await sortOut(root, paths, known, leftOut, signal);
  for (const path of unwanted) modes.delete(path);
  const notes = { umask: known.umask, modes: sorted(modes), leftOut: sorted(leftOut) };
  // What was left out before is in no index.
  const outside = new Set(known.leftOut.map(([path]) => path));
  const dropped = [...gone.filter((path) => !outside.has(path) && !path.endsWith('/')), ...unwanted];
  if (latest && held.length + dropped.length === 0 && JSON.stringify(notes) === JSON.stringify(known)) return latest;

  // Without it the index is not trusted, so a crash from here on leaves nothing half done.
  repository.remove('latest.json');
  const update = async (flags: string[], all: Bytes[]): Promise<unknown> =>
    all.length > 0 &&
    repository.git(['update-index', ...flags, '-z', '--stdin'], { cwd: root, input: asRecords(all), signal });
  await update(['--force-remove'], dropped);
  await update(['--add', '--remove', '--replace'], held);
  const nobody = 'Annal <annal> 0 +0000';
  const files = (await repository.git(['write-tree'])).trim();
  const input = `tree ${files}\nauthor ${nobody}\ncommitter ${nobody}\n\n${JSON.stringify(notes)}\n`;
  const tree = (await repository.git(['hash-object', '-t', 'commit', '-w', '--stdin'], { input })).trim();
  repository.write('latest.json', JSON.stringify({ tree, notes, recent }));
  return { tree, notes, recent };
}

/** Call it `alone`. The files in `also` are held even if they are ignored. */
export async function takeCheckpoint(
  project: Project,
  session: string,
  { also = [], signal }: { also?: readonly Bytes[]; signal?: AbortSignal | undefined } = {},
): Promise<Checkpoint> {
  const { repository, root } = project;
  if (!existsSync(root) || realPath(root) !== root) throw failure(`the folder ${root} is no longer there.`);
  const checkpoint = await record(project, also, signal);
  repository.keep(session, checkpoint.tree);
  return checkpoint;
}

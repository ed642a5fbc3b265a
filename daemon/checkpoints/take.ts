// Takes a checkpoint: a commit of the project's files, whose message holds what git's trees cannot.
import { constants, existsSync, lstatSync, type Stats } from 'node:fs';
import * as z from 'zod/mini';
import { codeOf, failure } from '../../shared/errors.ts';
import { TreeId } from '../../shared/events/checkpoint.ts';
import { Count, Strings } from '../../shared/events/values.ts';
import { parseJson } from '../../shared/json.ts';
import { CHECKPOINT_BYTES, CHECKPOINT_FILE_BYTES, MB } from '../../shared/limits.ts';
import { pacer } from '../files/pace.ts';
import { isAllowed, realPath } from '../files/real-path.ts';
import { asRecords, type Bytes, foldersOf, type GitOptions, onDisk, type Repository } from './repository.ts';
import { Exceptions, type Project, survey, tooLarge } from './survey.ts';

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
const Latest = z.object({ tree: TreeId, notes: Notes, recent: Strings, exceptions: Exceptions });
export type Checkpoint = z.infer<typeof Latest>;

export const latestIn = (repository: Repository): Checkpoint | undefined =>
  Latest.safeParse(parseJson(repository.read('latest.json'))).data;

/** The next checkpoint then reads every file anew. */
export const dropIndex = (repository: Repository): void => repository.remove('latest.json', 'index', 'index.lock');

export const usualMode = (isExecutable: boolean, umask: number): number => (isExecutable ? 0o777 : 0o666) & ~umask;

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
  return { held, gone, recent, modes, bytes };
}

const sorted = <T>(map: Map<Bytes, T>): [Bytes, T][] => [...map].sort(([a], [b]) => (a < b ? -1 : 1));

async function commit(
  { repository, root }: Project,
  held: Bytes[],
  dropped: Bytes[],
  notes: Notes,
  options: Pick<GitOptions, 'env' | 'signal'>,
) {
  const update = async (flags: string[], paths: Bytes[]): Promise<unknown> =>
    paths.length > 0 &&
    repository.git(['update-index', ...flags, '-z', '--stdin'], { ...options, cwd: root, input: asRecords(paths) });
  await update(['--force-remove'], dropped);
  await update(['--add', '--remove', '--replace'], held);
  const nobody = 'Annal <annal> 0 +0000';
  const files = (await repository.git(['write-tree'], options)).trim();
  const input = `tree ${files}\nauthor ${nobody}\ncommitter ${nobody}\n\n${JSON.stringify(notes)}\n`;
  return (await repository.git(['hash-object', '-t', 'commit', '-w', '--stdin'], { input })).trim();
}

function refuseGone(root: string): void {
  if (!existsSync(root) || realPath(root) !== root) throw failure(`the folder ${root} is no longer there.`);
}

/** Call it `alone`. */
export async function takeCheckpoint(project: Project, session: string, signal?: AbortSignal): Promise<Checkpoint> {
  const { repository, root } = project;
  refuseGone(root);
  const latest = latestIn(repository);
  if (!latest) dropIndex(repository);
  const { changed, ignored, exceptions } = await survey(project, latest, signal);
  const heldThoughIgnored = new Set(exceptions.held);
  const wanted = new Set(exceptions.tracked);
  const unwanted = new Set([...heldThoughIgnored].filter((path) => !wanted.has(path)));
  const look = lookerIn(root);
  const leftOut: LeftOut = new Map([...ignored, ...[...unwanted].filter(look)].map((path) => [path, 'ignored']));
  const missing = [...wanted].filter((path) => !heldThoughIgnored.has(path));
  const paths = new Set([...changed, ...missing].filter((path) => !unwanted.has(path)));
  const known = latest?.notes ?? { umask: repository.access.umask, modes: [], leftOut: [] };
  const { held, gone, recent, modes, bytes } = await sortOut(root, paths, known, leftOut, signal);
  if (bytes > CHECKPOINT_BYTES) throw tooLarge(`${CHECKPOINT_BYTES / MB} MB of files`);
  for (const path of unwanted) modes.delete(path);
  const notes = { umask: known.umask, modes: sorted(modes), leftOut: sorted(leftOut) };
  // What was left out before is in no index.
  const outside = new Set(known.leftOut.map(([path]) => path));
  const dropped = [...gone.filter((path) => !outside.has(path) && !path.endsWith('/')), ...unwanted];
  const isSame = latest && held.length + dropped.length === 0 && JSON.stringify(notes) === JSON.stringify(known);
  // Without it the index is not trusted, so a crash from here on leaves nothing half done.
  if (!isSame) repository.remove('latest.json');
  const tree = isSame ? latest.tree : await commit(project, held, dropped, notes, { signal });
  const absent = new Set(gone);
  exceptions.held = exceptions.tracked.filter((path) => !absent.has(path));
  const checkpoint = { tree, notes, recent, exceptions };
  repository.write('latest.json', JSON.stringify(checkpoint));
  repository.keep(session, tree);
  return checkpoint;
}

/** A checkpoint of these files alone, ignored or not, so the rest of the project cannot make it fail. `index` is a new path. */
export async function checkpointOfFiles(project: Project, session: string, paths: Set<Bytes>, index: string) {
  const { repository, root } = project;
  refuseGone(root);
  const { umask } = repository.access;
  const leftOut: LeftOut = new Map();
  const { held, modes } = await sortOut(root, paths, { umask, modes: [], leftOut: [] }, leftOut);
  const notes = { umask, modes: sorted(modes), leftOut: sorted(leftOut) };
  const tree = await commit(project, held, [], notes, { env: { GIT_INDEX_FILE: index } });
  repository.keep(session, tree);
  return tree;
}

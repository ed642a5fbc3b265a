// Puts files back. Every one is checked, and read from the checkpoints, before any is touched.
import { constants, type Stats } from 'node:fs';
import { chmod, copyFile, lstat, mkdir, readdir, readlink, rename, rm, rmdir, symlink, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { failure, messageOf, refusal } from '../../shared/errors.ts';
import { namedFiles } from '../../shared/wording.ts';
import { sha256 } from '../files/hash.ts';
import { pacer } from '../files/pace.ts';
import { isAllowed } from '../files/real-path.ts';
import { type Change, changesBetween, combined, indexOf, isSame, LINK, Tree, type Version } from './changes.ts';
import { type Bytes, foldersOf, onDisk, toText } from './repository.ts';
import type { Project } from './survey.ts';
import { checkpointOfFiles, lookerIn } from './take.ts';

const NAMED = 20;
/** Says which restoration is under way, and the checkpoint before it. */
const UNFINISHED = 'unfinished';
/** Files' times come from a clock that lags a little. */
const CLOCK_LAG_MS = 15;

/** `trees` are those that the files come from, and `since` is when the first of the changes began. */
type Restoration = { changes: Change[]; trees: Tree[]; since: number; force: boolean };

const named = (paths: Iterable<Bytes>): string => namedFiles([...paths].map(toText), NAMED);

const isOlder = ({ birthtimeMs }: Stats, time: number): boolean => birthtimeMs > 0 && birthtimeMs < time - CLOCK_LAG_MS;

/** The files to be removed that are older than the changes, where renames within the project cannot explain them all. */
function movedIn(root: string, changes: readonly Change[], since: number): Bytes[] {
  const look = lookerIn(root);
  const blobsOf = (side: 'from' | 'to') => new Set(changes.map((change) => change[side]?.blob));
  const [going, coming] = [blobsOf('from'), blobsOf('to')];
  const old = changes.flatMap(({ path, from, to }) => {
    const stats = from && !to && !coming.has(from.blob) && look(path);
    return stats && stats !== 'unreadable' && stats.nlink === 1 && isOlder(stats, since) ? path : [];
  });
  // Each of these may have been renamed, and then edited.
  const vacated = changes.filter(({ from, to }) => !from && to && !going.has(to.blob));
  return old.length > vacated.length ? old : [];
}

/** The folder and those within it, innermost first. Null if it holds a file that is not `leaving`. */
async function emptied(root: string, folder: Bytes, leaving: ReadonlySet<Bytes>): Promise<Bytes[] | null> {
  const folders: Bytes[] = [];
  for (const name of await readdir(onDisk(root, folder), 'latin1')) {
    const path = `${folder}/${name}`;
    const within = (await lstat(onDisk(root, path))).isDirectory() ? await emptied(root, path, leaving) : null;
    if (!within && !leaving.has(path)) return null;
    folders.push(...(within ?? []));
  }
  return [...folders, folder];
}

/** Refuses if something is in the way that no checkpoint could bring back. Gives the folders that files will replace. */
async function checkWay(root: string, changes: readonly Change[]): Promise<Bytes[]> {
  const [look, pause] = [lookerIn(root), pacer()];
  const leaving = new Set(changes.flatMap(({ path, to }) => (to ? [] : path)));
  const [blocked, locked, replaced] = [new Set<Bytes>(), new Set<Bytes>(), new Set<Bytes>()];
  for (const { path, from } of changes) {
    await pause();
    let parent = '';
    for (const folder of foldersOf(path)) {
      const stats = look(folder);
      if (stats !== 'unreadable' && stats?.isDirectory()) parent = folder;
      else if (stats && !leaving.has(folder.slice(0, -1))) blocked.add(folder.slice(0, -1));
    }
    if (!isAllowed(onDisk(root, parent), constants.W_OK)) locked.add(parent || './');
    const stats = look(path);
    if (!stats || from) continue;
    const folders = stats !== 'unreadable' && stats.isDirectory() ? await emptied(root, path, leaving) : null;
    if (!folders) blocked.add(path);
    for (const folder of folders ?? []) replaced.add(folder);
  }
  if (blocked.size > 0)
    throw refusal(`nothing was changed, since something else is in the way at ${named(blocked)}. Move it away first.`);
  if (locked.size > 0) throw refusal(`nothing was changed, since you may not write in ${named(locked)}.`);
  return [...replaced];
}

/** By a rename, so that nothing is written through a link, hard or soft. */
async function putFile(root: string, path: Bytes, mode: number, staged: string): Promise<void> {
  const draft = onDisk(root, `${foldersOf(path).at(-1) ?? ''}.annal-${sha256(path)}`);
  // A crash may have left it.
  await rm(draft, { force: true });
  try {
    if (mode === LINK) await symlink(await readlink(staged, 'buffer'), draft);
    else {
      await chmod(staged, 0o600);
      await copyFile(staged, draft, constants.COPYFILE_EXCL);
      await chmod(draft, mode & 0o7777);
    }
    await rename(draft, onDisk(root, path));
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

async function apply(root: string, { changes, trees, since }: Restoration, replaced: Bytes[], staged: string) {
  const removed = changes.flatMap(({ path, to }) => (to ? [] : path));
  for (const path of removed) await unlink(onDisk(root, path));
  for (const folder of replaced) await rmdir(onDisk(root, folder));
  const needed = new Set(changes.flatMap(({ path, to }) => (to ? foldersOf(path) : [])));
  for (const folder of [...new Set(removed.flatMap(foldersOf))].sort().reverse()) {
    const stats = await lstat(onDisk(root, folder)).catch(() => null);
    // Git records no empty folder, so one that was there before is known by its age.
    if (stats && !isOlder(stats, since) && !needed.has(folder)) await rmdir(onDisk(root, folder)).catch(() => {});
  }

  const look = lookerIn(root);
  const made = [...needed].filter((folder) => !look(folder)).sort();
  const modeOf = (folder: Bytes): number =>
    (trees.find(({ modes }) => modes.has(folder)) ?? trees[0])?.modeOfFolder(folder) ?? 0o700;
  for (const folder of made) {
    await mkdir(onDisk(root, folder), 0o700);
    // At once, since an undo that follows a crash finds the folder made.
    await chmod(onDisk(root, folder), modeOf(folder) | 0o700);
  }
  for (const [index, { path, to }] of changes.entries())
    if (to) await putFile(root, path, to.mode, join(staged, String(index)));
  for (const folder of made.reverse()) await chmod(onDisk(root, folder), modeOf(folder));
}

/** The checkpoint before an attempt at the same that was cut short, if it still has all that `changes` will overwrite. */
async function earlierAttempt({ repository }: Project, session: string, key: string, changes: readonly Change[]) {
  const unfinished = repository.read(UNFINISHED);
  const ref = repository.refs([session]).find(({ tree }) => unfinished === `${key} ${tree}`);
  if (!ref) return null;
  const tree = await Tree.read(repository, ref.tree);
  const then = await tree.versions(new Set(changes.map(({ path }) => path)));
  return changes.every(({ path, from }) => !from || isSame(then.get(path) ?? null, from)) ? tree : null;
}

/** Call it `alone`. Gives what it changed, and the checkpoints before and after. */
export async function restore(
  project: Project,
  session: string,
  wanted: Restoration,
  scratch: string,
): Promise<{ changes: Change[]; before: string; after: string }> {
  const { repository, root } = project;
  const paths = new Set(wanted.changes.map(({ path }) => path));
  const checkpoint = async (name: string): Promise<Tree> =>
    Tree.read(repository, await checkpointOfFiles(project, session, paths, join(scratch, name)));
  const tree = await checkpoint('before');
  const now = await tree.versions(paths);
  const current = (path: Bytes): Version => now.get(path) ?? null;
  const due = wanted.changes.filter(({ path, to }) => !isSame(current(path), to) || tree.leftOut.has(path));
  const changes = due.map(({ path, to }) => ({ path, from: current(path), to }));
  const replaced = await checkWay(root, changes);
  const conflicts = due.flatMap(({ path, from, isShared }) => (isShared || !isSame(current(path), from) ? path : []));
  if (conflicts.length > 0 && !wanted.force)
    throw refusal(
      `nothing was changed, since there is other work in ${named(conflicts)}.\nAdd --force to overwrite that too.`,
    );
  const strangers = wanted.force ? [] : movedIn(root, changes, wanted.since);
  if (strangers.length > 0)
    throw refusal(
      `nothing was changed, since this would remove ${named(strangers)}, which came from where no checkpoint reaches, and may have no other copy.\nMove that away first, or add --force.`,
    );

  const numbered = changes.map(({ to }, index): [Bytes, Version] => [String(index), to]);
  const env = await indexOf(repository, join(scratch, 'index'), numbered);
  await repository.git(['checkout-index', '--all'], { env, cwd: scratch });
  const key = sha256(JSON.stringify(wanted.changes));
  const start = (await earlierAttempt(project, session, key, changes)) ?? tree;
  repository.write(UNFINISHED, `${key} ${start.id}`);
  await apply(root, { ...wanted, changes }, replaced, scratch).catch((error: unknown) => {
    throw failure(`only some of the files were restored: ${messageOf(error)}\nPut that right, and run this again.`);
  });
  const end = await checkpoint('after');
  repository.remove(UNFINISHED);
  return { changes: combined(await changesBetween(start, end)), before: start.id, after: end.id };
}
